"""Text that a site says more than once: duplicate pages, and boilerplate inside the content."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from sitelens.core.filter.language import language, token_count
from sitelens.core.filter.rules import MIN_TOKENS, Limit
from sitelens.core.profiles.writing import english_length, words
from sitelens.core.records.rejection import Reason, Rejection

_SEEN = Limit(
    "seen_share", Reason.DUPLICATE, "of the text was already seen on this site", high=0.50
)
_WORDS_PER_CHUNK = 16  # about 96 bytes of English
# A line is a stock one if a line on each of several pages has this share of its three-word phrases.
_NEARLY_SAME, _ALIKE = 0.7, 0.4
_FEWEST_PAGES = 3
_FEWEST_PHRASES = 6
_SHORTEST_STOCK_SENTENCE = 50  # characters
_SENTENCE_START = regex.compile(r"""(?<=[.?!]["”’)]? )(?=["“]?\p{Lu})|(?<=[。！？])""")
_PAGES_CACHED = 1024  # A site's pages are sifted again whenever one is added.


def sift(proses: Sequence[str]) -> list[str | Rejection]:
    """For one site's pages, in order: the text to score, or why there is none."""
    seen: set[int] = set()
    duplicates = []
    for prose in proses:
        page = _fingerprints(prose)
        digests = page.chunks.tolist()
        repeated = page.chunk_sizes[[digest in seen for digest in digests]].sum()
        duplicates.append(_SEEN.rejection(repeated / max(page.chunk_sizes.sum(), 1)))
        seen.update(digests)
    # A copy must not make the original's own lines look like boilerplate.
    originals = [prose for prose, copy in zip(proses, duplicates, strict=True) if not copy]
    own = iter(_without_boilerplate(originals))
    return [
        duplicate or _if_long_enough(next(own), prose)
        for prose, duplicate in zip(proses, duplicates, strict=True)
    ]


def _without_boilerplate(proses: list[str]) -> list[str]:
    lines = [prose.split("\n") for prose in proses]
    pages = [_fingerprints(prose) for prose in proses]
    pages_with = Counter(chain.from_iterable(map(set, lines)))
    stock_lines = _stock_lines(pages)
    sentence_counts = Counter(chain.from_iterable(page.sentences for page in pages))
    stock = {sentence for sentence, count in sentence_counts.items() if count >= _FEWEST_PAGES}
    texts = []
    for number, page in enumerate(pages):
        own = [
            line
            for at, line in enumerate(lines[number])
            if pages_with[line] == 1 and (number, at) not in stock_lines
        ]
        if not stock.isdisjoint(page.sentences):
            own = [kept for line in own if (kept := _without_sentences(line, stock))]
        texts.append("\n".join(own))
    return texts


def _without_sentences(line: str, stock: set[int]) -> str:
    return "".join(s for s in _SENTENCE_START.split(line) if _digest(s) not in stock).strip()


def _stock_lines(pages: list["_Fingerprints"]) -> set[tuple[int, int]]:
    """The page and line of each that comes back with small changes, such as the page's title."""
    if len(pages) < 2:
        return set()
    phrases, counts = np.unique(
        np.concatenate([page.distinct_phrases for page in pages]), return_counts=True
    )
    candidates: dict[tuple[int, int], tuple[list[int], int]] = {}
    for number, page in enumerate(pages):
        is_shared = counts[np.searchsorted(phrases, page.phrases)] > 1
        sizes = np.bincount(page.phrase_lines)
        shared = np.bincount(page.phrase_lines, is_shared)
        for at in np.flatnonzero((shared >= _ALIKE * sizes) & (sizes >= _FEWEST_PHRASES)).tolist():
            own = page.phrases[is_shared & (page.phrase_lines == at)]
            candidates[number, at] = own.tolist(), sizes[at]
    lines_with = defaultdict(list)
    for line, (own_phrases, _) in candidates.items():
        for phrase in own_phrases:
            lines_with[phrase].append(line)
    stock = set()
    for line, (own_phrases, size) in candidates.items():
        overlaps = Counter(chain.from_iterable(map(lines_with.__getitem__, own_phrases)))
        nearly_same, alike = (
            len({number for (number, _), overlap in overlaps.items() if overlap >= share * size})
            for share in (_NEARLY_SAME, _ALIKE)
        )
        if nearly_same > 1 or alike >= max(_FEWEST_PAGES, len(pages) / 2):
            stock.add(line)
    return stock


def _if_long_enough(own: str, prose: str) -> str | Rejection:
    if own != prose and (tokens := _count_opening(own[:4000])) <= MIN_TOKENS:
        detail = f"{tokens} tokens that other pages don't repeat, needs over {MIN_TOKENS}"
        return Rejection(Reason.TOO_SHORT, detail)
    return own


@lru_cache(maxsize=_PAGES_CACHED)
def _count_opening(text: str) -> int:
    return token_count(text, language(text))


@dataclass(frozen=True)
class _Fingerprints:
    """Digests of the parts of one page's prose."""

    chunks: NDArray[np.int64]
    chunk_sizes: NDArray[np.int64]
    phrases: NDArray[np.uint32]
    """The distinct three-word phrases of each line."""
    phrase_lines: NDArray[np.int32]
    distinct_phrases: NDArray[np.uint32]
    sentences: frozenset[int]


@lru_cache(maxsize=_PAGES_CACHED)
def _fingerprints(prose: str) -> _Fingerprints:
    phrases: list[int] = []
    chunks, phrase_lines, sentences = [], [], set()
    for at, line in enumerate(prose.split("\n")):
        encoded = [word.encode(errors="replace") for word in words(line)]
        chunks += _chunks(encoded)
        own = set(map(crc32, map(b" ".join, zip(encoded, encoded[1:], encoded[2:], strict=False))))
        phrases += own
        phrase_lines += [at] * len(own)
        sentences |= {
            _digest(sentence)
            for sentence in _SENTENCE_START.split(line)
            if english_length(sentence.strip()) >= _SHORTEST_STOCK_SENTENCE
        }
    digests, sizes = np.array(chunks, dtype=np.int64).T
    numbered = np.array(phrases, dtype=np.uint32)
    lines = np.array(phrase_lines, dtype=np.int32)
    return _Fingerprints(digests, sizes, numbered, lines, np.unique(numbered), frozenset(sentences))


def _digest(sentence: str) -> int:
    return crc32(sentence.strip().encode(errors="replace"))


def _chunks(line: list[bytes]) -> list[tuple[int, int]]:
    """Digests and sizes. Cuts depend on the last two words alone, so an edit moves no other cut."""
    chunks = []
    digest = size = previous = 0
    for word in line:
        digest, size = crc32(word, digest), size + len(word) + 1
        if crc32(word, previous) % _WORDS_PER_CHUNK == 0:
            chunks.append((digest, size))
            digest = size = 0
        previous = crc32(word)
    return [*chunks, (digest, size)]
