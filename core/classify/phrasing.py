"""The `phrasing` detector: a linear function of a whole page's words, marks and their pairs."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import hypot, log1p

from sitelens.core.profiles.detectors import Evidence
from sitelens.core.profiles.passages import INTRODUCTION_BYTES, sentences
from sitelens.core.profiles.tokens import plain_typography

MAX_CHARACTERS = 30_000
# The opening is the part most often by another hand, so its words count for less.
OPENING_WEIGHT = 0.25
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?|\d+|[^\w\s]")
_NUMBER = re.compile(r"\d+")


def terms_of(sentence: str) -> list[str]:
    # Every number is one term, so that a year can't give a page's label away.
    words = _WORD.findall(_NUMBER.sub("0", plain_typography(sentence).lower()))
    return words + [f"{first} {second}" for first, second in pairwise(["^", *words])]


def weighed_sentences(text: str) -> list[tuple[list[str], float]]:
    """The terms of each sentence, and how much they count."""
    text = text[:MAX_CHARACTERS]
    opening = min(INTRODUCTION_BYTES, len(text) // 2)
    return [
        (terms_of(text[start:end]), OPENING_WEIGHT if end <= opening else 1.0)
        for start, end in sentences(text)
    ]


def term_counts(text: str) -> dict[str, float]:
    opening, body = Counter[str](), Counter[str]()
    for terms, weight in weighed_sentences(text):
        (body if weight == 1 else opening).update(terms)
    return {**body, **{term: body[term] + OPENING_WEIGHT * n for term, n in opening.items()}}


@dataclass(frozen=True)
class Phrasing:
    """Ridge regression on TF-IDF, with counts as log(1 + n) and each page scaled to length 1."""

    regularisation: float
    bias: float
    terms: dict[str, tuple[float, float]]
    """Each term's inverse document frequency, and its weight."""

    def score(self, evidence: Evidence) -> float:
        return self.bias + sum(self.term_parts(evidence.text).values())

    def term_parts(self, text: str) -> dict[str, float]:
        known = self.terms
        values = {
            term: log1p(count) * known[term][0]
            for term, count in term_counts(text).items()
            if term in known
        }
        length = hypot(*values.values())
        return {term: value * known[term][1] / length for term, value in values.items()}

    def sentence_parts(self, text: str) -> list[float]:
        """Each term's part, divided among the sentences that hold it. The bias is left out."""
        parts, counts = self.term_parts(text), term_counts(text)
        return [
            weight * sum(parts[term] / counts[term] for term in terms if term in parts)
            for terms, weight in weighed_sentences(text)
        ]
