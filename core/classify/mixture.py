"""Sites that are part LLM and part not: whether a section or a date divides them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sitelens.core.records.verdict import ScoredPage

MIN_SIDE = 4
# Of each side's pages, this share must fall on its own side of the cut.
PURITY = 0.75
SHUFFLES = 999
SIGNIFICANCE = 0.01

Split = tuple[str, NDArray[np.bool_]]


def date_note(pages: Sequence[ScoredPage], lead: str, cut: float) -> str | None:
    dated = [page for page in pages if page.date]
    dates = np.array([page.date for page in dated])
    splits = ((f"dated {date} or later", dates >= date) for date in np.unique(dates))
    return _note(dated, splits, lead, cut, "earlier ones")


def section_note(pages: Sequence[ScoredPage], lead: str, cut: float) -> str | None:
    sections = np.array([page.section for page in pages])
    splits = ((f"under {section}", sections == section) for section in np.unique(sections))
    return _note(pages, splits, lead, cut, "others")


def _note(
    pages: Sequence[ScoredPage], candidates: Iterator[Split], lead: str, cut: float, rest: str
) -> str | None:
    splits = [split for split in candidates if MIN_SIDE <= split[1].sum() <= len(pages) - MIN_SIDE]
    if not splits:
        return None
    scores = np.array([page.scores[lead] for page in pages])
    sides = np.array([side for _, side in splits], dtype=float)
    contrasts = (sides - sides.mean(1, keepdims=True)) / sides.std(1, keepdims=True)
    # The best of many splits always looks good, so it must beat the best split of shuffled pages.
    shuffled = np.random.default_rng(0).permuted(np.tile(scores, (SHUFFLES, 1)), axis=1)
    by_chance = np.abs(shuffled @ contrasts.T).max(1)
    gaps = contrasts @ scores
    best = np.abs(gaps).argmax()
    if np.mean(by_chance >= abs(gaps[best]) - 1e-9) > SIGNIFICANCE:
        return None
    name, side = splits[best]
    inside, outside = (scores > cut)[side], (scores > cut)[~side]
    low, high = sorted((inside.mean(), outside.mean()))
    if high < PURITY or low > 1 - PURITY:
        return None
    return (
        f"{inside.sum()} of the {len(inside)} pages {name} read as LLM-written, "
        f"against {outside.sum()} of the {len(outside)} {rest}."
    )
