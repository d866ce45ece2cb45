"""What is known about a fitted classifier, for charts, reports and the Method page."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ErrorRate:
    """Cross-validated errors over real sites, with a one-sided 95% upper bound on their rate."""

    errors: int
    sites: int
    upper_bound: float


@dataclass(frozen=True)
class Population:
    """One detector's figures on the known human sites, or on the known LLM sites."""

    page_scores: tuple[float, ...]
    """A sample of single pages' scores."""
    band: tuple[tuple[float, float, float], ...]
    """For each of the nine deciles: its 5th, 50th and 95th percentile over sites."""
    margins: tuple[float, ...]
    """Each site's out-of-fold margin."""


@dataclass(frozen=True)
class DetectorReference:
    llm_is_lower: bool
    deciding: bool
    human: Population
    llm: Population
    false_flags: ErrorRate
    misses: ErrorRate


@dataclass(frozen=True)
class PageErrors:
    """How single pages' labels fared in cross-validation. `ErrorRate.sites` counts pages here."""

    human_called_llm: ErrorRate
    llm_called_human: ErrorRate
    human_unclear: int
    llm_unclear: int


@dataclass(frozen=True)
class LanguageErrors:
    false_flags: ErrorRate
    misses: ErrorRate
    page_auroc: float
    false_flags_left_out: ErrorRate
    misses_left_out: ErrorRate
    """With no page of the language, nor of its sites' owners, in training."""
    passed: bool
    """The language gets verdicts. Otherwise it gets only a leaning."""


@dataclass(frozen=True)
class Reference:
    detectors: dict[str, DetectorReference]
    human_margins: tuple[float, ...]
    llm_margins: tuple[float, ...]
    """Each known site's overall out-of-fold margin."""
    uncertain_band: float
    """Margins from minus this up to zero are `uncertain`."""
    false_flags: ErrorRate
    misses: ErrorRate
    models: dict[str, str]
    """The revision of each model, by name."""
    accuracy: str
    """Every measured figure, as Markdown."""
    measured: bool = True
    """False for a language that gets only a leaning."""
    page_errors: PageErrors | None = None
    page_cuts: tuple[float, float] | None = None
    """On the deciding score: a page is `human` below the first, and `llm` above the second."""
    languages: dict[str, LanguageErrors] = field(default_factory=dict)
    """Each language other than English that was tested."""
    limits: tuple[str, ...] = ()
    """Sentences on where the verdicts fail and what is untested."""
