"""A fitted classifier, and the JSON file that holds it."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import TypeAdapter, ValidationError

from sitelens.core.classify.evaluation import Evaluation
from sitelens.core.errors import ModelError
from sitelens.core.profiles import MODELS_FOLDER, profile
from sitelens.core.records.reading import Window
from sitelens.core.records.reference import DetectorReference
from sitelens.core.settings import home

Floats = NDArray[np.float64]
DECILES = np.arange(1, 10) / 10
MEDIAN = 4
# The detectors that decide, and what is added to every score before one may flag a site alone.
# Formulaic human copy is predictable too, and Falcon's classifier rests on other people's scores.
SAFETY_SHIFTS = {"style": 0.0, "binoculars": 0.03}
DECIDING = tuple(SAFETY_SHIFTS)
# Margins from minus this up to zero are `uncertain`.
UNCERTAIN_BAND = 0.5
# A variant is a profile whose scores one classifier covers. NF4 moves Falcon's too far to share.
VARIANTS = ("small", "falcon", "falcon_nf4")


def score_prefix(variant: str) -> str:
    return "" if variant == "small" else f"{variant}_"


def deciles(scores: ArrayLike, levels: Floats = DECILES) -> Floats:
    """Of the last axis."""
    return np.moveaxis(np.quantile(np.asarray(scores, dtype=float), levels, axis=-1), 0, -1)


@dataclass(frozen=True)
class Svm:
    """Scaled so that a margin of 1 is one standard deviation of the human sites."""

    weights: tuple[float, ...]
    boundary: tuple[float, ...]
    """The deciles of a site whose margin is zero."""

    def contributions(self, site_deciles: Floats) -> Floats:
        return (site_deciles - self.boundary) * self.weights

    def margin(self, site_deciles: Floats) -> Floats:
        return self.contributions(site_deciles).sum(-1)


@dataclass(frozen=True)
class Style:
    """A linear detector on the observer's mean hidden states."""

    layers: tuple[int, ...]
    regularisation: float
    bias: float
    weights: tuple[float, ...]

    def score(self, hidden: NDArray[np.float16]) -> Floats:
        """The last two axes are layers and width."""
        return hidden.reshape(*hidden.shape[:-2], -1) @ np.array(self.weights) + self.bias


@dataclass(frozen=True)
class PageCut:
    """The `style` score above which one page looks LLM-written, and how often known pages do."""

    score: float
    human_above: float
    llm_above: float


@dataclass(frozen=True)
class Rule:
    """Everything that is learned."""

    token_limit: int
    svms: dict[str, Svm]
    style: Style | None = None
    page_cut: PageCut | None = None

    @property
    def window(self) -> Window:
        return Window((self.token_limit,), self.style.layers if self.style else ())

    def fires(self, detector: str, site_deciles: Floats) -> NDArray[np.bool_]:
        """Whether a detector flags a site, after both safeguards."""
        svm = self.svms[detector]
        safely = svm.margin(site_deciles + SAFETY_SHIFTS.get(detector, 0.0)) > 0
        # A few LLM pages can carry the margin over, but the verdict says "mostly".
        mostly = (site_deciles[..., MEDIAN] - svm.boundary[MEDIAN]) * sum(svm.weights) > 0
        return safely & mostly


@dataclass(frozen=True)
class Classifier:
    variant: str
    models: dict[str, str]
    precision: str
    data: tuple[str, ...]
    evaluation: Evaluation
    detectors: dict[str, DetectorReference]
    rule: Rule
    format: Literal[1] = 1

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{self.variant}.partial"
        partial.write_bytes(_FILE.dump_json(self) + b"\n")
        return partial.replace(partial.with_suffix(".json"))


_FILE = TypeAdapter(Classifier)


def revisions(variant: str) -> dict[str, str]:
    models = profile(variant.partition("_")[0])
    return {model.name: model.revision for model in (models.observer, models.performer)}


def classifiers() -> dict[str, Classifier]:
    """By variant. The user's own take the place of the shipped ones."""
    paths = {
        variant: path
        for variant in VARIANTS
        for folder in (MODELS_FOLDER, home() / "models")
        if (path := folder / f"{variant}.json").exists()
    }
    return {variant: _load(path, path.stat().st_mtime_ns) for variant, path in paths.items()}


@lru_cache(maxsize=8)
def _load(path: Path, _changed: int) -> Classifier:
    advice = "delete it or run `sitelens calibrate` again."
    try:
        classifier = _FILE.validate_json(path.read_bytes())
    except ValidationError as error:
        raise ModelError(f"{path} is not a classifier that this version reads; {advice}") from error
    if classifier.variant != path.stem or classifier.models != revisions(path.stem):
        raise ModelError(f"{path} was fitted on other models' scores; {advice}")
    return classifier
