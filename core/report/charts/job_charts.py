"""The charts that sum up a job."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from sitelens.core.records.scan import Result
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report.charts.figure import direction, figure, upright_line
from sitelens.core.report.job_summary import Share
from sitelens.core.report.palette import LLM, VERDICT_COLOURS, VERDICT_LABELS


def verdict_chart(results: Sequence[Result]) -> go.Figure:
    counts = Counter(result.standing_verdict for result in results)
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
