"""Every setting, with its default."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """The folder that holds the store, caches and the user's own classifiers."""
    return Path(os.environ.get("SITELENS_HOME") or user_data_path("sitelens"))


@dataclass(frozen=True, kw_only=True)
class Settings:
    # Sampling
    pages: int = 20
    seed: int = 0
    strict: bool = False

    # Crawling
    delay: float = 0.5
    allow_private: tuple[str, ...] = ()
    source: str = "live"
    before: str = ""  # An ISO date. Only captures from before that day are read from an archive.
    proxy: str = ""
    browser: str = "auto"  # Or "off", or the path of a Chromium.
    request_seconds: float = 30.0
    site_seconds: float = 900.0
    wayback_url: str = "https://web.archive.org"
    commoncrawl_index_url: str = "https://index.commoncrawl.org"
    commoncrawl_data_url: str = "https://data.commoncrawl.org"

    # Scoring
    profile: str = "auto"
    device: str = "auto"
    precision: str = "auto"
