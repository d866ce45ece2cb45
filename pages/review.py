"""The review queue: a list's flagged, mixed and uncertain sites, one at a time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import streamlit as st

from sitelens.core.records.list_summary import TO_REVIEW, Network, SiteFilter
from sitelens.core.records.scan import Job, Scan
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.palette import VERDICT_LABELS
from sitelens.core.service.job_sites import JobSites
from sitelens.core.service.list_report import site_brief
from sitelens.core.service.list_totals import list_networks
from sitelens.core.service.preferences import load_settings, save_settings
from sitelens.core.service.results import review
from sitelens.pages import job_filters, widgets
from sitelens.pages.job import job_in_address
from sitelens.pages.job_filters import LIST, QUEUE

END = 0
"""In the address in place of a scan, once the queue has run out."""
OTHER_VERDICTS = {Verdict.LLM_DOMINANT: ("Mostly LLM", "M"), Verdict.MIXED: ("Partly LLM", "P")}


@dataclass(frozen=True)
class Queue:
    reviewed: dict[int, bool]
    """By scan, in order."""
    only_unreviewed: bool

    def first(self) -> int:
        waiting = (scan for scan, done in self.reviewed.items() if not done)
        return next(waiting, END if self.only_unreviewed else next(iter(self.reviewed), END))

    def beside(self, scan_id: int, step: int, *, unreviewed: bool = False) -> int:
        """The next scan, or with a `step` of -1 the one before, that the filter lets through."""
        scans = list(self.reviewed)[::step]
        rest = scans[scans.index(scan_id) + 1 :] if scan_id in self.reviewed else scans
        # Going back passes over nothing, so that a slip can be put right.
        passes_over = step > 0 and (unreviewed or self.only_unreviewed)
        return next((scan for scan in rest if not (passes_over and self.reviewed[scan])), END)


def render() -> None:
    job = job_in_address()
    sites = JobSites(job, fresh=False)
    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.link_to("job", "Back to the list", ":material/arrow_back:", **_list_address(job))
        progress = st.container(width="stretch")
        with st.popover("Filter and sort", icon=":material/filter_list:", type="tertiary"):
            amount = job_filters.choose_amount(sites, QUEUE)
            wanted = job_filters.choose(sites, QUEUE, TO_REVIEW, amount)
        _reviewer()
    queue = Queue(sites.queue(wanted), wanted.unreviewed)
    scan_id = _scan_in_address(job, queue)
    done, total = sum(queue.reviewed.values()), len(queue.reviewed)
    if scan_id == END:
        _end(job, queue, total - done)
        return
    place = list(queue.reviewed).index(scan_id) + 1
    progress.progress(done / total, f"Site {place:,} of {total:,} · {done:,} reviewed")
    _site(sites, queue, scan_id, wanted)


def _scan_in_address(job: Job, queue: Queue) -> int:
    scan_id = widgets.number_in_address("scan")
    if scan_id is not None and (scan_id == END or scan_id in queue.reviewed):
        return scan_id
    if (first := queue.first()) != END:
        # The address must name the site, or going back to it would show whichever is then first.
        filters = job_filters.carried(QUEUE, QUEUE)
        widgets.go_to("review", replace=True, job=job.id, scan=first, **filters)
    return END


def _list_address(job: Job) -> dict[str, Any]:
    """The list as it was left. After a reload, only the filters that came from it are known."""
    carried = {"job": job.id, **job_filters.carried(QUEUE, LIST)}
    return st.session_state.get(f"list_address_{job.id}", carried)


def _reviewer() -> None:
    st.text_input(
        "Your name",
        load_settings().reviewer,
        placeholder="Your name",
        icon=":material/person:",
        label_visibility="collapsed",
        key="reviewer",
        on_change=lambda: save_settings(reviewer=st.session_state["reviewer"].strip()),
        width=180,
    )


def _site(sites: JobSites, queue: Queue, scan_id: int, wanted: SiteFilter) -> None:
    brief, job = site_brief(scan_id), sites.job
    scan = brief.scan
    with st.container(horizontal=True, vertical_alignment="center", key="masthead"):
        widgets.show("masthead", scan)
        if wanted.amount:
            [amount] = sites.amounts_of(wanted.amount, [scan])
            figure = f"{wanted.amount[:30]}: {sites.cost(wanted.amount).written(amount)}"
            st.markdown(f"**{widgets.literal(figure)}**", width="content")
        widgets.link_to(
            "site", "All the evidence", ":material/open_in_new:", scan=scan_id, job=job.id
        )
    _actions(scan, queue)
    verdict, excerpts = st.columns([2, 3], gap="medium")
    with verdict:
        network = _networks(job.id, job.created_at, job.done).get(scan.site)
        widgets.show("lists.beside_excerpts", brief, network and sites.refreshed(network), job.id)
    with excerpts:
        widgets.show("lists.excerpts", brief, True)


@st.cache_resource(ttl=60, max_entries=2, show_spinner=False)
def _networks(job_id: int, created: datetime, sites_done: int) -> dict[str, Network]:
    """Kept, so that a step needn't find them again. The other arguments only tell when to."""
    return {member.site: each for each in list_networks(job_id) for member in each.members}


def _actions(scan: Scan, queue: Queue) -> None:
    """Each control's key names the scan, so a double press can't decide the next site unseen."""
    scan_id, following = scan.scan_id, queue.beside(scan.scan_id, 1)
    choices = [
        ("Confirm", "Y", scan.verdict),
        ("Overturn", "O", Verdict.NO_LLM_SIGNAL),
        *((*look, other) for other, look in OTHER_VERDICTS.items() if other != scan.verdict),
    ]
    moves = [
        ("Previous", "Left", queue.beside(scan_id, -1), None),
        ("Skip", "S", queue.beside(scan_id, 1, unreviewed=True), "On to a site with no review."),
        ("Next", "Right", following, None),
    ]
    # The moves come first, since a double click on the list's Review button lands there.
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        for label, key, to, help in moves:
            st.button(
                label,
                key=f"{label}_{scan_id}",
                help=help,
                shortcut=key,
                disabled=label == "Previous" and to == END,
                on_click=_move,
                args=(to,),
            )
        note = f"note_{scan_id}"
        st.text_input(
            "Note",
            scan.review.note if scan.review else "",
            placeholder="Add a note",
            label_visibility="collapsed",
            key=note,
            on_change=lambda: review(scan_id, note=st.session_state[note]),
        )
        for label, key, verdict in choices:
            st.button(
                label,
                key=f"{label}_{scan_id}",
                help=verdict and f"Record “{VERDICT_LABELS[verdict]}”, and go on.",
                type="primary" if label == "Confirm" else "secondary",
                shortcut=key,
                on_click=_decide,
                args=(scan_id, verdict, following),
            )


def _decide(scan_id: int, verdict: Verdict, following: int) -> None:
    review(scan_id, verdict, reviewer=st.session_state["reviewer"].strip())
    _move(following)


def _move(scan_id: int) -> None:
    st.query_params["scan"] = str(scan_id)


def _end(job: Job, queue: Queue, left: int) -> None:
    st.title(widgets.literal(job.name), anchor=False)
    if not queue.reviewed:
        advice = "No flagged, partly LLM-written or uncertain site passes the filters."
        widgets.empty_state("Nothing to review", advice)
        return
    title = "That was the last site" if left else "Every site is reviewed"
    counts = f"{len(queue.reviewed) - left:,} reviewed, {left:,} not reviewed."
    more = " The list is still running, so more may come." if job.active else ""
    advice = f"{counts}{more} The exclusion lists and the report are on the list's screen."
    widgets.empty_state(title, advice, ":material/task_alt:")
    with st.container(horizontal=True, horizontal_alignment="center"):
        st.button("Previous", shortcut="Left", on_click=_move, args=(queue.beside(END, -1),))
        if left:
            st.button("Review those that are left", on_click=_move, args=(queue.first(),))
        if st.button("Go to the list", type="primary"):
            widgets.go_to("job", **_list_address(job))
