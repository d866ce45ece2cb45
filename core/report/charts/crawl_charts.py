"""Charts of what the crawl found, which need no detector."""

from collections import Counter

from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import CHATGPT_LAUNCH
from sitelens.core.report.charts.figure import Chart, figure, note, stands_for, upright_line
from sitelens.core.report.palette import GREY
from sitelens.core.report.wording import counted


def dropped(scan: Scan) -> Chart | None:
    counts = scan.funnel.dropped
    if not counts:
        return None
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": list(counts.values()),
        "y": [reason.label for reason in counts],
        "texttemplate": "%{x:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": GREY, "cornerradius": 3},
        "hoverinfo": "none",
        "customdata": [
            stands_for(v for v in scan.pages if v.rejection and v.rejection.reason == reason)
            for reason in counts
        ],
    }
    return Chart(
        "Why pages were dropped",
        "Detectors only work on running prose, so other pages are set aside. Dropping a "
        "page says nothing of who wrote it.",
        figure(
            [bars],
            x={"visible": False, "range": [0, 1.15 * max(counts.values())]},
            y={"autorange": "reversed", "showgrid": False, "ticksuffix": "  "},
            height=20 + 32 * len(counts),
            margin={"l": 8, "r": 24, "t": 4, "b": 4},
        ),
    )


def publishing(scan: Scan) -> Chart | None:
    if not (scan.crawl and (days := scan.crawl.sitemap_dates)):
        return None
    months: Counter[str] = Counter()
    for day, count in days:
        months[f"{day[:7]}-15"] += count
    busiest, most = max(days, key=lambda pair: pair[1])
    spans_launch = days[0][0] < CHATGPT_LAUNCH < days[-1][0]
    launch = note("ChatGPT launched", GREY, x=CHATGPT_LAUNCH, xref="x", y=1, yanchor="bottom")
    bars = {
        "type": "bar",
        "x": list(months),
        "y": list(months.values()),
        "width": 24 * 86_400_000,
        "marker": {"color": GREY},
        "hovertemplate": "%{x|%B %Y}: %{y:,}<extra></extra>",
    }
    return Chart(
        "Publishing rate",
        f"The sitemaps date {counted(months.total(), 'page')} over {counted(len(days), 'day')}, "
        f"with {most:,} on the busiest ({busiest}). A burst can mean automation, or only that the "
        "site was rebuilt.",
        figure(
            [bars],
            x={"type": "date", "range": [f"{days[0][0][:4]}-01-01", f"{days[-1][0][:4]}-12-31"]},
            y={"title": {"text": "Pages a month"}},
            shapes=[upright_line(CHATGPT_LAUNCH)] * spans_launch,
            annotations=[launch] * spans_launch,
        ),
    )
