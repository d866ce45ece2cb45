"""The defaults for new scans, and the disk that old ones take."""

import os
from dataclasses import fields
from typing import Any

import streamlit as st

from sitelens.core.service.preferences import data_folder, load_settings, save_settings
from sitelens.core.service.results import disk_use
from sitelens.core.settings import Settings
from sitelens.pages import widgets

PROFILES = {
    "auto": "The small models, and Falcon too where a GPU has room for it.",
    "small": "Two small models that run on any computer.",
    "falcon": "Also Falcon-7B, the study's models. Needs a large GPU.",
}
FIELDS = {field.name: field.metadata for field in fields(Settings)}


def render() -> None:
    widgets.heading("Settings", "These apply to new scans, here and on the command line.")
    now = load_settings()
    with st.form("settings", border=False), widgets.showing_errors():
        chosen = _ask(now)
        if st.form_submit_button("Save", type="primary", width=130):
            save_settings(**{k: v for k, v in chosen.items() if not _fixed(k)})
            st.toast("Saved.", icon=":material/check:")
    with st.card("Storage", height="content"):
        st.metric("Disk used by scans", f"{disk_use() / 1e6:,.1f} MB")
        folder = widgets.literal(str(data_folder()))
        st.caption(f"In {folder}. Deleting a scan or a list gives its space back.")
    st.caption("For a light or dark theme, open the ⋮ menu at the top right.")


def _ask(now: Settings) -> dict[str, Any]:
    sampling, crawling, scoring = st.columns(3)
    chosen: dict[str, Any] = {}
    with sampling, st.card("Sampling"):
        chosen["pages"] = _number("Pages to score", "pages", now.pages)
        chosen["seed"] = _number("Seed", "seed", now.seed)
        chosen["strict"] = st.toggle("Strict filters", now.strict, **_about("strict"))
    with crawling, st.card("Crawling"):
        chosen["delay"] = _number("Seconds between requests", "delay", now.delay, step=0.5)
        chosen["reuse_days"] = _number("Days to reuse a result", "reuse_days", now.reuse_days, 1.0)
        chosen["allow_private"] = st.text_input(
            "Private networks that may be scanned",
            ", ".join(now.allow_private),
            placeholder="None, or such as 10.0.0.0/8",
            **_about("allow_private"),
        )
    with scoring, st.card("Scoring"):
        chosen["profile"] = st.radio(
            "Profile",
            list(PROFILES),
            list(PROFILES).index(now.profile),
            format_func=str.capitalize,
            captions=list(PROFILES.values()),
            **_about("profile"),
        )
    return chosen


def _number(label: str, name: str, value: Any, step: Any = 1) -> Any:
    kind = type(step)
    low, high = (FIELDS[name].get(limit) for limit in ("ge", "le"))
    bounds = kind(low), high and kind(high)
    shown = "%g" if kind is float else "%d"
    return st.number_input(label, *bounds, kind(value), step, shown, **_about(name))


def _fixed(name: str) -> bool:
    return bool(os.environ.get(f"SITELENS_{name.upper()}"))


def _about(name: str) -> dict[str, Any]:
    if _fixed(name):
        return {"disabled": True, "help": f"Set by the variable `SITELENS_{name.upper()}`."}
    return {"help": FIELDS[name]["description"]}
