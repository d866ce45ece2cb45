import gzip
import io
import shutil
import zlib

import pytest
from crawling import Answer, urlset
from homes import sitelens
from sites import Blog, article_html, human_articles, llm_articles
from warcio.archiveiterator import ArchiveIterator
from warcs import blog_records, packed, record, wget

from sitelens import api
from sitelens.core.errors import InputError, WorkerError
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.demo import scan_demonstration_sites
from sitelens.core.service.preferences import open_store
from sitelens.core.service.warcs import save_warc, submit_uploads, submit_warcs

pytestmark = pytest.mark.usefixtures("shared_home")
LLM, HUMAN = llm_articles(26), human_articles(26)


def scans_of(queued):
    api.wait(queued.job_id)
    return [api.get_scan(result.scan_id) for result in api.results(queued.job_id)]


def evidence(scan):
    return scan.verdict, scan.margin, [(page.url, page.text) for page in scan.pages if page.scores]


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
def test_wgets_warc_and_our_own_give_the_live_verdicts_without_a_request(tmp_path):
    with Blog(LLM, '<link rel="stylesheet" href="/a.css">') as llm, Blog(HUMAN) as human:
        llm.routes["/a.css"] = Answer(".filler {display: none}", type="text/css")
        for n, (_, paragraphs) in enumerate(HUMAN):
            filler = f'<p class="filler">{paragraphs[0]}</p></article>'
            llm.routes[f"/blog/post-{n}"] = llm.routes[f"/blog/post-{n}"].replace(
                "</article>", filler
            )
        for site in (llm, human):  # A page's place in the order goes by its absolute address.
            posts = [site.url + path for path in site.routes if path.startswith("/blog/")]
            site.routes["/sitemap.xml"] = Answer(urlset(posts), type="application/xml")
        live = {scan.site: scan for scan in api.scan([llm.url, human.url])}
        saved = wget([site.url + path for site in (llm, human) for path in site.routes], tmp_path)
        requests = len(llm.paths + human.paths)

        from_wget = scans_of(submit_warcs([saved]))
        ours = []
        for scan in live.values():
            save_warc(scan.scan_id, out := io.BytesIO())
            ours.append(("evidence.warc.gz", out.getvalue()))
        from_ours = scans_of(submit_uploads(ours))
        assert len(llm.paths + human.paths) == requests

    assert [scan.verdict for scan in live.values()] == [Verdict.LLM_DOMINANT, Verdict.NO_LLM_SIGNAL]
    for scans in (from_wget, from_ours):
        assert {s.site: evidence(s) for s in scans} == {s.site: evidence(s) for s in live.values()}
        assert {scan.view for scan in scans} == {"warc"}
    assert api.find_scan(llm.url).scan_id == live[llm.site].scan_id
    records = ArchiveIterator(io.BytesIO(ours[0][1]), check_digests="raise")
    bodies = [each.content_stream().read() for each in records if each.rec_type == "response"]
    assert llm.routes["/a.css"].body.encode() in bodies


def test_the_command_takes_many_files_and_counts_the_damage(tmp_path):
    llm, human = blog_records("llm.example", LLM), blog_records("www.human.example", HUMAN)
    wall = record("https://walled.example/a", "<html>No", status="403 Forbidden")
    (tmp_path / "1.warc.gz").write_bytes(packed(llm[:3] + human[3:]) + gzip.compress(wall)[:-9])
    (tmp_path / "2.warc").write_bytes(b"".join([*human[:3], wall, *llm[3:]]))
    done = sitelens("scan", "--warc", "1.warc.gz", "2.warc", "--json", cwd=tmp_path)
    assert "Found 53 pages of 3 sites; 1 damaged record skipped." in done.stderr
    assert {each["site"]: each["verdict"] for each in done.records} == {
        "human.example": "no_llm_signal",
        "llm.example": "llm_dominant",
        "walled.example": "blocked",
    }
    done = sitelens("scan", "llm.example", "absent.example", "--warc", tmp_path, "--json")
    assert [each["verdict"] for each in done.records] == ["llm_dominant", "unreachable"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"domain,clicks\nexample.com,3\n", "is no WARC file"),
        (b"", "holds no web pages"),
        (record("https://a.example/", "Only text", kind="conversion"), "WET"),
    ],
)
def test_a_file_with_no_pages_is_refused_and_leaves_nothing(shared_home, content, cause):
    before = set(shared_home.glob("warcs/*"))
    with pytest.raises(InputError, match=cause):
        submit_uploads([("mine.warc", content)])
    assert set(shared_home.glob("warcs/*")) == before


def test_a_file_that_went_missing_stops_the_job_and_blames_no_site(tmp_path, monkeypatch):
    (path := tmp_path / "a.warc.gz").write_bytes(packed(blog_records("a.example", LLM)))
    with monkeypatch.context() as patch:
        patch.setattr(
            "sitelens.core.service.jobs.start_jobs", lambda _: path.rename(tmp_path / "b")
        )
        patch.setattr("sitelens.core.store.queueing.close_if_finished", _pause)
        job_id = submit_warcs([path]).job_id
    api.resume(job_id)
    with pytest.raises(WorkerError, match=r"a\.warc\.gz"):
        api.wait(job_id)
    (tmp_path / "b").rename(path)
    api.resume(job_id)
    assert api.wait(job_id).verdicts == {Verdict.LLM_DOMINANT: 1}


def _pause(db, job_id):
    db.execute("UPDATE jobs SET state = 'paused' WHERE id = ?", (job_id,))


def test_an_upload_is_deleted_with_the_last_job_that_needs_it(shared_home):
    before = set(shared_home.glob("warcs/*"))
    queued = submit_uploads([("a.warc", record("https://a.example/a", article_html(*LLM[0])))])
    api.wait(queued.job_id)
    rescored = api.wait(api.rescore(queued.job_id)).id
    api.delete_job(rescored)
    assert set(shared_home.glob("warcs/*")) > before
    api.delete_job(queued.job_id)
    assert set(shared_home.glob("warcs/*")) == before


def test_only_sites_that_were_not_cleared_keep_their_pages_if_so_asked(shared_home):
    secret = [
        (title, [*paragraphs, f"Xyzzy {n} ends it."]) for n, (title, paragraphs) in enumerate(HUMAN)
    ]
    content = packed(blog_records("a.example", secret) + blog_records("b.example", LLM))
    queued = submit_uploads([("a.warc.gz", content)], api.load_settings(keep_pages="uncleared"))
    cleared, flagged = scans_of(queued)
    assert (cleared.pages_dropped, flagged.pages_dropped) == (True, False)
    scored = [visit for visit in cleared.pages if visit.scores]
    assert len(scored) == cleared.pages_scored == cleared.funnel.web_pages > 0
    assert all(visit.page.title and not (visit.text or visit.page.text) for visit in scored)
    with open_store().read_transaction() as db:
        assert not any(
            b"Xyzzy" in zlib.decompress(html) for (html,) in db.execute("SELECT html FROM bodies")
        )
    with pytest.raises(InputError, match="no stored pages"):
        save_warc(cleared.scan_id, io.BytesIO())
    assert save_warc(flagged.scan_id, io.BytesIO()) == flagged.funnel.web_pages
    rescored = api.wait(api.rescore(queued.job_id))
    assert rescored.verdicts == {Verdict.NO_LLM_SIGNAL: 1, Verdict.LLM_DOMINANT: 1}


def test_a_double_click_scans_the_demonstration_sites_once(home):
    assert scan_demonstration_sites() == scan_demonstration_sites()
