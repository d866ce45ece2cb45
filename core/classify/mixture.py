"""Sites that are part LLM and part not: how much, and whether a section or a date divides them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sitelens.core.classify.classifier import PageCut
from sitelens.core.records.verdict import ScoredPage

MIN_SIDE = 4
# Of each side's pages, this share must fall on its own side of the cut.
PURITY = 0.75
SHUFFLES = 999
SIGNIFICANCE = 0.01

Split = tuple[str, NDArray[np.bool_]]


def llm_share(pages: Sequence[ScoredPage], cut: PageCut) -> float:
    """The share of pages above the cut, corrected for the pages that it gets wrong."""
    above = np.mean([page.scores["style"] > cut.score for page in pages])
    return float(
        np.clip((above - cut.human_above) / max(cut.llm_above - cut.human_above, 0.01), 0, 1)
    )


def date_note(pages: Sequence[ScoredPage], cut: PageCut) -> str | None:
    dated = [page for page in pages if page.date]
    dates = np.array([page.date for page in dated])
    splits = ((f"dated {date} or later", dates >= date) for date in np.unique(dates))
    return _note(dated, splits, cut, "earlier ones")


def section_note(pages: Sequence[ScoredPage], cut: PageCut) -> str | None:
    sections = np.array([page.section for page in pages])
    splits = ((f"under {section}", sections == section) for section in np.unique(sections))
    return _note(pages, splits, cut, "others")


def _note(
    pages: Sequence[ScoredPage], candidates: Iterator[Split], cut: PageCut, rest: str
) -> str | None:
    splits = [split for split in candidates if MIN_SIDE <= split[1].sum() <= len(pages) - MIN_SIDE]
    if not splits:
        return None
    scores = np.array([page.scores["style"] for page in pages])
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
    inside, outside = (scores > cut.score)[side], (scores > cut.score)[~side]
    low, high = sorted((inside.mean(), outside.mean()))
    if high < PURITY or low > 1 - PURITY:
        return None
    return (
        f"The site is mixed: {inside.sum()} of the {len(inside)} pages {name} read as LLM-written, "
        f"against {outside.sum()} of the {len(outside)} {rest}."
    )
