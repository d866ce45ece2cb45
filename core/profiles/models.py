"""The profiles: which models exist, and their files from Hugging Face, fetched once."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partialmethod
from pathlib import Path

from sitelens.core.errors import ModelError

MODELS_FOLDER = Path(__file__).parents[2] / "models"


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
    observer: Model
    performer: Model
    token_limit: int
    plain_typography: bool
    files: list[str]
    variants: list[Variant]
    always_runs: bool
    """It runs on any machine. The others join it where a GPU can hold them."""
    learns_style: bool
    """Calibration fits weights to its hidden states, so it is never quantized."""
    clearance: float
    """Standard deviations between the most LLM-like human site and a formula's boundary."""
    extra_detectors: list[str]
    gpu_gib: dict[str, int]
    """If it needs a GPU: by precision, the memory for both models and room to work in."""

    @property
    def revisions(self) -> dict[str, str]:
        return {model.name: model.revision for model in (self.observer, self.performer)}

    def variant(self, precision: str) -> Variant:
        return next((v for v in self.variants if v.precision == precision), self.variants[0])


@cache
def profiles() -> dict[str, Profile]:
    found = {}
    for name, entry in json.loads((MODELS_FOLDER / "profiles.json").read_bytes()).items():
        entry |= {role: Model(**entry[role]) for role in ("observer", "performer")}
        entry["variants"] = [Variant(profile=name, **each) for each in entry["variants"]]
        found[name] = Profile(name=name, **entry)
    return found


def profile(name: str) -> Profile:
    return profiles()[name]


def main_profile() -> Profile:
    return next(each for each in profiles().values() if each.always_runs)


def variants() -> dict[str, Variant]:
    return {variant.name: variant for each in profiles().values() for variant in each.variants}


def classifiers_fingerprint(folder: Path) -> str:
    """A name for the classifiers in force, so that no result of other ones is reused."""
    digest = hashlib.sha256()
    for models in (MODELS_FOLDER, folder / "models"):
        for path in sorted(models.glob("*.json")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


Progress = Callable[[str], None]


def cached(model: Model, files: Sequence[str]) -> Path | None:
    """The folder with these files, if they are all on disk already."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(model.name, file, revision=model.revision) for file in files]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def fetch(model: Model, files: Sequence[str], progress: Progress = lambda _: None) -> Path:
    if folder := cached(model, files):
        return folder
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):
        __init__ = partialmethod(tqdm.__init__, mininterval=2)

        def display(self, *_: object, **__: object) -> None:
            if self.total:
                progress(
                    f"Downloading {model.name}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                )

    progress(f"Downloading {model.name} ({model.megabytes:,} MB, first use only)")
    try:
        paths = [
            hf_hub_download(model.name, file, revision=model.revision, tqdm_class=Reporter)
            for file in files
        ]
    # The hub's client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        raise ModelError(
            f"{model.name} could not be downloaded from huggingface.co ({type(error).__name__}); "
            "check the connection and the free disk space, then try again."
        ) from error
    return Path(paths[0]).parent
