"""Charts of what the classifiers made of the scores."""

from collections.abc import Mapping, Sequence

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import Decision
from sitelens.core.report.charts.figure import (
    Chart,
    KeyEntry,
    Spec,
    direction,
    figure,
    note,
    stands_for,
    upright_line,
)
from sitelens.core.report.charts.score_charts import TENTHS, site_key, spread
from sitelens.core.report.pages import around_deciles
from sitelens.core.report.palette import DOUBT, GREY, HUMAN, LLM, SITE_STYLES, faded
from sitelens.core.report.wording import detector_name, in_order, signed


def margins(scans: Sequence[Scan], reference: Reference) -> Chart:
    traces = [
        _site_margin(scan, row, colour, symbol)
        for row, (scan, (colour, symbol, _)) in enumerate(zip(scans, SITE_STYLES, strict=False))
    ]
    key = site_key(scans)
    for name, colour, known in [
        ("Known LLM sites", LLM, reference.llm_margins),
        ("Known human sites", HUMAN, reference.human_margins),
    ]:
        if known:
            y = len(key) + 0.7 * spread(len(known))
            dots = {"mode": "markers", "marker": {"color": faded(colour, 0.6), "size": 6}}
            traces.append(dots | {"x": known, "y": y.tolist(), "hoverinfo": "skip"})
            key.append(KeyEntry(name, colour, "•"))
    doubt = {"type": "rect", "x0": -reference.uncertain_band, "fillcolor": faded(DOUBT, 0.25)}
    compared = len(key) > len(scans)
    return Chart(
        "Among known sites" if compared else "Distance from the line",
        "Right of the dotted line is the LLM side. Whiskers show how far another sample of pages "
        "might move a site. The margin is a distance, not a probability.",
        figure(
            traces,
            x={"title": {"text": "Margin"}, "range": None if compared else _reach(scans)},
            y={"visible": False, "range": [len(key) - 0.45, -0.6]},
            height=90 + 38 * max(len(key), 3),
            shapes=[upright_line(0) | doubt | {"line": {"width": 0}}] * compared
            + [upright_line(0)],
            annotations=direction("x", llm_is_lower=False),
        ),
        key
        + [KeyEntry("Uncertain", faded(DOUBT, 0.5))] * (compared and reference.uncertain_band > 0),
    )


def detectors(decisions: Mapping[str, Decision]) -> Chart:
    names = sorted(in_order(decisions), key=lambda name: not decisions[name].deciding)
    ordered = [decisions[name] for name in names]
    bars = _signed_bars([decision.margin for decision in ordered], "x")
    bars["marker"]["opacity"] = [1 if decision.deciding else 0.45 for decision in ordered]
    labels = [
        f"<b>{detector_name(name)}</b>" if decision.deciding else detector_name(name)
        for name, decision in zip(names, ordered, strict=True)
    ]
    return Chart(
        "Each detector's decision",
        "Each detector gives the site a margin of its own, and right of the line is the LLM side. "
        "A name in bold is one that Sitelens goes by; the rest are for comparison.",
        figure(
            [bars | {"y": labels, "orientation": "h"}],
            x={"title": {"text": "Margin"}, "range": _around_zero(bars["x"])},
            y={"autorange": "reversed", "showgrid": False},
            shapes=[upright_line(0)],
            height=max(170, 80 + 26 * len(names)),
        ),
        [KeyEntry("LLM side", LLM), KeyEntry("Human side", HUMAN)],
    )


def contributions(scan: Scan, detector: str, decision: Decision) -> Chart:
    bars = _signed_bars(decision.contributions, "y")
    pages = [stands_for(visits) for visits in around_deciles(scan, detector)]
    total = note(f"Sum: <b>{signed(decision.margin)}</b>", x=1, y=1, yanchor="top")
    return Chart(
        f"What makes up the margin: {detector_name(detector)}",
        "The classifier, a linear SVM, weighs the nine deciles and adds them up. Each bar is one "
        "decile's push towards a flag or away from it.",
        figure(
            [bars | {"x": TENTHS, "customdata": pages}],
            x={"title": {"text": "Decile"}, "type": "category", "tickvals": TENTHS[::2]},
            y={
                "title": {"text": "Part of the margin"},
                "range": _around_zero(bars["y"]),
                "showgrid": False,
                "zeroline": True,
                "zerolinecolor": GREY,
            },
            annotations=[*direction("y", llm_is_lower=False), total],
        ),
    )


def _site_margin(scan: Scan, row: int, colour: str, symbol: str) -> Spec:
    if scan.margin is None:
        return {"x": [], "y": []}
    low, high = (scan.judgement and scan.judgement.interval) or (scan.margin, scan.margin)
    return {
        "x": [scan.margin],
        "y": [row],
        "mode": "markers",
        "marker": {"color": colour, "symbol": symbol, "size": 15},
        "error_x": {
            "array": [max(high - scan.margin, 0)],
            "arrayminus": [max(scan.margin - low, 0)],
            "color": colour,
            "width": 6,
        },
        "hovertext": f"{signed(scan.margin)} ({signed(low)} to {signed(high)})",
        "hoverinfo": "text",
    }


def _signed_bars(values: Sequence[float], axis: str) -> Spec:
    return {
        "type": "bar",
        axis: list(values),
        "marker": {"color": [LLM if value > 0 else HUMAN for value in values], "cornerradius": 3},
        "text": [signed(value) for value in values],
        "textposition": "outside",
        "cliponaxis": False,
        "hoverinfo": "none",
    }


def _reach(scans: Sequence[Scan]) -> list[float]:
    return _around_zero([abs(scan.margin or 0) + 1 for scan in scans])


def _around_zero(values: Sequence[float]) -> list[float]:
    reach = 1.6 * max(map(abs, values)) or 1
    return [-reach, reach]
