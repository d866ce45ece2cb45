"""When one scan stands for another, or takes its place: reuse, retries and completion."""

from dataclasses import replace

import pytest
from finished_jobs import finish

from sitelens import api
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.scan import JobSource
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import Settings
from sitelens.core.store import copies, jobs, progress, queries, queueing

pytestmark = pytest.mark.usefixtures("home")
LLM, HUMAN, DOWN = Verdict.LLM_DOMINANT, Verdict.NO_LLM_SIGNAL, Verdict.UNREACHABLE
PASSING = {"remedies": (Remedy.TRY_AGAIN,)}


def queue(*sites, listed=(), reuse="", **settings):
    targets = (replace(parse_target(site), listed=listed) for site in sites)
    return queueing.create_job(open_store(), targets, Settings(**settings), "", JobSource(), reuse)


def verdicts(job_id):
    return [result.verdict for result in api.results(job_id)]


def again(job_id, row, in_job=None, **settings):
    scan_id = api.results(job_id)[row].scan_id
    return queueing.create_replacement(open_store(), scan_id, in_job, Settings(**settings))[0]


@pytest.mark.parametrize(
    ("changes", "reused"),
    [
        ({"delay": 3, "request_seconds": 5, "site_seconds": 60, "reviewer": "Ann"}, True),
        ({"device": "cpu", "wayback_url": "http://archive.invalid", "ray": "local"}, True),
        ({"depth": "quick"}, True),
        ({"listed": ("https://a.example/one",)}, True),
        ({"listed": ("https://a.example/three",)}, False),
        ({"pages": 30}, False),
        ({"strict": True}, False),
        ({"since": "2024-01-01"}, False),
        ({"ask_archive": True}, False),
        ({"browser": "off"}, False),
        ({"source": "wayback"}, False),
        ({"profile": "falcon"}, False),
    ],
)
def test_reuse_goes_by_what_can_change_a_result(changes, reused):
    finish(queue("a.example", listed=("https://a.example/one", "https://a.example/two")), [LLM])
    assert api.results(queue("a.example", **changes))[0].reused == reused


def test_a_list_is_quick_and_its_results_do_not_stand_for_a_full_scan():
    listed = queue("a.example", "b.example")
    finish(listed, [LLM, HUMAN], depth="quick")
    single = queue("a.example")
    assert [api.job(each).settings.depth for each in (listed, single)] == ["quick", "full"]
    assert verdicts(single) == [None]
    assert verdicts(queue("b.example", "c.example")) == [HUMAN, None]


def test_asking_twice_at_once_makes_one_job():
    first = queue("a.example", "b.example", reuse=None)
    assert queue("a.example", "b.example", reuse=None) == first
    assert queue("a.example", "c.example", reuse=None) != first
    finish(first, [LLM, LLM])
    assert queue("a.example", "b.example", reuse=None) != first
    assert again(first, 0) == again(first, 0)


def test_a_list_tries_its_passing_failures_once_more_at_its_end():
    job_id = queue("down.example", "walled.example", "back.example", "fine.example")
    finish(job_id, [DOWN], **PASSING)
    finish(job_id, [Verdict.BLOCKED])
    finish(job_id, [DOWN], **PASSING)
    assert [r.awaits_second_try for r in api.results(job_id)] == [True, False, True, False]
    finish(job_id, [HUMAN])
    assert verdicts(job_id) == [None, "blocked", None, HUMAN]
    finish(job_id, [DOWN, LLM], **PASSING)
    job = api.job(job_id)
    assert (job.state, job.retryable, verdicts(job_id)) == (
        "done",
        2,
        [DOWN, "blocked", LLM, HUMAN],
    )
    assert len(api.results()) == 4


def test_a_retry_keeps_the_old_result_until_there_is_a_new_one():
    job_id = queue("a.example", "b.example")
    finish(job_id, [DOWN, HUMAN])
    old = api.results(job_id)[0].scan_id
    queueing.requeue_failures(open_store(), job_id)
    assert api.get_scan(old).verdict == DOWN
    api.cancel(job_id)
    assert verdicts(job_id) == [DOWN, HUMAN]
    jobs.requeue(open_store(), job_id)
    assert verdicts(job_id) == [None, HUMAN]
    finish(job_id, [LLM])
    assert [result.verdict for result in api.history("a.example")] == [LLM]


@pytest.mark.parametrize("doubtful", [LLM, Verdict.NOT_ENOUGH_PROSE, Verdict.ERROR])
def test_a_retry_covers_whatever_a_failure_may_have_caused_and_loses_no_verdict(doubtful):
    job_id = queue("a.example")
    finish(job_id, [doubtful], reusable=False)
    assert queueing.requeue_failures(open_store(), job_id) == 1
    finish(job_id, [DOWN])
    assert verdicts(job_id) == [LLM if doubtful == LLM else DOWN]
    assert (len(api.results()), api.job(job_id).state) == (1, "done")


def test_trying_a_failed_row_again_reaches_its_list_and_stays_there():
    job_id = queue("a.example", "b.example")
    finish(job_id, [Verdict.BLOCKED, HUMAN])
    single = again(job_id, 0, source="wayback")
    assert verdicts(job_id) == ["blocked", HUMAN]
    finish(single, [LLM])
    api.delete_job(single)
    row = api.get_scan(api.results(job_id)[0].scan_id)
    assert (row.verdict, row.view, row.settings.source) == (LLM, "wayback", "wayback")
    assert (row.list_id, api.results(job_id)[0].reused) == (job_id, False)


def test_a_second_click_on_an_old_failure_still_reaches_the_list():
    job_id = queue("a.example", "b.example")
    finish(job_id, [Verdict.BLOCKED, HUMAN])
    for verdict in (DOWN, LLM):
        finish(queueing.create_replacement(open_store(), 1, None, Settings())[0], [verdict])
        assert verdicts(job_id) == [verdict, HUMAN]


def test_a_site_from_warc_files_can_be_scanned_live_without_changing_their_list():
    store, captured = open_store(), replace(parse_target("a.example"), warc="/an/index")
    job_id = queueing.create_job(store, [captured], Settings(), "", JobSource({"warc": "x"}), None)
    finish(job_id, [DOWN])
    live, scan_id = queueing.create_replacement(store, 1, job_id, Settings(), new_source=True)
    finish(live, [LLM])
    assert (api.get_scan(scan_id).view, verdicts(job_id)) == ("", [DOWN])


def test_a_rescan_changes_only_the_list_that_it_was_started_from():
    first = queue("a.example", "b.example")
    finish(first, [HUMAN, HUMAN])
    second = queue("a.example", "b.example")
    finish(again(second, 0, second), [LLM])
    finish(again(second, 1, second), [DOWN])
    assert (verdicts(first), verdicts(second)) == ([HUMAN, HUMAN], [LLM, HUMAN])


def test_a_quick_scan_keeps_its_verdict_and_pages_if_its_completion_fails():
    job_id = queue("a.example", "b.example")
    finish(job_id, [LLM, HUMAN], pages=6, depth="quick")
    before = api.get_scan(api.results(job_id)[0].scan_id)
    completing = copies.create_completion(open_store(), [before.scan_id])
    assert copies.create_completion(open_store(), [before.scan_id]) == completing
    assert api.get_scan(before.scan_id) == replace(before, completing=completing)
    assert (len(api.results()), len(api.history("a.example")), len(api.jobs())) == (2, 1, 1)
    finish(completing, [Verdict.ERROR])
    assert api.get_scan(before.scan_id) == before
    assert (api.job(completing).state, api.job(completing).progress) == ("done", 1)


def test_deleting_a_scan_takes_it_from_every_job_with_its_unfinished_completion():
    listed = queue("a.example", "b.example")
    finish(listed, [LLM, HUMAN], pages=6, depth="quick")
    single = queue("a.example", depth="quick")
    scan_id = api.results(single)[0].scan_id
    completing = copies.create_completion(open_store(), [scan_id])
    api.delete_scan(scan_id)
    assert [job.id for job in api.jobs()] == [listed]
    assert (verdicts(listed), api.job(completing).state) == ([HUMAN], "done")


def test_a_double_click_makes_one_rescore_and_one_survey():
    store, job_id = open_store(), queue("a.example")
    finish(job_id, [LLM])
    rescores = [copies.create_rescore(store, job_id, None, {"strict": s}) for s in (1, 1, 0)]
    surveys = [
        queries.create_survey(store, [query], Settings(), "", JobSource()) for query in "aab"
    ]
    for first, second, other in (rescores, surveys):
        assert first == second != other


def test_a_long_rescore_is_queued_in_steps_and_withdrawn_if_one_fails(monkeypatch):
    store, job_id = open_store(), queue("a.example", "b.example", "a.example", "c.example")
    finish(job_id, [LLM, HUMAN, HUMAN])
    between = []
    monkeypatch.setattr(copies, "COPIES_AT_ONCE", 2)
    monkeypatch.setattr(copies.time, "sleep", lambda _: between.append(jobs.jobs(store, 1)[0]))
    new = copies.create_rescore(store, job_id, None, {})
    assert [(job.state, job.total) for job in between] == [("paused", 2), ("paused", 4)]
    assert [result.scan_id for result in api.results(new)] == [4, 5, 4, 6]
    assert api.job(new).name == "a.example and 3 more, rescored"
    assert progress.active_jobs(store) == {new: 4}

    monkeypatch.setattr(copies.time, "sleep", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        copies.create_rescore(store, job_id, None, {"strict": True})
    assert [job.id for job in api.jobs()] == [new, job_id]


def test_a_rescore_cannot_pass_its_pages_off_as_others():
    finish(job_id := queue("a.example"), [LLM])
    with pytest.raises(api.SitelensError, match="can't change the setting since"):
        api.rescore(job_id, since="2025-06-01")


def test_a_row_with_too_little_prose_takes_a_later_verdict_from_wherever_it_is_asked_for():
    job_id = queue("a.example", "b.example")
    finish(job_id, [Verdict.NOT_ENOUGH_PROSE, HUMAN])
    finish(again(job_id, 0, ask_archive=True), [LLM])
    assert verdicts(job_id) == [LLM, HUMAN]


@pytest.mark.parametrize(("from_the_list", "row"), [(True, LLM), (False, HUMAN)])
def test_a_rescore_reaches_the_list_that_it_was_started_from(from_the_list, row):
    job_id = queue("a.example", "b.example")
    finish(job_id, [HUMAN, HUMAN])
    in_job = job_id if from_the_list else None
    finish(copies.create_rescore(open_store(), job_id, 1, {}, in_job), [LLM])
    assert verdicts(job_id) == [row, HUMAN]


def test_a_site_that_shares_an_id_is_shown_by_its_newest_live_crawl():
    old = queue("a.example", "b.example")
    finish(old, [HUMAN, HUMAN])
    finish(queue("b.example", reuse=None), [LLM])
    finish(queue("b.example", source="wayback"), [HUMAN])
    finish(copies.create_rescore(open_store(), old, 2, {}), [HUMAN])
    with open_store().write_transaction() as db:
        db.execute("INSERT INTO owner_ids SELECT id, 'analytics', 'G-1' FROM scans")
    assert [other.verdict for other in api.shared_ids(1)[0].others] == [LLM]
