"""Screen a list: paste or upload it, check how it was read, and start the job."""

from dataclasses import replace

import streamlit as st

from sitelens.core.records.scan import JobSource
from sitelens.core.records.target import MAX_LISTED_PAGES
from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.report.wording import SOURCES, counted
from sitelens.core.service.capacity import disk_need
from sitelens.core.service.jobs import submit
from sitelens.core.service.lists import (
    MAX_MEGABYTES,
    MAX_ROWS,
    AmbiguousColumn,
    TargetList,
    read_list,
)
from sitelens.core.service.preferences import load_settings
from sitelens.core.settings import Settings
from sitelens.pages import job_list, warc_upload, widgets

MEANINGS = {
    "sites": ("Each site", "A random sample"),
    "paths": ("Each path", "A sample under it"),
    "pages": ("Exactly these pages", "Marked as hand-picked"),
}
DEPTHS = {
    "quick": ("Quick", "Stops once a site's answer is clear"),
    "full": ("Full", "Every detector; far slower"),
}
PREVIEW_ROWS = 5000


def render() -> None:
    widgets.heading(
        "Screen a list",
        "Bring an export from any tool, and get it back with a verdict on each row.",
    )
    name, content = _given_list()
    if content:
        with widgets.showing_errors():
            _preview(name, content)
    warc_upload.render()
    job_list.render()


def _given_list() -> tuple[str, bytes | str]:
    """A file's name and bytes, or pasted text. The first screen may have handed over either."""
    state = st.session_state
    if "handed_list" in state:
        name, content = state.pop("handed_list")
        state["list_text"] = content if isinstance(content, str) else ""
        state["list_settings"] = state.pop("handed_settings", None)
        state["list_choices"] = state.pop("handed_choices", {})
        state["list_handed_file"] = None if isinstance(content, str) else (name, content)
    elif "list_text" not in state:  # Streamlit drops a widget's state when its screen is left.
        state["list_settings"] = state["list_handed_file"] = None
        state["list_choices"] = {}

    left, right = st.columns(2, gap="medium")
    upload = left.file_uploader(
        "Upload a file", max_upload_size=MAX_MEGABYTES, on_change=_drop_handed_file
    )
    left.caption(
        "CSV, TSV, Excel, a plain list, a hosts file or blocklist rules, zipped or not. "
        f"Up to {MAX_ROWS:,} rows."
    )
    text = right.text_area(
        "Or paste domains or URLs",
        key="list_text",
        placeholder="example.com\nhttps://example.org/reviews/kettles",
        disabled=upload is not None,
        on_change=_drop_handed_file,
    )
    if upload:
        # An empty file must reach the reader, which says that it is empty.
        return upload.name, upload.getvalue() or b"\n"
    # Leaving the box is what submits it, so the button needs no action of its own.
    right.button("Preview")
    return state.get("list_handed_file") or ("", text)


def _drop_handed_file() -> None:
    st.session_state["list_handed_file"] = None


@st.cache_resource(max_entries=3, ttl=600, show_spinner="Reading the list…")
def _read(content: bytes | str, column: str | None, meaning: str) -> TargetList:
    return read_list(
        content, column=column, exact_pages=meaning == "pages", path_only=meaning == "paths"
    )


def _preview(name: str, content: bytes | str) -> None:
    try:
        guess = _read(content, None, "sites")
        columns, likeliest = guess.columns, guess.column
    except AmbiguousColumn as question:
        st.warning(widgets.literal(str(question)), icon=":material/help:")
        columns, likeliest = question.columns, None

    with st.card(widgets.literal(name) or "Pasted list", icon=":material/checklist:"):
        left, right = st.columns(2, gap="medium")
        index = None if likeliest is None else columns.index(likeliest)
        column = left.selectbox("Column with the sites", columns, index, placeholder="Choose one")
        meaning = right.radio(
            "What to judge",
            MEANINGS,
            index=1 if st.session_state["list_choices"].get("path_only") else 0,
            format_func=lambda meaning: MEANINGS[meaning][0],
            captions=[caption for _, caption in MEANINGS.values()],
            horizontal=True,
        )
        if column is None:
            return
        found = _read(content, None if column == likeliest else column, meaning)
        _show_rows(found, meaning == "pages")
        usual = st.session_state.get("list_settings") or load_settings()
        _start(name, found, _chosen_settings(usual))


def _show_rows(found: TargetList, exact_pages: bool) -> None:
    left, right = st.columns(2, gap="medium")
    targets, skipped = found.targets[:PREVIEW_ROWS], found.skipped[:PREVIEW_ROWS]
    height = 37 + 35 * min(6, max(len(targets), len(skipped)))
    row = {"Row": st.column_config.NumberColumn(width=50)}
    left.markdown(f"**Sites to scan: {len(found.targets):,}**")
    sites = {"Row": [t.row for t in targets], "Site": [t.site for t in targets]}
    counts = [len(t.pages or t.listed) for t in targets]
    left.dataframe(
        sites | ({"Listed pages": counts} if any(counts) else {}), height=height, column_config=row
    )
    if exact_pages and (short := sum(count < MIN_PAGES for count in counts)):
        left.caption(
            f"For {short:,} of these, the list has fewer than the {MIN_PAGES} pages that a verdict "
            "needs."
        )
    elif any(counts) and not exact_pages:
        left.caption(
            f"Up to {MAX_LISTED_PAGES} listed pages of each site get a label of their own."
        )
    right.markdown(f"**Rows skipped: {len(found.skipped):,}**")
    if skipped:
        reasons = {
            "Row": [each.row for each in skipped],
            "Reason": [each.reason for each in skipped],
            "Text": [each.text[:200] for each in skipped],
        }
        right.dataframe(reasons, height=height, column_config=row)
    if max(len(found.targets), len(found.skipped)) > PREVIEW_ROWS:
        st.caption(f"The tables show the first {PREVIEW_ROWS:,} rows.")


def _chosen_settings(usual: Settings) -> Settings:
    left, right = st.columns(2, gap="medium")
    depth = left.radio(
        "Depth",
        DEPTHS,
        index=1 if usual.depth == "full" else 0,
        format_func=lambda depth: DEPTHS[depth][0],
        captions=[caption for _, caption in DEPTHS.values()],
        horizontal=True,
    )
    since = right.date_input(
        "Only pages published since",
        usual.since or None,
        min_value=widgets.FIRST_DAY,
        max_value="today",
        help="To judge what the sites publish now. Pages without a date then don't count.",
        width=260,
    )
    return load_settings(**vars(usual) | {"depth": depth, "since": str(since or "")})


def _start(name: str, found: TargetList, settings: Settings) -> None:
    count = len(found.targets)
    if source := SOURCES.get(settings.source):
        until = f", from before {settings.before}" if settings.before else ""
        st.caption(f"Pages will come from {source}{until}.")
    need = disk_need(count, settings)
    if need.is_worth_saying:
        st.caption(str(need))
        keep_few = f"Keep pages only for sites that aren't cleared (about {need.least})"
        if need.least and st.checkbox(keep_few):
            settings = replace(settings, keep_pages="uncleared")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        start = st.button(f"Scan {counted(count, 'site')}", type="primary")
        rescan = st.checkbox(
            f"Rescan sites checked in the last {settings.reuse_days:g} days".replace(
                " 1 days", " day"
            ),
            st.session_state["list_choices"].get("rescan", False),
        )
    if start:
        upload = JobSource(file=found.sheet.packed())
        with st.spinner("Queueing the sites…"):
            job_id = submit(found.targets, settings, name=name, source=upload, rescan=rescan)
        widgets.go_to("job", job=job_id)
