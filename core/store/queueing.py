"""Putting scans in the queue: new ones, rescores, retries and the completion of quick ones."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from sqlite3 import Connection, Row
from typing import Any

from sitelens.core.errors import InputError
from sitelens.core.records.scan import JobSource, State
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.settings import Settings
from sitelens.core.store.database import AMONG, Store, dump, job_row, parse, scan_row

SECONDS_A_DAY = 86_400
OWN_SETTINGS = "coalesce(s.settings, (SELECT settings FROM jobs WHERE id = s.job_id))"
"""The settings of the scan `s`."""


def create_job(
    store: Store,
    targets: Iterable[Target],
    settings: Settings,
    name: str,
    source: JobSource,
    reuse: str | None,
) -> int:
    """Queue the targets. Recent results are taken over if `reuse` is their method's fingerprint.

    If the very same job is still under way, as after a double click, this gives that job's ID.
    """
    targets = iter(targets)
    if not (first := list(islice(targets, 2))):
        raise InputError("There is nothing to scan; give a domain such as example.com.")
    asked = hashlib.sha256(dump([name, settings, source.details, reuse]).encode())
    asked.update(source.file or b"")

    def noted() -> Iterator[Target]:
        for target in chain(first, targets):
            asked.update(repr(target).encode())
            yield target

    with store.write_transaction() as db:
        store.keep_reserve()
        job_id = insert_job(db, name, len(first), settings, source)
        size = add_targets(db, job_id, noted(), settings, reuse)
        name = name or first[0].site + (f" and {size - 1:,} more" if size > 1 else "")
        if twin := _under_way(db, asked.hexdigest()):
            db.rollback()
            return twin
        db.execute(
            "UPDATE jobs SET name = ?, request = ? WHERE id = ?", (name, asked.hexdigest(), job_id)
        )
        close_if_finished(db, job_id)
    return job_id


def insert_job(db: Connection, name: str, size: int, settings: Settings, source: JobSource) -> int:
    """An empty job. `size` need only tell one site from several, for `add_targets` counts them."""
    is_list = size != 1 or source != JobSource()
    job_id = db.execute(
        "INSERT INTO jobs (name, state, size, created_at, settings, kind, second_try_ahead)"
        " VALUES (?, 'queued', ?, ?, ?, ?, ?)",
        (name, size, time.time(), dump(_resolved(settings, size)), _kind(is_list), is_list),
    ).lastrowid
    assert job_id
    db.execute("INSERT INTO sources VALUES (?, ?, ?)", (job_id, dump(source.details), source.file))
    return job_id


def add_targets(
    db: Connection, job_id: int, targets: Iterable[Target], settings: Settings, reuse: str | None
) -> int:
    """Append targets to a job, holding only one at a time. Gives the job's new size."""
    scans = _Scans(db, replace(settings, depth=_job_settings(job_row(db, job_id)).depth))
    (size,) = db.execute(
        "SELECT coalesce(max(position) + 1, 0) FROM entries WHERE job_id = ?", (job_id,)
    ).fetchone()
    for target in targets:
        found = scans.find(target, reuse, job_id)
        scan_id = found["id"] if found else scans.insert(target, job_id)
        reused = bool(found and found["job_id"] != job_id)
        _insert_entry(db, job_id, size, scan_id, reused, dump(target))
        size += 1
    db.execute("UPDATE jobs SET size = ? WHERE id = ?", (size, job_id))
    return size


def recent_scan(store: Store, target: Target, settings: Settings, reuse: str) -> int | None:
    """The scan that a job for this one target would take over."""
    with store.read_transaction() as db:
        found = _Scans(db, _resolved(settings, 1)).find(target, reuse, None)
    return found["id"] if found else None


def create_replacement(
    store: Store, scan_id: int, in_job: int | None, settings: Settings, *, new_source: bool = False
) -> tuple[int, int]:
    """Queue a new scan of a scan's site, to take its row later. Gives the job and the scan.

    With `new_source`, a site from WARC files is fetched instead, and their list keeps its row.
    """
    settings = _resolved(settings, 1)
    request = hashlib.sha256(dump([scan_id, in_job, settings, new_source]).encode()).hexdigest()
    with store.write_transaction() as db:
        # The list's own target names the pages that it listed.
        entry = "SELECT target FROM entries WHERE scan_id = ? AND +job_id = ?"
        row = db.execute(entry, (scan_id, in_job)).fetchone() or scan_row(db, scan_id)
        target = parse(Target, row["target"])
        replaced: tuple[int | None, int | None] = (scan_id, in_job)
        if new_source and target.warc:
            target, replaced = replace(target, warc=""), (None, None)
        if not (job_id := _under_way(db, request)):
            job_id = insert_job(db, target.site, 1, settings, JobSource())
            add_targets(db, job_id, [target], settings, None)
            db.execute("UPDATE jobs SET request = ? WHERE id = ?", (request, job_id))
        (new_id,) = db.execute(
            "UPDATE scans SET replaces = ?, replaces_in = ? WHERE job_id = ? RETURNING id",
            (*replaced, job_id),
        ).fetchone()
    return job_id, new_id


def create_rescore(
    store: Store, job_id: int, only_scan: int | None, changes: Mapping[str, Any]
) -> int:
    """Queue a copy of a job that judges its finished scans' stored pages with these changes."""
    columns = f"s.id, site, verdict, rescore, pages_dropped, {OWN_SETTINGS} AS settings"
    with store.write_transaction() as db:
        old = job_row(db, job_id)
        if only_scan:
            finished = (
                f"SELECT {columns}, 0 AS position, target FROM scans s"
                " WHERE id = :scan AND state = 'done' AND :job IN"
                " (SELECT s.job_id UNION SELECT job_id FROM entries WHERE scan_id = s.id)"
            )
        else:
            finished = (
                f"SELECT {columns}, position, e.target FROM entries e JOIN scans s ON id = scan_id"
                " WHERE e.job_id = :job AND state = 'done' ORDER BY position"
            )
        entries = db.execute(finished, {"job": job_id, "scan": only_scan}).fetchall()
        if not entries:
            raise InputError(f"Job {job_id} has no finished scans to rescore.")
        name = entries[0]["site"] if only_scan else old["name"].removesuffix(", rescored")
        settings = replace(_job_settings(entries[0] if only_scan else old), **changes)
        new_id = insert_job(db, f"{name}, rescored", len(entries), settings, JobSource())
        db.execute(
            "UPDATE jobs SET second_try_ahead = 0, kind = ? WHERE id = ?",
            ("site" if only_scan else old["kind"], new_id),
        )
        if not only_scan:
            db.execute(
                "REPLACE INTO sources SELECT ?, details, file FROM sources WHERE job_id = ?",
                (new_id, job_id),
            )
        copies: dict[int, int] = {}
        for entry in entries:
            scan_id = entry["id"]
            if _has_pages_to_judge(entry) and scan_id not in copies:
                own = replace(_job_settings(entry), **changes)
                copies[scan_id] = _copy_scan(db, scan_id, new_id, own if own != settings else None)
                # With no request it is never reused, for its pages are older than its verdict.
                db.execute(
                    "UPDATE scans SET rescore = 1, request = '' WHERE id = ?", (copies[scan_id],)
                )
            place = (copies.get(scan_id, scan_id), scan_id not in copies, entry["target"])
            _insert_entry(db, new_id, entry["position"], *place)
        close_if_finished(db, new_id)
    return new_id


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
            full = replace(_job_settings(row), depth="full", keep_pages="all", ray="")
            copy = row["copy"] or _copy_scan(db, row["id"], job_id, full)
            db.execute(
                "UPDATE scans SET completes = ?, job_id = ? WHERE id = ?", (row["id"], job_id, copy)
            )
            db.execute("DELETE FROM entries WHERE scan_id = ?", (copy,))
            _insert_entry(db, job_id, position, copy, False, row["target"])
        for earlier in earlier_jobs - {None}:
            close_if_finished(db, earlier)
    return job_id


def requeue_failures(store: Store, job_id: int) -> int:
    """Give a new scan to each of a job's results that a failure may have caused. Counts them."""
    with store.write_transaction() as db:
        job = job_row(db, job_id)
        if job["state"] in (State.PAUSED, State.CANCELLED):
            raise InputError(
                f"Job {job_id} is {job['state']}, and a retry would set all of it going again; "
                "resume it first."
            )
        if count := _try_again(db, job, "retryable"):
            set_state(db, job_id, State.QUEUED)
    return count


def close_if_finished(db: Connection, job_id: int) -> None:
    """Mark a job as done if it has nothing left to do. A list first retries its failures, once."""
    job = db.execute(
        "SELECT * FROM jobs WHERE id = :id AND state != 'done'"
        " AND NOT EXISTS"
        " (SELECT 1 FROM scans WHERE job_id = :id AND state IN ('queued', 'running'))"
        " AND NOT EXISTS (SELECT 1 FROM queries WHERE job_id = :id)",
        {"id": job_id},
    ).fetchone()
    if job is None:
        return
    db.execute("UPDATE jobs SET second_try_ahead = 0 WHERE id = ?", (job_id,))
    if not (job["second_try_ahead"] and _try_again(db, job, "may_pass")):
        db.execute("UPDATE jobs SET state = 'done', error = '' WHERE id = ?", (job_id,))


def set_state(db: Connection, job_id: int, state: State) -> None:
    db.execute(
        "UPDATE jobs SET state = ?, error = '', running_since = NULL WHERE id = ?", (state, job_id)
    )


def move_entries(db: Connection, job_id: int, old_scan: int, new_scan: int) -> None:
    """Make a job's rows show another scan, if that still exists."""
    db.execute(
        "UPDATE entries SET scan_id = :new,"
        " reused = (SELECT job_id != :job AND replaces IS NULL FROM scans WHERE id = :new)"
        " WHERE scan_id = :old AND +job_id = :job AND :new IN (SELECT id FROM scans)",
        {"job": job_id, "old": old_scan, "new": new_scan},
    )


class _Scans:
    """Finds and adds the scans of one set of settings."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self._how = dump(settings.affecting_results)
        self._oldest = time.time() - settings.reuse_days * SECONDS_A_DAY

    def find(self, target: Target, reuse: str | None, job_id: int | None) -> Row | None:
        """The job's own scan of the target, or else a recent one that answers all that it asks."""
        rows = self._db.execute(
            "SELECT id, job_id, target FROM scans WHERE request = :request AND (+job_id = :job"
            " OR classifiers = :reuse AND started_at > :oldest AND depth IN ('full', :depth))"
            " ORDER BY job_id = :job DESC, id DESC",
            {
                "request": self._request(target),
                "job": job_id,
                "reuse": reuse,
                "oldest": self._oldest,
                "depth": self._settings.depth,
            },
        ).fetchall()
        wanted = set(target.listed)
        return next((r for r in rows if wanted <= set(parse(Target, r["target"]).listed)), None)

    def insert(self, target: Target, job_id: int, replaces: int | None = None) -> int:
        site, view = target.site, _view(target, self._settings)
        scan_id = self._db.execute(
            "INSERT INTO scans"
            " (job_id, site, asked_site, view, request, target, depth, replaces, replaces_in)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(job_id, site, site, view, self._request(target), dump(target)),
                *(self._settings.depth, replaces, replaces and job_id),
            ),
        ).lastrowid
        assert scan_id
        return scan_id

    def _request(self, target: Target) -> str:
        asked = dump([target.site, target.pages, target.warc]) + self._how
        return hashlib.sha256(asked.encode()).hexdigest()[:32]


def _try_again(db: Connection, job: Row, condition: str) -> int:
    """The old scans stay in the store until their replacements have finished."""
    failed = db.execute(
        "SELECT id, e.target FROM entries e JOIN scans s ON id = scan_id"
        f" WHERE e.job_id = ? AND {condition} GROUP BY id ORDER BY min(position)",
        (job["id"],),
    ).fetchall()
    scans = _Scans(db, _job_settings(job))
    for old_id, target in failed:
        move_entries(db, job["id"], old_id, scans.insert(parse(Target, target), job["id"], old_id))
    return len(failed)


def _under_way(db: Connection, request: str) -> int | None:
    active = "SELECT max(id) FROM jobs WHERE state IN ('queued', 'running') AND request = ?"
    return db.execute(active, (request,)).fetchone()[0]


def _resolved(settings: Settings, size: int) -> Settings:
    if settings.depth != "auto":
        return settings
    return replace(settings, depth="full" if size == 1 else "quick")


def _kind(is_list: bool) -> str:
    return "list" if is_list else "site"


def _job_settings(row: Row) -> Settings:
    return parse(Settings, row["settings"])


def _view(target: Target, settings: Settings) -> str:
    """What a scan looks at. An old copy or chosen pages say nothing of the whole live site."""
    parts = ["hand-picked"] if target.pages else []
    if target.warc:
        parts.append("warc")
    elif settings.source != "live":
        parts.append(settings.source + (settings.before and f" before {settings.before}"))
    if settings.since:
        parts.append(f"since {settings.since}")
    return ", ".join(parts)


def _has_pages_to_judge(scan: Row) -> bool:
    # Stricter filters can leave a cut-off crawl short, and looser ones must undo that.
    fetched = scan["verdict"] in (*JUDGED, Verdict.NOT_ENOUGH_PROSE) or scan["rescore"]
    return fetched and not scan["pages_dropped"]


def _insert_entry(
    db: Connection, job_id: int, position: int, scan_id: int, reused: bool, target: str
) -> None:
    db.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?)", (job_id, position, scan_id, reused, target)
    )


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
