"""A survey's queries while they are being asked. Its job can't finish until they are closed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sitelens.core.records.scan import JobSource, State
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings
from sitelens.core.store.database import Store, dump, job_row, parse
from sitelens.core.store.queueing import add_targets, close_if_finished, insert_job, request_digest

TRIES = 2


@dataclass(frozen=True)
class Query:
    position: int
    text: str
    links: list[str] | None
    """None until it has been answered."""
    failures: int
    error: str


def create_survey(
    store: Store, queries: Sequence[str], settings: Settings, name: str, source: JobSource
) -> int:
    """A job with no sites yet. It is paused, so that the worker gets the key before the job.

    Queries may cost money, so if the very same survey is unfinished, this gives that job's ID.
    """
    request = request_digest(list(queries), settings, name, source.details)
    with store.write_transaction() as db:
        unfinished = "SELECT id FROM jobs WHERE state NOT IN ('done', 'cancelled') AND request = ?"
        if twin := db.execute(unfinished, (request,)).fetchone():
            return twin["id"]
        job_id = insert_job(db, name, 0, settings, source)
        db.execute(
            "UPDATE jobs SET state = ?, request = ? WHERE id = ?", (State.PAUSED, request, job_id)
        )
        db.executemany(
            "INSERT INTO queries (job_id, position, query) VALUES (?, ?, ?)",
            [(job_id, *each) for each in enumerate(queries)],
        )
    return job_id


def open_queries(store: Store, job_id: int) -> list[Query]:
    """All of a survey's queries in order, or none once its search has ended."""
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT position, query, links, failures, error FROM queries WHERE job_id = ?"
            " ORDER BY position",
            (job_id,),
        )
        return [
            Query(at, text, links and json.loads(links), *rest) for at, text, links, *rest in rows
        ]


def engines_in_use(store: Store) -> dict[int, str]:
    """By job, the engine of each survey whose search hasn't ended."""
    with store.read_transaction() as db:
        return dict(
            db.execute(
                "SELECT job_id, json_extract(details, '$.survey.engine') FROM sources"
                " WHERE job_id IN (SELECT job_id FROM queries WHERE position = 0)"
            )
        )


def record_query(
    store: Store, job_id: int, query: Query, targets: Sequence[Target], reuse: str | None
) -> None:
    """Keep what became of a query, and queue the sites that it was the first to find."""
    with store.write_transaction() as db:
        settings = parse(Settings, job_row(db, job_id)["settings"])
        links = None if query.links is None else dump(query.links)
        db.execute(
            "UPDATE queries SET links = ?, failures = ?, error = ?"
            " WHERE job_id = ? AND position = ?",
            (links, query.failures, query.error, job_id, query.position),
        )
        add_targets(db, job_id, targets, settings, reuse)


def replace_source(store: Store, job_id: int, source: JobSource, *, final: bool) -> None:
    with store.write_transaction() as db:
        db.execute(
            "UPDATE sources SET details = ?, file = ? WHERE job_id = ?",
            (dump(source.details), source.file, job_id),
        )
        if final:
            db.execute("DELETE FROM queries WHERE job_id = ?", (job_id,))
            close_if_finished(db, job_id)


def forgive_failures(store: Store, job_id: int) -> None:
    with store.write_transaction() as db:
        db.execute("UPDATE queries SET failures = 0 WHERE job_id = ?", (job_id,))


def has_scans_left(store: Store, job_id: int) -> bool:
    with store.read_transaction() as db:
        left = "SELECT 1 FROM scans WHERE job_id = ? AND state IN ('queued', 'running')"
        return bool(db.execute(left, (job_id,)).fetchone())
