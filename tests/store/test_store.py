from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from finished_jobs import finish

from sitelens import api
from sitelens.core.errors import InputError, StorageError
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.scan import JobSource, Visit, Visited
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import Settings
from sitelens.core.store import copies, database, jobs, progress, queueing

pytestmark = pytest.mark.usefixtures("home")
LLM, HUMAN = Verdict.LLM_DOMINANT, Verdict.NO_LLM_SIGNAL


def queue(*sites, classifiers="", source=None, **settings):
    targets = [parse_target(site) for site in sites]
    return queueing.create_job(
        open_store(), targets, Settings(**settings), "A job", source or JobSource(), classifiers
    )


def reused(job_id):
    return [result.reused for result in api.results(job_id)]


def test_the_format_number_counts_every_migration():
    with open_store().connected() as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] == database.FORMAT


def test_a_store_from_a_newer_version_is_left_alone():
    with open_store().connected() as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(StorageError, match="needs a newer Sitelens"):
        api.jobs()


def test_a_recent_result_is_reused_only_for_the_same_question():
    finish(queue("a.example"), [LLM])
    assert reused(queue("www.a.example", "b.example", "a.example:8000")) == [True, False, False]
    assert reused(queue("a.example", seed=1)) == [False]
    assert reused(queue("a.example", reuse_days=0)) == [False]
    assert reused(queue("a.example", reuse_days=1)) == [True]
    assert reused(queue("a.example", classifiers="refitted")) == [False]
    assert reused(queue("a.example", classifiers=None)) == [False]


def test_a_failure_is_not_reused_and_a_retry_repeats_nothing_else():
    job_id = queue("a.example", "b.example")
    finish(job_id, [LLM])
    finish(job_id, [Verdict.UNREACHABLE])
    assert reused(queue("a.example", "b.example")) == [True, False]
    assert queueing.requeue_failures(open_store(), job_id) == 1
    assert [result.verdict for result in api.results(job_id)] == [LLM, None]


def test_a_site_named_twice_is_scanned_once():
    job_id = queue("a.example", "http://www.a.example/about")
    finish(job_id, [LLM])
    assert [result.verdict for result in api.results(job_id)] == [LLM, LLM]
    assert api.job(job_id).state == "done"


def test_a_review_outlives_a_rescan_which_shows_what_changed():
    finish(queue("a.example"), [LLM])
    api.review(api.find_scan("a.example").scan_id, HUMAN, " Staff writers. ")
    finish(queue("a.example", classifiers=None), [Verdict.UNCERTAIN])
    latest, first = api.history("a.example")
    assert (latest.verdict, latest.previous_verdict, first.verdict) == ("uncertain", LLM, LLM)
    assert (latest.review_action, latest.review.note) == ("overturned", "Staff writers.")
    api.review(latest.scan_id)
    assert api.find_scan("https://www.a.example/post").review is None


def test_progress_counts_verdicts_and_estimates_the_time_left():
    job_id = queue(*(f"site-{n}.example" for n in range(4)))
    assert jobs.job(open_store(), job_id).seconds_left is None
    finish(job_id, [LLM, HUMAN, HUMAN])
    job = jobs.job(open_store(), job_id)
    assert (job.done, job.total, job.progress, job.verdicts) == (3, 4, 0.75, {LLM: 1, HUMAN: 2})
    assert job.seconds_left > 0
    assert [r.site for r in api.results(job_id, start=2, limit=1)] == ["site-2.example"]


def test_deleting_a_job_keeps_the_scans_that_another_job_reused():
    first = queue("a.example", "b.example", source=JobSource({"column": "URL"}, b"a list"))
    assert api.job_source(first) == JobSource({"column": "URL"}, b"a list")
    finish(first, [LLM, HUMAN], pages=2)
    second = queue("a.example")
    api.delete_job(first)
    (kept,) = api.results()
    assert (kept.site, len(api.get_scan(kept.scan_id).pages)) == ("a.example", 2)
    api.delete_job(second)
    assert api.results() == api.jobs() == []
    assert queue("c.example") == second + 1


@pytest.mark.parametrize(
    "call",
    [
        api.job,
        api.results,
        api.pause,
        api.resume,
        api.retry,
        api.delete_job,
        api.get_scan,
        api.review,
    ],
)
def test_an_unknown_id_is_named(call):
    with pytest.raises(InputError, match=r"There is no (job|scan) 7"):
        call(7)


def test_writers_that_meet_on_a_new_store_all_succeed():
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: queue(f"site-{n}.example"), range(24)))
    assert sorted(ids) == list(range(1, 25))


def test_a_full_store_says_so_and_loses_nothing():
    job_id = queue("a.example")
    with (
        pytest.raises(StorageError, match="is full; free some space"),
        open_store().write_transaction() as db,
    ):
        db.execute("PRAGMA max_page_count = 1")
        db.execute("UPDATE sources SET file = zeroblob(1000000)")
    assert api.job_source(job_id) == JobSource()


def test_a_data_folder_that_is_a_file_is_named(home):
    home.write_text("")
    with pytest.raises(StorageError, match="can't use"):
        api.jobs()
    home.unlink()


def test_an_archived_copy_has_its_own_review_and_history():
    live = queue("a.example")
    finish(live, [LLM])
    old = Settings(source="wayback", before="2022-11-30")
    archived = queueing.create_job(
        open_store(), [parse_target("a.example")], old, "Old", JobSource(), ""
    )
    finish(archived, [HUMAN])
    (copy,) = api.results(archived)
    api.review(copy.scan_id, HUMAN)
    assert (copy.view, copy.previous_verdict) == ("wayback before 2022-11-30", None)
    assert api.find_scan("a.example").standing_verdict == LLM
    assert api.find_scan(str(copy.scan_id)).review_action == "confirmed"


@pytest.mark.parametrize(
    ("first", "shown"), [(HUMAN, ("confirmed earlier", HUMAN)), (Verdict.BLOCKED, ("", LLM))]
)
def test_confirming_one_verdict_does_not_confirm_the_next(first, shown):
    finish(queue("a.example"), [first])
    api.review(api.find_scan("a.example").scan_id, first)
    finish(queue("a.example", classifiers=None), [LLM])
    latest = api.find_scan("a.example")
    assert (latest.review_action, latest.standing_verdict) == shown


def test_rescoring_an_old_crawl_does_not_hide_a_newer_one():
    old = queue("a.example")
    finish(old, [HUMAN])
    finish(queue("a.example", classifiers=None), [LLM])
    finish(copies.create_rescore(open_store(), old, None, {}), [HUMAN])
    assert [result.verdict for result in api.history("a.example")] == [LLM, HUMAN, HUMAN]
    assert api.find_scan("a.example").previous_verdict == HUMAN


def test_a_retry_does_not_restart_a_cancelled_job():
    job_id = queue("a.example", "b.example")
    finish(job_id, [Verdict.UNREACHABLE])
    api.cancel(job_id)
    with pytest.raises(InputError, match="resume it first"):
        api.retry(job_id)
    assert api.job(job_id).state == "cancelled"


def test_a_proxys_password_is_neither_printed_nor_readable_by_others(home):
    job = jobs.job(open_store(), queue("a.example", proxy="http://ann:hunter2@proxy.example"))
    assert "hunter2" not in repr(job)
    assert (home / database.FILE_NAME).stat().st_mode & 0o077 == 0


def test_editing_a_note_changes_nothing_else_about_a_review(monkeypatch):
    finish(queue("a.example"), [HUMAN])
    monkeypatch.setenv("SITELENS_REVIEWER", "Ann")
    api.review(api.find_scan("a.example").scan_id, HUMAN, "Staff.")
    monkeypatch.delenv("SITELENS_REVIEWER")
    finish(queue("a.example", classifiers=None), [LLM])
    latest = api.find_scan("a.example").scan_id
    for verdict in ({}, {"verdict": HUMAN}):
        api.review(latest, note=f"Edited with {verdict}.", **verdict)
        found = api.get_scan(latest)
        assert (found.review_action, found.review.reviewer) == ("confirmed earlier", "Ann")
    api.review(latest, LLM, reviewer="Bo")
    review = api.get_scan(latest).review
    assert (review.verdict, review.reviewer, review.note) == (LLM, "Bo", found.review.note)
    api.review(latest, None)
    assert api.get_scan(latest).review_action == "noted"


@pytest.mark.parametrize(("stop", "state"), [(api.pause, "paused"), (api.cancel, "cancelled")])
def test_an_unfinished_scan_has_the_state_of_its_stopped_job(stop, state):
    job_id = queue("a.example", "b.example", "c.example")
    finish(job_id, [LLM])
    progress.claim(open_store(), job_id, 1)
    stop(job_id)
    assert [result.state for result in api.results(job_id)] == ["done", state, state]
    assert [result.state for result in api.results()] == [state, state, "done"]


def test_sites_that_moved_to_one_address_count_once():
    job_id = queue("a.example", "b.example", "c.example")
    finish(job_id, [LLM, LLM, HUMAN])
    with open_store().write_transaction() as db:
        db.execute("UPDATE scans SET site = 'new.example' WHERE verdict = 'llm_dominant'")
    assert (api.job(job_id).done, api.job(job_id).verdicts) == (3, {LLM: 1, HUMAN: 1})


def test_style_sheets_are_stored_once_with_a_sites_pages_and_leave_with_them():
    store, job_id = open_store(), queue("a.example")
    (work,) = progress.claim(store, job_id, 1)
    sheets = (("https://a.example/theme.css", ".aside { display: none }"),)
    for n in range(2):
        page = Fetched(f"https://a.example/{n}", b"<p>%d</p>" % n, "text/html", sheets=sheets)
        visit = Visit(position=n, url=page.url, sha256=str(n))
        progress.record(store, work.scan_id, Visited(visit, page))
        assert progress.fetched(store, work.scan_id, visit) == page
    with store.connected() as db:
        assert db.execute("SELECT count(*) FROM bodies").fetchone()[0] == 3
        api.delete_job(job_id)
        assert db.execute("SELECT count(*) FROM bodies").fetchone()[0] == 0


def test_a_colleagues_note_leaves_a_verdict_with_whoever_gave_it():
    finish(queue("a.example"), [LLM])
    scan_id = api.find_scan("a.example").scan_id
    api.review(scan_id, LLM, reviewer="Ann")
    given = api.get_scan(scan_id).review
    api.review(scan_id, note="Seen it too.", reviewer="Bo")
    assert api.get_scan(scan_id).review == replace(given, note="Seen it too.")


def test_others_can_write_while_a_long_list_is_queued_and_a_failure_leaves_no_job(monkeypatch):
    monkeypatch.setattr(queueing, "TARGETS_AT_ONCE", 2)
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    store = open_store()

    def queued(*sites):
        def targets():
            for site in sites:
                with store.write_transaction():
                    assert len(progress.active_jobs(store)) <= 1
                yield parse_target(site)

        return queueing.create_job(store, targets(), Settings(), "", JobSource(), None)

    sites = [f"{name}.example" for name in "abcdae"]
    job_id = queued(*sites)
    assert queued(*sites) == job_id
    with pytest.raises(InputError):
        queued(*sites, "no site")
    assert [(job.name, job.total) for job in api.jobs()] == [("a.example and 5 more", 6)]
    assert [result.site for result in api.results(job_id)] == sites
    assert len(api.results()) == 5
