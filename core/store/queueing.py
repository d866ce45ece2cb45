"""Putting scans in the queue: new ones and retries."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from sqlite3 import Connection, Row
from typing import Any

from sitelens.core.errors import InputError
from sitelens.core.records.scan import JobSource, State
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings
from sitelens.core.store.database import Store, dump, job_row, parse, scan_row

SECONDS_A_DAY = 86_400
TARGETS_AT_ONCE = 20_000  # About a second's work, after which others get a turn to write.
PARTLY_QUEUED = " (only partly queued)"  # Should the process be killed, it says why a job is short.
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
    asked = hashlib.sha256(dump([name, settings, source.details, reuse]).encode())
    asked.update(source.file or b"")
    rest = iter(targets)

    def next_batch() -> list[Target]:
        batch = list(islice(rest, TARGETS_AT_ONCE))
        asked.update("".join(map(repr, batch)).encode())
        return batch

    if not (first := next_batch()):
        raise InputError("There is nothing to scan; give a domain such as example.com.")
    batch = next_batch()
    with store.write_transaction() as db:
        store.keep_reserve()
        if not batch and (twin := job_under_way(db, asked.hexdigest())):
            return twin
        partly = (name or first[0].site) + PARTLY_QUEUED
        job_id = insert_job(db, partly, len(first + batch), settings, source)
        size = add_targets(db, job_id, first, settings, reuse)
        if not batch:
            return open_job(db, job_id, name or _name(first[0], size), asked.hexdigest())
        set_state(db, job_id, State.PAUSED)
    with withdrawn_on_failure(store, job_id):
        while batch:
            with store.write_transaction() as db:
                size = add_targets(db, job_id, batch, settings, reuse)
            batch = next_batch()
        return open_unless_twin(store, job_id, name or _name(first[0], size), asked.hexdigest())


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
    scans = _Scans(db, replace(settings, depth=settings_of(job_row(db, job_id)).depth))
    (size,) = db.execute(
        "SELECT coalesce(max(position) + 1, 0) FROM entries WHERE job_id = ?", (job_id,)
    ).fetchone()
    for target in targets:
        found = scans.find(target, reuse, job_id)
        scan_id = found["id"] if found else scans.insert(target, job_id)
        reused = bool(found and found["job_id"] != job_id)
        insert_entry(db, job_id, size, scan_id, reused, dump(target))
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
    request = request_digest(scan_id, in_job, settings, new_source)
    with store.write_transaction() as db:
        # The list's own target names the pages that it listed.
        entry = "SELECT target FROM entries WHERE scan_id = ? AND +job_id = ?"
        row = db.execute(entry, (scan_id, in_job)).fetchone() or scan_row(db, scan_id)
        target = parse(Target, row["target"])
        replaced: tuple[int | None, int | None] = (scan_id, in_job)
        if new_source and target.warc:
            target, replaced = replace(target, warc=""), (None, None)
        if not (job_id := job_under_way(db, request)):
            job_id = insert_job(db, target.site, 1, settings, JobSource())
            add_targets(db, job_id, [target], settings, None)
            db.execute("UPDATE jobs SET request = ? WHERE id = ?", (request, job_id))
        (new_id,) = db.execute(
            "UPDATE scans SET replaces = ?, replaces_in = ? WHERE job_id = ? RETURNING id",
            (*replaced, job_id),
        ).fetchone()
    return job_id, new_id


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


def request_digest(*asked: Any) -> str:
    """Equal for two jobs that ask the same, as after a double click."""
    return hashlib.sha256(dump(asked).encode()).hexdigest()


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


def open_job(db: Connection, job_id: int, name: str, request: str) -> int:
    """Let the worker take a job that now has all its targets."""
    db.execute("UPDATE jobs SET name = ?, request = ? WHERE id = ?", (name, request, job_id))
    set_state(db, job_id, State.QUEUED)
    close_if_finished(db, job_id)
    return job_id


def open_unless_twin(store: Store, job_id: int, name: str, request: str) -> int:
    """Open a job that took several transactions to fill, or give way to the very same one."""
    with store.write_transaction() as db:
        if not (twin := job_under_way(db, request)):
            return open_job(db, job_id, name, request)
    _withdraw(store, job_id)
    return twin


@contextmanager
def withdrawn_on_failure(store: Store, job_id: int) -> Iterator[None]:
    try:
        yield
    except BaseException:
        _withdraw(store, job_id)
        raise


def _name(first: Target, size: int) -> str:
    return first.site + (f" and {size - 1:,} more" if size > 1 else "")


def _withdraw(store: Store, job_id: int) -> None:
    """Remove a job that was never opened."""
    some = "DELETE FROM scans WHERE id IN (SELECT id FROM scans WHERE job_id = ? LIMIT ?)"
    while True:
        with store.write_transaction() as db:
            if not db.execute(some, (job_id, TARGETS_AT_ONCE)).rowcount:
                db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
                return


def _try_again(db: Connection, job: Row, condition: str) -> int:
    """The old scans stay in the store until their replacements have finished."""
    failed = db.execute(
        "SELECT id, e.target FROM entries e JOIN scans s ON id = scan_id"
        f" WHERE e.job_id = ? AND {condition} GROUP BY id ORDER BY min(position)",
        (job["id"],),
    ).fetchall()
    scans = _Scans(db, settings_of(job))
    for old_id, target in failed:
        move_entries(db, job["id"], old_id, scans.insert(parse(Target, target), job["id"], old_id))
    return len(failed)


def job_under_way(db: Connection, request: str) -> int | None:
    active = "SELECT max(id) FROM jobs WHERE state IN ('queued', 'running') AND request = ?"
    return db.execute(active, (request,)).fetchone()[0]


def _resolved(settings: Settings, size: int) -> Settings:
    if settings.depth != "auto":
        return settings
    return replace(settings, depth="full" if size == 1 else "quick")


def _kind(is_list: bool) -> str:
    return "list" if is_list else "site"


def settings_of(row: Row) -> Settings:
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


def insert_entry(
    db: Connection, job_id: int, position: int, scan_id: int, reused: bool, target: str
) -> None:
    db.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?)", (job_id, position, scan_id, reused, target)
    )
