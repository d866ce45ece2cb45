"""What explains a stored scan: its place among known sites, its pages' scores, and its report."""

from typing import TYPE_CHECKING

from sitelens.core.records.list_summary import Network
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.records.verdict import ENGLISH, Explanation
from sitelens.core.service.detection import explain_text, get_reference
from sitelens.core.service.jobs import complete_scans
from sitelens.core.service.results import get_scan, rejudge, shared_ids

if TYPE_CHECKING:
    from sitelens.core.report.recheck import Recheck


def recheck_scan(scan: Scan) -> "Recheck":
    from sitelens.core.report.recheck import recheck

    return recheck(scan, get_reference(scan.language or ENGLISH), rejudge)


def page_language(visit: Visit) -> str:
    return (visit.page and visit.page.language) or ENGLISH


def explain_page(visit: Visit, recheck: "Recheck") -> Explanation | None:
    """None if it has no scores, or if today's weights aren't the ones that gave them."""
    if not (visit.scores and visit.text) or recheck.outdated:
        return None
    return explain_text(visit.text, page_language(visit))


def site_network(scan: Scan) -> Network | None:
    """The sites of its list that share an owner's IDs with it."""
    from sitelens.core.service.list_totals import list_networks

    networks = list_networks(scan.list_id) if scan.list_id else []
    return next((n for n in networks if any(m.site == scan.site for m in n.members)), None)


def site_report(scan_id: int, *, network: bool = False, complete: bool = True) -> str:
    """A finished scan's evidence as one HTML document that needs no network.

    With `complete`, a quickly screened site first gets its full evidence, which may fetch pages.
    With `network`, it names the other sites of its list that seem to have the same owner.
    """
    from sitelens.core.report.evidence import evidence_report

    if complete:
        complete_scans([scan_id])
    scan = get_scan(scan_id)
    recheck = recheck_scan(scan)
    explanations = {visit.position: explain_page(visit, recheck) for visit in scan.pages}
    named = site_network(scan) if network else None
    return evidence_report(scan, recheck, shared_ids(scan.scan_id), explanations, named)
