"""The profiles: which models exist, and how each set of them reads a text."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sitelens.core.profiles.downloads import remove_partial_files

MODELS_FOLDER = Path(__file__).parents[2] / "models"
QUANTIZED = ("fp8", "int8", "nf4")


@dataclass(frozen=True)
class Model:
    name: str
    revision: str
    megabytes: int


@dataclass(frozen=True)
class Variant:
    """Scores that one classifier covers. A precision that moves them far gets one of its own."""

    name: str
    profile: str
    prefix: str
    """Of its scores' names."""
    label: str
    precision: str | None = None


@dataclass(frozen=True)
class Profile:
    """One entry of models/profiles.json."""

    name: str
    architecture: str
    observer: Model
    performer: Model | None
    """Without one, the profile gives hidden states and no statistics."""
    token_limit: int
    plain_typography: bool
    files: list[str]
    variants: list[Variant]
    always_runs: bool
    """It runs on any machine. The others need a GPU, and run only when they are chosen."""
    learns_style: bool
    """Calibration fits weights to its hidden states, so it is never quantized."""
    clearance: float
    """Standard deviations between the most LLM-like human site and a formula's boundary."""
    extra_detectors: list[str]
    gpu_gib: dict[str, int]
    """If it needs a GPU: by precision, the memory for both models and room to work in."""
    english: bool = True
    """False for the profile that reads every other language."""
    added_tokens: int = 0
    """Special tokens that its model puts around a text. They count towards `token_limit`."""
    layers: tuple[int, ...] = ()
    """The layers whose hidden states are read for `style`."""

    @property
    def models(self) -> list[Model]:
        return [self.observer, self.performer] if self.performer else [self.observer]

    @property
    def revisions(self) -> dict[str, str]:
        return {model.name: model.revision for model in self.models}

    def variant(self, precision: str) -> Variant:
        return next((v for v in self.variants if v.precision == precision), self.variants[0])


@cache
def profiles() -> dict[str, Profile]:
    found = {}
    for name, entry in json.loads((MODELS_FOLDER / "profiles.json").read_bytes()).items():
        entry |= {role: Model(**entry[role]) for role in ("observer", "performer") if entry[role]}
        entry["layers"] = tuple(entry.get("layers", ()))
        entry["variants"] = [Variant(profile=name, **each) for each in entry["variants"]]
        found[name] = Profile(name=name, **entry)
    return found


def profile(name: str) -> Profile:
    return profiles()[name]


def main_profile() -> Profile:
    return profile_for("en")


def profile_for(language: str) -> Profile:
    """The profile that always reads this language."""
    english = language == "en"
    return next(
        each for each in profiles().values() if each.always_runs and each.english == english
    )


def variants() -> dict[str, Variant]:
    return {variant.name: variant for each in profiles().values() for variant in each.variants}


def quantized_path(model: Model, precision: str, folder: Path) -> Path:
    """Where a model is kept once it has been quantized."""
    name = f"{model.name.replace('/', '--')}-{model.revision}-{precision}.safetensors"
    return folder / "quantized" / name


def remove_stopped_downloads() -> None:
    """Remove the partial files that a killed process left of any profile's models."""
    for each in profiles().values():
        for model in each.models:
            remove_partial_files(model)
