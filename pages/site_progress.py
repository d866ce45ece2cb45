"""A scan that hasn't finished."""

import streamlit as st

from sitelens.core.records.scan import Job, Scan, State
from sitelens.core.service.jobs import cancel, get_job, resume, worker_status
from sitelens.core.service.results import get_scan
from sitelens.pages import widgets

LATEST_PAGES = 8


@st.fragment(run_every=1)
def render(scan_id: int) -> None:
    with widgets.showing_errors():
        scan = get_scan(scan_id)
        if scan.verdict is not None:
            st.rerun()
        job = get_job(scan.job_id)
        with st.container(border=True):
            if job.active:
                _progress(scan, job)
            else:
                _stopped(job)
            widgets.show("funnel", scan.funnel)
        if scan.pages:
            with st.card("Latest pages"):
                widgets.show("latest", scan.pages[::-1][:LATEST_PAGES])


def _progress(scan: Scan, job: Job) -> None:
    scored, wanted = scan.funnel.scored, len(scan.target.pages) or scan.settings.pages
    if scan.state == State.QUEUED:
        step = "Waiting to start"
    elif not scan.pages:
        step = "Finding the site's pages"
    elif scored < wanted:
        step = f"Reading pages: {scored} of {wanted} scored"
    else:
        step = f"Weighing the evidence from {scored} pages"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(step, anchor=False)
        if job.total == 1:
            st.button("Stop", icon=":material/stop_circle:", on_click=cancel, args=(job.id,))
    st.progress(min(scored / wanted, 1.0))
    status = widgets.literal(worker_status())
    st.caption(f"The scan carries on if you close this tab.  \n{status}")


def _stopped(job: Job) -> None:
    if job.state == State.INTERRUPTED:
        st.error(widgets.literal(job.error), icon=":material/error:")
    else:
        st.subheader(f"This scan was {job.state}", anchor=False)
    label = "Carry on" if job.total == 1 else "Carry on with the whole list"
    if st.button(label, icon=":material/play_arrow:", type="primary"):
        resume(job.id)
