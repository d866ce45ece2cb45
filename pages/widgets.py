"""Small parts that several screens use."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from sitelens.core.errors import SitelensError
from sitelens.core.report.figure import CONFIG


def _screen(url_path: str) -> st.Page:
    # Streamlit knows a screen by its path, so screens can link to each other without imports.
    return st.Page(lambda: None, url_path=url_path)


def go_to(url_path: str, **query: Any) -> None:
    st.switch_page(_screen(url_path), query_params=query)


def link_to(url_path: str, label: str, icon: str | None = None, **query: Any) -> None:
    st.page_link(_screen(url_path), label=literal(label), icon=icon, query_params=query)


def number_in_address(name: str) -> int | None:
    """The whole number that the address gives for `name`, if it gives one."""
    text = st.query_params.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def literal(text: str) -> str:
    """Outside text for a place where Streamlit reads Markdown: a label, a title or a message."""
    # The word joiner stops a bare address or an emoji code from being recognised after unescaping.
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?i)\\[:@]|\bwww(?=\\\.)", "\\g<0>\N{WORD JOINER}", escaped)


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show an error that the user can put right as its one sentence, and carry on below."""
    try:
        yield
    except SitelensError as error:
        st.error(literal(str(error)), icon=":material/error:")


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


def plot(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config=CONFIG)
