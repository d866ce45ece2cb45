"""Queueing jobs, steering them and telling how far they have got."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from sqlite3 import Connection, Row

from sitelens.core.errors import InputError
from sitelens.core.records.scan import Job, JobSource, State
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings
from sitelens.core.store.database import Store, dump, moment, parse

SECONDS_A_DAY = 86_400


def create_job(
    store: Store,
    targets: Sequence[Target],
    settings: Settings,
    name: str,
    source: JobSource,
    reuse: str | None,
) -> int:
    """Queue the targets. Recent results are taken over if `reuse` names their classifiers."""
    oldest = time.time() - settings.reuse_days * SECONDS_A_DAY
    requests = _requests(targets, settings)
    with store.write_transaction() as db:
        job_id = _insert_job(db, name, len(targets), settings, source)
        scans: dict[str, tuple[int, bool]] = {}
        for position, (target, request) in enumerate(zip(targets, requests, strict=True)):
            if request not in scans:
                recent = db.execute(
                    "SELECT max(id) FROM scans"
                    " WHERE request = ? AND classifiers = ? AND finished_at > ?",
                    (request, reuse, oldest),
                ).fetchone()[0]
                scan_id = recent or _insert_scan(db, job_id, target, settings, request)
                scans[request] = (scan_id, bool(recent))
            db.execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                (job_id, position, *scans[request], dump(target)),
            )
        close_if_finished(db, job_id)
    return job_id


def create_rescore(store: Store, job_id: int, only_scan: int | None, settings: Settings) -> int:
    """Queue a copy of a job that judges the stored pages of its finished scans afresh."""
    source = JobSource() if only_scan else job_source(store, job_id)
    with store.write_transaction() as db:
        old = job_row(db, job_id)
        entries = db.execute(
            "SELECT e.*, site, verdict, rescore FROM entries e JOIN scans ON id = scan_id"
            " WHERE e.job_id = ? AND state = 'done' AND id = coalesce(?, id) ORDER BY position",
            (job_id, only_scan),
        ).fetchall()
        if not entries:
            raise InputError(f"Job {job_id} has no finished scans to rescore.")
        name = entries[0]["site"] if only_scan else old["name"].removesuffix(", rescored")
        new_id = _insert_job(db, f"{name}, rescored", len(entries), settings, source)
        for entry in entries:
            # Stricter filters can leave a cut-off crawl short, and looser ones must undo that.
            no_pages = entry["verdict"] in (Verdict.BLOCKED, Verdict.UNREACHABLE)
            failed = no_pages and not entry["rescore"]
            scan_id = entry["scan_id"] if failed else _copy_scan(db, entry["scan_id"], new_id)
            db.execute(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                (new_id, entry["position"], scan_id, failed, entry["target"]),
            )
        close_if_finished(db, new_id)
    return new_id


def pause(store: Store, job_id: int) -> None:
    """Stop a job where it is. Resuming carries on from the last page."""
    with store.write_transaction() as db:
        if job_row(db, job_id)["state"] not in (State.DONE, State.CANCELLED):
            _set_state(db, job_id, State.PAUSED)


def cancel(store: Store, job_id: int) -> None:
    """Give up a job's unfinished sites. Its finished results stay."""
    with store.write_transaction() as db:
        if job_row(db, job_id)["state"] != State.DONE:
            _set_state(db, job_id, State.CANCELLED)


def interrupt(store: Store, job_id: int, error: str) -> None:
    with store.write_transaction() as db:
        db.execute(
            "UPDATE jobs SET state = 'interrupted', error = ?"
            " WHERE id = ? AND state IN ('queued', 'running')",
            (error, job_id),
        )


def requeue(store: Store, job_id: int) -> None:
    with store.write_transaction() as db:
        if job_row(db, job_id)["state"] != State.DONE:
            _set_state(db, job_id, State.QUEUED)
            close_if_finished(db, job_id)


def requeue_failures(store: Store, job_id: int) -> list[int]:
    """Give each blocked or unreachable site of a job a new scan. Returns the scans replaced."""
    with store.write_transaction() as db:
        job = job_row(db, job_id)
        if job["state"] in (State.PAUSED, State.CANCELLED):
            raise InputError(
                f"Job {job_id} is {job['state']}, and a retry would set all of it going again; "
                "resume it first."
            )
        settings = parse(Settings, job["settings"])
        failed = db.execute(
            "SELECT DISTINCT id, s.target FROM entries e JOIN scans s ON id = scan_id"
            " WHERE e.job_id = ? AND verdict IN ('blocked', 'unreachable')",
            (job_id,),
        ).fetchall()
        targets = [parse(Target, row["target"]) for row in failed]
        for row, target, request in zip(failed, targets, _requests(targets, settings), strict=True):
            db.execute(
                "UPDATE entries SET scan_id = ?, reused = 0 WHERE scan_id = ? AND +job_id = ?",
                (_insert_scan(db, job_id, target, settings, request), row["id"], job_id),
            )
        if failed:
            _set_state(db, job_id, State.QUEUED)
    return [row["id"] for row in failed]


def close_if_finished(db: Connection, job_id: int) -> None:
    """Mark a job as done if it has nothing left to scan."""
    db.execute(
        "UPDATE jobs SET state = 'done', error = '' WHERE id = :id AND NOT EXISTS"
        " (SELECT 1 FROM scans WHERE job_id = :id AND state IN ('queued', 'running'))",
        {"id": job_id},
    )


def job(store: Store, job_id: int) -> Job:
    with store.read_transaction() as db:
        return _job(db, job_row(db, job_id))


def jobs(store: Store, limit: int) -> list[Job]:
    with store.read_transaction() as db:
        rows = db.execute("SELECT * FROM jobs ORDER BY id DESC LIMIT ?", (limit,)).fetchall()
        return [_job(db, row) for row in rows]


def unfinished_jobs(
    store: Store,
) -> list[int]:
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT id FROM jobs WHERE state NOT IN ('done', 'cancelled') ORDER BY id"
        )
        return [row["id"] for row in rows]


def job_source(store: Store, job_id: int) -> JobSource:
    """What was handed in with a job: the uploaded file, or a survey's queries."""
    with store.read_transaction() as db:
        job_row(db, job_id)
        row = db.execute("SELECT * FROM sources WHERE job_id = ?", (job_id,)).fetchone()
    return JobSource(json.loads(row["details"]), row["file"])


def _requests(targets: Sequence[Target], settings: Settings) -> list[str]:
    """For each target, a name that is equal only where one scan can stand for the other."""
    how = dump(replace(settings, reuse_days=0))
    return [hashlib.sha256(dump([t.site, t.pages, how]).encode()).hexdigest()[:32] for t in targets]


def _insert_job(db: Connection, name: str, size: int, settings: Settings, source: JobSource) -> int:
    job_id = db.execute(
        "INSERT INTO jobs (name, state, size, created_at, settings) VALUES (?, 'queued', ?, ?, ?)",
        (name, size, time.time(), dump(settings)),
    ).lastrowid
    assert job_id
    db.execute("INSERT INTO sources VALUES (?, ?, ?)", (job_id, dump(source.details), source.file))
    return job_id


def _insert_scan(
    db: Connection, job_id: int, target: Target, settings: Settings, request: str
) -> int:
    site = target.site
    scan_id = db.execute(
        "INSERT INTO scans (job_id, site, asked_site, view, request, target)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (job_id, site, site, _view(target, settings), request, dump(target)),
    ).lastrowid
    assert scan_id
    return scan_id


def _view(target: Target, settings: Settings) -> str:
    """What a scan looks at. An old copy or chosen pages say nothing of the whole live site."""
    parts = ["hand-picked"] if target.pages else []
    if settings.source != "live":
        parts.append(settings.source + (settings.before and f" before {settings.before}"))
    return ", ".join(parts)


def _copy_scan(db: Connection, scan_id: int, job_id: int) -> int:
    # With no request it is never reused, for its pages are older than its verdict.
    same = "site, asked_site, view, started_at, target, pages_visited"
    copy_id = db.execute(
        f"INSERT INTO scans (job_id, rescore, request, {same})"
        f" SELECT ?, 1, '', {same} FROM scans WHERE id = ?",
        (job_id, scan_id),
    ).lastrowid
    assert copy_id
    db.execute(
        "INSERT INTO evidence (scan_id, crawl) SELECT ?, crawl FROM evidence WHERE scan_id = ?",
        (copy_id, scan_id),
    )
    kept = (
        "position, url, fetched_at, sha256, final_url, content_type, rendered, left_out, rejection"
    )
    db.execute(
        f"INSERT INTO pages (scan_id, {kept}) SELECT ?, {kept} FROM pages WHERE scan_id = ?",
        (copy_id, scan_id),
    )
    return copy_id


def _set_state(db: Connection, job_id: int, state: State) -> None:
    db.execute(
        "UPDATE jobs SET state = ?, error = '', running_since = NULL WHERE id = ?", (state, job_id)
    )


def job_row(db: Connection, job_id: int) -> Row:
    row = db.execute("SELECT * FROM jobs WHERE id = ?", (job_id,)).fetchone()
    if row is None:
        raise InputError(f"There is no job {job_id}; `sitelens jobs` lists them.")
    return row


def _job(db: Connection, row: Row) -> Job:
    settings = parse(Settings, row["settings"])
    groups = db.execute(
        "SELECT verdict, count(*) AS sites, total(finished_at > :since) AS lately,"
        " total(min(pages_scored * 1.0 / :pages, 0.95)) AS begun"
        " FROM entries e JOIN scans ON id = scan_id WHERE e.job_id = :id GROUP BY verdict",
        {"id": row["id"], "since": row["running_since"], "pages": settings.pages},
    ).fetchall()
    verdicts = Counter({Verdict(g["verdict"]): g["sites"] for g in groups if g["verdict"]})
    total, done = sum(g["sites"] for g in groups), verdicts.total()
    begun = sum(g["begun"] for g in groups if not g["verdict"])
    lately = sum(g["lately"] for g in groups)
    seconds_left = None
    # Until a site has finished, the pace is mostly that of starting up.
    if row["state"] == State.RUNNING and lately:
        pace = (time.time() - row["running_since"]) / (lately + begun)
        seconds_left = pace * (total - done - begun)
    return Job(
        id=row["id"],
        name=row["name"],
        state=State(row["state"]),
        error=row["error"],
        settings=settings,
        created_at=moment(row["created_at"]),
        total=total,
        done=done,
        verdicts=dict(verdicts),
        progress=(done + begun) / total if total else 1.0,
        seconds_left=seconds_left,
    )
