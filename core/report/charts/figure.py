"""What every chart is made of. Traces and layouts are plain dicts, which Plotly builds fastest."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from sitelens.core.records.scan import Visit
from sitelens.core.report.palette import GREY, HUMAN, LLM, faded

Spec = dict[str, Any]

CONFIG = {"displayModeBar": False, "scrollZoom": False, "responsive": True}
_AXIS = {
    "fixedrange": True,
    "zeroline": False,
    "automargin": True,
    "gridcolor": faded(GREY, 0.18),
}


@dataclass(frozen=True)
class KeyEntry:
    label: str
    colour: str
    mark: str = "■"


@dataclass(frozen=True)
class Chart:
    title: str
    guide: str
    """How to read it, in a line or two."""
    figure: go.Figure
    key: Sequence[KeyEntry] = ()
    """It is drawn as text above the figure, where it can wrap. Plotly's legend would overlap."""


def figure(
    traces: Iterable[Spec], *, x: Spec, y: Spec, height: int = 270, **layout: Any
) -> go.Figure:
    """A chart with the house look. A point's `customdata`, from `stands_for`, names its pages."""
    defaults = {
        "template": {},
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 30, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": False,
        "hovermode": "closest",
        "xaxis": _AXIS | {"showgrid": False} | x,
        "yaxis": _AXIS | y,
    }
    return go.Figure(list(traces), defaults | layout)


def stands_for(visits: Iterable[Visit]) -> str:
    return ",".join(str(visit.position) for visit in visits)


def plain(text: str, limit: int = 70) -> str:
    """Crawled text as a label. Plotly would follow the links and styles of any HTML in it."""
    return html.escape(text if len(text) <= limit else text[: limit - 1] + "…", quote=False)


def direction(axis: str, *, llm_is_lower: bool) -> list[Spec]:
    """Labels for the two ends of the x or y axis that say which end means LLM."""
    labels = []
    for end in (0, 1):
        is_llm = llm_is_lower != bool(end)
        words = "like an LLM" if is_llm else "like people"
        if axis == "x":
            text = f"{words} →" if end else f"← {words}"
            place = {"x": end, "y": 1, "xanchor": ("left", "right")[end], "yanchor": "bottom"}
        else:
            text = f"{'↓↑'[end]} {words}"
            place = {"x": 0, "y": end, "xanchor": "left", "yanchor": ("bottom", "top")[end]}
        labels.append(note(f"<b>{text}</b>", LLM if is_llm else HUMAN, **place))
    return labels


def note(text: str, colour: str | None = None, **place: Any) -> Spec:
    """Words on a chart. Without a colour they take that of the chart's other text."""
    return {
        "text": text,
        "font": {"color": colour, "size": 12},
        "showarrow": False,
        "xref": "paper",
        "yref": "paper",
    } | place


def upright_line(x: float | str) -> Spec:
    line = {"color": GREY, "width": 1.5, "dash": "dot"}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}
