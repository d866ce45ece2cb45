"""A list's totals, filters, networks and costs, from a real store."""

import io
import re

import pytest
from finished_jobs import finish, finished_job, queued_job

from sitelens import api
from sitelens.core.errors import InputError
from sitelens.core.intake.lists import read_list
from sitelens.core.records.list_summary import Order, SiteFilter
from sitelens.core.records.reference import ErrorRate
from sitelens.core.records.verdict import Verdict
from sitelens.core.report import job_summary
from sitelens.core.report.networks import MAX_SELLERS
from sitelens.core.service import job_sites
from sitelens.core.service.job_sites import JobSites
from sitelens.core.service.list_report import list_report
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import Settings

pytestmark = pytest.mark.usefixtures("home")
LLM, MIXED, CLEAR = Verdict.LLM_DOMINANT, Verdict.MIXED, Verdict.NO_LLM_SIGNAL


def write(sql, *rows):
    with open_store().write_transaction() as db:
        db.executemany(sql, rows)


def shown(job_id, **wanted):
    sites = JobSites(api.job(job_id))
    return "".join(r.site[0] for r in sites.results(sites.positions(SiteFilter(**wanted))))


def test_domains_that_redirect_to_a_third_are_one_site_and_their_spend_is_its_own():
    rows = "".join(f"\n{name}.com,{2**power}" for power, name in enumerate("abcdefg"))
    job_id = finished_job(read_list(f"Site,Cost{rows}"), [LLM] * 4 + [CLEAR] * 3)
    write("UPDATE scans SET site = 'c.com' WHERE site = ?", ["a.com"], ["b.com"])
    sites = JobSites(api.job(job_id))
    assert str(job_summary.flagged_share(sites.totals)) == "2 of 5 (40.0%)"
    assert [(m.site, amount) for m, amount in sites.cost("cost").largest] == [
        ("d.com", 8),
        ("c.com", 7),
    ]
    results = sites.results(sites.positions(SiteFilter(words="a.com")))
    table = job_summary.results_table(results, {}, other_names=sites.other_names(results))
    assert list(table["Remarks"]) == ["Moved from a.com and b.com"]
    with pytest.raises(InputError, match="these can: 'Cost'"):
        sites.cost("Site")


def test_totals_follow_reviews_and_errors_are_not_judged():
    verdicts = [LLM, LLM, MIXED, Verdict.UNCERTAIN, Verdict.ERROR, Verdict.BLOCKED]
    job_id = finished_job(read_list("a.com b.com c.com d.com e.com f.com g.com"), verdicts)
    results = api.results(job_id)
    for index, verdict in [(0, CLEAR), (2, MIXED), (5, Verdict.BLOCKED)]:
        api.review(results[index].scan_id, verdict)
    totals = JobSites(api.job(job_id)).totals
    assert (totals.sites, totals.judged, totals.unfinished) == (7, 4, 1)
    assert (totals.confirmed, totals.overturned, totals.unreviewed) == (1, 1, 2)
    standing = [result.standing_verdict for result in api.results(job_id)]
    assert job_summary.flagged_share(totals) == job_summary.Share.of(standing)
    assert (shown(job_id), shown(job_id, unreviewed=True)) == ("bcdaefg", "bd")
    assert list(JobSites(api.job(job_id)).queue(SiteFilter()).values()) == [
        True,
        False,
        True,
        False,
    ]


def test_a_language_without_verdicts_is_not_counted_as_a_lack_of_prose():
    verdicts = [CLEAR, *[Verdict.NOT_ENOUGH_PROSE] * 4]
    job_id = finished_job(read_list("a.com b.com c.com d.com e.com"), verdicts)
    rows = [("en", 3, "b.com"), ("pl", 20, "c.com"), ("pl", 2, "d.com")]
    write("UPDATE scans SET language = ?, pages_scored = ? WHERE site = ?", *rows)
    bars = re.findall(r"<span>([^<]+)</span><span>.*?</span><b>(\d+)", list_report(job_id))
    assert bars[-2:] == [("Not enough prose", "3"), ("No verdict in its language", "1")]


def test_sites_can_be_filtered_and_sorted():
    finished_job(read_list("b.com"), [CLEAR])
    job_id = finished_job(read_list("Site,Clicks\nc.com,1\nb.com,2\na.com,3\nd.com,4"), [CLEAR])
    finish(job_id, [LLM], language="de", llm_share=0.7)
    finish(job_id, [MIXED], language="en", llm_share=0.8, share_interval=(0.3, 0.9))
    orders = {order: shown(job_id, order=order, amount="Clicks") for order in Order}
    assert list(orders.values()) == ["bacd", "abcd", "dabc", "abcd", "cbad"]
    assert shown(job_id, language="de") == shown(job_id, words="CHANGED") == "b"
    assert shown(job_id, verdicts=(MIXED, CLEAR)) == "ac"
    api.cancel(job_id)
    table = job_summary.results_table(api.results(job_id), {"en": api.reference()})
    assert list(table["LLM-written"]) == ["", "about 70%", "80% (30% to 90%)", ""]
    assert table["Verdict"].iloc[-1] == ["Cancelled"]


def test_a_job_with_no_sites_left_adds_up_to_nothing():
    job_id = queued_job(read_list("a.com b.com").targets)
    write("DELETE FROM entries WHERE job_id = ?", [job_id])
    sites = JobSites(api.job(job_id))
    assert (sites.totals.sites, sites.networks, shown(job_id, words="a")) == (0, [], "")


def test_a_long_lists_kept_results_still_show_a_new_review(monkeypatch):
    monkeypatch.setattr(job_sites, "LONG_LIST", 1)
    monkeypatch.setattr(job_sites, "SITES_FOR_EACH_SECOND_KEPT", 0.01)
    job_id = finished_job(read_list("a.com b.com"), [LLM, LLM])
    assert JobSites(api.job(job_id), fresh=False).totals.verdicts == {LLM: 2}
    api.review(api.results(job_id)[0].scan_id, CLEAR)
    assert JobSites(api.job(job_id), fresh=False).totals.verdicts == {LLM: 1, CLEAR: 1}


def test_a_short_ads_txt_links_sites_and_an_ad_managers_does_not():
    job_id = finished_job(read_list("a.com b.com c.com d.com"), [LLM, CLEAR, LLM, CLEAR])
    managed = [(scan, f"x{n}.example, 71") for scan in (3, 4) for n in range(MAX_SELLERS + 1)]
    own = [(scan, "<b>.example, =4417") for scan in (1, 2)]
    write("INSERT INTO owner_ids VALUES (?, 'seller', ?)", *own, *managed)
    out = io.BytesIO()
    api.export(job_id, "csv", out)
    lines = out.getvalue().decode().splitlines()[1:]
    assert [line.endswith(''',1,"<b>.example,' =4417"''') for line in lines] == [1, 1, 0, 0]
    report = list_report(job_id)
    assert "Network 1: 2 sites" in report and "&lt;b&gt;.example" in report
    assert "b.com" not in list_report(job_id, networks=False)


def test_the_false_flag_allowance_comes_from_the_upper_bound():
    warning = job_summary.false_flag_warning(1000, ErrorRate(1, 150, 0.0305))
    assert "up to 31 flagged by mistake" in warning


def test_a_flag_that_appears_after_a_confirmation_returns_to_the_queue():
    first = finished_job(read_list("a.com"), [Verdict.UNCERTAIN])
    api.review(api.results(first)[0].scan_id, CLEAR)
    api.review(api.results(finished_job(read_list("b.com"), [CLEAR]))[0].scan_id, CLEAR)
    job_id = finished_job(read_list("a.com b.com"), [LLM, LLM])
    totals = api.list_totals(job_id)
    assert (totals.confirmed, totals.overturned, shown(job_id, unreviewed=True)) == (1, 1, "b")
    api.review(api.results(job_id)[1].scan_id, CLEAR)
    assert api.results(job_id)[1].review_action == "overturned"
    assert (api.list_totals(job_id).overturned, shown(job_id, unreviewed=True)) == (2, "")


def test_a_blocklist_says_that_its_list_is_unfinished():
    job_id = finished_job(read_list("a.com b.com c.com"), [CLEAR])
    empty, unfinished = api.export(job_id, "disavow", out := io.BytesIO())
    assert ("no site is flagged" in empty, unfinished[-3:]) == (True, " 2.")
    assert "haven't been scanned" in out.getvalue().decode()


def test_a_blocklists_notes_count_the_sites_that_were_not_judged_live():
    job_id = queued_job(read_list("a.com b.com").targets, settings=Settings(source="wayback"))
    finish(job_id, [LLM, LLM])
    (note,) = api.export(job_id, "dv360", io.BytesIO())
    assert note.endswith("live site: 2 (wayback).")
