"""One scan: its progress while it runs, then its verdict and the evidence."""

import streamlit as st

from sitelens.core.records.scan import Job, Scan, State
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report import wording
from sitelens.core.report.charts import decision_charts
from sitelens.core.report.markup import part
from sitelens.core.report.pages import by_label
from sitelens.core.report.recheck import Recheck
from sitelens.core.service.evidence import recheck_scan
from sitelens.core.service.jobs import cancel, get_job, resume, start_completing, worker_status
from sitelens.core.service.results import get_scan
from sitelens.pages import site_actions, site_tabs, widgets

LATEST_PAGES = 8


def render() -> None:
    scan = widgets.scan_in_address()
    st.set_page_config(page_title=f"{scan.site} · Sitelens")
    # A reused result may be in several lists, so the address says which one led here.
    if list_id := widgets.number_in_address("job") or scan.list_id:
        address = st.session_state.get(f"list_address_{list_id}", {"job": list_id})
        widgets.link_to("job", "Back to the list", ":material/arrow_back:", **address)
    with st.container(horizontal=True, vertical_alignment="center", key="masthead"):
        widgets.show("masthead", scan)
        site_actions.toolbar(scan)
    if scan.verdict is None:
        _unfinished(scan.scan_id)
        return
    recheck = recheck_scan(scan)
    with st.container(key="offers"):
        _offers(scan, recheck)
    _verdict(scan, recheck)
    site_tabs.evidence(scan, recheck)


def _offers(scan: Scan, recheck: Recheck) -> None:
    """Why this result may not be all that the analyst wants, each with the button that helps."""
    if "reused" in st.query_params and scan.finished_at:
        words = (
            f"This site was already scanned on {wording.when(scan.finished_at)}, so that result "
            "was reused and the site wasn't visited."
        )
        if widgets.offer(words, "Scan again", ":material/refresh:"):
            site_actions.scan_anew(scan)
    if scan.completing:
        _completing(scan.scan_id, scan.completing)
    elif scan.can_be_completed:
        words = (
            "This site was screened quickly, with only the pages and detectors that its verdict "
            f"needed. The full evidence has {scan.settings.pages} pages and every detector."
        )
        if widgets.offer(words, "Get the full evidence", ":material/playlist_add_check:"):
            start_completing([scan.scan_id])
            st.rerun()
    if recheck.outdated and not scan.pages_dropped:
        words = "Today's classifiers can judge the stored pages, without visiting the site."
        if widgets.offer(words, "Rescore", ":material/calculate:"):
            site_actions.rescore_pages(scan)


def _verdict(scan: Scan, recheck: Recheck) -> None:
    if scan.margin is None:
        widgets.show("verdict", scan)
    else:
        words, picture = st.columns(2)
        words.container(key="verdict", height="stretch").html(part("verdict", scan))
        with picture:
            widgets.chart(decision_charts.margins([scan], recheck.reference), "margins")
    site_actions.remedies(scan)
    widgets.show("remarks", scan, recheck)
    if by_label(scan):
        with st.card("Each page's label", height="content"):
            widgets.show("label_squares", scan, True)
            widgets.show("texts.label_guide", recheck.reference)
    if scan.listed_pages:
        guide = "Each is labelled by itself. Being named doesn't make it count in the verdict."
        with widgets.card("The pages that you named", guide, "content"):
            widgets.show("texts.listed_pages", scan, True)


@st.fragment(run_every=1)
def _completing(scan_id: int, job_id: int) -> None:
    with widgets.showing_errors():
        if not get_scan(scan_id).completing:
            st.rerun()
        job = get_job(job_id)
        with st.container(border=True):
            if job.active:
                st.progress(job.progress, "Getting the full evidence. The verdict may change.")
            else:
                _stopped(job)


@st.fragment(run_every=1)
def _unfinished(scan_id: int) -> None:
    with widgets.showing_errors():
        scan = get_scan(scan_id)
        if scan.verdict is not None:
            st.rerun()
        job = get_job(scan.job_id)
        with st.container():
            if job.active and scan.judgement and scan.judgement.verdict in JUDGED:
                widgets.show("first_answer", scan.judgement)
        with st.container(border=True):
            if job.active:
                _progress(scan, job)
            else:
                _stopped(job)
            widgets.show("funnel", scan.funnel)
        if scan.pages:
            with st.card("Latest pages"):
                widgets.show("texts.latest", scan.pages[::-1][:LATEST_PAGES])


def _progress(scan: Scan, job: Job) -> None:
    scored, wanted = scan.funnel.scored, len(scan.target.pages) or scan.settings.pages
    if scan.state == State.QUEUED:
        step = "Waiting to start"
    elif not scan.pages:
        step = "Finding the site's pages"
    elif scored < wanted:
        step = f"Scoring pages: {scored} of up to {wanted}"
    else:
        step = f"Weighing the evidence from {scored} pages"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(step, anchor=False)
        if job.total == 1:
            st.button("Stop", icon=":material/stop_circle:", on_click=cancel, args=(job.id,))
    st.progress(min(scored / wanted, 1.0))
    status = widgets.literal(wording.models_in_words(worker_status()))
    st.caption(f"The scan carries on if you close this tab.  \n{status}")


def _stopped(job: Job) -> None:
    if job.state == State.INTERRUPTED:
        widgets.show_interruption(job)
    else:
        st.subheader(f"This scan was {job.state}", anchor=False)
    label = "Carry on" if job.total == 1 else "Carry on with the whole list"
    if st.button(label, icon=":material/play_arrow:", type="primary"):
        resume(job.id)
        st.rerun()
