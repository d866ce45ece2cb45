"""How Sitelens decides, and how often it is wrong."""

import streamlit as st

from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.service.detection import get_reference
from sitelens.pages import widgets

STEPS = {
    ":material/travel_explore: Sample": "Pages are drawn at random from the site's sitemaps or "
    "links, at a polite pace and within robots.txt.",
    ":material/filter_alt: Filter": "Menus, listings and repeated text are set aside. A verdict "
    f"needs {MIN_PAGES} pages of English prose.",
    ":material/query_stats: Score": "Small language models read each page on this computer, and "
    "several detectors turn that into scores.",
    ":material/balance: Decide": "One page's score is noisy, but the spread over a site is not. "
    "A classifier compares it with known sites.",
}


def render() -> None:
    widgets.heading("Method", "How Sitelens decides, and how often it is wrong.")
    for column, (title, words) in zip(st.columns(len(STEPS)), STEPS.items(), strict=True):
        with column, st.card(title):
            st.markdown(words)

    reference = get_reference()
    st.header("What a verdict means", anchor=False)
    widgets.show("error_rates", reference)
    st.markdown(
        "**No LLM signal found** does not mean that people wrote a site: a new model, or heavy "
        "editing, can leave no signal. A **margin** is a distance from the line between known "
        "human and LLM sites. It is not a probability."
    )
    st.header("The detectors", anchor=False)
    widgets.show("reliability", reference, {})
    st.caption(
        "Each detector by itself. Falcon's rows come from another, easier set of sites, so they "
        "can't be compared with the rest."
    )
    st.markdown(reference.accuracy)
    st.caption(
        "The method follows DeGenTWeb (He, Ardi, Govindan and Madhyastha, arXiv 2605.00087), "
        "Binoculars (Hans et al., arXiv 2401.12070) and Fast-DetectGPT (Bao et al., arXiv "
        "2310.05130)."
    )
