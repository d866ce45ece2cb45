"""One page of a scan: the words behind its scores."""

from typing import Any

import streamlit as st

from sitelens.core.records.scan import Scan, Visit
from sitelens.core.report import wording
from sitelens.core.report.evidence import recheck
from sitelens.core.report.pages import score_ranks, scored_first
from sitelens.core.report.shading import shade
from sitelens.core.service.detection import get_reference, surprise
from sitelens.core.service.results import leave_out, rejudge
from sitelens.pages import widgets


def render() -> None:
    scan = widgets.scan_in_address()
    positions = st.query_params.get("among", "").split(",")
    chosen = [visit for visit in scan.pages if str(visit.position) in positions]
    visits = chosen or scored_first(scan)
    wanted = widgets.number_in_address("page")
    visit = next((v for v in visits if wanted in (None, v.position)), None)

    with st.container(horizontal=True, vertical_alignment="center"):
        widgets.link_to("site", scan.site, ":material/arrow_back:", scan=scan.scan_id)
        if visit and visits[1:]:
            st.space("stretch")
            _steps(visits, visits.index(visit), "chosen pages" if chosen else "pages")
    if visit is None:
        st.title("No such page", anchor=False)
        widgets.empty_state("This scan has no such page", "The site's **Pages** tab lists them.")
        return

    widgets.show("page_head", visit, scan)
    words, figures = st.columns([3, 2], gap="medium")
    with words:
        if visit.scores:
            shaded_text(visit.text)
        else:
            _unscored(visit)
    with figures:
        if visit.scores:
            score_table(visit.scores)
            if scan.verdict:
                _leave_out(scan, visit)
        with st.card("About this page", height="content"):
            widgets.show("page_facts", visit)


def shaded_text(text: str) -> None:
    title = "The text that was scored"
    if shaded := shade(text, surprise):
        panel = widgets.card(title, wording.SHADING_GUIDE, "content")
        with panel.header_extras:
            widgets.show("shade_key")
        with panel:
            widgets.show("shaded", shaded)
            widgets.show("unread", shaded)
    else:
        guide = "The models' reading is no longer kept. Rescore the site to see it shaded."
        with widgets.card(title, guide, "content"):
            widgets.show("prose", text.splitlines())


def score_table(scores: dict[str, float]) -> None:
    guide = "Each score, ranked among known human pages. One page proves little by itself."
    with widgets.card("Scores", guide, "content"):
        widgets.show("scores", score_ranks(scores, get_reference()))


def _steps(visits: list[Visit], index: int, noun: str) -> None:
    def step(label: str, to: int, **look: Any) -> None:
        page = {"page": str(visits[to % len(visits)].position)}
        st.button(label, type="tertiary", on_click=st.query_params.update, args=(page,), **look)

    step("Previous", index - 1, icon=":material/chevron_left:")
    st.caption(f"{index + 1} of {len(visits)} {noun}", width="content")
    step("Next", index + 1, icon=":material/chevron_right:", icon_position="right")


def _unscored(visit: Visit) -> None:
    detail = f": {visit.rejection.detail}" if visit.rejection else ""
    st.info(widgets.literal(wording.page_status(visit) + detail), icon=":material/filter_alt_off:")
    if visit.page and visit.page.text:
        with st.card("The text that was found", height="content"):
            widgets.show("prose", visit.page.text.splitlines())


def _leave_out(scan: Scan, visit: Visit) -> None:
    guide = "Leave out a guest post or a quoted document to see how the margin moves."
    with widgets.card("Should this page count?", guide, "content"):
        st.button(
            "Count it again" if visit.left_out else "Leave it out",
            icon=":material/undo:" if visit.left_out else ":material/block:",
            on_click=leave_out,
            args=(scan.scan_id, visit.position, not visit.left_out),
        )
        widgets.show("left_out", scan, recheck(scan, rejudge))
