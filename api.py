"""Sitelens from Python. The command line and the dashboard call these same functions.

    from sitelens import api

    scans = api.scan(["example.com", "example.org"], pages=30)
    api.results_frame()

Scans and scoring run in the worker process, so importing this loads no model.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sitelens.core.errors import InputError, SitelensError, WorkerError
from sitelens.core.exports import export
from sitelens.core.fingerprint import classifiers_fingerprint
from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Job, JobSource, Scan, State, TextCheck
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Judgement
from sitelens.core.settings import Settings
from sitelens.core.settings import load as load_settings
from sitelens.core.settings import save as save_settings
from sitelens.core.store import checks, deletion
from sitelens.core.store import jobs as stored_jobs
from sitelens.core.store.deletion import disk_use
from sitelens.core.store.jobs import cancel, job_source, pause
from sitelens.core.store.reviews import leave_out, review
from sitelens.core.store.scans import get_scan, history, job_pages, results, shared_ids
from sitelens.core.worker import process
from sitelens.core.worker.process import stop_worker, worker_status

if TYPE_CHECKING:
    import pandas as pd

    from sitelens.core.scoring import Scoring

__all__ = [
    "SitelensError",
    "cancel",
    "delete_job",
    "delete_scan",
    "disk_use",
    "export",
    "find_scan",
    "follow",
    "get_scan",
    "history",
    "job",
    "job_pages",
    "job_source",
    "jobs",
    "leave_out",
    "load_settings",
    "pages_frame",
    "pause",
    "reference",
    "rejudge",
    "report",
    "rescore",
    "results",
    "results_frame",
    "resume",
    "retry",
    "review",
    "save_settings",
    "scan",
    "score_texts",
    "shared_ids",
    "stop_worker",
    "submit",
    "surprise",
    "wait",
    "worker_status",
]

POLL_SECONDS = 0.2
MAX_TEXT_CHARACTERS = 1_000_000
Targets = str | Target | Iterable[str | Target]


def scan(
    targets: Targets, *, path_only: bool = False, rescan: bool = False, **settings: Any
) -> list[Scan]:
    """Scan domains or URLs and wait for the outcomes, one for each target in order."""
    job_id = submit(targets, load_settings(**settings), path_only=path_only, rescan=rescan)
    wait(job_id)
    return [get_scan(result.scan_id) for result in results(job_id)]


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
    parsed = [_target(target, path_only) for target in given]
    if not parsed:
        raise InputError("There is nothing to scan; give a domain such as example.com.")
    name = name or parsed[0].site + (f" and {len(parsed) - 1:,} more" if parsed[1:] else "")
    reuse = None if rescan else classifiers_fingerprint()
    settings = settings or load_settings()
    return _started(stored_jobs.create_job(parsed, settings, name, source or JobSource(), reuse))


def job(job_id: int) -> Job:
    """A job's state, progress and time left."""
    return _checked(stored_jobs.job(job_id))


def jobs(limit: int = 50) -> list[Job]:
    """The latest jobs, newest first."""
    return [_checked(found) for found in stored_jobs.jobs(limit)]


def follow(job_id: int) -> Iterator[Job]:
    """Yield a job's state until it stops. Raises `WorkerError` if it was interrupted."""
    while True:
        began = time.monotonic()
        current = job(job_id)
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
    deletion.delete_replaced(replaced, _forget)
    _started(job_id)
    return len(replaced)


def rescore(job_id: int, scan_id: int | None = None, **settings: Any) -> int:
    """Judge a job's stored pages afresh, or one scan's, with no crawl. Returns a new job's ID."""
    kept = vars(stored_jobs.job(job_id).settings)
    changes = {name: value for name, value in settings.items() if value is not None}
    return _started(stored_jobs.create_rescore(job_id, scan_id, load_settings(**kept | changes)))


def find_scan(site: str) -> Scan:
    """The latest finished scan of a domain or URL, of the live site if any. Or a scan by its ID."""
    if site.isdecimal():
        return get_scan(int(site))
    for key in _site_keys(site):
        if finished := [result for result in history(key) if result.state == State.DONE]:
            return get_scan(min(finished, key=lambda result: bool(result.view)).scan_id)
    raise InputError(f"There is no finished scan of {site}; run `sitelens scan` first.")


def rejudge(scan: Scan) -> Judgement:
    """What the verdict would be without the pages that were left out. Nothing is stored."""
    from sitelens.core.classify.judge import judge

    kept = [page for visit in scan.pages if not visit.left_out and (page := visit.scored_page)]
    return judge(kept, scan.settings.seed)


def score_texts(texts: str | Iterable[str], **settings: Any) -> list[TextCheck]:
    """Score texts in the worker, ahead of any job. One text says far less than a site does."""
    given = [texts] if isinstance(texts, str) else list(texts)
    if not given:
        return []
    if max(map(len, given)) > MAX_TEXT_CHARACTERS:
        raise InputError(f"A text to score can have at most {MAX_TEXT_CHARACTERS:,} characters.")
    clean = [text.encode(errors="replace").decode() for text in given]
    with checks.queued(clean, load_settings(**settings)) as ids:
        process.start()
        while True:
            running = process.alive()
            if answers := checks.answers(ids):
                return answers
            if not running:
                raise WorkerError(process.last_words())
            time.sleep(POLL_SECONDS / 2)


def surprise(text: str, settings: Settings | None = None) -> list[float]:
    """-log p for each token that the models read of a text that was scored with these settings."""
    return _scoring(settings or load_settings()).surprise(text)


def reference() -> Reference:
    """The classifiers' measured errors, and the scores of the sites that they were fitted on."""
    from sitelens.core.classify import judge

    return judge.reference()


def report(scan_id: int) -> str:
    """A finished scan's evidence as one HTML document that needs no network."""
    from sitelens.core.report.evidence import evidence_report

    scan = get_scan(scan_id)
    shades = _scoring(scan.settings).surprise
    return evidence_report(scan, reference(), shared_ids(scan_id), rejudge, shades)


def delete_scan(scan_id: int) -> None:
    """Delete a scan with its pages and their cached scores. The site's review stays."""
    deletion.delete_scan(scan_id, _forget)


def delete_job(job_id: int) -> None:
    """Delete a job with its file and its scans, but for those that another job has reused."""
    deletion.delete_job(job_id, _forget)


def results_frame(job_id: int | None = None) -> "pd.DataFrame":
    """`results` as a data frame, with a row for each site."""
    import pandas as pd

    return pd.DataFrame(
        vars(result)
        | {
            "target": result.target.url,
            "review": result.review and result.review.verdict,
            "note": result.review and result.review.note,
        }
        for result in results(job_id)
    )


def pages_frame(scan_id: int) -> "pd.DataFrame":
    """A scan's pages as a data frame, with a column for each detector."""
    import pandas as pd

    return pd.DataFrame(
        {
            "position": visit.position,
            "url": visit.url,
            "title": visit.page and visit.page.title,
            "date": visit.page and visit.page.date,
            "page_type": visit.page and visit.page.page_type,
            "rejected": visit.rejection and visit.rejection.reason,
            "left_out": visit.left_out,
            "text": visit.text,
            **(visit.scores or {}),
        }
        for visit in get_scan(scan_id).pages
    )


def _target(target: str | Target, path_only: bool = False) -> Target:
    from sitelens.core.intake.targets import parse_target, under_its_path

    parsed = target if isinstance(target, Target) else parse_target(target)
    return under_its_path(parsed) if path_only else parsed


def _site_keys(site: str) -> Iterator[str]:
    yield site  # As Sitelens printed it, which may have a scope that an address can't express.
    yield _target(site).site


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
    return replace(latest, state=State.INTERRUPTED, error=process.last_words(), seconds_left=None)


def _scoring(settings: Settings) -> "Scoring":
    from sitelens.core.scoring import Scoring

    return Scoring(settings)


def _forget(texts: list[str]) -> None:
    _scoring(load_settings()).forget(texts)
