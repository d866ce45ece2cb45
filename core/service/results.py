"""Stored scans: finding, reporting, reviewing and deleting them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, TypeVar

from sitelens.core.errors import InputError
from sitelens.core.records.scan import Result, Scan, SharedId, State, Visit
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Judgement, Verdict
from sitelens.core.service.detection import forget_readings, judge_pages
from sitelens.core.service.preferences import load_settings, open_store, worker_process
from sitelens.core.store import deletion, reviews, scans, warc_folders

if TYPE_CHECKING:
    import pandas as pd

AnyResult = TypeVar("AnyResult", bound=Result)
KEEP = reviews.Keep.KEEP


def list_results(job_id: int | None = None, *, start: int = 0, limit: int = -1) -> list[Result]:
    """A job's results, one for each target in order. With no job, all by newest crawl."""
    return _checked(scans.list_results(open_store(), job_id, start=start, limit=limit))


def results_at(job_id: int, positions: Sequence[int]) -> dict[int, Result]:
    """Some of a job's results, by their targets' places in the job."""
    found = scans.results_at(open_store(), job_id, positions)
    return dict(zip(found, _checked(list(found.values())), strict=True))


def site_history(site: str) -> list[Result]:
    """Every scan of a site, newest crawl first. A site that moved is found by either name."""
    found = (scans.site_history(open_store(), key) for key in _site_keys(site))
    return _checked(next(filter(None, found), []))


def get_scan(scan_id: int) -> Scan:
    """One scan with its pages and all its evidence."""
    return _checked([scans.get_scan(open_store(), scan_id)])[0]


def job_pages(job_id: int) -> Iterator[tuple[int, Visit]]:
    """Each page of a job with its scan's ID, in order, without the text.

    Of each `Visit.page` there is only the address, the title, the date and the language.
    """
    return scans.job_pages(open_store(), job_id)


def pages_of(scan_ids: Iterable[int]) -> Iterator[tuple[int, Visit]]:
    """As `job_pages`, for these scans."""
    return scans.pages_of(open_store(), scan_ids)


def listed_pages(scan_ids: Iterable[int]) -> dict[int, list[Visit]]:
    """For each scan, the pages that a list named, in the brief form of `job_pages`."""
    return scans.listed_pages(open_store(), scan_ids)


def shared_ids(scan_id: int) -> list[SharedId]:
    """A scan's AdSense, analytics and affiliate IDs, each with the other sites that have it."""
    return scans.shared_ids(open_store(), scan_id)


def find_scan(site: str) -> Scan:
    """The latest finished scan of a domain or URL, of the live site if any. Or a scan by its ID."""
    if site.isdecimal():
        return get_scan(int(site))
    if finished := [result for result in site_history(site) if result.state == State.DONE]:
        return get_scan(min(finished, key=lambda result: bool(result.view)).scan_id)
    raise InputError(f"There is no finished scan of {site}; scan it first.")


def review(
    scan_id: int,
    verdict: Verdict | str | reviews.Keep | None = KEEP,
    note: str | reviews.Keep = KEEP,
    reviewer: str | None = None,
) -> None:
    """Give a scan's site the analyst's verdict, a note or both. With neither, clear its review.

    A part that isn't given stays as it is. The reviewer's name defaults to the setting.
    """
    if verdict is KEEP and note is KEEP:
        verdict, note = None, ""
    name = load_settings().reviewer if reviewer is None else reviewer
    reviews.review(open_store(), scan_id, verdict, note, name)


def leave_out(scan_id: int, position: int, left_out: bool = True) -> None:
    """Record that a page shouldn't count, in later scans too, or that it should after all."""
    reviews.leave_out(open_store(), scan_id, position, left_out)


def rejudge(scan: Scan) -> Judgement:
    """What the verdict would be without the pages that were left out. Nothing is stored."""
    kept = [page for visit in scan.pages if not visit.left_out and (page := visit.scored_page)]
    return judge_pages(kept, scan.settings.seed)


def delete_scan(scan_id: int) -> None:
    """Delete a scan with its pages and cached scores, from every job. Its review stays."""
    deletion.delete_scan(open_store(), scan_id, forget_readings)


def delete_job(job_id: int) -> None:
    """Delete a job with its file and its scans, but for those that another job has reused."""
    with warc_folders.removed_with(open_store(), job_id):
        deletion.delete_job(open_store(), job_id, forget_readings)


def disk_use() -> int:
    """Bytes in the data folder: the store and the cache of scores, but not the models."""
    return deletion.disk_use(open_store())


def results_frame(job_id: int | None = None) -> "pd.DataFrame":
    """`results` as a data frame, with a row for each site."""
    import pandas as pd

    rows = (
        vars(result)
        | {
            "target": result.target.url,
            "review": result.review and result.review.verdict,
            "reviewer": result.review and result.review.reviewer,
            "note": result.review and result.review.note,
            "standing_verdict": result.standing_verdict,
        }
        for result in list_results(job_id)
    )
    own = [field.name for field in fields(Result)]
    return pd.DataFrame(rows, columns=[*own, "reviewer", "note", "standing_verdict"])


def pages_frame(scan_id: int) -> "pd.DataFrame":
    """A scan's pages as a data frame, with a column for each detector."""
    import pandas as pd

    return pd.DataFrame(
        {
            "position": visit.position,
            "url": visit.url,
            "title": visit.page and visit.page.title,
            "date": visit.page and visit.page.date,
            "language": visit.page and visit.page.language,
            "label": visit.label,
            "listed": visit.listed,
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

    if not isinstance(target, str | Target):
        raise InputError(f"A site is given as text, such as 'example.com', and not as {target!r}.")
    parsed = target if isinstance(target, Target) else parse_target(target)
    return under_its_path(parsed) if path_only else parsed


def to_targets(given: Iterable[str | Target], path_only: bool = False) -> Iterable[Target]:
    """In a collection of addresses, each named page gets a label, as in an uploaded list."""
    from sitelens.core.intake.targets import with_their_pages

    targets = (to_target(each, path_only) for each in given)
    is_typed = isinstance(given, Collection) and all(isinstance(each, str) for each in given)
    return with_their_pages(list(targets)) if is_typed else targets


def _checked(results: list[AnyResult]) -> list[AnyResult]:
    """Show unfinished scans as interrupted if their worker has gone."""
    under_way = (State.QUEUED, State.RUNNING)
    if not any(result.state in under_way for result in results) or worker_process().alive():
        return results
    return [replace(r, state=State.INTERRUPTED) if r.state in under_way else r for r in results]


def _site_keys(site: str) -> Iterator[str]:
    yield site  # As Sitelens printed it, which may have a scope that an address can't express.
    yield to_target(site).site
