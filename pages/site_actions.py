"""What an analyst can do with a scan: review it, download it, scan again, rescore and delete."""

import io
from functools import partial
from typing import Any

import streamlit as st

from sitelens.core.records.remedy import Remedy
from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.report import wording
from sitelens.core.report.palette import VERDICT_LABELS
from sitelens.core.service.evidence import site_report
from sitelens.core.service.jobs import check_site, rescore_scan, scan_again
from sitelens.core.service.preferences import load_settings, save_settings
from sitelens.core.service.results import delete_scan, review
from sitelens.core.service.warcs import save_warc
from sitelens.pages import widgets

RESCAN = ":material/refresh: Rescan the site"
SCAN_LIVE = ":material/public: Scan the live site"
RESCORE = ":material/calculate: Rescore the stored pages"
COMPARE = ":material/compare_arrows: Compare with other sites"
DELETE = ":material/delete: Delete this scan"


def toolbar(scan: Scan) -> None:
    has_pages = bool(scan.funnel.web_pages) and not scan.pages_dropped
    choices = []
    with st.container(horizontal=True, width="content", gap="xsmall"):
        if scan.verdict is not None:
            if st.button("Review", icon=":material/rate_review:"):
                _review(scan, scan.verdict)
            _downloads(scan, has_pages)
            offered = {
                RESCAN: not scan.target.warc,
                SCAN_LIVE: scan.target.warc or scan.settings.source != "live",
                RESCORE: has_pages,
                COMPARE: scan.margin is not None,
            }
            choices = [choice for choice, possible in offered.items() if possible]
        choice = st.menu_button("More", [*choices, DELETE])
    if choice == RESCAN:
        scan_anew(scan)
    elif choice == SCAN_LIVE:
        scan_anew(scan, source="live")
    elif choice == RESCORE:
        rescore_pages(scan)
    elif choice == COMPARE:
        widgets.go_to("compare", scan=scan.scan_id)
    elif choice == DELETE:
        _delete(scan)


def scan_anew(scan: Scan, **changes: Any) -> None:
    list_id = widgets.number_in_address("job")
    scan_id = scan_again(scan.scan_id, list_id, **changes)
    widgets.go_to("site", scan=scan_id, job=list_id)


def rescore_pages(scan: Scan) -> None:
    list_id = widgets.number_in_address("job")
    widgets.go_to("site", scan=rescore_scan(scan, list_id), job=list_id)


def remedies(scan: Scan) -> None:
    """A button for each thing to try when a scan gave no verdict, or a doubtful one."""
    if not (offered := wording.remedies(scan)):
        return
    with st.card("What to try", height="content"), widgets.showing_errors():
        for remedy in offered:
            with st.container(horizontal=True, vertical_alignment="center"):
                _remedy(scan, remedy)
                st.markdown(f":gray[{widgets.literal(remedy.advice)}]")


def _remedy(scan: Scan, remedy: Remedy) -> None:
    look: dict[str, Any] = {"label": remedy.label, "width": 250}
    if (changes := remedy.changes(scan.settings)) is not None:
        if st.button(**look):
            scan_anew(scan, **changes)
    elif remedy == Remedy.EARLIER_DATE:
        with st.popover(**look), st.form("earlier", border=False):
            day = st.date_input("As it was before", None, widgets.FIRST_DAY, "today")
            if st.form_submit_button("Look in the archive", type="primary") and day:
                source = "wayback" if scan.settings.source == "live" else scan.settings.source
                scan_anew(scan, source=source, before=str(day))
    elif remedy == Remedy.JUDGE_PATH:
        with st.popover(**look), st.form("path", border=False):
            address = st.text_input("The address that its articles are under", scan.target.url)
            if st.form_submit_button("Check", type="primary"):
                _check(scan, address, path_only=True)
    elif remedy == Remedy.WHOLE_SITE:
        if st.button(**look):
            _check(scan, scan.target.url)
    elif st.button(**look):
        widgets.go_to("settings")


def _check(scan: Scan, address: str, *, path_only: bool = False) -> None:
    view = {name: getattr(scan.settings, name) for name in ("source", "before", "since")}
    widgets.open_result(check_site(address, load_settings(**view), path_only=path_only))


def _downloads(scan: Scan, has_pages: bool) -> None:
    name = wording.file_stem(scan)
    st.download_button(
        "Download report",
        partial(site_report, scan.scan_id),
        f"{name}.html",
        "text/html",
        help="The full evidence is fetched first, which takes a while."
        if scan.can_be_completed
        else None,
        icon=":material/download:",
        on_click="ignore",
    )
    if has_pages:
        st.download_button(
            "Save pages",
            partial(_warc, scan.scan_id),
            f"{name}.warc.gz",
            "application/gzip",
            help="The pages as they were fetched, in a WARC file, the web archives' format. Keep "
            "it with the report, so that the evidence outlives the site.",
            icon=":material/archive:",
            on_click="ignore",
        )


def _warc(scan_id: int) -> bytes:
    content = io.BytesIO()
    save_warc(scan_id, content)
    return content.getvalue()


@st.dialog("Review this verdict")
def _review(scan: Scan, machine: Verdict) -> None:
    earlier = scan.review
    # Each choice is what to pass to `review`. The first changes no verdict.
    choices: dict[str, dict[str, Any]] = {}
    if earlier and earlier.verdict in JUDGED:
        choices[f"Keep as it is: {wording.review_summary(earlier)}"] = {}
    else:
        choices["No verdict of my own"] = {}
    for verdict in sorted(JUDGED, key=lambda verdict: verdict != machine):
        action = "Confirm" if verdict == machine else "Overturn" if machine in JUDGED else "It is"
        choices[f"{action}: {VERDICT_LABELS[verdict]}"] = {"verdict": verdict}
    choices.setdefault("No verdict of my own", {"verdict": None})
    usual_name = load_settings().reviewer
    with st.form("review", border=False), widgets.showing_errors():
        choice = st.radio("Your verdict", list(choices), format_func=widgets.literal)
        note = st.text_area("Note", earlier.note if earlier else "")
        name = st.text_input("Your name", usual_name).strip()
        st.caption("Kept beside the machine's verdict in reports and exports, and after a rescan.")
        if st.form_submit_button("Save review", type="primary"):
            review(scan.scan_id, note=note, reviewer=name)
            if given := choices[choice]:
                review(scan.scan_id, **given, reviewer=name)
            if name != usual_name:
                save_settings(reviewer=name)
            st.rerun()


@st.dialog("Delete this scan?")
def _delete(scan: Scan) -> None:
    st.write("Its stored pages and scores go for good. Any review of the site stays.")
    if scan.list_id:
        st.write("It is in a list, which will lose this site's result.")
    with widgets.showing_errors():
        if st.button("Delete for good", type="primary", icon=":material/delete:"):
            delete_scan(scan.scan_id)
            widgets.go_to("home", replace=True)
