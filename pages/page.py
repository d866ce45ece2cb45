"""One page of a scan: its label, and the words behind its scores."""

import streamlit as st

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.records.verdict import Explanation
from sitelens.core.report import wording
from sitelens.core.report.old_advice import without_advice
from sitelens.core.report.pages import score_ranks, scored_first
from sitelens.core.report.recheck import Recheck
from sitelens.core.service.detection import get_reference
from sitelens.core.service.evidence import explain_page, page_language, recheck_scan
from sitelens.core.service.results import leave_out
from sitelens.pages import widgets


def render() -> None:
    scan = widgets.scan_in_address()
    by_position = {str(visit.position): visit for visit in scan.pages}
    positions = dict.fromkeys(st.query_params.get("among", "").split(","))
    chosen = [by_position[position] for position in positions if position in by_position]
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

    widgets.show("texts.page_head", visit, scan)
    words, figures = st.columns([3, 2], gap="medium")
    if visit.scores:
        recheck, language = recheck_scan(scan), page_language(visit)
        # A listed page may be in another language than its site.
        reference = recheck.reference if recheck.outdated else get_reference(language)
        explanation = explain_page(visit, recheck)
        with words:
            widgets.show("texts.label_card", visit.label, visit.scores, reference, "page", language)
            shaded_text(visit.text, explanation, language)
        with figures:
            weights_and_scores(explanation, visit.scores, reference)
            if scan.verdict and not visit.listed:
                _leave_out(scan, visit, recheck)
    else:
        with words:
            _unscored(visit)
    with figures, st.card("About this page", height="content"):
        widgets.show("texts.page_facts", visit)


def shaded_text(text: str, explanation: Explanation | None, language: str) -> None:
    with st.card("The text that was scored", height="content"):
        if not text:
            widgets.show("guide", "This site's pages weren't kept. Rescan it to read them.")
        elif explanation is None:
            words = (
                "It can't be shaded, because the classifiers have changed or the language model's "
                "reading of it is no longer stored. Rescoring the site brings the shading back."
            )
            widgets.show("guide", words)
            widgets.show("texts.prose", text, language)
        elif explanation.surprise:
            sentences, surprise = st.tabs(["Part in the score", "Surprise"])
            with sentences:
                widgets.show("texts.explained", text, explanation, language)
            with surprise:
                widgets.show("texts.surprise", explanation, language)
        else:
            widgets.show("texts.explained", text, explanation, language)


def weights_and_scores(
    explanation: Explanation | None, scores: dict[str, float], reference: Reference
) -> None:
    if explanation and explanation.phrases:
        guide = "No phrase is proof. The score adds up the small pushes of all the words."
        with widgets.card("The phrases that weighed most", guide, "content"):
            widgets.show("texts.phrases", explanation)
    with widgets.card("Scores", "Each score, ranked among known human pages.", "content"):
        widgets.show("texts.scores", score_ranks(scores, reference))


def _steps(visits: list[Visit], index: int, noun: str) -> None:
    previous, following = (
        {"page": str(visits[(index + by) % len(visits)].position)} for by in (-1, 1)
    )
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        st.button(
            "Previous",
            type="tertiary",
            icon=":material/chevron_left:",
            on_click=st.query_params.update,
            args=(previous,),
        )
        st.caption(f"{index + 1} of {len(visits)} {noun}", width="content")
        st.button(
            "Next",
            type="tertiary",
            icon=":material/chevron_right:",
            icon_position="right",
            on_click=st.query_params.update,
            args=(following,),
        )


def _unscored(visit: Visit) -> None:
    detail = f": {without_advice(visit.rejection.detail)}" if visit.rejection else ""
    st.info(widgets.literal(wording.page_status(visit) + detail), icon=":material/filter_alt_off:")
    if visit.page and visit.page.text:
        with st.card("The text that was found", height="content"):
            widgets.show("texts.prose", visit.page.text, visit.page.language)


def _leave_out(scan: Scan, visit: Visit, recheck: Recheck) -> None:
    guide = (
        "Leave out a guest post or a quoted document to see how the margin moves. It stays marked "
        "in later scans of the site."
    )
    with widgets.card("Should this page count?", guide, "content"):
        st.button(
            "Count it again" if visit.left_out else "Leave it out",
            icon=":material/undo:" if visit.left_out else ":material/block:",
            on_click=leave_out,
            args=(scan.scan_id, visit.position, not visit.left_out),
        )
        widgets.show("left_out", scan, recheck)
