"""Charts of page scores, over those of known pages and sites where there are any."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from sitelens.core.records.reference import DetectorReference, Population, Reference
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.records.verdict import CHATGPT_LAUNCH
from sitelens.core.report.charts.figure import (
    Chart,
    KeyEntry,
    Spec,
    direction,
    figure,
    plain,
    stands_for,
    upright_line,
)
from sitelens.core.report.pages import around_deciles, ranked, title_of
from sitelens.core.report.palette import (
    GREY,
    HUMAN,
    LLM,
    PAGE_COLOURS,
    PAGE_LABELS,
    SITE_STYLES,
    SLATE,
    faded,
)
from sitelens.core.report.wording import (
    counted,
    detector_meaning,
    detector_name,
    llm_is_lower,
    site_names,
)

BINS = 24
SECTIONS = 8
TENTHS = [f"{tenth}0%" for tenth in range(1, 10)]
_BAND = {"type": "rect", "fillcolor": faded(HUMAN, 0.16), "line": {"width": 0}, "layer": "below"}
_BAND_KEY = KeyEntry("Nine in ten known human pages", faded(HUMAN, 0.35))
# Fixed, since Plotly draws a chart again for each margin that it has to fit.
_FIXED_MARGIN = {"l": 58, "r": 8, "t": 24, "b": 50, "autoexpand": False}


def histogram(scan: Scan, reference: Reference, detector: str) -> Chart:
    known = reference.detectors.get(detector)
    pages = ranked(scan, detector)
    edges = _edges(known, [score for score, _ in pages])
    bins = defaultdict(list)
    for score, visit in pages:
        bins[int(np.digitize(score, edges[1:-1]))].append(visit)
    bars = {
        "type": "bar",
        "x": [(edges[index] + edges[index + 1]) / 2 for index in bins],
        "y": [len(visits) / len(pages) for visits in bins.values()],
        "width": (edges[1] - edges[0]) * 0.62,
        "marker": {"color": SLATE, "cornerradius": 2},
        "customdata": [stands_for(visits) for visits in bins.values()],
        "zorder": 1,
        "hovertext": [counted(len(visits), "page") for visits in bins.values()],
        "hoverinfo": "text",
    }
    hills = ": see which hill they sit in. Where the hills overlap, this detector can't tell"
    return Chart(
        f"Page scores: {detector_name(detector)}",
        f"{detector_meaning(detector)} The bars are this site's pages{hills if known else ''}.",
        figure([*_hills(known, edges), bars], **_score_axes(detector)),
        [KeyEntry("This site", SLATE), *_known_key(known, "pages")],
    )


def single_text(score: float, reference: Reference, detector: str) -> Chart:
    known = reference.detectors[detector]
    line = upright_line(score) | {"line": {"color": SLATE, "width": 4}}
    return Chart(
        detector_name(detector),
        f"{detector_meaning(detector)} Where the hills overlap, one text can't be told apart.",
        figure(_hills(known, _edges(known, [score])), shapes=[line], **_score_axes(detector)),
        [KeyEntry("This text", SLATE, "┃"), *_known_key(known, "pages")],
    )


def deciles(scans: Sequence[Scan], reference: Reference, detector: str) -> Chart:
    known = reference.detectors.get(detector)
    traces: list[Spec] = []
    for _, colour, population in _populations(known):
        low, _, high = zip(*population.band, strict=True)
        outline = {"x": TENTHS + TENTHS[::-1], "y": high + low[::-1], "fill": "toself"}
        traces.append(_backdrop(colour) | outline | {"line": {"width": 0}})
    for scan, (colour, symbol, _) in zip(scans, SITE_STYLES, strict=False):
        line = {
            "x": TENTHS,
            "y": scan.deciles.get(detector, []),
            "mode": "lines+markers",
            "line": {"color": colour, "width": 2.5},
            "marker": {"symbol": symbol, "size": 8},
            "customdata": [stands_for(visits) for visits in around_deciles(scan, detector)],
            "hovertemplate": "%{x} of pages score under %{y:.3f}<extra></extra>",
        }
        traces.append(line)
    bands = " See which band the line follows: each holds nine in ten known sites."
    x = {"title": {"text": "Share of pages that score lower"}, "type": "category", "tickangle": 0}
    return Chart(
        f"Deciles: {detector_name(detector)}",
        f"The pages, lined up from lowest score to highest.{bands if known else ''}",
        figure(
            traces,
            x=x | {"tickvals": TENTHS[::2]},
            margin=_FIXED_MARGIN | {"t": 8},
            **_upright_score(detector, traces),
        ),
        [*site_key(scans), *_known_key(known, "sites")],
    )


def scatter(scan: Scan, reference: Reference, across: str, up: str) -> Chart:
    scores = [(v.scores, v) for _, v in ranked(scan, across) if v.scores and up in v.scores]
    visits = [visit for _, visit in scores]
    points = _points(visits) | {
        "x": [score[across] for score, _ in scores],
        "y": [score[up] for score, _ in scores],
    }
    boxes = []
    if {across, up} <= reference.detectors.keys():
        (x0, x1), (y0, y1) = (_usual(reference.detectors[name]) for name in (across, up))
        boxes.append(_BAND | {"x0": x0, "x1": x1, "y0": y0, "y1": y1})
    return Chart(
        f"{detector_name(up)} against {detector_name(across)}",
        "Each dot is a page.",
        figure([points], x=_directed_axis(across), y=_directed_axis(up), shapes=boxes),
        _label_key(visits) + [_BAND_KEY] * len(boxes),
    )


def by_date(scan: Scan, reference: Reference, detector: str) -> Chart | None:
    known, pages = reference.detectors.get(detector), ranked(scan, detector)
    dated = [(v.page.date, score, v) for score, v in pages if v.page and v.page.date]
    if not dated:
        return None
    days, scores, visits = zip(*dated, strict=True)
    points = _points(visits) | {"x": days, "y": scores}
    layout = _upright_score(detector, [points], known)
    layout["shapes"].append(upright_line(CHATGPT_LAUNCH))
    return Chart(
        "Score by publication date",
        "A jump after ChatGPT's launch suggests a change of author. Dates were found on "
        f"{len(dated)} of {counted(len(pages), 'page')}, and a site can give any date it likes.",
        figure([points], x={"type": "date"}, margin=_FIXED_MARGIN | {"t": 8}, **layout),
        [*_label_key(visits), KeyEntry("ChatGPT's launch", GREY, "┊")] + [_BAND_KEY] * bool(known),
    )


def by_section(scan: Scan, reference: Reference, detector: str) -> Chart:
    known = reference.detectors.get(detector)
    scores, visits = zip(*ranked(scan, detector), strict=True)
    sections = [page.section for visit in visits if (page := visit.scored_page)]
    largest = [name for name, _ in Counter(sections).most_common(SECTIONS)]
    places = np.array([largest.index(name) if name in largest else SECTIONS for name in sections])
    names = [plain(name, 18) for name in largest] + ["others"] * bool(SECTIONS in places)
    points = _points(visits) | {"x": (places + spread(len(places)) / 2).tolist(), "y": scores}
    axis = {"tickvals": list(range(len(names))), "ticktext": names}
    return Chart(
        "Score by section",
        "A section that stands apart from the rest may have other authors.",
        figure(
            [points],
            x=axis | {"range": [-0.6, len(names) - 0.4]},
            margin={"l": 8, "r": 8, "t": 8, "b": 8},
            **_upright_score(detector, [points], known),
        ),
        _label_key(visits) + [_BAND_KEY] * bool(known),
    )


def by_site(scans: Sequence[Scan], reference: Reference, detector: str) -> Chart:
    known, traces = reference.detectors.get(detector), []
    for place, (scan, (colour, symbol, _)) in enumerate(zip(scans, SITE_STYLES, strict=False)):
        pages = ranked(scan, detector)
        points = _points([visit for _, visit in pages], color=colour, symbol=symbol)
        x = (place + spread(len(pages)) / 2).tolist()
        traces.append(points | {"x": x, "y": [score for score, _ in pages]})
    return Chart(
        f"Page scores: {detector_name(detector)}",
        "Each mark is a page, and each column is a site.",
        figure(
            traces,
            x={"showticklabels": False, "range": [-0.6, len(scans) - 0.4]},
            margin=_FIXED_MARGIN | {"t": 8},
            **_upright_score(detector, traces, known),
        ),
        site_key(scans) + [_BAND_KEY] * bool(known),
    )


def spread(count: int) -> np.ndarray:
    """Even, repeatable offsets within ±0.5 that keep dots from hiding each other."""
    return (np.arange(count) * 0.618034 + 0.5) % 1 - 0.5


def site_key(scans: Sequence[Scan]) -> list[KeyEntry]:
    names = site_names(scans) if scans[1:] else ["This site"]
    styles = zip(names, SITE_STYLES, strict=False)
    return [KeyEntry(name, colour, mark) for name, (colour, _, mark) in styles]


def _label_key(visits: Sequence[Visit]) -> list[KeyEntry]:
    present = {visit.label for visit in visits}
    return [
        KeyEntry(f"Labelled {name}", PAGE_COLOURS[label], "●")
        for label, name in PAGE_LABELS.items()
        if label in present
    ]


def _known_key(known: DetectorReference | None, noun: str) -> list[KeyEntry]:
    return [
        KeyEntry(f"Known {origin} {noun}", faded(colour, 0.5))
        for origin, colour, _ in _populations(known)
    ]


def _populations(known: DetectorReference | None) -> list[tuple[str, str, Population]]:
    return [("human", HUMAN, known.human), ("LLM", LLM, known.llm)] if known else []


def _usual(known: DetectorReference) -> list[float]:
    return np.percentile(known.human.page_scores, [5, 95]).tolist()


def _directed_axis(detector: str) -> Spec:
    # A title on the y axis is turned, so the same arrows point down and up there.
    name, llm = detector_name(detector), f'<span style="color:{LLM}"><b>%s</b></span>'
    if llm_is_lower(detector):
        return {"title": {"text": f"{llm % '← like an LLM'}   {name}"}}
    return {"title": {"text": f"{name}   {llm % 'like an LLM →'}"}}


def _edges(known: DetectorReference | None, scores: list[float]) -> np.ndarray:
    if known:
        usual = np.percentile(known.human.page_scores + known.llm.page_scores, [0.5, 99.5])
        scores = [*usual, *scores]
    return np.histogram_bin_edges(scores, BINS)


def _backdrop(colour: str) -> Spec:
    return {"mode": "lines", "fillcolor": faded(colour, 0.22), "hoverinfo": "skip"}


def _hills(known: DetectorReference | None, edges: np.ndarray) -> list[Spec]:
    """The known pages' scores, smoothed, on the scale of the share of pages in one bin."""
    width = edges[1] - edges[0]
    x = np.linspace(edges[0] - width, edges[-1] + width, 80)
    hills = []
    for _, colour, population in _populations(known):
        distances = (x[:, None] - np.array(population.page_scores)) / (0.7 * width)
        y = np.exp(-(distances**2) / 2).mean(1) / (0.7 * np.sqrt(2 * np.pi))
        hill = {"x": x.tolist(), "y": y.round(4).tolist(), "fill": "tozeroy"}
        hills.append(_backdrop(colour) | hill | {"line": {"color": colour, "width": 1.5}})
    return hills


def _points(visits: Sequence[Visit], **marker: str) -> Spec:
    colours = [PAGE_COLOURS[visit.label] if visit.label else SLATE for visit in visits]
    return {
        "mode": "markers",
        "marker": {"color": colours, "size": 10, "opacity": 0.85} | marker,
        "customdata": [stands_for([visit]) for visit in visits],
        "hovertext": [plain(title_of(visit)) for visit in visits],
        "hoverinfo": "text",
    }


def _score_axes(detector: str) -> Spec:
    """The layout of a chart with scores across and shares of pages up."""
    return {
        "x": {"title": {"text": f"{detector_name(detector)} score"}},
        "y": {"title": {"text": "Share of pages"}, "tickformat": ".0%"},
        "annotations": direction("x", llm_is_lower=llm_is_lower(detector)),
        "margin": _FIXED_MARGIN,
    }


def _upright_score(
    detector: str, traces: list[Spec], band: DetectorReference | None = None
) -> Spec:
    """The layout of a chart with scores up, leaving room for the labels at each end."""
    usual = _usual(band) if band else []
    scores = [y for trace in traces for y in trace["y"]] + usual
    room = 0.16 * (max(scores) - min(scores)) or 1
    across = {"xref": "paper", "x0": 0, "x1": 1}
    return {
        "y": {
            "title": {"text": f"{detector_name(detector)} score"},
            "range": [min(scores) - room, max(scores) + room],
        },
        "annotations": direction("y", llm_is_lower=llm_is_lower(detector)),
        "shapes": [_BAND | across | {"y0": usual[0], "y1": usual[1]}] if usual else [],
    }
