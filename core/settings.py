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

    # Scoring
    profile: str = "auto"
    device: str = "auto"
    precision: str = "auto"
