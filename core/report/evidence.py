"""The evidence report: one HTML file that opens offline and prints well."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from statistics import median

from plotly.offline import get_plotlyjs

from sitelens.core.errors import InputError
from sitelens.core.records.list_summary import Network
from sitelens.core.records.scan import Scan, SharedId, Visit
from sitelens.core.records.verdict import Explanation
from sitelens.core.report import shading
from sitelens.core.report.charts import crawl_charts, decision_charts, score_charts
from sitelens.core.report.list_report import list_stylesheet
from sitelens.core.report.markup import stylesheet, templates
from sitelens.core.report.pages import charted_detectors, featured_detectors, most_llm_first
from sitelens.core.report.recheck import Recheck

EXCERPT_CHARACTERS = 1100


def evidence_report(
    scan: Scan,
    recheck: Recheck,
    shared_ids: Sequence[SharedId],
    explanations: Mapping[int, Explanation | None],
    network: Network | None = None,
) -> str:
    """`explanations` holds that of each scored page, by its position."""
    if scan.verdict is None:
        raise InputError(f"The scan of {scan.site} hasn't finished, so there is no report yet.")
    script = get_plotlyjs() + "\n" + templates().get_template("report.js").render()
    detectors = charted_detectors(scan)
    shares_read = {
        visit.position: share
        for visit in scan.pages
        if (share := shading.share_read(visit.text, explanations.get(visit.position))) is not None
    }
    excerpts = [
        (why, visit, explanations.get(visit.position))
        for why, visit in (_chosen_pages(scan, detectors[0]) if detectors else [])
    ]
    return (
        templates()
        .get_template("report.html")
        .render(
            scan=scan,
            reference=recheck.reference,
            shared_ids=shared_ids,
            network=network,
            recheck=recheck,
            detectors=detectors,
            featured=featured_detectors(scan),
            excerpts=excerpts,
            excerpt_characters=EXCERPT_CHARACTERS,
            scored_by={name for visit in scan.sample for name in visit.scores or ()},
            shares_read=shares_read,
            usual_share_read=median(shares_read.values()) if shares_read else None,
            crawl_charts=crawl_charts,
            decision_charts=decision_charts,
            score_charts=score_charts,
            written=datetime.now(UTC),
            version=version("sitelens"),
            stylesheet=stylesheet() + (list_stylesheet() if network else ""),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _chosen_pages(scan: Scan, detector: str) -> list[tuple[str, Visit]]:
    """Both ends and the middle of the pages that count, so as not to show only the worst."""
    visits = [
        visit for visit in most_llm_first(scan, detector) if visit.text and not visit.left_out
    ]
    places = {
        len(visits) // 2: "The middle page",
        len(visits) - 1: "The least LLM-like page",
        0: "The most LLM-like page",
    }
    return [(places[index], visit) for index, visit in enumerate(visits) if index in places]
