"""The Gopher quality rules (Rae et al., arXiv 2112.11446, appendix A.1.1)."""

import re
from collections import Counter
from statistics import median

import numpy as np

from sitelens.core.filter.rules import Limit
from sitelens.core.records.rejection import Reason

_TOP_NGRAMS = {2: 0.20, 3: 0.18, 4: 0.16}
_REPEATED_NGRAMS = {5: 0.15, 6: 0.14, 7: 0.13, 8: 0.12, 9: 0.11, 10: 0.10}
_STOP_WORDS = frozenset(["the", "be", "to", "of", "and", "that", "have", "with"])
_BULLETS = tuple("•‣◦▪●·*-–")
_LETTER = re.compile(r"[^\W\d_]")

LIMITS = (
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
        "stop_words", Reason.FEW_STOP_WORDS, "of the 8 commonest English words", 2, is_share=False
    ),
    Limit("bullet_lines", Reason.BULLETS, "of lines open with a bullet", high=0.90),
    Limit("ellipsis_lines", Reason.ELLIPSES, "of lines end in an ellipsis", high=0.30),
    Limit("repeated_lines", Reason.REPEATED_LINES, "of lines are repeats", high=0.30),
    Limit(
        "repeated_line_text", Reason.REPEATED_LINES, "of the text is in repeated lines", high=0.30
    ),
)


def measure(text: str) -> dict[str, float]:
    """What `LIMITS` bound, for a text of at least one word."""
    words, lines = text.split(), text.split("\n")
    vocabulary = Counter(words)
    lettered = sum(count for word, count in vocabulary.items() if _LETTER.search(word))
    repeats = [(line, count - 1) for line, count in Counter(lines).items()]
    return {
        **_ngram_shares(words),
        "words": len(words),
        "median_word": median(map(len, words)),
        "symbols": sum(map(text.count, ("#", "...", "…"))) / len(words),
        "lettered_words": lettered / len(words),
        "stop_words": len(_STOP_WORDS.intersection(map(str.lower, vocabulary))),
        "bullet_lines": sum(line.startswith(_BULLETS) for line in lines) / len(lines),
        "ellipsis_lines": sum(line.endswith(("...", "…")) for line in lines) / len(lines),
        "repeated_lines": sum(count for _, count in repeats) / len(lines),
        "repeated_line_text": sum(len(line) * count for line, count in repeats) / len(text),
    }


def _ngram_shares(words: list[str]) -> dict[str, float]:
    """Number each distinct n-gram from its first n - 1 words and its last, so none is built."""
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    singles = grams = np.array([numbers[word] for word in words], dtype=np.int64)
    shares = np.array([len(word) for word in words]) / sum(map(len, words))
    found = {}
    for n in (*_TOP_NGRAMS, *_REPEATED_NGRAMS):
        _, firsts, grams, counts = np.unique(
            grams[:-1] * len(numbers) + singles[n - 1 :],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        if n in _TOP_NGRAMS:
            name = f"top_{n}gram"
            starts = np.flatnonzero(grams == counts.argmax()) if len(grams) else grams
        else:
            name = f"repeated_{n}grams"
            starts = np.flatnonzero(firsts[grams] != np.arange(len(grams)))
        covered = np.zeros(len(words), dtype=bool)
        covered[starts[:, None] + np.arange(n)] = True
        found[name] = float(shares[covered].sum())
    return found
