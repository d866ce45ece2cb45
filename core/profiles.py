"""The pairs of models that Sitelens scores with."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

MODELS_FOLDER = Path(__file__).parent.parent / "models"


@dataclass(frozen=True)
class Model:
    name: str
    revision: str
    megabytes: int


@dataclass(frozen=True)
class Profile:
    name: str
    observer: Model
    performer: Model
    token_limit: int
    plain_typography: bool
    files: list[str]


@cache
def profile(name: str) -> Profile:
    entry = json.loads((MODELS_FOLDER / "profiles.json").read_bytes())[name]
    models = {role: Model(**entry[role]) for role in ("observer", "performer")}
    return Profile(name=name, **entry | models)
