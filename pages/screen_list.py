"""Screen a list: paste or upload it, check how it was read, and start the job."""

import streamlit as st

from sitelens.core.records.scan import JobSource
from sitelens.core.records.verdict import MIN_PAGES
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
from sitelens.pages import job_list, widgets

MEANINGS = {
    "sites": ("Each site", "A random sample"),
    "paths": ("Each path", "A sample under it"),
    "pages": ("Exactly these pages", "Marked as hand-picked"),
}


def render() -> None:
    widgets.heading(
        "Screen a list",
        "Bring an export from any tool, and get it back with a verdict on each row.",
    )
    name, content = _given_list()
    if content:
        with widgets.showing_errors():
            _preview(name, content)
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
        "CSV, TSV, Excel, a plain list, a hosts file, blocklist rules, or a ZIP that holds one of "
        f"these. Up to {MAX_ROWS:,} rows."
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
        _start(name, found, st.session_state.get("list_settings") or load_settings())


def _show_rows(found: TargetList, exact_pages: bool) -> None:
    left, right = st.columns(2, gap="medium")
    height = 37 + 35 * min(6, max(len(found.targets), len(found.skipped)))
    row = {"Row": st.column_config.NumberColumn(width=50)}
    left.markdown(f"**Sites to scan: {len(found.targets):,}**")
    sites = {"Row": [t.row for t in found.targets], "Site": [t.site for t in found.targets]}
    pages = {"Pages": [len(t.pages) for t in found.targets]} if exact_pages else {}
    left.dataframe(
        sites | pages,
        height=height,
        column_config=row | {"Site": st.column_config.TextColumn(width=380)},
    )
    if exact_pages and (short := sum(len(t.pages) < MIN_PAGES for t in found.targets)):
        left.caption(
            f"{short:,} of them list fewer than the {MIN_PAGES} pages that a verdict needs."
        )
    right.markdown(f"**Rows skipped: {len(found.skipped):,}**")
    if found.skipped:
        skipped = {
            "Row": [each.row for each in found.skipped],
            "Reason": [each.reason for each in found.skipped],
            "Text": [each.text[:200] for each in found.skipped],
        }
        right.dataframe(skipped, height=height, column_config=row)


def _start(name: str, found: TargetList, settings: Settings) -> None:
    count = len(found.targets)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        start = st.button(f"Scan {count:,} site{'s' * (count != 1)}", type="primary")
        rescan = st.checkbox(
            f"Rescan sites checked in the last {settings.reuse_days:g} days",
            st.session_state["list_choices"].get("rescan", False),
        )
    if settings.source != "live":
        until = f", from before {settings.before}" if settings.before else ""
        st.caption(f"Pages will come from an archive ({settings.source}){until}.")
    if start:
        source = JobSource(file=found.sheet.packed())
        job_id = submit(found.targets, settings, name=name, source=source, rescan=rescan)
        widgets.go_to("job", job=job_id)
