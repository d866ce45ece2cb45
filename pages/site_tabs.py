"""The evidence under a verdict, a tab at a time."""

from functools import partial

import streamlit as st

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report import wording
from sitelens.core.report.charts import crawl_charts, decision_charts, score_charts
from sitelens.core.report.charts.figure import stands_for
from sitelens.core.report.list_report import list_stylesheet
from sitelens.core.report.pages import (
    by_label,
    changes,
    charted_detectors,
    featured_detectors,
    most_llm_first,
    scored_first,
)
from sitelens.core.report.palette import PAGE_LABELS
from sitelens.core.report.recheck import Recheck
from sitelens.core.service.evidence import site_network, site_report
from sitelens.core.service.results import get_scan, shared_ids, site_history
from sitelens.pages import widgets

MEMBERS_SHOWN = 30
ORDERS = {
    "sampled": "In the order sampled",
    "llm": "Most LLM-like first",
    "human": "Least LLM-like first",
    "newest": "Newest first",
}
STEPS = (
    "1. Every page gets a score from each detector.",
    "2. The scores are put in order, and nine evenly spaced ones, the deciles, stand for them all.",
    "3. A classifier turns the deciles into a **margin**. Above zero is the LLM side.",
    "4. The share of pages labelled LLM says whether LLM writing is most of the site or a part.",
)


@st.fragment
def evidence(scan: Scan, recheck: Recheck) -> None:
    names, reference = charted_detectors(scan), recheck.reference
    tabs = {
        "Scores": names and (lambda: _scores(scan, reference, names)),
        "Detectors": names and (lambda: _detectors(scan, recheck, names)),
        "Decision": names and (lambda: _decision(scan, recheck, names)),
        "Dates and sections": names and (lambda: _patterns(scan, reference, names)),
        "Pages": scan.pages and (lambda: _pages(scan, reference)),
        "Other clues": scan.funnel.web_pages and (lambda: _clues(scan)),
        "History": lambda: _history(scan),
    }
    shown = {label: draw for label, draw in tabs.items() if callable(draw)}
    # Without a verdict, the first question is what became of the pages.
    first = "Pages" if scan.pages and scan.verdict not in JUDGED else None
    containers = st.tabs(
        list(shown), default=first, key="tab", on_change="rerun", bind="query-params"
    )
    for tab, draw in zip(containers, shown.values(), strict=True):
        if tab.open:
            with tab, widgets.showing_errors():
                draw()


def _scores(scan: Scan, reference: Reference, names: list[str]) -> None:
    featured = featured_detectors(scan)
    for column, key, default in zip(st.columns(2), ("first", "second"), featured, strict=False):
        with column:
            with st.container(horizontal=True, vertical_alignment="bottom"):
                name = widgets.choose_detector(f"{key.capitalize()} detector", names, key, default)
                widgets.show("svm_decision", scan, name)
            widgets.chart(score_charts.histogram(scan, reference, name), f"{key}-bars", [scan])
            widgets.chart(score_charts.deciles([scan], reference, name), f"{key}-deciles", [scan])
    st.caption(":material/touch_app: Choose a bar or a point to read its pages.")


def _detectors(scan: Scan, recheck: Recheck, names: list[str]) -> None:
    assert scan.judgement
    decisions, reference = scan.judgement.decisions, recheck.reference
    words, choices = st.columns(2, vertical_alignment="bottom")
    words.markdown(wording.agreement(scan))
    left, right = st.columns(2)
    with left:
        widgets.chart(decision_charts.detectors(decisions), "detectors")
    if names[1:]:
        first, second = featured_detectors(scan)
        with choices.container(horizontal=True):
            up = widgets.choose_detector("Plot each page by", names, "up", first)
            across = widgets.choose_detector("against", names, "across", second)
        with right:
            widgets.chart(score_charts.scatter(scan, reference, across, up), "scatter", [scan])
    rates = reference.measured and not recheck.outdated
    guide = "The errors are each detector's own, on known sites that it had not learned from."
    with widgets.card("What each one measures", guide if rates else ""):
        widgets.show("reliability", reference, decisions, rates)


def _decision(scan: Scan, recheck: Recheck, names: list[str]) -> None:
    assert scan.judgement
    name = widgets.choose_detector("Detector", names, "margin", names[0])
    left, right = st.columns([3, 2])
    with left:
        decision = scan.judgement.decisions[name]
        widgets.chart(decision_charts.contributions(scan, name, decision), "parts", [scan])
    with right, st.card("From pages to a verdict"):
        st.markdown("\n".join(STEPS if by_label(scan) else STEPS[:3]))
        if not recheck.outdated:
            widgets.show("error_rates", recheck.reference, scan.language)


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


def _pages(scan: Scan, reference: Reference) -> None:
    guide = "Addresses are visited in a random order until enough pages pass the filters."
    with widgets.card("From addresses to scores", "" if scan.target.pages else guide):
        widgets.show("funnel", scan.funnel)
    with st.card("Every page"):
        if by_label(scan):
            widgets.show("texts.label_guide", reference)
        visits = _chosen_pages(scan)
        # The page view steps through the same pages in the same order.
        among = "" if visits == scored_first(scan) else stands_for(visits)
        widgets.show("texts.page_table", scan, visits, featured_detectors(scan), among)
    if dropped := crawl_charts.dropped(scan):
        widgets.chart(dropped, "dropped", [scan])


def _chosen_pages(scan: Scan) -> list[Visit]:
    groups = {PAGE_LABELS[label]: visits for label, visits in by_label(scan).items()}
    groups["Dropped"] = [visit for visit in scan.pages if visit.rejection]
    groups = {"All": scored_first(scan)} | {name: each for name, each in groups.items() if each}
    names = charted_detectors(scan)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        group = st.pills(
            "Show", list(groups), default="All", required=True, key="show", bind="query-params"
        )
        st.space("stretch")
        order = st.selectbox(
            "Order",
            [order for order in ORDERS if names or order in ("sampled", "newest")],
            format_func=ORDERS.__getitem__,
            key="order",
            bind="query-params",
            width=220,
        )
    visits = groups[group or "All"]
    if order == "newest":
        return sorted(visits, key=lambda v: (v.page and v.page.date) or "", reverse=True)
    if order == "sampled":
        return visits
    ranking = most_llm_first(scan, names[0])[:: 1 if order == "llm" else -1]
    places = {visit.position: place for place, visit in enumerate(ranking)}
    return sorted(visits, key=lambda visit: places.get(visit.position, len(places)))


def _clues(scan: Scan) -> None:
    with st.card("Clues in the pages"):
        widgets.show("clues.clue_list", scan, shared_ids(scan.scan_id), True)
    if network := site_network(scan):
        guide = "The usual report names no other site. You can choose one that names these."
        with widgets.card("Sites in its list that may have the same owner", guide):
            st.html(f"<style>{list_stylesheet()}</style>")
            widgets.show("lists.network", network, MEMBERS_SHOWN, scan.list_id)
            st.download_button(
                "Report with this network",
                partial(site_report, scan.scan_id, network=True),
                f"{wording.file_stem(scan)}.html",
                "text/html",
                icon=":material/download:",
                on_click="ignore",
            )
    if rate := crawl_charts.publishing(scan):
        widgets.chart(rate, "publishing")
    else:
        st.caption("No sitemap gave dates, so there is no publishing rate to show.")


def _history(scan: Scan) -> None:
    history = site_history(scan.site)
    here = [result.scan_id for result in history].index(scan.scan_id)
    alike = [r for r in history if r.view == scan.view and r.verdict and r.scan_id != scan.scan_id]
    if scan.rescored:
        sources = [r for r in alike if r.fetched_at == scan.fetched_at and r.scan_id < scan.scan_id]
        if sources:
            guide = "The same stored pages were judged again. The site wasn't visited."
            with widgets.card("What rescoring changed", guide):
                widgets.show("before_and_after", sources[0], scan)
    elif earlier := next((r for r in history[here + 1 :] if r in alike), None):
        with st.card("What changed since the scan before"):
            _changes(get_scan(earlier.scan_id), scan)
    with st.card("Scans of this site"):
        names = [f"Scan {result.scan_id}" for result in history]
        names[here] += " (this one)"
        widgets.show("result_rows", history, names)
    with st.card("How this scan was made"):
        widgets.show("provenance", scan)


def _changes(earlier: Scan, scan: Scan) -> None:
    widgets.show("before_and_after", earlier, scan)
    if earlier.pages_dropped or scan.pages_dropped:
        return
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
