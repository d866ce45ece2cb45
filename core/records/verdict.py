"""What the classifiers make of a site."""

from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import urlsplit

MIN_TOKENS = 200
MIN_PAGES = 15
MIN_PAGES_FOR_LEANING = 5
EXTRA_PAGES_IF_UNCERTAIN = 20
CHATGPT_LAUNCH = "2022-11-30"


class Verdict(StrEnum):
    LLM_DOMINANT = "llm_dominant"
    NO_LLM_SIGNAL = "no_llm_signal"
    UNCERTAIN = "uncertain"
    NOT_ENOUGH_PROSE = "not_enough_prose"
    BLOCKED = "blocked"
    UNREACHABLE = "unreachable"


JUDGED = (Verdict.LLM_DOMINANT, Verdict.UNCERTAIN, Verdict.NO_LLM_SIGNAL)
"""The verdicts that speak of a site's writing. The others say why there is none."""


@dataclass(frozen=True)
class ScoredPage:
    url: str
    scores: dict[str, float]
    """By detector. The `falcon` profile's are named `falcon_binoculars` and so on."""
    date: str | None = None
    text: str = ""

    @property
    def section(self) -> str:
        """The first folder of the page's path, such as `/blog/`."""
        folders = urlsplit(self.url).path.strip("/").split("/")[:-1]
        return f"/{folders[0]}/" if folders else "/"


@dataclass(frozen=True)
class Decision:
    """One detector's SVM on one site."""

    deciles: tuple[float, ...]
    margin: float
    """Above zero is the LLM side. It is not a probability."""
    contributions: tuple[float, ...]
    """Each decile's share of the margin, which is their sum."""
    deciding: bool
    fired: bool = False
    """It flags the site. A margin above zero is needed for that, but is not always enough."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str
    margin: float | None = None
    """The largest that fired, or else the largest deciding one. Under 15 pages, a leaning."""
    interval: tuple[float, float] | None = None
    """Where the margin falls in 90% of resamples of the pages."""
    decided_by: str | None = None
    decisions: dict[str, Decision] = field(default_factory=dict)
    llm_share: float | None = None
    """The estimated share of pages that an LLM wrote."""
    trust: str = ""
    """How far to trust the verdict or leaning, from the measured error rates."""
    notes: tuple[str, ...] = ()
    """Sentences to show beside it: detectors that disagree, a mixed site, a misleading genre."""
