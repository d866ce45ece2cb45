"""What is known about a fitted classifier, for charts, reports and the Method page."""

from dataclasses import dataclass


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
