"""A table whose rows open something."""

from collections.abc import Sequence
from typing import Any

import streamlit as st


def clickable_table(data: Any, ids: Sequence[int], key: str, **options: Any) -> int | None:
    """Draw the table, and give the ID of the row that was just clicked."""
    clicked = f"{key}_clicked"

    # A callback sees the rows that were on screen, though new results may since have moved them.
    def remember() -> None:
        for row, _ in st.session_state[key].selection.cells:
            st.session_state[clicked] = int(ids[row])

    st.dataframe(
        data, key=key, hide_index=True, on_select=remember, selection_mode="single-cell", **options
    )
    return st.session_state.pop(clicked, None)
