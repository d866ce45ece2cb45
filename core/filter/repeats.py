"""Text that a site says more than once: duplicate pages, and boilerplate inside the content."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

from sitelens.core.filter.rules import MIN_TOKENS, Limit
from sitelens.core.profiles.tokens import count_tokens
from sitelens.core.records.rejection import Reason, Rejection

_SEEN = Limit(
    "seen_share", Reason.DUPLICATE, "of the text was already seen on this site", high=0.50
)
_WORDS_PER_CHUNK = 16  # about 96 bytes of English


def sift(proses: Sequence[str]) -> list[str | Rejection]:
    """For one site's pages, in order: the text to score, or why there is none."""
    seen: set[int] = set()
    duplicates = []
    for prose in proses:
        chunks = _chunks(prose)
        repeated = sum(size for digest, size in chunks if digest in seen)
        duplicates.append(_SEEN.rejection(repeated / max(len(prose), 1)))
        seen.update(digest for digest, _ in chunks)
    # A copy must not make the original's own lines look like boilerplate.
    originals = (prose for prose, copy in zip(proses, duplicates, strict=True) if not copy)
    pages_with = Counter(line for prose in originals for line in set(prose.split("\n")))
    return [
        duplicate or _own_lines(prose, pages_with)
        for prose, duplicate in zip(proses, duplicates, strict=True)
    ]


def _own_lines(prose: str, pages_with: Counter[str]) -> str | Rejection:
    own = "\n".join(line for line in prose.split("\n") if pages_with[line] == 1)
    if own != prose and (tokens := _count_opening(own[:4000])) <= MIN_TOKENS:
        detail = f"{tokens} tokens that other pages don't repeat, needs over {MIN_TOKENS}"
        return Rejection(Reason.TOO_SHORT, detail)
    return own


_count_opening = lru_cache(maxsize=2048)(count_tokens)


@lru_cache(maxsize=2048)
def _chunks(prose: str) -> tuple[tuple[int, int], ...]:
    """Digests and sizes. Cuts depend on the last two words alone, so an edit moves no other cut."""
    chunks = []
    for line in prose.split("\n"):
        digest = size = previous = 0
        for word in line.split():
            data = word.encode(errors="replace")
            digest, size = crc32(data, digest), size + len(word) + 1
            if crc32(data, previous) % _WORDS_PER_CHUNK == 0:
                chunks.append((digest, size))
                digest = size = 0
            previous = crc32(data)
        chunks.append((digest, size))
    return tuple(chunks)
