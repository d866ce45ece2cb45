"""A quick look at pasted text."""

import streamlit as st

from sitelens.core.errors import InputError
from sitelens.core.records.languages import language_name
from sitelens.core.records.scan import TextCheck
from sitelens.core.records.verdict import ENGLISH, MIN_TOKENS
from sitelens.core.report.charts import score_charts
from sitelens.core.report.pages import one_of_each_kind
from sitelens.core.report.wording import in_order
from sitelens.core.service.detection import explain_text, get_reference
from sitelens.core.service.texts import score_texts
from sitelens.pages import page, widgets


def render() -> None:
    widgets.heading("Check a text", "See how one passage scores beside pages of known origin.")
    st.warning(
        "**Much less reliable than checking a site.** A text gets a label and no verdict, and "
        "some texts by people are labelled wrongly. Never use this to accuse a writer.",
        icon=":material/warning:",
    )
    with st.form("text", border=False):
        text = st.text_area("Text", height=180, placeholder="Paste a few paragraphs")
        asked = st.form_submit_button("Score the text", type="primary")
    if not asked:
        return
    if not text.strip():
        raise InputError("Paste some text first.")
    with st.spinner("Scoring. The first time, a model has to be downloaded and loaded."):
        [check] = score_texts(text)
    _result(check)


def _result(check: TextCheck) -> None:
    language = check.language or ENGLISH
    if check.scores is None:
        raise InputError(
            "That is too little to score; paste a few paragraphs."
            if language == ENGLISH or check.tokens <= MIN_TOKENS
            else f"This text seems to be in {language_name(language)}, which Sitelens can't score."
        )
    reference = get_reference(language)
    if check.tokens <= MIN_TOKENS:
        st.info(
            f"This text has {check.tokens} tokens (words or parts of words) and the tested pages "
            f"have over {MIN_TOKENS}, so it is misjudged more often than they were."
        )
    widgets.show("texts.label_card", check.label, check.scores, reference, "text", language)
    scores = {name: score for name, score in check.scores.items() if name in reference.detectors}
    known = sorted(in_order(scores), key=lambda name: not reference.detectors[name].deciding)
    explanation = explain_text(check.text, language)
    words, figures = st.columns([3, 2], gap="medium")
    with words:
        page.shaded_text(check.text, explanation, language)
    with figures:
        page.weights_and_scores(explanation, check.scores, reference)
    for column, detector in zip(st.columns(2), one_of_each_kind(known), strict=False):
        with column:
            widgets.chart(score_charts.single_text(scores[detector], reference, detector), detector)
