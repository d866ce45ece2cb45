"""The evidence under a verdict, a tab at a time."""

import pandas as pd
import streamlit as st

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.report import wording
from sitelens.core.report.charts import crawl_charts, decision_charts, score_charts
from sitelens.core.report.charts.figure import stands_for
from sitelens.core.report.pages import changes, charted_detectors, path_of, scored_first, title_of
from sitelens.core.service.results import get_scan, shared_ids, site_history
from sitelens.pages import widgets
from sitelens.pages.tables import clickable_table

OPENING_CHARACTERS = 300


@st.fragment
def evidence(scan: Scan, reference: Reference) -> None:
    names = charted_detectors(scan, reference)
    tabs = {
        "Scores": names and (lambda: _scores(scan, reference, names)),
        "Detectors": names and (lambda: _detectors(scan, reference, names)),
        "Decision": names and (lambda: _decision(scan, reference, names)),
        "Dates and sections": names and (lambda: _patterns(scan, reference, names)),
        "Pages": scan.pages and (lambda: _pages(scan, names)),
        "Other clues": scan.funnel.web_pages and (lambda: _clues(scan)),
        "History": lambda: _history(scan),
    }
    shown = {label: draw for label, draw in tabs.items() if callable(draw)}
    # Without a verdict, the first question is what became of the pages.
    first = "Pages" if scan.pages and scan.pages_scored < MIN_PAGES else None
    containers = st.tabs(
        list(shown), default=first, key="tab", on_change="rerun", bind="query-params"
    )
    for tab, draw in zip(containers, shown.values(), strict=True):
        if tab.open:
            with tab, widgets.showing_errors():
                draw()


def _scores(scan: Scan, reference: Reference, names: list[str]) -> None:
    for column, key, default in zip(st.columns(2), ("first", "second"), names, strict=False):
        with column:
            name = widgets.choose_detector(f"{key.capitalize()} detector", names, key, default)
            widgets.chart(score_charts.histogram(scan, reference, name), f"{key}-bars", [scan])
            widgets.chart(score_charts.deciles([scan], reference, name), f"{key}-deciles", [scan])
    st.caption(":material/touch_app: Choose a bar or a point to read its pages.")


def _detectors(scan: Scan, reference: Reference, names: list[str]) -> None:
    decisions = scan.judgement.decisions if scan.judgement else {}
    words, choices = st.columns(2, vertical_alignment="bottom")
    words.markdown(wording.agreement(scan))
    with choices.container(horizontal=True):
        up = widgets.choose_detector("Plot each page by", names, "up", names[0])
        across = widgets.choose_detector("against", names, "across", names[1])
    left, right = st.columns(2)
    with left:
        widgets.chart(decision_charts.detectors(decisions), "detectors")
    with right:
        widgets.chart(score_charts.scatter(scan, reference, across, up), "scatter", [scan])
    guide = "Each detector by itself, on known sites that its classifier had not been fitted on."
    with widgets.card("How reliable each one is", guide):
        widgets.show("reliability", reference, decisions)


def _decision(scan: Scan, reference: Reference, names: list[str]) -> None:
    decisions = scan.judgement.decisions if scan.judgement else {}
    name = widgets.choose_detector("Detector", names, "margin", scan.decided_by or names[0])
    left, right = st.columns([3, 2])
    with left:
        widgets.chart(decision_charts.contributions(scan, name, decisions[name]), "parts", [scan])
    with right, st.card("From pages to a verdict"):
        st.markdown(
            "1. Every page gets a score from each detector.\n"
            "2. Nine deciles sum up how those scores are spread.\n"
            "3. A classifier turns the deciles into a **margin**. Above zero is the LLM side.\n"
            "4. A deciding detector flags the site if most of it is safely over the line."
        )
        widgets.show("error_rates", reference)


def _patterns(scan: Scan, reference: Reference, names: list[str]) -> None:
    name = widgets.choose_detector("Detector", names, "detector", names[0])
    left, right = st.columns([3, 2])
    with left:
        if dates := score_charts.by_date(scan, reference, name):
            widgets.chart(dates, "dates", [scan])
        else:
            advice = "None of the scored pages says when it was published."
            widgets.empty_state("No dates", advice, ":material/event_busy:")
    with right:
        widgets.chart(score_charts.by_section(scan, reference, name), "sections", [scan])


def _pages(scan: Scan, names: list[str]) -> None:
    guide = "Addresses are visited in a random order until enough pages pass the filters."
    with widgets.card("From addresses to scores", guide):
        widgets.show("funnel", scan.funnel)
    visits = scored_first(scan)
    table = pd.DataFrame(
        {
            "Page": title_of(visit),
            "Outcome": wording.page_status(visit),
            **{wording.detector_name(n): (visit.scores or {}).get(n) for n in names[:2]},
            "Text, or why it was dropped": (
                visit.rejection.detail if visit.rejection else visit.text[:OPENING_CHARACTERS]
            ),
            "Published": visit.page and visit.page.date,
            "Address": path_of(visit),
        }
        for visit in visits
    )
    score = st.column_config.NumberColumn(format="%.3f", width=85)
    with widgets.card("Every page", "Choose a row to read the page, or a heading to sort."):
        position = clickable_table(
            table,
            [visit.position for visit in visits],
            "pages",
            placeholder="",
            column_config={wording.detector_name(name): score for name in names}
            | {
                "Page": st.column_config.TextColumn(width=280),
                "Text, or why it was dropped": st.column_config.TextColumn(width=340),
            },
        )
    if position is not None:
        widgets.go_to("page", scan=scan.scan_id, page=position)
    if dropped := crawl_charts.dropped(scan):
        widgets.chart(dropped, "dropped", [scan])


def _clues(scan: Scan) -> None:
    with st.card("Clues in the pages"):
        widgets.show("clues.clue_list", scan, shared_ids(scan.scan_id), True)
    if rate := crawl_charts.publishing(scan):
        widgets.chart(rate, "publishing")
    else:
        st.caption("No sitemap gave dates, so there is no publishing rate to show.")


def _history(scan: Scan) -> None:
    history = site_history(scan.site)
    older = history[[result.scan_id for result in history].index(scan.scan_id) + 1 :]
    if earlier := next((r for r in older if r.view == scan.view and r.verdict), None):
        with st.card("What changed since the scan before"):
            _changes(get_scan(earlier.scan_id), scan)
    with st.card("Scans of this site"), st.container(gap=None, key="rows"):
        for result in history:
            this = " (this one)" if result.scan_id == scan.scan_id else ""
            view = result.view and f", {result.view}"
            widgets.scan_row(result, f"Scan {result.scan_id}{view}{this}")
    with st.card("How this scan was made"):
        widgets.show("provenance", scan)


def _changes(earlier: Scan, scan: Scan) -> None:
    widgets.show("before_and_after", earlier, scan)
    changed = changes(earlier, scan)
    with st.container(horizontal=True):
        for visits, owner, what in [
            (changed.new, scan, "new to the sample"),
            (changed.rewritten, scan, "with changed text"),
            (changed.same, scan, "unchanged"),
            (changed.gone, earlier, "no longer scored"),
        ]:
            if visits:
                label = f"{wording.counted(len(visits), 'page')} {what}"
                among = stands_for(visits)
                widgets.link_to(
                    "page", label, ":material/article:", scan=owner.scan_id, among=among
                )
