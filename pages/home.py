"""The first screen: what to check, and what has been checked."""

from datetime import date

import streamlit as st

from sitelens.core.service.jobs import submit
from sitelens.core.service.lists import MAX_BYTES
from sitelens.core.service.preferences import load_settings
from sitelens.core.service.results import list_results
from sitelens.core.settings import Settings
from sitelens.pages import widgets

SOURCES = {"live": "The live site", "wayback": "Wayback Machine", "commoncrawl": "Common Crawl"}
ROWS = 10


def render() -> None:
    widgets.heading(
        "Is this site written by an LLM?",
        "Sitelens reads a random sample of a site's pages, compares them with sites of known "
        "origin, and shows you the evidence.",
    )
    with widgets.showing_errors():
        _ask()
    st.header("Earlier scans", anchor=False)
    _earlier_scans()


def _ask() -> None:
    typing, uploading = st.columns([2, 1])
    with typing.container(border=True, height="stretch", gap="xsmall"):
        with (
            st.form("check", border=False),
            st.container(horizontal=True, vertical_alignment="bottom", key="check"),
        ):
            typed = st.text_input("Domains or URLs", placeholder="example.com")
            asked = st.form_submit_button("Check", type="primary", width=130)
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.popover("Archive, date and path", icon=":material/tune:", type="tertiary"):
                settings = _source()
                path_only = st.checkbox("Judge only the pages under the address's path")
                rescan = st.checkbox("Scan again, even if there is a recent result")
            for chosen, label in [
                (settings.source != "live", SOURCES[settings.source]),
                (settings.before, f"Before {settings.before}"),
                (path_only, "This path only"),
                (rescan, "Scan again"),
            ]:
                if chosen:
                    st.badge(label)
    upload = uploading.container(border=True, height="stretch").file_uploader(
        "Or upload a list: CSV, Excel, text or ZIP", max_upload_size=MAX_BYTES // 10**6
    )

    entries = [entry.strip(",;") for entry in typed.split()]
    if upload or (asked and sum("." in entry for entry in entries) > 1):
        st.session_state.update(
            handed_list=(upload.name, upload.getvalue()) if upload else (None, "\n".join(entries)),
            handed_settings=settings,
            handed_choices={"path_only": path_only, "rescan": rescan},
        )
        widgets.go_to("list")
    elif asked:
        [result] = list_results(submit(typed, settings, path_only=path_only, rescan=rescan))
        widgets.go_to("site", scan=result.scan_id)


def _source() -> Settings:
    usual = load_settings()
    source = st.segmented_control(
        "Read pages from",
        list(SOURCES),
        default=usual.source,
        required=True,
        format_func=SOURCES.__getitem__,
        help="An archive can show a site that has gone, or a site as it used to be.",
    )
    day = st.date_input(
        "As it was before",
        usual.before or None,
        min_value=date(1996, 1, 1),
        max_value="today",
        disabled=source == "live",
        help="For an archive. Leave it empty for the latest copies.",
    )
    return load_settings(source=source, before=str(day) if day and source != "live" else "")


def _earlier_scans() -> None:
    start = widgets.number_in_address("skip") or 0
    results = list_results(start=start, limit=ROWS + 1)
    if not results:
        widgets.empty_state(
            "Nothing here yet",
            "Type a domain above. The first scan also downloads two small language models. "
            "They run on this computer, so no text is sent anywhere.",
        )
    with st.container(gap=None, key="rows"):
        for result in results[:ROWS]:
            widgets.scan_row(result, result.site)
    with st.container(horizontal=True):
        if start:
            widgets.link_to("home", "Newer", ":material/chevron_left:", skip=max(start - ROWS, 0))
        if results[ROWS:]:
            widgets.link_to("home", "Older", ":material/chevron_right:", skip=start + ROWS)
