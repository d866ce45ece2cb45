"""A scored text with its shades: by each sentence's part in the score, or by surprise."""

from bisect import bisect
from dataclasses import dataclass, replace
from math import copysign

from sitelens.core.records.verdict import Explanation

# Shares of the largest part that any sentence of the text has.
PART_STEPS = (0.08, 0.3, 0.6)
# In nats. A token in the palest shade had odds of under 1 in 3; in the darkest, 1 in 3,000.
SURPRISE_STEPS = (1.0, 2.5, 5.0, 8.0)
PHRASES_EACH_WAY = 8
LONGEST_SENTENCE = 400


@dataclass(frozen=True)
class Span:
    text: str
    shade: int = 0
    """From -3, strongly towards people, to 3, strongly towards LLM."""
    part: float = 0.0
    in_passage: bool = False
    """The language model read it. Elsewhere only the words were weighed."""


Paragraphs = list[list[Span]]


def by_sentence(text: str, explanation: Explanation | None) -> Paragraphs:
    """The whole text. What no sentence covers is unshaded, as is a text with no explanation."""
    sentences = explanation.sentences if explanation else ()
    first, last = (explanation and explanation.passage) or (0, 0)
    largest = max((abs(sentence.part) for sentence in sentences), default=0) or 1
    paragraphs: Paragraphs = [[]]

    def add(start: int, end: int, part: float = 0.0) -> None:
        shade = int(copysign(bisect(PART_STEPS, abs(part) / largest), part))
        for index, line in enumerate(text[start:end].split("\n")):
            if index:
                paragraphs.append([])
            if line:
                paragraphs[-1].append(Span(line, shade, part, start < last and end > first))

    at = 0
    for sentence in sentences:
        add(at, sentence.start)
        add(max(at, sentence.start), sentence.end, sentence.part)
        at = max(at, sentence.end)
    add(at, len(text))
    return [spans for spans in paragraphs if any(span.text.strip() for span in spans)]


def excerpt(paragraphs: Paragraphs, characters: int) -> Paragraphs:
    """About this much, from where the language model began to read, or else from the top."""
    started = not any(span.in_passage for spans in paragraphs for span in spans)
    kept: Paragraphs = []
    for spans in paragraphs:
        shown = []
        for span in spans:
            started = started or span.in_passage
            if started and characters > 0:
                shown.append(_cut(span, max(characters, LONGEST_SENTENCE)))
                characters -= len(span.text)
        kept.append(shown)
    return [spans for spans in kept if spans]


def phrases(explanation: Explanation) -> tuple[list[str], list[str]]:
    """Those that weighed most towards LLM, and most towards people."""
    ordered = sorted(explanation.phrases, key=lambda pair: -abs(pair[1]))
    return (
        [phrase for phrase, weight in ordered if weight > 0][:PHRASES_EACH_WAY],
        [phrase for phrase, weight in ordered if weight < 0][:PHRASES_EACH_WAY],
    )


def by_surprise(explanation: Explanation) -> list[tuple[str, int]]:
    """The passage's tokens, each with a shade from 0 to 4."""
    return [(token, bisect(SURPRISE_STEPS, nats)) for token, nats in explanation.surprise]


def share_read(text: str, explanation: Explanation | None) -> float | None:
    """How much of the text the language model read, if that is known."""
    if not (text and explanation and explanation.passage):
        return None
    start, end = explanation.passage
    return (end - start) / len(text)


def _cut(span: Span, characters: int) -> Span:
    fits = len(span.text) <= characters
    return span if fits else replace(span, text=span.text[:characters] + "…")
