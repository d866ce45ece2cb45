"""The first screen: what to check, and what has been checked."""

import streamlit as st

from sitelens.core.service.demo import scan_demonstration_sites
from sitelens.core.service.jobs import check_site
from sitelens.core.service.lists import MAX_MEGABYTES, split_line
from sitelens.core.service.preferences import load_settings
from sitelens.core.service.results import list_results
from sitelens.core.settings import Settings
from sitelens.pages import warc_upload, widgets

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
    warc_upload.render()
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
                (settings.since, f"Since {settings.since}"),
                (path_only, "This path only"),
                (rescan, "Scan again"),
            ]:
                if chosen:
                    st.badge(label)
    upload = uploading.container(border=True, height="stretch").file_uploader(
        "Or upload a list: CSV, Excel, text or ZIP", max_upload_size=MAX_MEGABYTES
    )

    entries = split_line(typed)
    if upload or (asked and entries[1:]):
        st.session_state.update(
            handed_list=(upload.name, upload.getvalue()) if upload else (None, "\n".join(entries)),
            handed_settings=settings,
            handed_choices={"path_only": path_only, "rescan": rescan},
        )
        widgets.go_to("list")
    elif asked:
        widgets.open_result(check_site(entries[0], settings, path_only=path_only, rescan=rescan))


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
        min_value=widgets.FIRST_DAY,
        max_value="today",
        disabled=source == "live",
        help="For an archive. Leave it empty for the latest copies.",
    )
    since = st.date_input(
        "Only pages published since",
        usual.since or None,
        min_value=widgets.FIRST_DAY,
        max_value="today",
        help="Judges what a site publishes now, such as after its domain changed hands. Pages "
        "that give no date don't count.",
    )
    before = day if source != "live" else None
    return load_settings(source=source, before=str(before or ""), since=str(since or ""))


def _earlier_scans() -> None:
    start = widgets.number_in_address("skip") or 0
    results = list_results(start=start, limit=ROWS + 1)
    if not results and not start:
        _first_look()
        return
    st.header("Earlier scans", anchor=False)
    widgets.show("result_rows", results[:ROWS], [result.site for result in results])
    with st.container(horizontal=True):
        if start:
            widgets.link_to("home", "Newer", ":material/chevron_left:", skip=max(start - ROWS, 0))
        if results[ROWS:]:
            widgets.link_to("home", "Older", ":material/chevron_right:", skip=start + ROWS)


def _first_look() -> None:
    with st.container(border=True, horizontal_alignment="center"):
        st.space("xsmall")
        st.subheader("No site in mind?", anchor=False, text_alignment="center")
        st.markdown(
            ":gray[Sitelens comes with three made-up sites: one written by an LLM, one by people "
            "(SQLite's documentation) and one by both. The first scan downloads two small language "
            "models. They run on this computer, so no text is sent anywhere.]",
            text_alignment="center",
            width=640,
        )
        if st.button("Scan the demonstration sites", icon=":material/play_arrow:"):
            widgets.go_to("job", job=scan_demonstration_sites())
        st.space("xsmall")
