"""How Sitelens decides, how often it is wrong and where it fails, for a reader in a hurry."""

import streamlit as st

from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.service.detection import get_reference
from sitelens.pages import widgets

STEPS = {
    ":material/travel_explore: 1. Sample": "Sitelens opens some of a site's pages at random, so "
    "that nobody chooses the evidence.",
    ":material/filter_alt: 2. Keep the prose": "Menus, lists of links and repeated or hidden text "
    f"are set aside. A verdict needs at least {MIN_PAGES} pages of running text.",
    ":material/query_stats: 3. Label each page": "Its writing is compared with that of pages known "
    "to be by people or by LLMs. This runs on your computer.",
    ":material/balance: 4. Judge the site": "One page can mislead, but a whole sample rarely does. "
    "The verdict says whether LLM writing is most of the site, part of it or not found.",
}


def render() -> None:
    widgets.heading(
        "Method",
        "Sitelens looks for text written by an LLM: a large language model, such as the one "
        "behind ChatGPT.",
    )
    reference = get_reference()
    st.header("How it works", anchor=False)
    with st.container(key="steps"):
        for column, (title, words) in zip(st.columns(len(STEPS)), STEPS.items(), strict=True):
            with column, st.card(title):
                st.markdown(words)
    errors, limits = st.columns(2, gap="large")
    with errors:
        st.header("How often it is wrong", anchor=False)
        widgets.show("error_rates", reference, "en")
        st.markdown(
            "A verdict is evidence about a site as a whole. It proves nothing about one page or "
            "one person, so read some of the pages before you act on it."
        )
    with limits:
        st.header("Where it may fail", anchor=False)
        st.markdown("\n".join(f"- {widgets.literal(limit)}" for limit in reference.limits))
    st.header("What a verdict means", anchor=False)
    widgets.show("method.verdict_meanings")

    st.header("In more detail", anchor=False)
    if reference.page_errors:
        with st.expander("Labels on single pages"):
            st.markdown("Each page is labelled LLM, Human or, when it falls between, Unclear.")
            widgets.show("texts.label_errors", reference)
    if reference.languages:
        with st.expander("Languages other than English"):
            widgets.show("method.languages", reference)
    with st.expander("The detectors, one by one"):
        widgets.show("reliability", reference, {})
        st.caption(
            "Each row is one detector by itself, not the verdict. Detectors of other models were "
            "tested on other sites, so their rows can't be compared with the rest."
        )
    with st.expander("Every measurement, for specialists"):
        st.markdown(reference.accuracy)
    st.caption(
        "The method follows DeGenTWeb (He, Ardi, Govindan and Madhyastha, arXiv 2605.00087), "
        "Binoculars (Hans et al., arXiv 2401.12070) and Fast-DetectGPT (Bao et al., arXiv "
        "2310.05130)."
    )
