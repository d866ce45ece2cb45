"""What a scan is, through a real worker with stand-in scores."""

import io

import pytest
from homes import sitelens
from sites import human_articles, llm_articles
from waiting import hold_after, until, visited

from sitelens import api
from sitelens.core.records.scan import JobSource
from sitelens.core.records.verdict import JUDGED
from sitelens.core.service.jobs import check_site

pytestmark = pytest.mark.usefixtures("shared_home")


def posts(site):
    return [path for path in site.paths if path.startswith("/blog/")]


def test_checking_twice_makes_one_scan_that_says_it_was_reused_and_can_be_deleted(blog):
    site, jobs_before = blog(llm_articles(6)), api.jobs()
    go_on = hold_after(site, 1)
    first, double_click = check_site(site.url), check_site(site.url)
    go_on.set()
    api.wait(api.get_scan(first.scan_id).job_id)
    later = check_site(site.url, api.load_settings(delay=2))
    assert first.scan_id == double_click.scan_id == later.scan_id
    assert (first.reused, later.reused) == (False, True)
    assert "--rescan looks again" in sitelens("scan", site.url).stdout
    api.delete_scan(later.scan_id)
    assert (api.history(site.site), api.jobs()) == ([], jobs_before)


def test_an_upload_of_one_site_is_a_list(blog):
    job_id = api.submit(blog([]).url, source=JobSource({"column": "Site"}))
    assert api.wait(job_id).is_list
    assert api.jobs(1, lists_only=True)[0].id == job_id


def test_a_rescore_keeps_its_pages_date_and_place_and_follows_the_strict_setting(blog, monkeypatch):
    site = blog(llm_articles(2))
    (old,), (new,) = api.scan(site.url), api.scan(site.url, rescan=True)
    monkeypatch.setenv("SITELENS_STRICT", "true")
    (result,) = api.results(api.wait(api.rescore(old.job_id, old.scan_id)).id)
    assert (result.rescored, result.fetched_at) == (True, old.fetched_at)
    assert api.get_scan(result.scan_id).settings.strict
    newest_first = [new.scan_id, result.scan_id, old.scan_id]
    assert [each.scan_id for each in api.results(limit=3)] == newest_first
    assert [each.scan_id for each in api.history(site.site)] == newest_first


def test_a_page_stays_left_out_after_a_rescan(blog):
    site = blog(llm_articles(3))
    (first,) = api.scan(site.url)
    api.leave_out(first.scan_id, first.sample[1].position)
    (second,) = api.scan(site.url, rescan=True, seed=5)
    assert [visit.url for visit in second.sample if visit.left_out] == [first.sample[1].url]


def test_trying_a_row_again_brings_it_into_the_lists_blocklist(blog):
    down, other = blog(llm_articles(15)), blog([])
    working, down.routes = down.routes, {}
    job_id = api.wait(api.submit([down.url, other.url])).id
    failed = api.results(job_id)[0]
    assert (failed.verdict, failed.retryable) == ("unreachable", True)
    down.routes = working
    api.wait(api.get_scan(api.scan_again(failed.scan_id)).job_id)
    api.export(job_id, "list", out := io.BytesIO())
    assert down.site in out.getvalue().decode().splitlines()


def test_a_report_completes_a_quick_scan_in_place_and_fetches_only_what_is_missing(blog):
    site = blog(human_articles(22))
    (quick,) = api.scan(site.url, depth="quick")
    assert (quick.depth, quick.can_be_completed) == ("quick", True)
    assert not any("binoculars" in visit.scores for visit in quick.sample)
    assert quick.verdict == "no_llm_signal"
    api.report(quick.scan_id)
    full = api.get_scan(quick.scan_id)
    assert (full.depth, full.pages_scored, full.fetched_at) == ("full", 20, quick.fetched_at)
    assert all("binoculars" in visit.scores for visit in full.sample)
    assert len(posts(site)) == len(set(posts(site)))
    assert [result.scan_id for result in api.history(site.site)] == [quick.scan_id]
    assert check_site(site.url).scan_id == quick.scan_id


def test_a_listed_page_gets_its_own_label_beside_the_sites_verdict(blog):
    site, other = blog(human_articles(15)), blog(llm_articles(1))
    site.routes["/guest-post"] = other.routes["/blog/post-0"]
    front, scan = api.scan([site.url, f"{site.url}/guest-post"], depth="full")
    assert front.scan_id == scan.scan_id
    assert (scan.verdict, scan.pages_scored, scan.language) == ("no_llm_signal", 15, "en")
    assert [visit.label for visit in scan.listed_pages.values()] == ["llm"]
    assert {visit.label for visit in scan.sample} == {"human"}
    text = sitelens("review", scan.scan_id).stdout
    assert f"page {site.url}/guest-post  llm" in text
    assert "15 pages, LLM share 0% (0% to " in text
    (record,) = sitelens("review", scan.scan_id, "--json").records
    (page,) = record["listed"]
    assert (page["label"], page["date"], page["language"]) == ("llm", "2025-01-01", "en")
    assert (page["title"], record["depth"]) == (llm_articles(1)[0][0], "full")


def test_a_running_scan_shows_its_first_answer(blog):
    site = blog(llm_articles(20))
    go_on = hold_after(site, 18)
    scan_id = check_site(site.url).scan_id
    until(lambda: api.get_scan(scan_id).judgement)
    until(lambda: api.get_scan(scan_id).judgement.verdict in JUDGED)
    running = api.get_scan(scan_id)
    go_on.set()
    assert (running.verdict, running.judgement.verdict) == (None, "llm_dominant")


def test_a_stopped_list_stays_stopped_until_it_is_resumed(blog):
    site = blog(llm_articles(3))
    go_on = hold_after(site, 1)
    job_id = api.submit(site.url)
    until(lambda: visited(job_id) == 1)
    assert api.stop_worker()
    go_on.set()
    assert api.score_texts("A text of my own.")[0].tokens == 6
    job, (row,) = api.job(job_id), api.results(job_id)
    assert (job.state, row.state, visited(job_id)) == ("interrupted", "interrupted", 1)
    assert job.error == "The worker was stopped before this was done."
    api.resume(job_id)
    assert api.wait(job_id).done == 1
