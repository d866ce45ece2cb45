"""A quick look at pasted text."""

import streamlit as st

from sitelens.core.errors import InputError
from sitelens.core.records.scan import TextCheck
from sitelens.core.records.verdict import MIN_TOKENS
from sitelens.core.report.charts import score_charts
from sitelens.core.report.wording import in_order
from sitelens.core.service.detection import get_reference
from sitelens.core.service.texts import score_texts
from sitelens.pages import page, widgets


def render() -> None:
    widgets.heading("Check a text", "See how one passage scores beside pages of known origin.")
    st.warning(
        "**Much less reliable than checking a site.** Single pages by people often score like an "
        "LLM's, so a text gets no verdict. Never use this to accuse a writer.",
        icon=":material/warning:",
    )
    with st.form("text", border=False):
        text = st.text_area("Text", height=180, placeholder="Paste a few paragraphs of English")
        asked = st.form_submit_button("Score the text", type="primary")
    if not asked:
        return
    if not text.strip():
        raise InputError("Paste some text first.")
    with st.spinner("Scoring. The first time, the models have to load."):
        [check] = score_texts(text)
    _result(check)


def _result(check: TextCheck) -> None:
    if check.scores is None:
        raise InputError("That is too little to score; paste a few paragraphs.")
    if check.tokens <= MIN_TOKENS:
        st.info(
            f"This text has {check.tokens} tokens (words or parts of words) and the known pages "
            f"have over {MIN_TOKENS}, so its scores are noisier still."
        )
    reference = get_reference()
    known = [name for name in in_order(check.scores) if name in reference.detectors]
    for column, name in zip(st.columns(2), known, strict=False):
        with column:
            widgets.chart(score_charts.single_text(check.scores[name], reference, name), name)
    words, figures = st.columns([3, 2])
    with words:
        page.shaded_text(check.text)
    with figures:
        page.score_table(check.scores)
