"""The evidence report: one HTML file that opens offline and prints well."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from math import isclose

from plotly.offline import get_plotlyjs

from sitelens.core.errors import InputError
from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan, SharedId, Visit
from sitelens.core.records.verdict import Judgement
from sitelens.core.report.charts import crawl_charts, decision_charts, score_charts
from sitelens.core.report.markup import stylesheet, templates
from sitelens.core.report.pages import charted_detectors, ranked
from sitelens.core.report.shading import Surprise, shade

Rejudge = Callable[[Scan], Judgement]


@dataclass(frozen=True)
class Recheck:
    outdated: bool
    """Other classifiers gave the stored verdict, so today's error rates don't describe it."""
    left_out: int
    without: Judgement | None
    """The judgement without the pages that an analyst left out, if there are any."""


def recheck(scan: Scan, rejudge: Rejudge) -> Recheck:
    whole = replace(scan, pages=tuple(replace(visit, left_out=False) for visit in scan.pages))
    today = None if scan.margin is None else rejudge(whole).margin
    left_out = sum(visit.left_out for visit in scan.pages)
    return Recheck(
        outdated=not isclose(today or 0, scan.margin or 0, abs_tol=1e-6),
        left_out=left_out,
        without=rejudge(scan) if left_out else None,
    )


def evidence_report(
    scan: Scan,
    reference: Reference,
    shared_ids: Sequence[SharedId],
    rejudge: Rejudge,
    surprise: Surprise,
) -> str:
    if scan.verdict is None:
        raise InputError(f"The scan of {scan.site} hasn't finished, so there is no report yet.")
    script = get_plotlyjs() + "\n" + templates().get_template("report.js").render()
    detectors = charted_detectors(scan, reference)
    excerpts = _excerpts(scan, reference, detectors[0]) if detectors else []
    return (
        templates()
        .get_template("report.html")
        .render(
            scan=scan,
            reference=reference,
            shared_ids=shared_ids,
            recheck=recheck(scan, rejudge),
            detectors=detectors,
            excerpts=[(why, v, shade(v.text, surprise)) for why, v in excerpts],
            crawl_charts=crawl_charts,
            decision_charts=decision_charts,
            score_charts=score_charts,
            written=datetime.now(UTC),
            version=version("sitelens"),
            stylesheet=stylesheet(),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _excerpts(scan: Scan, reference: Reference, detector: str) -> list[tuple[str, Visit]]:
    """Both ends and the middle, so that the report doesn't show only the worst pages."""
    visits = [visit for _, visit in ranked(scan, detector)]
    if not reference.detectors[detector].llm_is_lower:
        visits.reverse()
    return [
        ("The most LLM-like page", visits[0]),
        ("The middle page", visits[len(visits) // 2]),
        ("The least LLM-like page", visits[-1]),
    ]
