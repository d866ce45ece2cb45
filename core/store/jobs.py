"""Steering jobs, and telling how far they have got."""

import json
import time
from collections.abc import Sequence
from sqlite3 import Connection, Row

from sitelens.core.records.scan import Job, JobSource, State
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings
from sitelens.core.store.database import AMONG, Store, dump, job_row, moment, parse
from sitelens.core.store.queries import TRIES
from sitelens.core.store.queueing import close_if_finished, move_entries, set_state


def pause(store: Store, job_id: int) -> None:
    with store.write_transaction() as db:
        if job_row(db, job_id)["state"] not in (State.DONE, State.CANCELLED):
            set_state(db, job_id, State.PAUSED)


def cancel(store: Store, job_id: int) -> None:
    """A row whose retry is given up shows its earlier result again."""
    with store.write_transaction() as db:
        if job_row(db, job_id)["state"] != State.DONE:
            set_state(db, job_id, State.CANCELLED)
            for new, old in _unfinished_retries(db, job_id):
                move_entries(db, job_id, new, old)


def requeue(store: Store, job_id: int) -> None:
    with store.write_transaction() as db:
        if job_row(db, job_id)["state"] not in (State.DONE, State.RUNNING):
            set_state(db, job_id, State.QUEUED)
            for new, old in _unfinished_retries(db, job_id):
                move_entries(db, job_id, old, new)
            close_if_finished(db, job_id)


def interrupt(store: Store, job_id: int, error: str) -> None:
    _interrupt(store, error, "id = ?", job_id)


def interrupt_others(store: Store, kept: Sequence[int], error: str) -> None:
    """Record that the worker has gone, so that the next one runs only what is asked of it."""
    _interrupt(store, error, f"id NOT {AMONG}", dump(kept))


def job(store: Store, job_id: int) -> Job:
    with store.read_transaction() as db:
        return _job(db, job_row(db, job_id))


def state(store: Store, job_id: int) -> State:
    """Unlike `job`, this takes no longer for a huge job."""
    with store.read_transaction() as db:
        return State(job_row(db, job_id)["state"])


def jobs(store: Store, limit: int, lists_only: bool = False) -> list[Job]:
    kinds = ["list"] if lists_only else ["list", "site"]
    with store.read_transaction() as db:
        latest = f"SELECT * FROM jobs WHERE kind {AMONG} ORDER BY id DESC LIMIT ?"
        return [_job(db, row) for row in db.execute(latest, (dump(kinds), limit)).fetchall()]


def unfinished_jobs(store: Store) -> list[int]:
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT id FROM jobs WHERE state NOT IN ('done', 'cancelled') ORDER BY id"
        )
        return [row["id"] for row in rows]


def job_source(store: Store, job_id: int) -> JobSource:
    with store.read_transaction() as db:
        job_row(db, job_id)
        row = db.execute("SELECT * FROM sources WHERE job_id = ?", (job_id,)).fetchone()
    return JobSource(json.loads(row["details"]), row["file"])


def _interrupt(store: Store, error: str, condition: str, value: int | str) -> None:
    with store.write_transaction() as db:
        db.execute(
            "UPDATE jobs SET state = 'interrupted', error = ?"
            f" WHERE state IN ('queued', 'running') AND {condition}",
            (error, value),
        )


def _unfinished_retries(db: Connection, job_id: int) -> list[Row]:
    return db.execute(
        "SELECT id, replaces FROM scans"
        " WHERE job_id = ? AND state IN ('queued', 'running') AND replaces_in = job_id",
        (job_id,),
    ).fetchall()


def _job(db: Connection, row: Row) -> Job:
    settings = parse(Settings, row["settings"])
    groups = db.execute(
        "SELECT verdict, count(*) AS targets,"
        " count(DISTINCT iif(verdict IS NULL, NULL, site)) AS sites,"
        " count(DISTINCT iif(retryable, id, NULL)) AS retryable,"
        " total(finished_at > :since AND NOT reused) AS lately,"
        " total(min(pages_scored * 1.0 / :pages, 0.95)) AS begun"
        " FROM entries e JOIN scans ON id = scan_id WHERE e.job_id = :id GROUP BY verdict",
        {"id": row["id"], "since": row["running_since"], "pages": settings.pages},
    ).fetchall()
    listed = sum(g["targets"] for g in groups)
    # A completed scan leaves the job that completed it.
    total = row["size"] if row["kind"] == "completion" else listed
    done = total - sum(g["targets"] for g in groups if not g["verdict"])
    begun = sum(g["begun"] for g in groups if not g["verdict"])
    lately = sum(g["lately"] for g in groups)
    seconds_left = None
    # Until a site has finished, the pace is mostly that of starting up.
    if row["state"] == State.RUNNING and lately:
        pace = (time.time() - row["running_since"]) / (lately + begun)
        seconds_left = pace * (total - done - begun)
    (queries_left,) = db.execute(
        "SELECT count(*) FROM queries WHERE job_id = ? AND links IS NULL AND failures < ?",
        (row["id"], TRIES),
    ).fetchone()
    return Job(
        id=row["id"],
        name=row["name"],
        state=State(row["state"]),
        error=row["error"],
        settings=settings,
        created_at=moment(row["created_at"]),
        total=total,
        done=done,
        verdicts={Verdict(g["verdict"]): g["sites"] for g in groups if g["verdict"]},
        progress=(done + begun) / total if total else float(row["state"] == State.DONE),
        seconds_left=seconds_left,
        is_list=row["kind"] == "list",
        retryable=sum(g["retryable"] for g in groups),
        queries_left=queries_left,
    )
