"""Moving between screens, and reading the address.

No two screens may bind a widget to the same name in the address. On a move, Back included,
Streamlit drops from the new address every name that the screen just left had bound.
"""

import json
import re
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st

SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def install() -> None:
    _run(SCRIPT)


def go_to(url_path: str, *, replace: bool = False, **query: Any) -> NoReturn:
    """Open another screen. With `replace`, Back passes over the one that is left."""
    query = {name: value for name, value in query.items() if value is not None}
    path = "./" if url_path == "home" else url_path
    address = f"{path}?{urlencode(query, doseq=True, safe=',')}".rstrip("?")
    move = json.dumps({"id": uuid4().hex, "address": address, "replace": replace})
    _run(f"{SCRIPT}sitelens.move({move});")
    st.stop()


def number_in_address(name: str) -> int | None:
    """The whole number that the address gives for `name`, if it gives one."""
    text = st.query_params.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def _run(script: str) -> None:
    st.html(
        f'<span class="sl-script"></span><script>{script}</script>', unsafe_allow_javascript=True
    )
