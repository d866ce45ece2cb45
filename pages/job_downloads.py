"""Handing a list over: its exports and its report."""

import io
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

from sitelens.core.records.languages import language_name
from sitelens.core.records.list_summary import SiteFilter
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.wording import counted
from sitelens.core.service.export_formats import FLAGGED, FORMATS
from sitelens.core.service.exports import export, fits_a_workbook, flagged_sites
from sitelens.core.service.job_sites import JobSites
from sitelens.core.service.jobs import get_job, start_completing
from sitelens.core.service.list_report import NO_AMOUNT, list_report, quickly_screened
from sitelens.pages import widgets


def render(sites: JobSites, wanted: SiteFilter) -> None:
    # Each is filled only while it is open, since both go through all the flagged sites.
    exports = st.popover("Download", icon=":material/download:", key="download", on_change="rerun")
    if exports.open:
        with exports, st.container(width=440, gap="xsmall"):
            _exports(sites, wanted.language)
    if sites.job.done:
        report = st.popover(
            "Report", icon=":material/description:", key="report", on_change="rerun"
        )
        if report.open:
            with report, st.container(width=360):
                _report(sites, wanted.amount)


def _exports(sites: JobSites, language: str | None) -> None:
    job = sites.job
    if language:
        st.caption(f"Only the sites in {widgets.literal(language_name(language))}, as filtered.")
    for group, names in groupby(FORMATS, lambda name: FORMATS[name].group):
        st.markdown(f"**{group}**")
        options: dict[str, Any] = {"language": language}
        is_empty = False
        if group == FLAGGED:
            options["include_mixed"] = Verdict.MIXED in sites.totals.verdicts and st.checkbox(
                "Include partly LLM-written sites that aren't confirmed"
            )
            # An exclusion list can hold no comments, so its notes must stand here.
            made = flagged_sites(sites, "google-ads", **options)
            is_empty = not made.sites
            count = [] if is_empty else [f"{counted(made.sites, 'site')}."]
            st.caption(widgets.literal(" ".join([*count, *made.notes])))
        with st.container(horizontal=True, gap="xsmall"):
            for name in names:
                too_long = name == "xlsx" and not fits_a_workbook(job)
                st.download_button(
                    FORMATS[name].label,
                    partial(_exported, job.id, name, options),
                    f"sitelens-{job.id}-{FORMATS[name].ending}",
                    key=f"export_{name}",
                    help="The list is too long for Excel." if too_long else FORMATS[name].help,
                    on_click="ignore",
                    disabled=too_long or (is_empty and name in ("google-ads", "dv360")),
                )


def _exported(job_id: int, format: str, options: dict[str, Any]) -> bytes:
    content = io.BytesIO()
    export(job_id, format, content, **options)
    return content.getvalue()


def _report(sites: JobSites, amount: str | None) -> None:
    job_id = sites.job.id
    st.markdown("One file for a client, with the totals and an entry for each flagged site.")
    networks = st.checkbox("Show networks", value=True)
    with_cost = amount and st.checkbox(f"Show “{widgets.literal(amount[:40])}”", value=True)
    column = amount if with_cost else NO_AMOUNT
    key = f"completing_{job_id}"
    quick = quickly_screened(sites, column)
    completing, tried = st.session_state.get(key, (None, []))
    if set(quick) - set(tried):
        offer = st.empty()
        with offer.container():
            st.caption(
                f"A report needs the full evidence for {counted(len(quick), 'flagged site')}. "
                "Without a GPU, that takes 10 to 20 seconds a site."
            )
            if not st.button("Gather the full evidence", type="primary"):
                return
        offer.empty()
        completing = start_completing(quick)
        st.session_state[key] = completing, quick
    if completing and get_job(completing).active:
        st.fragment(_progress, run_every=1)(completing)
        return
    if quick:
        st.caption(
            f"The report marks the {counted(len(quick), 'site')} with only a quick screening."
        )
    st.download_button(
        "Download the report",
        partial(list_report, job_id, amount=column, networks=networks, complete=False),
        f"sitelens-{job_id}-report.html",
        mime="text/html",
        type="primary",
        on_click="ignore",
    )


def _progress(job_id: int) -> None:
    job = get_job(job_id)
    if not job.active:
        st.rerun()
    st.progress(job.progress, "Gathering the full evidence…")
