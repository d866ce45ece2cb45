"""A scored text, cut into paragraphs of tokens with a shade for each."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from sitelens.core.errors import ModelError
from sitelens.core.profiles.tokens import pieces, plain_typography

# In nats. A token in the palest shade had odds of under 1 in 3; in the darkest, 1 in 3,000.
SHADE_STEPS = (1.0, 2.5, 5.0, 8.0)

Surprise = Callable[[str], list[float]]


@dataclass(frozen=True)
class ShadedText:
    read: list[list[tuple[str, int]]]
    """Paragraphs of tokens, each with its shade from 0 to 4."""
    unread: list[str]


def shade(text: str, surprise_of: Surprise) -> ShadedText | None:
    """None if the models' reading of the text is no longer kept."""
    try:
        surprise = surprise_of(text)
    except ModelError:
        return None
    tokens, rest = pieces(text, len(surprise))
    whole = "".join(tokens) + rest
    ends = _paragraph_ends(text, whole)
    read: dict[int, list[tuple[str, int]]] = {}
    at = 0
    for token, nats in zip(tokens, surprise, strict=True):
        read.setdefault(bisect(ends, at), []).append((token, bisect(SHADE_STEPS, nats)))
        at += len(token)
    cuts = [at, *(end for end in ends if end > at), len(whole)]
    unread = [whole[start:end].strip() for start, end in pairwise(cuts)]
    return ShadedText(list(read.values()), [paragraph for paragraph in unread if paragraph])


def _paragraph_ends(text: str, whole: str) -> list[int]:
    """The models read a page as one line, but people need its breaks back."""
    ends = [0]
    for line in map(plain_typography, text.splitlines()):
        if (start := whole.find(line, ends[-1], ends[-1] + len(line) + 8)) >= 0:
            ends.append(start + len(line))
    return ends
