"""The registry of detectors. Scans, screens, exports and calibration all loop over it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Protocol

import numpy as np

from sitelens.core.profiles.models import variants
from sitelens.core.records.reading import STATISTICS, Reading


class Cost(IntEnum):
    """What must run before a detector can score a text. Each includes those before it."""

    WORDS = 0
    OBSERVER = 1
    PAIR = 2


class Learned(Protocol):
    """Weights that calibration fitted."""

    def score(self, evidence: "Evidence") -> float: ...


@dataclass(frozen=True)
class Evidence:
    """What a detector may look at: a text, and what the models made of it."""

    text: str
    reading: Reading
    token_limit: int
    learned: Mapping[str, Learned] = field(default_factory=dict)

    @cached_property
    def mean(self) -> dict[str, np.float64]:
        """Each of `STATISTICS`, averaged over the tokens that were read."""
        return dict(zip(STATISTICS, self.rows.mean(0, dtype=np.float64), strict=True))

    @property
    def rows(self) -> np.ndarray:
        return self.reading.statistics[: self.token_limit - 1]


@dataclass(frozen=True)
class Detector:
    name: str
    label: str
    meaning: str
    formula: Callable[[Evidence], float] | None
    """How it scores a text, or None if calibration learns that."""
    llm_is_lower: bool = False
    cost: Cost = Cost.PAIR
    languages: tuple[str, ...] = ("en",)
    version: int = 1
    """Raise it when the same text would score differently, so that no old result is reused."""
    on_request: bool = False
    """Only a profile that lists it among its `extra_detectors` has it."""
    safety_shift: float | None = None
    """Set for a detector that decides: what is added to every score before it may flag a site."""

    @property
    def deciding(self) -> bool:
        return self.safety_shift is not None


def _fast_detect_gpt(text: Evidence) -> float:
    mean = text.mean
    return (mean["log_p"] + mean["cross_entropy"]) * np.sqrt(len(text.rows) / mean["variance"])


def _published_scale(text: Evidence) -> float:
    """DeGenTWeb published Falcon's statistic only as this share of two normal densities."""
    human, llm = (
        -0.5 * ((_fast_detect_gpt(text) - mean) / deviation) ** 2 - np.log(deviation)
        for mean, deviation in ((-0.0707, 0.9520), (2.9306, 1.9039))
    )
    return np.exp(llm - np.logaddexp(human, llm))


# In the order that screens show them.
DETECTORS = [
    Detector(
        "style",
        "Style",
        "How much the writing resembles that of known LLM sites.",
        None,
        cost=Cost.OBSERVER,
        safety_shift=0.0,
    ),
    # Hans et al., 2024. The performer is in the numerator, as in the authors' code.
    Detector(
        "binoculars",
        "Binoculars",
        "How surprising the words are, allowing for the subject.",
        lambda text: -text.mean["log_p"] / text.mean["cross_entropy"],
        llm_is_lower=True,
        safety_shift=0.03,  # Formulaic human copy is predictable too.
    ),
    # Bao et al., 2024.
    Detector(
        "fast_detect_gpt",
        "Fast-DetectGPT",
        "How much likelier the words are than other choices.",
        _fast_detect_gpt,
    ),
    Detector(
        "fast_detect_gpt_probability",
        "Fast-DetectGPT, rescaled",
        "Fast-DetectGPT, from 0 to 1.",
        _published_scale,
        on_request=True,
    ),
    Detector(
        "log_p",
        "Likelihood",
        "How likely a language model finds each word.",
        lambda text: text.mean["log_p"],
    ),
    Detector(
        "log_rank",
        "Rank",
        "How far down the model's list of guesses each word comes.",
        lambda text: text.mean["log_rank"],
        llm_is_lower=True,
    ),
    Detector(
        "lrr",
        "Likelihood ÷ rank",
        "The words' likelihood, divided by their rank.",
        lambda text: -text.mean["log_p"] / text.mean["log_rank"],
    ),
    Detector(
        "entropy",
        "Entropy",
        "How unsure the model is of what comes next.",
        lambda text: text.mean["entropy"],
        llm_is_lower=True,
    ),
]


def detector(name: str) -> Detector:
    return next(each for each in DETECTORS if each.name == name)


def detector_scores(evidence: Evidence, extras: Iterable[str] = ()) -> dict[str, float]:
    """The score of each detector that has a formula, and then of each that has fitted weights."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = {
            each.name: float(each.formula(evidence))
            for each in DETECTORS
            if each.formula and (not each.on_request or each.name in extras)
        }
    return scores | {name: weights.score(evidence) for name, weights in evidence.learned.items()}


def score_names() -> dict[str, tuple[Detector, str]]:
    """By the name that a score is stored under, such as `falcon_lrr`: its detector and label."""
    return {
        variant.prefix + each.name: (each, each.label + (variant.label and f" ({variant.label})"))
        for variant in variants().values()
        for each in DETECTORS
    }
