"""The defaults for new scans, and the disk that old ones take."""

import os
from dataclasses import fields
from typing import Any

import streamlit as st

from sitelens.core.service.gpu import ProfileOffer, profile_offers, require_runnable
from sitelens.core.service.preferences import data_folder, load_settings, save_settings
from sitelens.core.service.results import disk_use
from sitelens.core.settings import Settings
from sitelens.pages import widgets

DEPTHS = {
    "auto": "In full for one site, and quickly for a list",
    "full": "Always in full",
    "quick": "Always quickly",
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
    models, storage = st.columns([2, 1])
    with models, st.card("Models"), widgets.showing_errors():
        _models(now)
    with storage, st.card("Storage"):
        st.metric("Disk used by scans", f"{disk_use() / 1e6:,.1f} MB")
        folder = widgets.literal(str(data_folder()))
        st.caption(f"In {folder}. Deleting a scan or a list gives its space back.")
    st.caption("For a light or dark theme, open the ⋮ menu at the top right.")


def _ask(now: Settings) -> dict[str, Any]:
    sampling, crawling, results = st.columns(3)
    chosen: dict[str, Any] = {}
    with sampling, st.card("Sampling"):
        chosen["pages"] = _number("Pages to score", "pages", now.pages)
        chosen["seed"] = _number("Seed", "seed", now.seed)
        chosen["depth"] = st.radio(
            "Scan", DEPTHS, list(DEPTHS).index(now.depth), DEPTHS.__getitem__, **_about("depth")
        )
        chosen["strict"] = st.toggle("Strict filters", now.strict, **_about("strict"))
    with crawling, st.card("Crawling"):
        chosen["delay"] = _number("Seconds between requests", "delay", now.delay, step=0.5)
        chosen["allow_private"] = st.text_input(
            "Private networks that may be scanned",
            ", ".join(now.allow_private),
            placeholder="None, or such as 10.0.0.0/8",
            **_about("allow_private"),
        )
        chosen["browser"] = st.text_input("Browser", now.browser, **_about("browser")) or None
        chosen["ask_archive"] = st.toggle(
            "Send archive.org the names of sites that have no sitemap, to find their pages",
            now.ask_archive,
            **_about("ask_archive"),
        )
    with results, st.card("Results"):
        chosen["reuse_days"] = _number("Days to reuse a result", "reuse_days", now.reuse_days, 1.0)
        chosen["reviewer"] = st.text_input("Your name", now.reviewer, **_about("reviewer"))
    return chosen


def _models(now: Settings) -> None:
    st.markdown("The small models run on any computer, and score every scan.")
    cached_offers = st.cache_data(ttl=60, show_spinner="Looking for a GPU.")(_offers)
    for offer in cached_offers(now.device, now.precision):
        name = widgets.literal(offer.label)
        if now.profile == offer.profile:
            st.markdown(f"{name} is in use as well.")
            label, profile = f"Stop using {name}", None
        else:
            st.markdown(widgets.literal(offer.summary))
            label, profile = f"Use {name}", offer.profile
        look = (
            _about("profile")
            if _fixed("profile")
            else {"disabled": bool(profile) and not offer.fits}
        )
        if st.button(label, **look):
            if profile:
                require_runnable(load_settings(profile=profile))
            save_settings(profile=profile)
            st.rerun()


def _offers(device: str, precision: str) -> list[ProfileOffer]:
    return profile_offers(load_settings(device=device, precision=precision))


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
