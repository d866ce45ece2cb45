"""Which sentences and phrases gave a text its score."""

from bisect import bisect
from itertools import accumulate

import numpy as np

from sitelens.core.classify.rule import Floats, Rule
from sitelens.core.profiles.detectors import Evidence, detector, detector_scores
from sitelens.core.profiles.models import Variant
from sitelens.core.profiles.passages import sentences
from sitelens.core.profiles.tokens import pieces, plain_typography
from sitelens.core.records.reading import STATISTICS
from sitelens.core.records.verdict import Explanation, Sentence

PHRASES_EACH_WAY = 8


def explain(evidence: Evidence, start: int, rule: Rule, variant: Variant) -> Explanation | None:
    """`start` is where the models began to read. Without their reading, only the words count."""
    text, reading = evidence.text, evidence.reading
    spans = sentences(text)
    scores = detector_scores(evidence, rule.learned)
    parts: dict[str, Floats] = {}
    passage, surprise = None, tuple[tuple[str, float], ...]()
    if reading:
        tokens, _ = pieces(text[start:], reading.tokens, variant.profile)
        holders = _sentence_of_each(tokens, text, start, spans)
        passage = (start, spans[holders[-1]][1])
        if reading.has_statistics:
            nats = [0.0, *(-reading.statistics[:, STATISTICS.index("log_p")]).tolist()]
            surprise = tuple(zip(tokens, nats, strict=False))
        if reading.parts is not None:
            own = np.bincount(holders, reading.parts[: len(holders)], len(spans)).astype(float)
            parts["style"] = _adding_up(
                own, scores["style"], np.bincount(holders, None, len(spans))
            )
    phrases: list[tuple[str, float]] = []
    if rule.phrasing and "phrasing" in scores:
        own = np.zeros(len(spans))
        weighed = rule.phrasing.sentence_parts(text)
        own[: len(weighed)] = weighed
        parts["phrasing"] = _adding_up(own, scores["phrasing"], np.diff(spans).ravel())
        phrases = _weightiest(rule.phrasing.term_parts(text))

    for name in rule.scales:
        needed = detector(name).mean_of or (name,)
        if all(part in parts for part in needed):
            mean = np.mean([parts[part] for part in needed], 0).tolist()
            shaded = tuple(Sentence(*span, part) for span, part in zip(spans, mean, strict=True))
            return Explanation(variant.prefix + name, shaded, tuple(phrases), passage, surprise)
    return None


def _sentence_of_each(
    tokens: list[str], text: str, start: int, spans: list[tuple[int, int]]
) -> list[int]:
    """The models read the text with plain typography, in which each sentence ends elsewhere."""
    first = bisect([end for _, end in spans], start)
    offsets = list(accumulate(map(len, tokens)))
    ends = []
    for _, end in spans[first:]:
        ends.append(len(plain_typography(text[start:end])))
        if ends[-1] >= offsets[-1]:
            break
    return [first + min(bisect(ends, offset - 1), len(ends) - 1) for offset in offsets]


def _adding_up(parts: Floats, score: float, sizes: np.ndarray) -> Floats:
    """Share the detector's bias among the sentences by size, so that the parts make the score."""
    return parts + (score - parts.sum()) * sizes / sizes.sum()


def _weightiest(parts: dict[str, float]) -> list[tuple[str, float]]:
    # A mark or a number alone tells a reader nothing.
    ranked = sorted(
        (item for item in parts.items() if sum(map(str.isalpha, item[0])) > 1),
        key=lambda item: -item[1],
    )
    towards = [item for item in ranked[:PHRASES_EACH_WAY] if item[1] > 0]
    away = [item for item in ranked[-PHRASES_EACH_WAY:] if item[1] < 0]
    return [(_readable(term), part) for term, part in towards + away]


def _readable(term: str) -> str:
    first, _, second = term.partition(" ")
    if first == "^":
        return second.capitalize()
    return (first + " " * second[:1].isalnum() + second).replace("0", "#")
