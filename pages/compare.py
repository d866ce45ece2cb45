"""Several sites on the same charts."""

from contextlib import suppress

import streamlit as st

from sitelens.core.errors import InputError
from sitelens.core.records.scan import Result
from sitelens.core.report.charts import decision_charts, score_charts
from sitelens.core.report.pages import charted_detectors
from sitelens.core.report.palette import SITE_STYLES
from sitelens.core.report.wording import in_order
from sitelens.core.service.detection import get_reference
from sitelens.core.service.results import get_scan, list_results
from sitelens.pages import widgets

OFFERED = 500


def render() -> None:
    widgets.heading("Compare sites", "Up to six scanned sites on the same charts.")
    scans = [get_scan(scan_id) for scan_id in _choose()]
    if not scans:
        advice = "Choose among the sites that have been scanned and have enough prose to score."
        widgets.empty_state("Nothing to compare yet", advice, ":material/compare_arrows:")
        return
    with st.container(gap=None, key="rows"):
        for scan in scans:
            widgets.scan_row(scan, scan.site)
    reference = get_reference()
    widgets.chart(decision_charts.margins(scans, reference), "margins")

    each = [charted_detectors(scan, reference) for scan in scans]
    names = [name for name in in_order(reference.detectors) if all(name in own for own in each)]
    name = widgets.choose_detector("Detector", names, "detector", names[0])
    left, right = st.columns(2)
    with left:
        widgets.chart(score_charts.deciles(scans, reference, name), "deciles", scans)
    with right:
        widgets.chart(score_charts.by_site(scans, reference, name), "pages", scans)


def _choose() -> list[int]:
    """The chosen scans, which the address remembers."""
    asked: list[Result] = []
    for text in st.query_params.get_all("scan")[: len(SITE_STYLES)]:
        with suppress(InputError, ValueError, OverflowError):
            asked.append(get_scan(int(text)))
    labels = {
        result.scan_id: f"{result.site} (scan {result.scan_id})"
        for result in list_results(limit=OFFERED) + asked
        if result.margin is not None
    }
    if "compared" not in st.session_state:
        st.session_state["compared"] = [
            i for i in dict.fromkeys(r.scan_id for r in asked) if i in labels
        ]
    chosen = st.multiselect(
        "Sites",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=len(SITE_STYLES),
        placeholder="Choose or type a site",
        key="compared",
    )
    st.query_params["scan"] = list(map(str, chosen))
    return chosen
