"""What an analyst can do with a scan: review, report, rescan, rescore and delete."""

import re

import streamlit as st

from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.report.palette import VERDICT_LABELS
from sitelens.core.report.wording import ARCHIVES
from sitelens.core.service.jobs import rescore, submit
from sitelens.core.service.preferences import load_settings
from sitelens.core.service.results import delete_scan, list_results, review, site_report
from sitelens.pages import widgets

RESCAN = ":material/refresh: Rescan the site"
RESCORE = ":material/calculate: Rescore the stored pages"
COMPARE = ":material/compare_arrows: Compare with other sites"
DELETE = ":material/delete: Delete this scan"


def toolbar(scan: Scan) -> None:
    choices = [DELETE]
    if scan.verdict is not None:
        choices = [RESCAN, RESCORE, COMPARE, DELETE] if scan.pages_scored else [RESCAN, DELETE]
        if st.button("Review", icon=":material/rate_review:"):
            _review(scan, scan.verdict)
        st.download_button(
            "Download report",
            lambda: site_report(scan.scan_id),
            file_name=f"sitelens-{re.sub(r'[^A-Za-z0-9.]+', '-', scan.site)}.html",
            mime="text/html",
            icon=":material/download:",
            on_click="ignore",
        )
    choice = st.menu_button("More", choices)
    if choice == RESCAN:
        _rescan(scan, scan.settings.source)
    elif choice == RESCORE:
        _open(rescore(scan.job_id, scan.scan_id, profile=load_settings().profile))
    elif choice == COMPARE:
        widgets.go_to("compare", scan=scan.scan_id)
    elif choice == DELETE:
        _delete(scan)


def other_ways_in(scan: Scan) -> None:
    """What to try when a site couldn't be fetched."""
    with st.container(horizontal=True):
        if st.button("Try again", icon=":material/refresh:"):
            _rescan(scan, scan.settings.source)
        for source, archive in ARCHIVES.items():
            label = f"Look in {archive}"
            if source != scan.settings.source and st.button(label, icon=":material/history:"):
                _rescan(scan, source)


def _rescan(scan: Scan, source: str) -> None:
    # With today's settings, since a change to them may be the reason for scanning again.
    settings = load_settings(source=source, before=scan.settings.before)
    _open(submit(scan.target, settings, rescan=True))


def _open(job_id: int) -> None:
    widgets.go_to("site", scan=list_results(job_id)[0].scan_id)


@st.dialog("Review this verdict")
def _review(scan: Scan, machine: Verdict) -> None:
    choices: dict[str, Verdict | None] = {
        f"Confirm: {VERDICT_LABELS[machine]}": machine,
        **{f"Overturn: {VERDICT_LABELS[other]}": other for other in JUDGED if other != machine},
        "No verdict of my own": None,
    }
    verdicts = list(choices.values())
    earlier = scan.review.verdict if scan.review else None
    with st.form("review", border=False), widgets.showing_errors():
        index = verdicts.index(earlier if earlier in verdicts else None)
        choice = st.radio("Your verdict", list(choices), index)
        note = st.text_area("Note", scan.review.note if scan.review else "")
        st.caption("Kept beside the machine's verdict in reports and exports, and after a rescan.")
        if st.form_submit_button("Save review", type="primary"):
            review(scan.scan_id, choices[choice], note)
            st.rerun()


@st.dialog("Delete this scan?")
def _delete(scan: Scan) -> None:
    st.write("Its stored pages and scores go for good. Any review of the site stays.")
    with widgets.showing_errors():
        if st.button("Delete for good", type="primary", icon=":material/delete:"):
            delete_scan(scan.scan_id)
            widgets.go_to("home")
