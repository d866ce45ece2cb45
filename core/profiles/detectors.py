"""The registry of detectors. Scans, screens, exports and calibration all loop over it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from sitelens.core.profiles.models import variants
from sitelens.core.records.reading import STATISTICS, Reading
from sitelens.core.records.verdict import ENGLISH

Score = TypeVar("Score", float, np.ndarray)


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
    reading: Reading | None = None
    language: str = ENGLISH

    @cached_property
    def mean(self) -> dict[str, np.float64]:
        """Each of `STATISTICS`, averaged over the tokens that were read."""
        return dict(zip(STATISTICS, self.rows.mean(0, dtype=np.float64), strict=True))

    @property
    def rows(self) -> np.ndarray:
        assert self.reading
        return self.reading.statistics

    @property
    def cost(self) -> Cost:
        """What has been run on the text."""
        if self.reading is None:
            return Cost.WORDS
        return Cost.PAIR if self.reading.has_statistics else Cost.OBSERVER


@dataclass(frozen=True)
class Detector:
    name: str
    label: str
    meaning: str
    formula: Callable[[Evidence], float] | None = None
    """How it scores a text, or None if calibration learns that."""
    llm_is_lower: bool = False
    cost: Cost = Cost.PAIR
    languages: tuple[str, ...] | None = (ENGLISH,)
    """None for any that its model reads."""
    version: int = 1
    """Raise it when the same text would score differently, so that no old result is reused."""
    on_request: bool = False
    """Only a profile that lists it among its `extra_detectors` has it."""
    mean_of: tuple[str, ...] = ()
    """It is the mean of these detectors' scores."""
    may_flag_alone: bool = False
    """Calibration lets it flag a site by itself, if that catches more sites and flags no human."""

    def reads(self, language: str) -> bool:
        return self.languages is None or language in self.languages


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
        "combined",
        "Combined",
        "The mean of Style and Phrasing.",
        cost=Cost.OBSERVER,
        mean_of=("style", "phrasing"),
    ),
    Detector(
        "style",
        "Style",
        "How much a passage's manner of writing resembles that of known LLM sites.",
        cost=Cost.OBSERVER,
        languages=None,
        version=2,
    ),
    Detector(
        "phrasing",
        "Phrasing",
        "How much the whole page's words and phrases resemble those of known LLM sites.",
        cost=Cost.WORDS,
    ),
    # Hans et al., 2024. The performer is in the numerator, as in the authors' code.
    Detector(
        "binoculars",
        "Binoculars",
        "How surprising the words are, allowing for the subject.",
        lambda text: -text.mean["log_p"] / text.mean["cross_entropy"],
        llm_is_lower=True,
        may_flag_alone=True,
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


def detector_scores(
    evidence: Evidence,
    learned: Mapping[str, Learned] | None = None,
    extras: Iterable[str] = (),
    cost: Cost = Cost.PAIR,
) -> dict[str, float]:
    """The score of every detector up to this cost that has what it needs, in order."""
    scores = {}
    for each in DETECTORS:
        if each.cost > min(cost, evidence.cost) or not each.reads(evidence.language):
            continue
        if learned and each.name in learned:
            scores[each.name] = learned[each.name].score(evidence)
        elif each.formula and (not each.on_request or each.name in extras):
            with np.errstate(divide="ignore", invalid="ignore"):
                scores[each.name] = float(each.formula(evidence))
    return with_means(scores)


def with_means(scores: Mapping[str, Score]) -> dict[str, Score]:
    """Add the detectors that are means of others, for one text or for arrays of pages."""
    means: dict[str, Any] = {
        each.name: sum(scores[part] for part in each.mean_of) / len(each.mean_of)
        for each in DETECTORS
        if each.mean_of and all(part in scores for part in each.mean_of)
    }
    found = {**scores, **means}
    return {each.name: found[each.name] for each in DETECTORS if each.name in found}


def score_names() -> dict[str, tuple[Detector, str]]:
    """By the name that a score is stored under, such as `falcon_lrr`: its detector and label."""
    return {
        variant.prefix + each.name: (each, each.label + (variant.label and f" ({variant.label})"))
        for variant in variants().values()
        for each in DETECTORS
    }
