"""Several sites on the same charts."""

from contextlib import suppress
from dataclasses import replace

import streamlit as st

from sitelens.core.errors import InputError
from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Result, Scan
from sitelens.core.report.charts import decision_charts, score_charts
from sitelens.core.report.pages import charted_detectors
from sitelens.core.report.palette import SITE_STYLES
from sitelens.core.report.wording import is_learned, views
from sitelens.core.service.evidence import recheck_scan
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
    widgets.show("result_rows", scans, [scan.site for scan in scans])
    reference, names = _common_ground(scans)
    widgets.chart(decision_charts.margins(scans, reference), "margins")
    if not names:
        st.info("No one detector scored all of these sites, so their pages can't be compared.")
        return
    name = widgets.choose_detector("Detector", names, "by", names[0])
    left, right = st.columns(2)
    with left:
        widgets.chart(score_charts.deciles(scans, reference, name), "deciles", scans)
    with right:
        widgets.chart(score_charts.by_site(scans, reference, name), "pages", scans)


def _common_ground(scans: list[Scan]) -> tuple[Reference, list[str]]:
    """The known sites that all of these can be set among, and the detectors that they share."""
    rechecks = [recheck_scan(scan) for scan in scans]
    each = [charted_detectors(scan) for scan in scans]
    names = [name for name in each[0] if all(name in own for own in each)]
    reference = max(rechecks, key=lambda recheck: recheck.outdated).reference
    if len({recheck.outdated for recheck in rechecks}) > 1:
        st.info("Other classifiers judged some of these. Rescore those to compare like with like.")
        names = [name for name in names if not is_learned(name)]
    elif len({scan.language for scan in scans}) > 1:
        st.info("These sites are in different languages, and each language has its own line.")
        reference = replace(reference, detectors={}, human_margins=(), llm_margins=())
    return reference, names


def _choose() -> list[int]:
    """The chosen scans. The address holds them, so that Back and a bookmark restore them."""
    asked: list[Result] = []
    for text in st.query_params.get_all("scan")[: len(SITE_STYLES)]:
        with suppress(InputError, ValueError, OverflowError):
            asked.append(get_scan(int(text)))
    labels = {
        r.scan_id: f"{r.site} ({', '.join([f'scan {r.scan_id}', *views(r)])})"
        for r in list_results(limit=OFFERED) + asked
        if r.margin is not None
    }
    st.session_state["compared"] = [
        i for i in dict.fromkeys(r.scan_id for r in asked) if i in labels
    ]
    return st.multiselect(
        "Sites",
        list(labels),
        format_func=labels.__getitem__,
        max_selections=len(SITE_STYLES),
        placeholder="Choose or type a site",
        key="compared",
        on_change=lambda: st.query_params.update(scan=list(map(str, st.session_state["compared"]))),
    )
