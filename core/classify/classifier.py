"""A fitted classifier with its measured errors, and the JSON file that holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import TypeAdapter, ValidationError

from sitelens.core.errors import ModelError
from sitelens.core.profiles.detectors import Evidence, Learned, detector
from sitelens.core.profiles.models import MODELS_FOLDER, profile, variants
from sitelens.core.records.reading import Window
from sitelens.core.records.reference import DetectorReference, ErrorRate


@dataclass(frozen=True)
class Tally:
    """How often something happened in a check."""

    name: str
    hits: int
    cases: int


@dataclass(frozen=True)
class Errors:
    false_flags: ErrorRate
    misses: ErrorRate


@dataclass(frozen=True)
class SiteResult:
    name: str
    label: str
    set: str
    sure: bool
    margin: float


@dataclass(frozen=True)
class Evaluation:
    """Every margin comes from a rule that was fitted and chosen without the site's group."""

    errors: Errors
    """Over the sites with sure labels."""
    sites: tuple[SiteResult, ...]
    pages: int
    by_pages: dict[int, Errors]
    """With too few pages for a verdict."""
    choices: tuple[str, ...] = ()
    """What each fold chose."""
    checks: dict[str, tuple[Tally, ...]] = field(default_factory=dict)


Floats = NDArray[np.float64]
DECILES = np.arange(1, 10) / 10
MEDIAN = 4
# Margins from minus this up to zero are `uncertain`.
UNCERTAIN_BAND = 0.5


def deciles(scores: ArrayLike, levels: Floats = DECILES) -> Floats:
    """The nine deciles of a site's page scores, or of each row if there are several sites."""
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

    def score(self, evidence: Evidence) -> float:
        return float(self.of_states(evidence.reading.hidden[0]))

    def of_states(self, hidden: NDArray[np.float16]) -> Floats:
        """The score of one text's states, layers by width, or of each in a stack of them."""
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

    @property
    def learned(self) -> dict[str, Learned]:
        return {"style": self.style} if self.style else {}

    def fires(self, name: str, site_deciles: Floats) -> NDArray[np.bool_]:
        """Whether a detector flags a site, after both safeguards."""
        svm = self.svms[name]
        safely = svm.margin(site_deciles + (detector(name).safety_shift or 0.0)) > 0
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


Classifiers = Mapping[str, Classifier]


def revisions(variant: str) -> dict[str, str]:
    return profile(variants()[variant].profile).revisions


def load_classifiers(folder: Path) -> Classifiers:
    """By variant. Those that the user fitted into the data folder replace the shipped ones."""
    paths = {
        variant: path
        for variant in variants()
        for models in (MODELS_FOLDER, folder / "models")
        if (path := models / f"{variant}.json").exists()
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
