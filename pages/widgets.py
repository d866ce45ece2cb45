"""Small parts that several screens use."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any, Literal

import plotly.graph_objects as go
import streamlit as st

from sitelens.core.errors import InputError, SitelensError
from sitelens.core.records.scan import Job, Result, Scan
from sitelens.core.report.charts.figure import CONFIG, Chart, KeyEntry
from sitelens.core.report.markup import part
from sitelens.core.report.old_advice import without_advice
from sitelens.core.report.wording import detector_name
from sitelens.core.service.results import get_scan
from sitelens.pages.navigation import go_to as go_to
from sitelens.pages.navigation import number_in_address as number_in_address

FIRST_DAY = date(1996, 1, 1)  # The archives begin then.


def _screen(url_path: str) -> st.Page:
    # Streamlit knows a screen by its path, so screens can link to each other without imports.
    return st.Page(lambda: None, url_path=url_path)


def link_to(url_path: str, label: str, icon: str | None = None, **query: Any) -> None:
    st.page_link(_screen(url_path), label=literal(label), icon=icon, query_params=query)


def literal(text: str) -> str:
    """Outside text for a place where Streamlit reads Markdown: a label, a title or a message."""
    # The word joiner stops a bare address or an emoji code from being recognised after unescaping.
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?i)\\:(?![\d ])|\\@|\bwww(?=\\\.)", "\\g<0>\N{WORD JOINER}", escaped)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show an error that the user can put right as its one sentence, and carry on below."""
    try:
        yield
    except SitelensError as error:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Streamlit's last resort, for errors in a button's callback. True if the error was ours."""
    if ours := isinstance(error, SitelensError):
        st.error(literal(str(error)), icon=":material/error:")
    return ours


def show_interruption(job: Job) -> None:
    st.error(literal(without_advice(job.error)), icon=":material/error:")


def heading(title: str, lead: str) -> None:
    """The top of a screen. Both are Markdown."""
    st.title(title, anchor=False)
    st.markdown(f":gray[{lead}]")


def empty_state(title: str, advice: str, icon: str = ":material/search:") -> None:
    """What a screen shows when it has nothing else. Both are Markdown."""
    with st.container(border=True, gap="xsmall"):
        st.space("small")
        st.subheader(f":gray[{icon}] {title}", anchor=False, text_alignment="center")
        st.markdown(f":gray[{advice}]", text_alignment="center")
        st.space("small")


def show(name: str, *args: Any) -> None:
    """Draw one of the parts that the report also uses."""
    if markup := part(name, *args).strip():
        st.html(markup)


def plot(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=CONFIG)


def offer(words: str, label: str, icon: str) -> bool:
    """A sentence, with the button that acts on it. True when that has just been pressed."""
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(words)
        return st.button(label, icon=icon)


def card(
    title: str,
    guide: str,
    height: Literal["stretch", "content"] = "stretch",
    key: Sequence[KeyEntry] = (),
) -> Any:
    """A titled panel with a line on how to read it."""
    panel = st.card(title, height=height)
    if guide:
        panel.html(part("guide", guide, key))
    return panel


def chart(drawn: Chart, key: str, scans: Sequence[Scan] = ()) -> None:
    """A chart in its panel. Choosing a bar or a point opens its pages, if `scans` are given."""
    event: Any = card(drawn.title, drawn.guide, key=drawn.key).plotly_chart(
        drawn.figure,
        key=key,
        config=CONFIG,
        alt=drawn.title,
        on_select="rerun" if scans else "ignore",
        selection_mode="points",
    )
    for point in event.selection.points if scans else ():
        if among := point.get("customdata"):
            # The sites' traces come last, after those of the known sites.
            scan = scans[point["curve_number"] - len(drawn.figure.data)]
            go_to("page", scan=scan.scan_id, among=among)


def choose_detector(label: str, names: Sequence[str], key: str, default: str) -> str:
    """A choice that the address remembers."""
    return st.selectbox(
        label,
        names,
        index=names.index(default),
        format_func=detector_name,
        key=key,
        bind="query-params",
        width=220,
    )


def open_result(result: Result) -> None:
    go_to("site", scan=result.scan_id, reused=1 if result.reused else None)


def scan_in_address() -> Scan:
    try:
        return get_scan(number_in_address("scan") or 0)
    except InputError:
        st.title("No such scan", anchor=False)
        empty_state("There is nothing at this address", "The scan may have been deleted.")
        link_to("home", "Check a site", ":material/arrow_back:")
        st.stop()
