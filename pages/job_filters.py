"""The filters of a list and of its review queue. Each lives in the address."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from sitelens.core.records.languages import language_name
from sitelens.core.records.list_summary import Order, SiteFilter
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.palette import VERDICT_LABELS
from sitelens.core.service.job_sites import LONG_LIST, JobSites

LIST, QUEUE = "", "queue_"
"""What each screen's names in the address begin with. `navigation` says why they must differ."""
_NAMES = ("verdict", "unreviewed", "language", "find", "sort", "amount")
_ORDERS = {
    Order.VERDICT: "Flags first",
    Order.AMOUNT: "Largest amount first",
    Order.SHARE: "Largest LLM share first",
    Order.NAME: "By name",
    Order.ROW: "As in the list",
}
_IN_ADDRESS: dict[str, Any] = {"bind": "query-params", "label_visibility": "collapsed"}


def choose(
    sites: JobSites, screen: str, verdicts: Sequence[Verdict], amount: str | None
) -> SiteFilter:
    chosen = st.pills(
        "Show only",
        verdicts,
        format_func=VERDICT_LABELS.__getitem__,
        selection_mode="multi",
        key=f"{screen}verdict",
        **_IN_ADDRESS,
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        is_long = sites.job.total > LONG_LIST
        words = st.text_input(
            "Find",
            placeholder="Find a site" if is_long else "Find a site, note or remark",
            icon=":material/search:",
            key=f"{screen}find",
            width=280,
            **_IN_ADDRESS,
        )
        orders = [order for order in _ORDERS if amount or order != Order.AMOUNT]
        order = st.selectbox(
            "Sort",
            orders,
            format_func=_ORDERS.__getitem__,
            key=f"{screen}sort",
            width=215,
            **_IN_ADDRESS,
        )
        language = _language(sites, screen)
        unreviewed = st.toggle("Not reviewed", key=f"{screen}unreviewed", bind="query-params")
    return SiteFilter(
        verdicts=tuple(chosen),
        unreviewed=unreviewed,
        language=language,
        words=words,
        order=order,
        amount=amount,
    )


def choose_amount(sites: JobSites, screen: str) -> str | None:
    """The uploaded column to add up, if there is one that can be."""
    if not (names := list(sites.amount_columns)):
        return None
    return st.selectbox(
        "Column to add up",
        names,
        index=0 if sites.usual_amount else None,
        placeholder="Choose a column",
        key=f"{screen}amount",
        width=220,
        **_IN_ADDRESS,
    )


def carried(screen: str, to: str, *more: str) -> dict[str, list[str]]:
    """This screen's filters as they stand, for the address of the screen `to`."""
    found = {to + name: st.query_params.get_all(screen + name) for name in (*_NAMES, *more)}
    return {name: values for name, values in found.items() if values}


def _language(sites: JobSites, screen: str) -> str | None:
    if len(codes := sorted(sites.totals.languages, key=language_name)) < 2:
        return None
    return st.selectbox(
        "Language",
        codes,
        index=None,
        format_func=language_name,
        placeholder="Any language",
        key=f"{screen}language",
        width=170,
        **_IN_ADDRESS,
    )
