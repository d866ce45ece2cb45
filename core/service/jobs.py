"""Starting jobs, following them and steering them."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sitelens.core.errors import InputError, WorkerError
from sitelens.core.records.scan import Job, JobSource, Scan, State
from sitelens.core.records.target import Target
from sitelens.core.service.detection import fingerprint, forget_readings
from sitelens.core.service.preferences import load_settings, open_store, worker_process
from sitelens.core.service.results import get_scan, list_results, to_target
from sitelens.core.settings import Settings
from sitelens.core.store import deletion
from sitelens.core.store import jobs as stored_jobs

POLL_SECONDS = 0.2
Targets = str | Target | Iterable[str | Target]


def scan(
    targets: Targets, *, path_only: bool = False, rescan: bool = False, **settings: Any
) -> list[Scan]:
    """Scan domains or URLs and wait for the results, one for each target in order."""
    job_id = submit(targets, load_settings(**settings), path_only=path_only, rescan=rescan)
    wait(job_id)
    return [get_scan(result.scan_id) for result in list_results(job_id)]


def submit(
    targets: Targets,
    settings: Settings | None = None,
    *,
    name: str = "",
    source: JobSource | None = None,
    path_only: bool = False,
    rescan: bool = False,
) -> int:
    """Queue a job and return its ID at once. Recent results are reused unless `rescan` is set."""
    given = [targets] if isinstance(targets, str | Target) else targets
    parsed = [to_target(target, path_only) for target in given]
    if not parsed:
        raise InputError("There is nothing to scan; give a domain such as example.com.")
    name = name or parsed[0].site + (f" and {len(parsed) - 1:,} more" if parsed[1:] else "")
    reuse = None if rescan else fingerprint()
    settings = settings or load_settings()
    return _started(
        stored_jobs.create_job(open_store(), parsed, settings, name, source or JobSource(), reuse)
    )


def get_job(job_id: int) -> Job:
    """A job's state, progress and time left."""
    return _checked(stored_jobs.job(open_store(), job_id))


def list_jobs(limit: int = 50) -> list[Job]:
    """The latest jobs, newest first."""
    return [_checked(found) for found in stored_jobs.jobs(open_store(), limit)]


def follow(job_id: int) -> Iterator[Job]:
    """Yield a job's state until it stops. Raises `WorkerError` if it was interrupted."""
    while True:
        began = time.monotonic()
        current = get_job(job_id)
        cost = time.monotonic() - began
        yield current
        if current.state == State.INTERRUPTED:
            raise WorkerError(current.error)
        if not current.active:
            return
        time.sleep(max(POLL_SECONDS, 20 * cost))  # Counting a huge job mustn't slow it.


def wait(job_id: int) -> Job:
    """Wait until a job is done, paused or cancelled."""
    for current in follow(job_id):
        last = current
    return last


def job_source(job_id: int) -> JobSource:
    """What was handed in with a job: the uploaded file, or a survey's queries."""
    return stored_jobs.job_source(open_store(), job_id)


def pause(job_id: int) -> None:
    """Stop a job where it is. Resuming carries on from the last page."""
    stored_jobs.pause(open_store(), job_id)


def cancel(job_id: int) -> None:
    """Give up a job's unfinished sites. Its finished results stay."""
    stored_jobs.cancel(open_store(), job_id)


def resume(job_id: int | None = None) -> list[int]:
    """Carry on with a job, or with every paused or interrupted one. Returns their IDs."""
    ids = stored_jobs.unfinished_jobs(open_store()) if job_id is None else [job_id]
    for each in ids:
        stored_jobs.requeue(open_store(), each)
    return [_started(each) for each in ids]


def retry(job_id: int) -> int:
    """Scan a job's blocked and unreachable sites again. Returns how many there are."""
    replaced = stored_jobs.requeue_failures(open_store(), job_id)
    deletion.delete_replaced(open_store(), replaced, forget_readings)
    _started(job_id)
    return len(replaced)


def rescore(job_id: int, scan_id: int | None = None, **settings: Any) -> int:
    """Judge a job's stored pages afresh, or one scan's, with no crawl. Returns a new job's ID."""
    kept = vars(stored_jobs.job(open_store(), job_id).settings)
    changes = {name: value for name, value in settings.items() if value is not None}
    return _started(
        stored_jobs.create_rescore(open_store(), job_id, scan_id, load_settings(**kept | changes))
    )


def start_worker() -> None:
    worker_process().start()


def stop_worker() -> bool:
    """End the worker now, to free its memory. Its jobs can be resumed. False if none ran."""
    return worker_process().stop()


def worker_status() -> str:
    """What the worker is doing with the models (downloading, or on which device), if it runs."""
    return worker_process().status()


def _started(job_id: int) -> int:
    if stored_jobs.job(open_store(), job_id).active:
        worker_process().start()
    return job_id


def _checked(stored: Job) -> Job:
    """Show a job as interrupted if its worker was killed before it could store that."""
    if not stored.active or worker_process().alive():
        return stored
    latest = stored_jobs.job(open_store(), stored.id)
    if not latest.active:
        return latest
    return replace(
        latest, state=State.INTERRUPTED, error=worker_process().why_it_stopped(), seconds_left=None
    )
