"""Genres that detectors are known to mistake for LLM text (He et al., arXiv 2605.00087)."""

import re
from collections.abc import Sequence

_MARKERS = {
    "scripture or other much-quoted text, which language models know by heart": re.compile(
        r"\b(?:thou|thee|thy|unto|hath|saith|shalt|verily|ye|the lord|god|allah|yahweh)\b", re.I
    ),
    "legal text, which is written from fixed formulas": re.compile(
        r"\b(?:shall|here(?:by|in|of|under)|there(?:of|to|in)|pursuant|subsection|notwithstanding"
        r"|plaintiffs?|defendants?|licensee|licensor)\b|§",
        re.I,
    ),
    "local-business copy, which is often filled in from a template": re.compile(
        r"\b(?:(?:call|contact|visit) (?:us|our)|free (?:estimate|quote|consultation)s?"
        r"|our (?:team|patients|customers|clients|office|dealership|technicians|dentists?|staff)"
        r"|(?:schedule|book) (?:an?|your) \w+|family.owned|surrounding areas?|\d{3}[-.]\d{4})\b",
        re.I,
    ),
}
_CHARACTERS = 4000
_CHARACTERS_PER_MARKER = 1000


def misleading_genres(texts: Sequence[str]) -> list[str]:
    """The genres whose markers are dense on at least half of the pages."""
    openings = [text[:_CHARACTERS] for text in texts if text]
    return [
        genre
        for genre, marker in _MARKERS.items()
        if 0 < len(openings) <= 2 * sum(_is_dense(marker, text) for text in openings)
    ]


def _is_dense(marker: re.Pattern[str], text: str) -> bool:
    return len(marker.findall(text)) >= max(2, len(text) / _CHARACTERS_PER_MARKER)
