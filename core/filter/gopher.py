"""The Gopher quality rules (Rae et al., arXiv 2112.11446, appendix A.1.1)."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from statistics import median
from typing import Any

import numpy as np

from sitelens.core.filter.rules import Limit
from sitelens.core.profiles import writing
from sitelens.core.records.rejection import Reason
from sitelens.core.records.verdict import ENGLISH

_TOP_NGRAMS = {2: 0.20, 3: 0.18, 4: 0.16}
# Four times Gopher's limits, which dropped many more LLM pages than human ones.
_REPEATED_NGRAMS = {5: 0.60, 6: 0.56, 7: 0.52, 8: 0.48, 9: 0.44, 10: 0.40}
_STOP_WORDS = {
    ENGLISH: "the be to of and that have with",
    "es": "de la que el en y los con",
    "de": "der die und in den das zu mit",
    "fr": "de la le et les des que en",
    "pt": "de que o e do da em com",
    "it": "di che il e la per un con",
    "nl": "de het een van en dat op met",
    "ru": "и в не на что с по как",
    "ja": "の に は を た が で と",
    "zh": "的 是 了 在 和 有 不 一",
    "ko": "이 는 을 를 에 의 가 은",
}
# Languages written without spaces, with about how many characters make a word.
_UNSPACED = {"zh": 2, "ja": 2, "th": 3, "lo": 3, "km": 3, "my": 3, "bo": 3}
_BULLETS = tuple("•‣◦▪●·*-–")
_LETTER = re.compile(r"[^\W\d_]")

_LIMITS = (
    *(
        Limit(f"top_{n}gram", Reason.REPETITIVE, f"of the text is one {n}-word phrase", high=high)
        for n, high in _TOP_NGRAMS.items()
    ),
    *(
        Limit(
            f"repeated_{n}grams",
            Reason.REPETITIVE,
            f"of the text repeats {n}-word phrases",
            high=high,
        )
        for n, high in _REPEATED_NGRAMS.items()
    ),
    Limit("words", Reason.WORD_COUNT, "words", low=50, high=100_000, is_share=False),
    Limit(
        "median_word", Reason.WORD_LENGTH, "characters in the median word", 3, 10, is_share=False
    ),
    Limit("symbols", Reason.SYMBOLS, "as many hashes and ellipses as words", high=0.10),
    Limit("lettered_words", Reason.FEW_LETTERS, "of words have a letter", low=0.80),
    Limit(
        "stop_words",
        Reason.FEW_STOP_WORDS,
        "of the language's 8 commonest words",
        2,
        is_share=False,
    ),
    Limit("bullet_lines", Reason.BULLETS, "of lines open with a bullet", high=0.90),
    Limit("ellipsis_lines", Reason.ELLIPSES, "of lines end in an ellipsis", high=0.30),
    Limit("repeated_lines", Reason.REPEATED_LINES, "of lines are repeats", high=0.30),
    Limit(
        "repeated_line_text", Reason.REPEATED_LINES, "of the text is in repeated lines", high=0.30
    ),
)


@cache
def limits(language: str | None) -> tuple[Limit, ...]:
    """The rules were made for English. Each other language gets those that make sense for it."""
    if language in (ENGLISH, None):
        return _LIMITS
    changes: dict[str, dict[str, Any]] = {
        "median_word": {"low": 1, "high": 14},
        "lettered_words": {"low": 0.7},
        "stop_words": {} if language in _STOP_WORDS else {"low": 0},
    }
    return tuple(replace(limit, **changes.get(limit.measure, {})) for limit in _LIMITS)


def measure(text: str, language: str | None) -> dict[str, float]:
    """What `limits` bound, for a text of at least one word."""
    step = _UNSPACED.get(language or "", 1)
    words, lines = writing.words(text) if step > 1 else text.split(), text.split("\n")
    vocabulary = Counter(words)
    lettered = sum(count for word, count in vocabulary.items() if _LETTER.search(word))
    repeats = [(line, count - 1) for line, count in Counter(lines).items()]
    stop_words = _STOP_WORDS.get(language or ENGLISH, "").split()
    # Korean joins its particles to the word before.
    present = {word[-1] if language == "ko" else word.lower() for word in vocabulary}
    return {
        **_ngram_shares(words, step),
        "words": len(words) // step,
        "median_word": median(map(len, words)),
        "symbols": sum(map(text.count, ("#", "...", "…"))) / len(words),
        "lettered_words": lettered / len(words),
        "stop_words": sum(word in present for word in stop_words),
        "bullet_lines": sum(line.startswith(_BULLETS) for line in lines) / len(lines),
        "ellipsis_lines": sum(line.endswith(("...", "…")) for line in lines) / len(lines),
        "repeated_lines": sum(count for _, count in repeats) / len(lines),
        "repeated_line_text": sum(len(line) * count for line, count in repeats) / len(text),
    }


def _ngram_shares(words: list[str], step: int) -> dict[str, float]:
    """Number each distinct n-gram from its first n - 1 words and its last, so none is built.

    `step` of the given words count as one.
    """
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    singles = grams = np.array([numbers[word] for word in words], dtype=np.int64)
    shares = np.array([len(word) for word in words]) / sum(map(len, words))
    found = {}
    for length in range(2, max(_REPEATED_NGRAMS) * step + 1):
        _, firsts, grams, counts = np.unique(
            grams[:-1] * len(numbers) + singles[length - 1 :],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        n, rest = divmod(length, step)
        if rest or n < min(_TOP_NGRAMS):
            continue
        if n in _TOP_NGRAMS:
            name = f"top_{n}gram"
            starts = np.flatnonzero(grams == counts.argmax()) if len(grams) else grams
        else:
            name = f"repeated_{n}grams"
            starts = np.flatnonzero(firsts[grams] != np.arange(len(grams)))
        covered = np.zeros(len(words), dtype=bool)
        covered[starts[:, None] + np.arange(length)] = True
        found[name] = float(shares[covered].sum())
    return found
