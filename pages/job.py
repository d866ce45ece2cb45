"""A job: its progress and controls, and its results as they arrive."""

import io
from functools import partial

import streamlit as st

from sitelens.core.records.scan import Job, State
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.exports import FORMATS, export
from sitelens.core.service.jobs import cancel, get_job, pause, rescore, resume, retry, worker_status
from sitelens.core.service.results import delete_job
from sitelens.pages import job_results, widgets


def render() -> None:
    job_id = widgets.number_in_address("job")
    if job_id is None:
        widgets.go_to("list")
        return
    job = get_job(job_id)
    # A long list takes longer to draw, so it is drawn less often.
    st.fragment(_live, run_every=2 + job.total / 500 if job.active else None)(job.id, job.active)


def _live(job_id: int, was_active: bool) -> None:
    with widgets.showing_errors():
        job = get_job(job_id)
        if job.active != was_active:
            st.rerun()  # Only a full run starts or stops the timer.
        widgets.heading(widgets.literal(job.name), _status(job))
        with st.container(horizontal=True):
            _controls(job)
        with st.container():
            if job.state == State.INTERRUPTED:
                st.error(widgets.literal(job.error), icon=":material/error:")
            if job.state != State.DONE:
                st.progress(job.progress, widgets.literal(worker_status()) if job.active else None)
        job_results.render(job)


def _status(job: Job) -> str:
    parts = [job.state.capitalize(), f"{job.done:,} of {job.total:,} sites"]
    if job.active and job.seconds_left is not None:
        hours, minutes = divmod(max(1, round(job.seconds_left / 60)), 60)
        parts.append(f"about {f'{hours:,} h ' if hours else ''}{minutes} min left")
    return " · ".join([*parts, f"job {job.id}, started {job.created_at:%Y-%m-%d %H:%M} UTC"])


def _controls(job: Job) -> None:
    with (
        st.popover("Download", icon=":material/download:", type="primary", key="download"),
        st.container(gap=None),
    ):
        for name, format in FORMATS.items():
            st.download_button(
                format.label,
                partial(_exported, job.id, name),
                f"sitelens-{job.id}-{format.ending}",
                on_click="ignore",
                type="tertiary",
            )
    stopped = job.state in (State.DONE, State.CANCELLED)
    failed = sum(job.verdicts.get(v, 0) for v in (Verdict.BLOCKED, Verdict.UNREACHABLE))
    for label, icon, action, offered in [
        ("Pause", "pause", pause, job.active),
        ("Resume", "play_arrow", resume, not job.active and job.state != State.DONE),
        ("Cancel", "close", cancel, not stopped),
        (f"Retry {failed:,} failed", "refresh", retry, failed and job.state == State.DONE),
    ]:
        if offered and st.button(label, icon=f":material/{icon}:"):
            action(job.id)
            st.rerun()
    rescore_help = "Judge the stored pages afresh as a new job, without crawling."
    if (
        stopped
        and job.done
        and st.button("Rescore", icon=":material/calculate:", help=rescore_help)
    ):
        widgets.go_to("job", job=rescore(job.id))
    with st.popover("Delete", icon=":material/delete:", key="delete"):
        st.markdown("This removes the job, its list and its stored pages. Reviews stay.")
        if st.button("Delete this job", type="primary"):
            delete_job(job.id)
            widgets.go_to("list")


def _exported(job_id: int, format: str) -> bytes:
    content = io.BytesIO()
    export(job_id, format, content)
    return content.getvalue()
