"""Queueing copies of stored scans: rescores, and the completion of quick ones."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from sqlite3 import Connection, Row
from typing import Any

from sitelens.core.errors import InputError
from sitelens.core.records.scan import JobSource, State
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.settings import Settings
from sitelens.core.store.database import AMONG, Store, dump, job_row, scan_row
from sitelens.core.store.queueing import (
    OWN_SETTINGS,
    PARTLY_QUEUED,
    SECONDS_A_DAY,
    close_if_finished,
    insert_entry,
    insert_job,
    job_under_way,
    open_job,
    open_unless_twin,
    request_digest,
    set_state,
    settings_of,
    withdrawn_on_failure,
)

COPIES_AT_ONCE = 2000  # About a second's work, after which others get a turn to write.
TURN_SECONDS = 0.15  # A writer that waits tries again every tenth of a second.


def create_rescore(
    store: Store,
    job_id: int,
    only_scan: int | None,
    changes: Mapping[str, Any],
    in_job: int | None = None,
) -> int:
    """Queue a copy of a job that judges its finished scans' stored pages with these changes.

    The copy of `only_scan` takes its row in the list `in_job`, once it is finished.
    """
    request = request_digest("rescore", job_id, only_scan, changes, in_job)
    copies: dict[int, int] = {}
    with store.write_transaction() as db:
        old = job_row(db, job_id)
        if twin := job_under_way(db, request):
            return twin
        if not (entries := _finished(db, job_id, only_scan)):
            what = f"scan {only_scan}" if only_scan else "scans"
            raise InputError(f"Job {job_id} has no finished {what} to rescore.")
        name = entries[0]["site"] if only_scan else old["name"].removesuffix(", rescored")
        name += ", rescored"
        settings = _changed(entries[0] if only_scan else old, changes)
        new_id = insert_job(db, name + PARTLY_QUEUED, len(entries), settings, JobSource())
        db.execute(
            "UPDATE jobs SET size = 0, second_try_ahead = 0, kind = ? WHERE id = ?",
            ("site" if only_scan else old["kind"], new_id),
        )
        if not only_scan:
            db.execute(
                "REPLACE INTO sources SELECT ?, details, file FROM sources WHERE job_id = ?",
                (new_id, job_id),
            )
        _add_copies(db, new_id, entries, changes, in_job, copies)
        if only_scan or len(entries) < COPIES_AT_ONCE:
            return open_job(db, new_id, name, request)
        set_state(db, new_id, State.PAUSED)
    with withdrawn_on_failure(store, new_id):
        while entries:
            time.sleep(TURN_SECONDS)
            with store.write_transaction() as db:
                job_row(db, job_id)  # It may have been deleted meanwhile.
                entries = _finished(db, job_id, None, after=entries[-1]["position"])
                _add_copies(db, new_id, entries, changes, in_job, copies)
        return open_unless_twin(store, new_id, name, request)


def create_completion(store: Store, scan_ids: Sequence[int]) -> int | None:
    """Queue a job that takes the quick ones of these scans to full depth, if there are any.

    It works on copies, so a scan keeps its verdict and its pages until its full version is done.
    """
    with store.write_transaction() as db:
        for scan_id in scan_ids:
            scan_row(db, scan_id)
        quick = db.execute(
            f"SELECT s.id, s.target, {OWN_SETTINGS} AS settings, c.id AS copy, c.job_id"
            f" FROM scans s LEFT JOIN scans c ON c.completes = s.id WHERE s.id {AMONG}"
            " AND s.depth = 'quick' AND s.state = 'done' AND s.pages_scored",
            (dump(scan_ids),),
        ).fetchall()
        if not quick:
            return None
        earlier_jobs = {row["job_id"] for row in quick}
        if len(earlier_jobs) == 1 and (job_id := quick[0]["job_id"]):
            if job_row(db, job_id)["state"] != State.RUNNING:
                set_state(db, job_id, State.QUEUED)
            return job_id
        db.execute(
            "DELETE FROM jobs WHERE kind = 'completion' AND state = 'done' AND created_at < ?",
            (time.time() - SECONDS_A_DAY,),
        )
        job_id = insert_job(db, "Full evidence", len(quick), Settings(depth="full"), JobSource())
        db.execute(
            "UPDATE jobs SET kind = 'completion', second_try_ahead = 0 WHERE id = ?", (job_id,)
        )
        for position, row in enumerate(quick):
            full = replace(settings_of(row), depth="full", keep_pages="all", ray="")
            copy = row["copy"] or _copy_scan(db, row["id"], job_id, full)
            db.execute(
                "UPDATE scans SET completes = ?, job_id = ? WHERE id = ?", (row["id"], job_id, copy)
            )
            db.execute("DELETE FROM entries WHERE scan_id = ?", (copy,))
            insert_entry(db, job_id, position, copy, False, row["target"])
        for earlier in earlier_jobs - {None}:
            close_if_finished(db, earlier)
    return job_id


def _finished(db: Connection, job_id: int, only_scan: int | None, after: int = -1) -> list[Row]:
    """The job's next rows that have a result, or else that one scan."""
    columns = f"s.id, site, verdict, rescore, pages_dropped, {OWN_SETTINGS} AS settings"
    if only_scan:
        query = (
            f"SELECT {columns}, 0 AS position, target FROM scans s"
            " WHERE id = :scan AND state = 'done' AND :job IN"
            " (SELECT s.job_id UNION SELECT job_id FROM entries WHERE scan_id = s.id)"
        )
    else:
        query = (
            f"SELECT {columns}, position, e.target FROM entries e JOIN scans s ON id = scan_id"
            " WHERE e.job_id = :job AND position > :after AND state = 'done'"
            f" ORDER BY position LIMIT {COPIES_AT_ONCE}"
        )
    return db.execute(query, {"job": job_id, "scan": only_scan, "after": after}).fetchall()


def _add_copies(
    db: Connection,
    job_id: int,
    entries: Sequence[Row],
    changes: Mapping[str, Any],
    in_job: int | None,
    copies: dict[int, int],
) -> None:
    """`copies` holds each scan's copy so far, since several rows may share a scan."""
    settings = settings_of(job_row(db, job_id))
    for entry in entries:
        scan_id = entry["id"]
        if _has_pages_to_judge(entry) and scan_id not in copies:
            own = replace(settings_of(entry), **changes)
            copies[scan_id] = _copy_scan(db, scan_id, job_id, own if own != settings else None)
            # With no request it is never reused, for its pages are older than its verdict.
            db.execute(
                "UPDATE scans SET rescore = 1, request = '', replaces = ?, replaces_in = ?"
                " WHERE id = ?",
                (in_job and scan_id, in_job, copies[scan_id]),
            )
        place = (copies.get(scan_id, scan_id), scan_id not in copies, entry["target"])
        insert_entry(db, job_id, entry["position"], *place)
    db.execute("UPDATE jobs SET size = size + ? WHERE id = ?", (len(entries), job_id))


def _changed(row: Row, changes: Mapping[str, Any]) -> Settings:
    """A copy keeps its view, so it can't be passed off as a scan of other pages."""
    old = settings_of(row)
    for name in ("source", "before", "since"):
        if changes.get(name, getattr(old, name)) != getattr(old, name):
            raise InputError(f"A rescore can't change the setting {name}; scan again instead.")
    return replace(old, **changes)


def _has_pages_to_judge(scan: Row) -> bool:
    # Stricter filters can leave a cut-off crawl short, and looser ones must undo that.
    fetched = scan["verdict"] in (*JUDGED, Verdict.NOT_ENOUGH_PROSE) or scan["rescore"]
    return fetched and not scan["pages_dropped"]


def _copy_scan(db: Connection, scan_id: int, job_id: int, settings: Settings | None) -> int:
    """A new scan with another's fetched pages, which are yet to be extracted and scored."""
    same = "site, asked_site, view, started_at, target, pages_visited, request, depth"
    copy_id = db.execute(
        f"INSERT INTO scans (job_id, settings, origin, {same})"
        f" SELECT ?, ?, coalesce(origin, id), {same} FROM scans WHERE id = ?",
        (job_id, settings and dump(settings), scan_id),
    ).lastrowid
    assert copy_id
    if scan_row(db, scan_id)["pages_dropped"]:  # It will be crawled anew.
        db.execute("UPDATE scans SET started_at = NULL WHERE id = ?", (copy_id,))
        return copy_id
    db.execute(
        "INSERT INTO evidence (scan_id, crawl) SELECT ?, crawl FROM evidence WHERE scan_id = ?",
        (copy_id, scan_id),
    )
    kept = (
        "position, url, fetched_at, sha256, sheets_sha256, final_url, content_type, rendered,"
        " listed, rejection"
    )
    db.execute(
        f"INSERT INTO pages (scan_id, {kept}) SELECT ?, {kept} FROM pages WHERE scan_id = ?",
        (copy_id, scan_id),
    )
    return copy_id
