"""Starting jobs, following them and steering them."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from sitelens.core.errors import InputError, WorkerError
from sitelens.core.records.scan import Job, JobSource, Scan, State
from sitelens.core.records.target import Target
from sitelens.core.service.detection import fingerprint, forget_readings
from sitelens.core.service.preferences import load_settings
from sitelens.core.service.results import get_scan, list_results, to_target
from sitelens.core.settings import Settings
from sitelens.core.store import deletion
from sitelens.core.store import jobs as stored_jobs
from sitelens.core.store.jobs import cancel as cancel
from sitelens.core.store.jobs import job_source as job_source
from sitelens.core.store.jobs import pause as pause
from sitelens.core.worker import process
from sitelens.core.worker.process import stop_worker as stop_worker
from sitelens.core.worker.process import worker_status as worker_status

POLL_SECONDS = 0.2
Targets = str | Target | Iterable[str | Target]


def scan(
    targets: Targets, *, path_only: bool = False, rescan: bool = False, **settings: Any
) -> list[Scan]:
    """Scan domains or URLs and wait for the outcomes, one for each target in order."""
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
    return _started(stored_jobs.create_job(parsed, settings, name, source or JobSource(), reuse))


def get_job(job_id: int) -> Job:
    """A job's state, progress and time left."""
    return _checked(stored_jobs.job(job_id))


def list_jobs(limit: int = 50) -> list[Job]:
    """The latest jobs, newest first."""
    return [_checked(found) for found in stored_jobs.jobs(limit)]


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


def resume(job_id: int | None = None) -> list[int]:
    """Carry on with a job, or with every paused or interrupted one. Returns their IDs."""
    ids = stored_jobs.unfinished_jobs() if job_id is None else [job_id]
    for each in ids:
        stored_jobs.requeue(each)
    return [_started(each) for each in ids]


def retry(job_id: int) -> int:
    """Scan a job's blocked and unreachable sites again. Returns how many there are."""
    replaced = stored_jobs.requeue_failures(job_id)
    deletion.delete_replaced(replaced, forget_readings)
    _started(job_id)
    return len(replaced)


def rescore(job_id: int, scan_id: int | None = None, **settings: Any) -> int:
    """Judge a job's stored pages afresh, or one scan's, with no crawl. Returns a new job's ID."""
    kept = vars(stored_jobs.job(job_id).settings)
    changes = {name: value for name, value in settings.items() if value is not None}
    return _started(stored_jobs.create_rescore(job_id, scan_id, load_settings(**kept | changes)))


def _started(job_id: int) -> int:
    if stored_jobs.job(job_id).active:
        process.start()
    return job_id


def _checked(stored: Job) -> Job:
    """A worker that was killed has had no chance to say so."""
    if not stored.active or process.alive():
        return stored
    latest = stored_jobs.job(stored.id)
    if not latest.active:
        return latest
    return replace(
        latest, state=State.INTERRUPTED, error=process.why_it_stopped(), seconds_left=None
    )
