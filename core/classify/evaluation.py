"""What calibration measured, as it is kept in a classifier's file."""

from dataclasses import dataclass, field

from sitelens.core.records.reference import ErrorRate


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
