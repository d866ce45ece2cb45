"""The dashboard's screens and their addresses."""

from pathlib import Path

import streamlit as st

from sitelens.core.report.markup import stylesheet
from sitelens.pages import (
    compare,
    home,
    job,
    method,
    navigation,
    page,
    review,
    screen_list,
    server,
    settings,
    site,
    survey,
    text,
    widgets,
)

PAGES = Path(server.__file__).parent


def main() -> None:
    st.set_page_config(page_icon=PAGES / "logo.svg", layout="wide")
    st.logo(PAGES / "logo.svg", size="large")
    st.html(PAGES / "style.css")
    st.html(f"<style>{stylesheet()}</style>")
    navigation.install()
    screens = [
        st.Page(home.render, title="Check a site", url_path="home", default=True),
        st.Page(screen_list.render, title="Screen a list", url_path="list"),
        st.Page(survey.render, title="Survey by search", url_path="survey"),
        st.Page(compare.render, title="Compare", url_path="compare"),
        st.Page(text.render, title="Check a text", url_path="text"),
        st.Page(method.render, title="Method", url_path="method"),
        st.Page(settings.render, title="Settings", url_path="settings"),
        st.Page(site.render, title="Site", url_path="site", visibility="hidden"),
        st.Page(page.render, title="Page", url_path="page", visibility="hidden"),
        st.Page(job.render, title="Results", url_path="job", visibility="hidden"),
        st.Page(review.render, title="Review", url_path="review", visibility="hidden"),
    ]
    screen = st.navigation(screens, position="top")
    st.set_page_config(page_title=f"{screen.title} · Sitelens")
    with widgets.showing_errors():
        screen.run()


app = st.App(
    main, middleware=server.guards(), lifespan=server.announce, on_script_error=widgets.show_error
)
