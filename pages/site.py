"""One scan: its verdict, then the evidence."""

import streamlit as st

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.charts import decision_charts
from sitelens.core.report.evidence import recheck
from sitelens.core.report.markup import part
from sitelens.core.report.pages import charted_detectors
from sitelens.core.service.detection import get_reference
from sitelens.core.service.results import list_results, rejudge
from sitelens.pages import site_actions, site_progress, site_tabs, widgets

NOTE_HEIGHT = 60


def render() -> None:
    scan = widgets.scan_in_address()
    st.set_page_config(page_title=f"{scan.site} · Sitelens")
    # A reused result belongs to an earlier job than the list that led here.
    listed_in = widgets.number_in_address("job")
    if listed_in or list_results(scan.job_id, start=1, limit=1):
        widgets.link_to(
            "job", "Back to the list", ":material/arrow_back:", job=listed_in or scan.job_id
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.show("masthead", scan)
        site_actions.toolbar(scan)
    if scan.verdict is None:
        site_progress.render(scan.scan_id)
        return
    reference = get_reference()
    _verdict(scan, reference)
    site_tabs.evidence(scan, reference)


def _verdict(scan: Scan, reference: Reference) -> None:
    if charted_detectors(scan, reference):
        words, picture = st.columns(2)
        words.container(key="verdict", height="stretch").html(part("verdict", scan))
        margins = decision_charts.margins([scan], reference)
        # Keep it about as tall as the verdict beside it.
        margins.figure.layout.height += NOTE_HEIGHT * len(scan.notes[1:4])
        with picture:
            widgets.chart(margins, "margins")
    else:
        widgets.show("verdict", scan)
    if scan.verdict in (Verdict.BLOCKED, Verdict.UNREACHABLE):
        site_actions.other_ways_in(scan)
    widgets.show("remarks", scan, recheck(scan, rejudge))
