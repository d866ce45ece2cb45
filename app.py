"""The dashboard's screens and their addresses."""

from pathlib import Path

import streamlit as st

from sitelens.pages import home, server, widgets

PAGES = Path(server.__file__).parent


def main() -> None:
    st.set_page_config(page_icon=PAGES / "logo.svg", layout="wide")
    st.logo(PAGES / "logo.svg", size="large")
    st.html(PAGES / "style.css")
    screens = [
        st.Page(home.render, title="Check a site", url_path="home", default=True),
    ]
    with widgets.showing_errors():
        st.navigation(screens, position="top").run()


app = st.App(main, middleware=server.guards(), lifespan=server.announce)
