"""Survey by search: how much of what a search engine ranks is LLM-written."""

import os

import streamlit as st

from sitelens.core.records.lists import RESULTS_PER_QUERY
from sitelens.core.service.preferences import load_settings
from sitelens.core.service.surveys import (
    DEFAULT_QUERIES,
    ENGINES,
    MAX_MEGABYTES,
    STARTER_QUERIES,
    parse_queries,
    ready_engines,
    submit_survey,
)
from sitelens.pages import job_list, widgets

SET_UP = """
Set one of these in the environment or in `~/.streamlit/secrets.toml`, and start Sitelens again.

| Engine | Variable | |
|---|---|---|
| SearXNG | `SEARXNG_URL` | The address of your own instance, with `json` in its `search.formats` |
| Brave | `BRAVE_API_KEY` | From a plan that allows storing results |
| Bing through SerpApi | `SERPAPI_API_KEY` | The closest to the study, which used Bing |
"""


def render() -> None:
    widgets.heading(
        "Survey by search",
        f"Scan the sites in the first {RESULTS_PER_QUERY} results of each query, and see what "
        "share of them is mostly LLM-written.",
    )
    # Streamlit copies its top-level secrets into the environment when it loads them.
    st.secrets.load_if_toml_exists()
    if engines := ready_engines(os.environ):
        with widgets.showing_errors():
            _form(engines)
    else:
        with st.card("Connect a search engine", icon=":material/key:"):
            st.markdown(SET_UP)
    job_list.render()


def _form(engines: list[str]) -> None:
    left, right = st.columns(2, gap="medium")
    engine = left.selectbox("Search engine", engines, format_func=lambda name: ENGINES[name].label)
    upload = left.file_uploader("Your own queries, one on each line", max_upload_size=MAX_MEGABYTES)
    queries = parse_queries(upload.getvalue() if upload else STARTER_QUERIES.read_bytes())
    count = left.number_input(
        "Queries to ask",
        1,
        len(queries),
        min(len(queries), DEFAULT_QUERIES),
        help="They are taken in the order of their SHA-256, so a survey can be repeated.",
    )
    origin = "your file" if upload else "the starter set of how-to queries"
    right.dataframe({f"{count:,} of {len(queries):,}, from {origin}": queries[:count]}, height=317)
    if left.button("Search and scan", type="primary"):
        job_id = submit_survey(queries[:count], engine, os.environ, load_settings())
        widgets.go_to("job", job=job_id)
    left.caption("The search and the scans carry on if you close this tab.")
