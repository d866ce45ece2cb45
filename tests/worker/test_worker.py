"""Jobs through a real worker process, with stand-in scores."""

import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
from click.testing import CliRunner
from crawling import Answer
from homes import sitelens
from sites import human_articles, llm_articles
from waiting import hold_after, running, until, visited

from sitelens import api
from sitelens.core.cli import following, main
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.service.jobs import POLL_SECONDS
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import home
from sitelens.core.worker.loop import SITES_IN_FLIGHT

pytestmark = pytest.mark.usefixtures("shared_home")


def test_a_scan_is_stored_with_its_evidence_and_reused(blog):
    tag = '<script async src="https://www.googletagmanager.com/gtag/js?id=G-ABC123XYZ9"></script>'
    llm, human = blog(llm_articles(15), tag), blog(human_articles(17), tag)
    first, second = api.scan([llm.url, human.url], seed=4, depth="full")
    assert (first.verdict, second.verdict) == ("llm_dominant", "no_llm_signal")
    assert (first.site, first.settings.seed, first.crawl.found_by[0]) == (llm.site, 4, "sitemap")
    assert first.models == api.reference().models
    assert all(v.fetched_at and len(v.sha256) == 64 for v in first.pages if v.scores)
    assert [other.site for other in api.shared_ids(first.scan_id)[0].others] == [human.site]
    assert api.pages_frame(first.scan_id)["style"].count() == 15
    assert list(api.results_frame(first.job_id).verdict) == ["llm_dominant", "no_llm_signal"]

    llm.log.clear()
    assert api.scan(llm.url, seed=4)[0].scan_id == first.scan_id
    (rescored,) = api.results(api.wait(api.rescore(first.job_id, first.scan_id)).id)
    assert rescored.scan_id != first.scan_id
    assert api.get_scan(rescored.scan_id).pages == first.pages
    assert llm.paths == []

    for visit in first.sample[MIN_PAGES - 1 :]:
        api.leave_out(first.scan_id, visit.position)
    changed = api.get_scan(first.scan_id)
    assert (changed.verdict, api.rejudge(changed).verdict) == ("llm_dominant", "not_enough_prose")


def test_each_job_runs_under_its_own_settings(blog, monkeypatch):
    site = blog(llm_articles(1))
    monkeypatch.delenv("SITELENS_ALLOW_PRIVATE")
    (refused,) = api.scan(site.url)
    assert (refused.verdict, site.paths) == ("blocked", [])
    assert "--allow-private" not in refused.reason
    assert "--allow-private CIDR" in sitelens("review", refused.scan_id).stdout


def test_a_paused_job_stops_and_resumes_from_its_last_page(blog):
    site = blog(llm_articles(15))
    go_on = hold_after(site, 5)
    job_id = api.submit(site.url)
    until(lambda: visited(job_id) == 5)
    api.pause(job_id)
    until(lambda: not running(job_id))
    go_on.set()
    assert (api.wait(job_id).state, visited(job_id)) == ("paused", 5)
    assert api.resume() == [job_id]
    assert api.wait(job_id).verdicts == {"llm_dominant": 1}
    asked = Counter(path for path in site.paths if path.startswith("/blog/"))
    assert len(asked) == 15
    assert asked.total() <= 16  # The request that was cut off.


def test_a_single_site_and_a_text_go_ahead_of_a_list_that_can_then_be_cancelled(blog):
    slow, go_on = blog([]), threading.Event()
    slow.routes = {"*": lambda _: go_on.wait(120) and None}
    whole = parse_target(slow.url)
    batch = api.submit([replace(whole, scope=f"/part-{n}") for n in range(SITES_IN_FLIGHT + 2)])
    until(lambda: sum(r.state == "running" for r in api.results(batch)) == SITES_IN_FLIGHT)
    assert api.score_texts("A text of my own.")[0].tokens == 6
    assert api.scan(blog(llm_articles(2)).url)[0].pages_scored == 2
    api.cancel(batch)
    until(lambda: not running(batch))
    go_on.set()
    assert api.resume() == []
    with open_store().read_transaction() as db:
        assert db.execute("SELECT * FROM checks").fetchall() == []


def test_deleting_a_scan_leaves_no_trace_of_its_pages(blog):
    site = blog([("A title that nobody else has", llm_articles(40)[-1][1])])
    site.routes["/blog/only-here"] = site.routes["/blog/post-0"]
    site.routes["/"] = '<a href="/blog/only-here">A post</a>'
    (scan,) = api.scan(site.url)
    digests = {visit.sha256 for visit in scan.pages if visit.sha256}
    api.delete_scan(scan.scan_id)
    stored = b"".join(path.read_bytes() for path in home().glob("sitelens.db*"))
    assert digests
    assert not any(trace.encode() in stored for trace in [*digests, "/blog/only-here"])


def test_deleting_a_running_job_does_not_upset_the_worker(blog):
    site = blog(llm_articles(15))
    go_on = hold_after(site, 2)
    job_id = api.submit(site.url)
    until(lambda: visited(job_id) == 2)
    api.delete_job(job_id)
    go_on.set()
    assert api.scan(site.url)[0].verdict == "llm_dominant"
    assert "Traceback" not in (home() / "worker.log").read_text()


def test_a_list_goes_through_the_command_line_and_its_failure_is_retried(blog, tmp_path):
    good, down = blog(llm_articles(15)), blog(llm_articles(2))
    working, down.routes = down.routes, {}
    listed = tmp_path / "sites.csv"
    listed.write_text(f"Name,Site\nGood,{good.url}\nDown,{down.url}\n")
    done = sitelens("scan", "--file", listed, "--json")
    assert [record["verdict"] for record in done.records] == ["llm_dominant", "unreachable"]
    assert done.returncode == 0
    down.routes = working
    good.log.clear()
    done = sitelens("retry", done.records[0]["job"])
    assert f"{down.site}  not_enough_prose  " in done.stdout
    assert good.paths == []
    assert len(api.history(down.site)) == 1


@pytest.mark.parametrize("long_list", [False, True])
def test_a_site_that_was_down_is_printed_once_after_its_second_try(blog, monkeypatch, long_list):
    down, slow = blog(llm_articles(15)), blog(llm_articles(1))
    working, post = down.routes, slow.routes["/blog/post-0"]
    down.routes = {"*": Answer("Back soon", 500)}

    def once_the_other_has_failed(_):
        until(lambda: api.results(api.jobs(1)[0].id)[0].awaits_second_try)
        down.routes = working
        time.sleep(3 * POLL_SECONDS)  # For the command to see the failure.
        return post

    slow.routes["/blog/post-0"] = once_the_other_has_failed
    if long_list:
        monkeypatch.setattr(following, "RESULTS_AT_ONCE", 1)
    lines = CliRunner().invoke(main, ["scan", down.url, slow.url]).stdout.splitlines()
    in_order = [[down.site, "llm_dominant"], [slow.site, "not_enough_prose"]]
    assert [line.split()[:2] for line in lines] == (in_order[::-1] if long_list else in_order)


def test_a_rescore_still_says_why_pages_were_missed(blog):
    site = blog(llm_articles(30))
    shell = '<html><body><div id="root"></div><script src="/app.js"></script></body></html>'
    # Enough code for the strict filters to drop each page.
    code = "<pre>" + "total = total + price * count\n" * 25 + "</pre></article>"
    posts = (site.routes[f"/blog/post-{n}"].replace("</article>", code) for n in range(16))
    answers = iter([shell, *posts])
    for n in range(30):
        site.routes[f"/blog/post-{n}"] = lambda _: next(
            answers, Answer("Slow down", 429, headers=[("Retry-After", "999")])
        )
    (first,) = api.scan(site.url, browser="off")
    (rescored,) = api.results(api.wait(api.rescore(first.job_id)).id)
    again = api.get_scan(rescored.scan_id)
    assert again.funnel.dropped["needs_browser"] == 1
    assert again.judgement.notes[0].startswith("The crawl ended early.")
    assert again.judgement == first.judgement

    strict = api.wait(api.rescore(first.job_id, strict=True)).id
    assert api.results(strict)[0].verdict == "blocked"
    (restored,) = api.results(api.wait(api.rescore(strict, strict=False)).id)
    assert restored.verdict == first.verdict
