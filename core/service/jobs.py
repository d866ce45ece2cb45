"""Starting jobs, following them and steering them."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sitelens.core.errors import WorkerError
from sitelens.core.records.scan import Job, JobSource, Result, Scan, State
from sitelens.core.records.target import Target
from sitelens.core.service.preferences import data_folder, load_settings, open_store, worker_process
from sitelens.core.service.results import get_scan, list_results, to_targets
from sitelens.core.settings import Settings
from sitelens.core.store import copies, queueing, scans
from sitelens.core.store import jobs as stored_jobs

POLL_SECONDS = 0.2
RESCORED_WITH = ("strict", "profile", "device", "precision", "ray")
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
    parsed = to_targets(given, path_only)
    reuse = None if rescan else _method()
    settings, source = settings or load_settings(), source or JobSource()
    return _started(queueing.create_job(open_store(), parsed, settings, name, source, reuse))


def check_site(
    site: str | Target,
    settings: Settings | None = None,
    *,
    path_only: bool = False,
    rescan: bool = False,
) -> Result:
    """A site's recent result, marked as `reused`, or else a scan that has just been queued."""
    (target,), settings = to_targets([site], path_only), settings or load_settings()
    if not rescan and (recent := queueing.recent_scan(open_store(), target, settings, _method())):
        return replace(scans.get_result(open_store(), recent), reused=True)
    return list_results(submit(target, settings, rescan=rescan))[0]


def scan_again(scan_id: int, job_id: int | None = None, **settings: Any) -> int:
    """Scan a scan's site anew with today's settings, and return the new scan's ID at once.

    Once finished it takes the old scan's row in the list `job_id`, and in every list if the old
    one had failed or had no verdict. A failure never takes the place of a verdict.
    """
    old = get_scan(scan_id).settings
    source = settings.get("source") or old.source
    view = {"source": source, "before": "" if source == "live" else old.before, "since": old.since}
    chosen = load_settings(**view | settings)
    new_job, new_scan = queueing.create_replacement(
        open_store(), scan_id, job_id, chosen, new_source="source" in settings
    )
    _started(new_job)
    return new_scan


def get_job(job_id: int) -> Job:
    """A job's state, progress and time left."""
    return _checked(stored_jobs.job(open_store(), job_id))


def list_jobs(limit: int = 50, lists_only: bool = False) -> list[Job]:
    """The latest jobs, newest first."""
    return [_checked(found) for found in stored_jobs.jobs(open_store(), limit, lists_only)]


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


def resume(job_id: int | None = None, secrets: Mapping[str, str] | None = None) -> list[int]:
    """Carry on with a job, or with every paused or interrupted one. Returns their IDs.

    A survey that has queries left takes its search engine's key from `secrets`, or else from the
    environment.
    """
    from sitelens.core.worker.search_keys import handing_over

    ids = stored_jobs.unfinished_jobs(open_store()) if job_id is None else [job_id]
    with handing_over(open_store(), ids, os.environ if secrets is None else secrets):
        for each in ids:
            stored_jobs.requeue(open_store(), each)
        if any(stored_jobs.state(open_store(), each) != State.DONE for each in ids):
            start_jobs(ids)
    return ids


def retry(job_id: int) -> int:
    """Scan again each site whose result a failure may have caused. Returns how many there are."""
    count = queueing.requeue_failures(open_store(), job_id)
    _started(job_id)
    return count


def rescore(job_id: int, scan_id: int | None = None, **settings: Any) -> int:
    """Judge a job's stored pages afresh, or one scan's, with no crawl. Returns a new job's ID.

    The filters and the models follow the settings in force. The rest stay as the job had them.
    """
    return _started(copies.create_rescore(open_store(), job_id, scan_id, _rescoring(settings)))


def rescore_scan(scan: Scan, list_id: int | None) -> int:
    """Rescore one scan, whose row in this list the result then takes. Returns the new scan's ID."""
    store, changes = open_store(), _rescoring({})
    job_id = copies.create_rescore(store, scan.job_id, scan.scan_id, changes, list_id)
    return list_results(_started(job_id))[0].scan_id


def start_completing(scan_ids: Iterable[int]) -> int | None:
    """Take quickly screened scans to full depth, each under its own ID, without waiting.

    Returns the ID of the job that does it, or None if none of the scans needs it.
    """
    job_id = copies.create_completion(open_store(), list(scan_ids))
    return job_id and _started(job_id)


def complete_scans(scan_ids: Iterable[int]) -> None:
    """Take quickly screened scans to full depth, from their stored pages plus what is missing."""
    if job_id := start_completing(scan_ids):
        wait(job_id)


def start_jobs(job_ids: Sequence[int] = ()) -> None:
    """See that a worker runs these jobs. Those that an earlier worker left stay interrupted."""
    store = open_store()
    worker_process().start(partial(stored_jobs.interrupt_others, store, job_ids))
    for job_id in job_ids:  # Another process may have started the worker first, without them.
        if stored_jobs.state(store, job_id) == State.INTERRUPTED:
            stored_jobs.requeue(store, job_id)


def start_worker() -> None:
    """Start a worker for whatever is queued."""
    worker_process().start()


def stop_worker() -> bool:
    """End the worker now, to free its memory. Its jobs can be resumed. False if none ran."""
    if stopped := worker_process().stop():
        from sitelens.core.profiles.models import remove_stopped_downloads

        remove_stopped_downloads()
    return stopped


def worker_status() -> str:
    """What the worker is doing with the models (downloading, or on which device), if it runs."""
    return worker_process().status()


def _rescoring(settings: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in settings.items() if value is not None}
    in_force = load_settings(**given)
    return {name: getattr(in_force, name) for name in (*RESCORED_WITH, *given)}


def _started(job_id: int) -> int:
    if stored_jobs.state(open_store(), job_id) != State.DONE:
        start_jobs([job_id])
    return job_id


def _method() -> str:
    from sitelens.core.worker.fingerprint import method_fingerprint  # It brings numpy along.

    return method_fingerprint(data_folder())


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
