"""A job: its progress and controls, and its results as they arrive."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from sitelens.core.errors import InputError, SitelensError
from sitelens.core.records.list_summary import TO_REVIEW
from sitelens.core.records.scan import Job, State
from sitelens.core.report.list_report import list_stylesheet
from sitelens.core.report.wording import SOURCES, models_in_words, when
from sitelens.core.service.job_sites import JobSites
from sitelens.core.service.jobs import cancel, get_job, pause, rescore, resume, retry, worker_status
from sitelens.core.service.results import delete_job
from sitelens.pages import job_downloads, job_filters, job_results, widgets
from sitelens.pages.job_filters import LIST, QUEUE

MAX_SECONDS_BETWEEN_DRAWS = 60
SHORT_JOB = 100  # sites


def render() -> None:
    job = job_in_address()
    # A long list takes longer to draw, so it is drawn less often.
    seconds = min(2 + job.total / 2000, MAX_SECONDS_BETWEEN_DRAWS)
    st.fragment(_live, run_every=seconds if job.active else None)(job.id, job.active)
    if job.active and job.total <= SHORT_JOB:
        _watch_for_the_end(job.id)


def job_in_address() -> Job:
    """The job that the address names. This also brings in the styles of a list's screens."""
    job_id = widgets.number_in_address("job")
    if job_id is None:
        widgets.go_to("list", replace=True)
    try:
        job = get_job(job_id)
    except InputError:
        st.title("No such list", anchor=False)
        widgets.empty_state("There is nothing at this address", "The list may have been deleted.")
        widgets.link_to("list", "Screen a list", ":material/arrow_back:")
        st.stop()
    st.html(f"<style>{list_stylesheet()}</style>")
    return job


def _live(job_id: int, was_active: bool) -> None:
    with widgets.showing_errors():
        job = get_job(job_id)
        if job.active != was_active:
            st.rerun()  # Only a full run starts or stops the timer.
        widgets.heading(widgets.literal(job.name), _status(job))
        toolbar = st.container(horizontal=True)
        with st.container():
            if job.state == State.INTERRUPTED:
                widgets.show_interruption(job)
            if job.state != State.DONE:
                doing = widgets.literal(models_in_words(worker_status())) if job.active else None
                st.progress(job.progress, doing)
        sites = JobSites(job, fresh=False)
        wanted = job_results.render(sites)
        # For "Back to the list", on the screens that this one leads to.
        address = job_filters.carried(LIST, LIST, "part", "page", "networks")
        st.session_state[f"list_address_{job.id}"] = {"job": job.id, **address}
        with toolbar:
            _review_button(sites)
            job_downloads.render(sites, wanted)
            _controls(job)


@st.fragment(run_every=0.3)
def _watch_for_the_end(job_id: int) -> None:
    """It draws nothing, so it can look far more often than the results are drawn."""
    with suppress(SitelensError):  # The next draw says what is wrong.
        if not get_job(job_id).active:
            st.rerun()


def _status(job: Job) -> str:
    parts = [job.state.capitalize(), f"{job.done:,} of {job.total:,} scanned"]
    if job.queries_left:
        parts.append(f"{job.queries_left:,} search{'es' * (job.queries_left > 1)} to go")
    if source := SOURCES.get(job.settings.source):
        parts.append(f"from {source}{job.settings.before and f' before {job.settings.before}'}")
    if job.settings.since:
        parts.append(f"pages since {job.settings.since}")
    if job.active and job.seconds_left is not None:
        hours, minutes = divmod(max(1, round(job.seconds_left / 60)), 60)
        parts.append(f"about {f'{hours:,} h ' if hours else ''}{minutes} min left")
    return " · ".join([*parts, f"job {job.id}, started {when(job.created_at)}"])


def _review_button(sites: JobSites) -> None:
    totals = sites.totals
    label = f"Review {totals.unreviewed:,}" if totals.unreviewed else "Go over the reviews"
    if any(verdict in sites.job.verdicts for verdict in TO_REVIEW) and st.button(
        label,
        icon=":material/rate_review:",
        type="primary" if totals.unreviewed else "secondary",
        key="review",
    ):
        widgets.go_to("review", replace=False, job=sites.job.id, **job_filters.carried(LIST, QUEUE))


def _controls(job: Job) -> None:
    stopped = job.state in (State.DONE, State.CANCELLED)
    failed = job.retryable
    controls: list[tuple[str, str, Callable[[int], object], object]] = [
        ("Pause", "pause", pause, job.active),
        ("Resume", "play_arrow", resume, not job.active and job.state != State.DONE),
        ("Cancel", "close", cancel, not stopped),
        (f"Retry {failed:,} failed", "refresh", retry, failed and job.state == State.DONE),
    ]
    for label, icon, action, offered in controls:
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
            widgets.go_to("list", replace=True)
