"""The first screen: what to check, and what has been checked."""

from sitelens.pages import widgets


def render() -> None:
    widgets.heading("Is this site written by an LLM?", "Type a domain to find out.")
