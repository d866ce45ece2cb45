"""Charts of page scores."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from sitelens.core.records.reference import DetectorReference, Population, Reference
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.records.verdict import CHATGPT_LAUNCH
from sitelens.core.report.charts.figure import (
    Chart,
    Spec,
    direction,
    figure,
    note,
    plain,
    stands_for,
    upright_line,
)
from sitelens.core.report.pages import around_deciles, ranked, title_of
from sitelens.core.report.palette import GREY, HUMAN, LLM, SITE_STYLES, SLATE, faded
from sitelens.core.report.wording import counted, detector_meaning, detector_name

BINS = 24
SECTIONS = 8
TENTHS = [f"{tenth}0%" for tenth in range(1, 10)]
_BAND = {"type": "rect", "fillcolor": faded(HUMAN, 0.16), "line": {"width": 0}, "layer": "below"}
_BAND_GUIDE = "The blue band holds nine in ten known human pages."
# Fixed, since Plotly draws a chart again for each margin that it has to fit.
_UNDER_LEGEND = {"l": 64, "r": 8, "t": 62, "b": 52, "autoexpand": False}


def histogram(scan: Scan, reference: Reference, detector: str) -> Chart:
    known = reference.detectors[detector]
    pages = ranked(scan, detector)
    edges = _edges(known, [score for score, _ in pages])
    bins = defaultdict(list)
    for score, visit in pages:
        bins[int(np.digitize(score, edges[1:-1]))].append(visit)
    bars = {
        "type": "bar",
        "name": "This site",
        "x": [(edges[index] + edges[index + 1]) / 2 for index in bins],
        "y": [len(visits) / len(pages) for visits in bins.values()],
        "width": (edges[1] - edges[0]) * 0.62,
        "marker": {"color": SLATE, "cornerradius": 2},
        "customdata": [stands_for(visits) for visits in bins.values()],
        "zorder": 1,
        "hovertext": [counted(len(visits), "page") for visits in bins.values()],
        "hoverinfo": "text",
    }
    return Chart(
        f"Page scores: {detector_name(detector)}",
        f"{detector_meaning(detector)} The bars are this site's pages: see which hill they sit "
        "in. Where the hills overlap, this detector can't tell.",
        figure([*_hills(known, edges), bars], **_score_axes(detector, known)),
    )


def single_text(score: float, reference: Reference, detector: str) -> Chart:
    known = reference.detectors[detector]
    layout = _score_axes(detector, known)
    layout["annotations"].append(
        note("<b>This text</b>", x=score, xref="x", y=0.97, xanchor="left", xshift=4)
    )
    line = upright_line(score) | {"line": {"color": SLATE, "width": 3}}
    return Chart(
        detector_name(detector),
        f"{detector_meaning(detector)} Where the hills overlap, one text can't be told apart.",
        figure(_hills(known, _edges(known, [score])), shapes=[line], **layout),
    )


def deciles(scans: Sequence[Scan], reference: Reference, detector: str) -> Chart:
    known = reference.detectors[detector]
    traces: list[Spec] = []
    for name, colour, population in _populations(known, "sites"):
        low, _, high = zip(*population.band, strict=True)
        outline = {"x": TENTHS + TENTHS[::-1], "y": high + low[::-1], "fill": "toself"}
        traces.append(_backdrop(name, colour) | outline | {"line": {"width": 0}})
    for scan, (colour, symbol) in zip(scans, SITE_STYLES, strict=False):
        line = {
            "name": plain(scan.site, 30) if scans[1:] else "This site",
            "x": TENTHS,
            "y": scan.deciles.get(detector, []),
            "mode": "lines+markers",
            "line": {"color": colour, "width": 2.5},
            "marker": {"symbol": symbol, "size": 8},
            "customdata": [stands_for(visits) for visits in around_deciles(scan, detector)],
            "hovertemplate": "%{x} of pages score under %{y:.3f}<extra></extra>",
        }
        traces.append(line)
    return Chart(
        f"Deciles: {detector_name(detector)}",
        "The pages, lined up from lowest score to highest. See which band the line follows: each "
        "holds nine in ten known sites.",
        figure(
            traces,
            x={"title": {"text": "Share of pages that score lower"}, "type": "category"},
            # The names of several sites can take several lines.
            margin=_UNDER_LEGEND | {"t": 44, "autoexpand": len(scans) > 1},
            **_upright_score(detector, known, traces),
        ),
    )


def scatter(scan: Scan, reference: Reference, across: str, up: str) -> Chart:
    scores = [(v.scores, v) for _, v in ranked(scan, across) if v.scores and up in v.scores]
    points = _points([visit for _, visit in scores]) | {
        "x": [score[across] for score, _ in scores],
        "y": [score[up] for score, _ in scores],
    }
    x, y = (_directed_axis(name, reference.detectors[name]) for name in (across, up))
    (x0, x1), (y0, y1) = (_usual(reference.detectors[name]) for name in (across, up))
    return Chart(
        f"{detector_name(up)} against {detector_name(across)}",
        "Each dot is a page. For each detector, nine in ten known human pages fall within the "
        "sides of the blue box.",
        figure([points], x=x, y=y, shapes=[_BAND | {"x0": x0, "x1": x1, "y0": y0, "y1": y1}]),
    )


def by_date(scan: Scan, reference: Reference, detector: str) -> Chart | None:
    pages = ranked(scan, detector)
    dated = [(v.page.date, score, v) for score, v in pages if v.page and v.page.date]
    if not dated:
        return None
    days, scores, visits = zip(*dated, strict=True)
    points = _points(visits) | {"x": days, "y": scores}
    layout = _upright_score(detector, reference.detectors[detector], [points], band=True)
    layout["shapes"].append(upright_line(CHATGPT_LAUNCH))
    layout["annotations"].append(
        note("ChatGPT launched", GREY, x=CHATGPT_LAUNCH, xref="x", y=1, yanchor="bottom")
    )
    return Chart(
        "Score by publication date",
        f"A jump after ChatGPT's launch suggests a change of author. {_BAND_GUIDE} "
        f"{len(dated)} of {len(pages)} pages give a date, and a site can give any date it likes.",
        figure([points], x={"type": "date"}, **layout),
    )


def by_section(scan: Scan, reference: Reference, detector: str) -> Chart:
    scores, visits = zip(*ranked(scan, detector), strict=True)
    sections = [page.section for visit in visits if (page := visit.scored_page)]
    largest = [name for name, _ in Counter(sections).most_common(SECTIONS)]
    places = np.array([largest.index(name) if name in largest else SECTIONS for name in sections])
    names = [plain(name, 18) for name in largest] + ["others"] * bool(SECTIONS in places)
    points = _points(visits) | {"x": (places + spread(len(places)) / 2).tolist(), "y": scores}
    axis = {"tickvals": list(range(len(names))), "ticktext": names}
    return Chart(
        "Score by section",
        f"A section that stands apart from the rest may have other authors. {_BAND_GUIDE}",
        figure(
            [points],
            x=axis | {"range": [-0.6, len(names) - 0.4]},
            **_upright_score(detector, reference.detectors[detector], [points], band=True),
        ),
    )


def by_site(scans: Sequence[Scan], reference: Reference, detector: str) -> Chart:
    traces = []
    for place, (scan, (colour, symbol)) in enumerate(zip(scans, SITE_STYLES, strict=False)):
        pages = ranked(scan, detector)
        points = _points([visit for _, visit in pages], color=colour, symbol=symbol)
        x = (place + spread(len(pages)) / 2).tolist()
        traces.append(points | {"x": x, "y": [score for score, _ in pages]})
    axis = {"tickvals": list(range(len(scans))), "ticktext": [plain(s.site, 22) for s in scans]}
    return Chart(
        f"Page scores: {detector_name(detector)}",
        f"Each mark is a page. {_BAND_GUIDE}",
        figure(
            traces,
            x=axis | {"range": [-0.6, len(scans) - 0.4]},
            **_upright_score(detector, reference.detectors[detector], traces, band=True),
        ),
    )


def spread(count: int) -> np.ndarray:
    """Even, repeatable offsets within ±0.5 that keep dots from hiding each other."""
    return (np.arange(count) * 0.618034 + 0.5) % 1 - 0.5


def _populations(known: DetectorReference, noun: str) -> list[tuple[str, str, Population]]:
    return [(f"Known human {noun}", HUMAN, known.human), (f"Known LLM {noun}", LLM, known.llm)]


def _usual(known: DetectorReference) -> list[float]:
    return np.percentile(known.human.page_scores, [5, 95]).tolist()


def _directed_axis(detector: str, known: DetectorReference) -> Spec:
    # A title on the y axis is turned, so the same arrows point down and up there.
    name, llm = detector_name(detector), f'<span style="color:{LLM}"><b>%s</b></span>'
    if known.llm_is_lower:
        return {"title": {"text": f"{llm % '← more like an LLM'}   {name}"}}
    return {"title": {"text": f"{name}   {llm % 'more like an LLM →'}"}}


def _edges(known: DetectorReference, scores: list[float]) -> np.ndarray:
    usual = np.percentile(known.human.page_scores + known.llm.page_scores, [0.5, 99.5])
    return np.histogram_bin_edges([*usual, *scores], BINS)


def _backdrop(name: str, colour: str) -> Spec:
    return {"name": name, "mode": "lines", "fillcolor": faded(colour, 0.22), "hoverinfo": "skip"}


def _hills(known: DetectorReference, edges: np.ndarray) -> list[Spec]:
    """The known pages' scores, smoothed, on the scale of the share of pages in one bin."""
    width = edges[1] - edges[0]
    x = np.linspace(edges[0] - width, edges[-1] + width, 80)
    hills = []
    for name, colour, population in _populations(known, "pages"):
        distances = (x[:, None] - np.array(population.page_scores)) / (0.7 * width)
        y = np.exp(-(distances**2) / 2).mean(1) / (0.7 * np.sqrt(2 * np.pi))
        hill = {"x": x.tolist(), "y": y.round(4).tolist(), "fill": "tozeroy"}
        hills.append(_backdrop(name, colour) | hill | {"line": {"color": colour, "width": 1.5}})
    return hills


def _points(visits: Sequence[Visit], **marker: str) -> Spec:
    return {
        "mode": "markers",
        "showlegend": False,
        "marker": {"color": SLATE, "size": 9, "opacity": 0.85} | marker,
        "customdata": [stands_for([visit]) for visit in visits],
        "hovertext": [plain(title_of(visit)) for visit in visits],
        "hoverinfo": "text",
    }


def _score_axes(detector: str, known: DetectorReference) -> Spec:
    """The layout of a chart with scores across and shares of pages up."""
    return {
        "x": {"title": {"text": f"{detector_name(detector)} score"}},
        "y": {"title": {"text": "Share of pages"}, "tickformat": ".0%"},
        "annotations": direction("x", llm_is_lower=known.llm_is_lower),
        "margin": _UNDER_LEGEND,
    }


def _upright_score(
    detector: str, known: DetectorReference, traces: list[Spec], *, band: bool = False
) -> Spec:
    """The layout of a chart with scores up, leaving room for the labels at each end."""
    low, high = _usual(known)
    scores = [y for trace in traces for y in trace["y"]] + [low, high] * band
    room = 0.16 * (max(scores) - min(scores))
    return {
        "y": {
            "title": {"text": f"{detector_name(detector)} score"},
            "range": [min(scores) - room, max(scores) + room],
        },
        "annotations": direction("y", llm_is_lower=known.llm_is_lower),
        "shapes": [_BAND | {"xref": "paper", "x0": 0, "x1": 1, "y0": low, "y1": high}] * band,
    }
