"""Stored scans: finding, reporting, reviewing and deleting them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sitelens.core.errors import InputError
from sitelens.core.records.scan import Result, Scan, SharedId, State, Visit
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Judgement, Verdict
from sitelens.core.service.detection import forget_readings, get_reference, judge_pages, surprise
from sitelens.core.service.preferences import open_store
from sitelens.core.store import deletion, reviews, scans

if TYPE_CHECKING:
    import pandas as pd


def list_results(job_id: int | None = None, *, start: int = 0, limit: int = -1) -> list[Result]:
    """A job's results, one for each target in order. With no job, every scan, newest first."""
    return scans.list_results(open_store(), job_id, start=start, limit=limit)


def site_history(site: str) -> list[Result]:
    """Every scan of a site, newest crawl first. A site that moved is found by either name."""
    return scans.site_history(open_store(), site)


def get_scan(scan_id: int) -> Scan:
    """One scan with its pages and all its evidence."""
    return scans.get_scan(open_store(), scan_id)


def job_pages(job_id: int) -> Iterator[tuple[int, Visit]]:
    """Each page of a job with its scan's ID, in order, without the text."""
    return scans.job_pages(open_store(), job_id)


def shared_ids(scan_id: int) -> list[SharedId]:
    """A scan's AdSense, analytics and affiliate IDs, each with the other sites that have it."""
    return scans.shared_ids(open_store(), scan_id)


def find_scan(site: str) -> Scan:
    """The latest finished scan of a domain or URL, of the live site if any. Or a scan by its ID."""
    if site.isdecimal():
        return get_scan(int(site))
    for key in _site_keys(site):
        if finished := [result for result in site_history(key) if result.state == State.DONE]:
            return get_scan(min(finished, key=lambda result: bool(result.view)).scan_id)
    raise InputError(f"There is no finished scan of {site}; run `sitelens scan` first.")


def review(scan_id: int, verdict: Verdict | str | None = None, note: str = "") -> None:
    """Give a scan's site the analyst's verdict, a note or both. With neither, clear its review."""
    reviews.review(open_store(), scan_id, verdict, note)


def leave_out(scan_id: int, position: int, left_out: bool = True) -> None:
    """Record that a page shouldn't count, or that it should after all."""
    reviews.leave_out(open_store(), scan_id, position, left_out)


def rejudge(scan: Scan) -> Judgement:
    """What the verdict would be without the pages that were left out. Nothing is stored."""
    kept = [page for visit in scan.pages if not visit.left_out and (page := visit.scored_page)]
    return judge_pages(kept, scan.settings.seed)


def site_report(scan_id: int) -> str:
    """A finished scan's evidence as one HTML document that needs no network."""
    from sitelens.core.report.evidence import evidence_report

    scan = get_scan(scan_id)
    return evidence_report(scan, get_reference(), shared_ids(scan_id), rejudge, surprise)


def delete_scan(scan_id: int) -> None:
    """Delete a scan with its pages and their cached scores. The site's review stays."""
    deletion.delete_scan(open_store(), scan_id, forget_readings)


def delete_job(job_id: int) -> None:
    """Delete a job with its file and its scans, but for those that another job has reused."""
    deletion.delete_job(open_store(), job_id, forget_readings)


def disk_use() -> int:
    """Bytes in the data folder: the store and the cache of scores, but not the models."""
    return deletion.disk_use(open_store())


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
        for result in list_results(job_id)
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


def to_target(target: str | Target, path_only: bool = False) -> Target:
    from sitelens.core.intake.targets import parse_target, under_its_path

    parsed = target if isinstance(target, Target) else parse_target(target)
    return under_its_path(parsed) if path_only else parsed


def _site_keys(site: str) -> Iterator[str]:
    yield site  # As Sitelens printed it, which may have a scope that an address can't express.
    yield to_target(site).site
