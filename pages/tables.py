"""A table whose rows open something."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

OPEN = "Open"


def clickable_table(data: Any, ids: Sequence[int], key: str, **options: Any) -> int | None:
    """Draw the table with a button on each row, and give the ID of the row just opened.

    A selected cell can't serve as the click, because the Tab key selects one too.
    """
    button, opened = f"{key}_button", f"{key}_opened"

    # A callback sees the rows that were on screen, though new results may since have moved them.
    def remember() -> None:
        st.session_state[opened] = int(ids[st.session_state[button].row])

    table = pd.DataFrame(data).copy(deep=False)
    table.insert(0, OPEN, OPEN)
    column = st.column_config.ButtonColumn("", width=72, pinned=True, on_click=remember, key=button)
    options["column_config"] = {OPEN: column, **options.get("column_config", {})}
    st.dataframe(table, key=key, hide_index=True, **options)
    return st.session_state.pop(opened, None)
