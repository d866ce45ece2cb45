"""The charts and the table that sum up a job."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Result, State
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.figure import direction, figure, upright_line
from sitelens.core.report.palette import LLM, VERDICT_COLOURS, VERDICT_LABELS
from sitelens.core.report.tally import JUDGED, Share, standing_verdict


def verdict_chart(results: Sequence[Result]) -> go.Figure:
    counts = Counter(map(standing_verdict, results))
    values = [counts[verdict] for verdict in VERDICT_LABELS]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": [f"{label} " for label in VERDICT_LABELS.values()],
        "text": [f"{value:,}" for value in values],
        "textposition": "outside",
        "marker": {"color": [VERDICT_COLOURS[verdict] for verdict in VERDICT_LABELS]},
        "hoverinfo": "skip",
    }
    x = {"visible": False, "range": [0, 1.15 * max(1, *values)]}
    y = {"autorange": "reversed", "showgrid": False}
    return figure([bars], x=x, y=y, height=190, margin={"l": 8, "r": 8, "t": 0, "b": 0})


def margin_chart(results: Sequence[Result]) -> go.Figure:
    """How far the judged sites lie from the boundary, by the machine's verdict."""
    margins = {v: [r.margin or 0.0 for r in results if r.verdict == v] for v in JUDGED}
    reach = 1.01 * max((abs(m) for values in margins.values() for m in values), default=0) + 0.5
    edges = np.linspace(-reach, reach, 41)
    counts = {verdict: np.histogram(values, edges)[0] for verdict, values in margins.items()}
    tallest = np.sum(list(counts.values()), axis=0).max()
    bars = [
        {
            "type": "bar",
            "x": (edges[:-1] + edges[1:]) / 2,
            "y": values,
            "marker": {"color": VERDICT_COLOURS[verdict]},
            "name": VERDICT_LABELS[verdict],
            "hovertemplate": "%{y} near %{x:.1f}",
        }
        for verdict, values in counts.items()
    ]
    return figure(
        bars,
        x={"range": [-reach, reach]},
        y={"title": "Sites", "nticks": 4, "range": [0, max(4, 1.05 * tallest)]},
        height=190,
        barmode="stack",
        bargap=0.1,
        showlegend=False,
        shapes=[upright_line(0)],
        annotations=direction("x", llm_is_lower=False),
    )


def rank_chart(by_rank: Sequence[Share]) -> go.Figure:
    bars = {
        "type": "bar",
        "x": list(range(1, len(by_rank) + 1)),
        "y": [share.share for share in by_rank],
        "hovertext": [f"Rank {rank}: {share}" for rank, share in enumerate(by_rank, 1)],
        "hoverinfo": "text",
        "marker": {"color": LLM},
    }
    top = max(0.05, *(share.share or 0 for share in by_rank))
    x = {"title": "Rank in the search results", "dtick": 1, "range": [0.4, len(by_rank) + 0.6]}
    y = {"title": "Mostly LLM-written", "tickformat": ".0%", "range": [0, 1.05 * top]}
    return figure([bars], x=x, y=y, height=240)


def results_table(results: Sequence[Result], known: Reference) -> pd.DataFrame:
    """A row for each site, indexed by scan. Judged sites come first, the most LLM-like on top."""
    ordered = sorted(results, key=_place)
    # One scale for all rows: from the known human sites' low end to the LLM sites' high end.
    style = known.detectors["style"]
    scale = (style.human.band[0][0], style.llm.band[-1][-1])
    deciles = [r.deciles.get("style") for r in ordered]
    return pd.DataFrame(
        {
            "Site": [r.site for r in ordered],
            "Verdict": [[_label(r)] for r in ordered],
            "Margin": [r.margin if r.verdict in JUDGED else np.nan for r in ordered],
            "Deciles": [np.interp(d, scale, (0.05, 1)) if d else None for d in deciles],
            "Pages": [r.pages_scored for r in ordered],
            "Review": [_review(r) for r in ordered],
            "Remarks": [_remarks(r) for r in ordered],
        },
        index=[r.scan_id for r in ordered],
    )


def matching(results: Sequence[Result], verdicts: Sequence[Verdict], words: str) -> list[Result]:
    """The results with any of the verdicts, if some are given, that mention the words."""
    chosen = [r for r in results if not verdicts or standing_verdict(r) in verdicts]
    if words := words.strip().casefold():
        return [r for r in chosen if words in f"{r.site} {_review(r)} {_remarks(r)}".casefold()]
    return chosen


def _place(result: Result) -> tuple[int, float]:
    if (verdict := standing_verdict(result)) in JUDGED:
        return JUDGED.index(verdict), -(result.margin or 0.0)
    return {State.RUNNING: 3, State.DONE: 4}.get(result.state, 5), 0.0


def _label(result: Result) -> str:
    if verdict := standing_verdict(result):
        return VERDICT_LABELS[verdict]
    return "In progress" if result.state == State.RUNNING else "Not scanned yet"


def _review(result: Result) -> str:
    review = result.review
    return ": ".join(filter(None, [review.action.capitalize(), review.note])) if review else ""


def _remarks(result: Result) -> str:
    remarks = []
    if result.target.pages:
        remarks.append("Hand-picked pages")
    if result.verdict and standing_verdict(result) != result.verdict:
        remarks.append(f"Machine's verdict: {VERDICT_LABELS[result.verdict]}")
    if result.verdict and result.previous_verdict not in (None, result.verdict):
        remarks.append(f"Changed from: {VERDICT_LABELS[result.previous_verdict]}")
    if result.site != result.target.site:
        remarks.append(f"Moved from {result.target.site}")
    if result.reused and result.finished_at:
        remarks.append(f"Reused from {result.finished_at:%Y-%m-%d}")
    if result.verdict and result.verdict not in JUDGED:
        remarks.append(result.reason)
    return " · ".join(remarks)
