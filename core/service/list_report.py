"""Handing a list over: its flagged sites in brief, and the report on them all."""

from functools import partial
from typing import TYPE_CHECKING

from sitelens.core.errors import InputError
from sitelens.core.records.list_summary import WITH_LLM_TEXT, Order, SiteFilter
from sitelens.core.records.scan import Result
from sitelens.core.service.evidence import explain_page, recheck_scan
from sitelens.core.service.jobs import complete_scans
from sitelens.core.service.list_totals import sites_of
from sitelens.core.service.results import get_scan

if TYPE_CHECKING:
    from sitelens.core.report.list_report import Brief
    from sitelens.core.service.job_sites import JobSites

MAX_ENTRIES = 500
NO_AMOUNT = "none"
_CHARACTERS_ON_SCREEN = 340
_CHARACTERS_ON_PAPER = 220


def site_brief(scan_id: int, characters: int = _CHARACTERS_ON_SCREEN, telling: int = 2) -> "Brief":
    """A site with excerpts from its `telling` most LLM-like pages, and from its least."""
    from sitelens.core.report.list_report import brief

    scan = get_scan(scan_id)
    recheck = recheck_scan(scan)
    return brief(scan, recheck, partial(explain_page, recheck=recheck), characters, telling)


def _reported_sites(sites: "JobSites", amount: str | None) -> list[Result]:
    """The flagged and mixed sites that get an entry in the report, in its order."""
    wanted = SiteFilter(verdicts=WITH_LLM_TEXT, order=Order.AMOUNT, amount=amount)
    return sites.results(sites.positions(wanted)[:MAX_ENTRIES])


def quickly_screened(sites: "JobSites", amount: str | None) -> list[int]:
    """The scans that need the full evidence before the report. `amount` is as for `list_report`."""
    entries = _reported_sites(sites, _column(sites, amount))
    return [each.scan_id for each in entries if each.can_be_completed]


def list_report(
    job_id: int, *, amount: str | None = None, networks: bool = True, complete: bool = True
) -> str:
    """A whole list's results as one HTML document that needs no network.

    `amount` names the uploaded column to add up, or is "none"; by default it is the likeliest.
    With `complete`, flagged sites that were screened quickly first get the full evidence.
    """
    from sitelens.core.report.list_report import ListReport

    sites = sites_of(job_id)
    if not sites.job.done:
        raise InputError(f"No site of job {job_id} has finished, so there is no report yet.")
    column = _column(sites, amount)
    if complete:
        complete_scans(quickly_screened(sites, amount))
        sites = sites_of(job_id)
    entries, totals = _reported_sites(sites, column), sites.totals
    return ListReport(
        sites.job,
        "warc" in sites.details,
        totals,
        sites.cost(column) if column else None,
        # Who owns two sites that aren't flagged is none of the client's business.
        [each for each in sites.networks if each.has_llm_text] if networks else None,
        [site_brief(each.scan_id, _CHARACTERS_ON_PAPER, telling=1) for each in entries],
        sum(totals.verdicts.get(verdict, 0) for verdict in WITH_LLM_TEXT) - len(entries),
        sites.results(sites.overturned()[:MAX_ENTRIES]),
        sites.references,
    ).html()


def _column(sites: "JobSites", amount: str | None) -> str | None:
    return None if amount == NO_AMOUNT else amount or sites.usual_amount
