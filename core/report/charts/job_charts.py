"""The charts that sum up a job."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from sitelens.core.records.verdict import Verdict
from sitelens.core.report.charts.figure import direction, figure, upright_line
from sitelens.core.report.job_summary import Share
from sitelens.core.report.palette import LLM, VERDICT_COLOURS, VERDICT_LABELS


def margin_chart(margins: Mapping[Verdict, np.ndarray]) -> go.Figure:
    """How far the judged sites lie from the boundary, by the machine's verdict."""
    reach = 1.01 * max(np.abs(values).max(initial=0) for values in margins.values()) + 0.5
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
    x = {
        "title": "Rank in the search results",
        "tickvals": [1, 5, 10, 15, 20],
        "range": [0.4, len(by_rank) + 0.6],
    }
    y = {"title": "Mostly LLM-written", "tickformat": ".0%", "range": [0, 1.05 * top]}
    return figure([bars], x=x, y=y, height=240)
