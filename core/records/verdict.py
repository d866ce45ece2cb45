"""What the classifiers make of a site."""

from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import urlsplit

from sitelens.core.records.remedy import Remedy

MIN_TOKENS = 200
MIN_PAGES = 5
FULL_SAMPLE = 15
"""The pages that the study asks for. With fewer, a verdict takes stronger evidence."""
CHATGPT_LAUNCH = "2022-11-30"
ENGLISH = "en"


class Verdict(StrEnum):
    LLM_DOMINANT = "llm_dominant"
    MIXED = "mixed"
    NO_LLM_SIGNAL = "no_llm_signal"
    UNCERTAIN = "uncertain"
    NOT_ENOUGH_PROSE = "not_enough_prose"
    BLOCKED = "blocked"
    UNREACHABLE = "unreachable"
    ERROR = "error"
    """Sitelens itself failed, which says nothing of the site."""


JUDGED = (Verdict.LLM_DOMINANT, Verdict.MIXED, Verdict.UNCERTAIN, Verdict.NO_LLM_SIGNAL)
"""The verdicts that speak of a site's writing. The others say why there is none."""


def lacks_only_tests(language: str | None, pages_scored: int) -> bool:
    """Whether a `not_enough_prose` site has pages enough, in a language that gets no verdicts."""
    return language not in ("", None, ENGLISH) and pages_scored >= MIN_PAGES


class PageLabel(StrEnum):
    LLM = "llm"
    HUMAN = "human"
    UNCLEAR = "unclear"


@dataclass(frozen=True)
class ScoredPage:
    url: str
    scores: dict[str, float]
    """By detector. The `falcon` profile's are named `falcon_binoculars` and so on."""
    date: str | None = None
    text: str = ""
    language: str = ENGLISH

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
    """The largest that fired, or else the largest deciding one. With no verdict, a leaning."""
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
    share_interval: tuple[float, float] | None = None
    """Where the whole site's share lies, with 90% confidence."""
    depth: str = "full"
    """`quick` if pages and detectors were spent only where they could change the answer."""
    language: str = ""
    """The ISO 639-1 code of the pages that were judged, if there were any."""
    remedies: tuple[Remedy, ...] = ()
    """What the analyst can try for a better answer."""
    settled: bool = True
    """More pages or costlier detectors are unlikely to change the verdict."""


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    """Offsets into the text."""
    part: float
    """Its push on the deciding score: above zero is towards LLM."""


@dataclass(frozen=True)
class Explanation:
    """Why a text scored as it did. Its sentences' parts add up to its deciding score."""

    detector: str
    sentences: tuple[Sentence, ...]
    phrases: tuple[tuple[str, float], ...]
    """The words and pairs of words that weighed most, from the most LLM-like to the least."""
    passage: tuple[int, int] | None
    """The offsets of what the language model read. None if only the words were weighed."""
    surprise: tuple[tuple[str, float], ...] = ()
    """Each token of the passage as the models got it, with minus its log probability."""
