"""The filters on one page, in the order of DeGenTWeb (He et al., arXiv 2605.00087)."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sitelens.core.filter.language import language
from sitelens.core.profiles.tokens import count_tokens
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.verdict import MIN_TOKENS


@dataclass(frozen=True)
class Limit:
    measure: str
    reason: Reason
    wording: str
    """Follows the value: "of the text is in links"."""
    low: float = 0
    high: float = math.inf
    is_share: bool = True

    def rejection(self, value: float) -> Rejection | None:
        if self.low <= value <= self.high:
            return None
        side, bound = ("at least", self.low) if value < self.low else ("at most", self.high)
        shown, needed = (
            (f"{value:.1%}", f"{bound:.0%}") if self.is_share else (f"{value:,g}", f"{bound:,g}")
        )
        return Rejection(self.reason, f"{shown} {self.wording}, needs {side} {needed}")


def first_broken(limits: Iterable[Limit], measures: Mapping[str, float]) -> Rejection | None:
    return next(filter(None, (limit.rejection(measures[limit.measure]) for limit in limits)), None)


TEASERS = Limit("teaser_share", Reason.TEASERS, "of the text is teasers for other pages", high=0.50)
LINKS = Limit("link_share", Reason.LINKS, "of the text is in links", high=0.20)
STRICT_LIMITS = (
    Limit("code_share", Reason.CODE, "of the text is code", high=0.20),
    Limit("short_item_share", Reason.LISTS, "of the text is in short items and cells", high=0.20),
    Limit(
        "longest_block", Reason.SHORT_BLOCKS, "characters in the longest block", 251, is_share=False
    ),
    Limit("long_block_share", Reason.SHORT_BLOCKS, "of the text is in long blocks", low=0.75),
)

NOT_PROSE = ("listing", "collection", "product", "forum")

# A site has other articles to offer, while one scored listing skews its verdict.
_DOUBT = Limit("doubt", Reason.PAGE_TYPE, "likely to be a listing, shop or forum page", high=0.18)
_SENTENCE_END = re.compile(r"""(?:[.?!"”’]|[.?!]["”’]?['»)\]]+)$""")


def content_type_rejection(content_type: str) -> Rejection | None:
    kind = content_type.partition(";")[0].strip().lower()
    if kind in ("text/html", "application/xhtml+xml"):
        return None
    return Rejection(
        Reason.NOT_HTML, f"the reply is {kind[:60] or 'of no stated type'}, not text/html"
    )


def type_rejection(page_type: str, doubt: float) -> Rejection | None:
    if page_type in NOT_PROSE:
        return Rejection(Reason.PAGE_TYPE, f"a {page_type} page, not prose")
    return _DOUBT.rejection(doubt)


def language_rejection(text: str) -> Rejection | None:
    if not text:
        return Rejection(Reason.EMPTY, "the page has no main text")
    if len(text) < MIN_TOKENS:  # too little to tell by, and sure to fail on length
        return None
    code = language(text)
    if code == "en":
        return None
    detail = f'the language is "{code}", needs English' if code else "the text has no words"
    return Rejection(Reason.NOT_ENGLISH, detail)


def sentence_lines(lines: Iterable[str]) -> str:
    return "\n".join(line for line in lines if _SENTENCE_END.search(line[-8:]))


def length_rejection(text: str, prose_tokens: int) -> Rejection | None:
    """Tell a short page from a long one that has few sentences."""
    if prose_tokens > MIN_TOKENS:
        return None
    if (tokens := count_tokens(text[:20_000])) <= MIN_TOKENS:
        return Rejection(Reason.TOO_SHORT, f"{tokens} tokens, needs over {MIN_TOKENS}")
    return Rejection(
        Reason.FEW_SENTENCES, f"{prose_tokens} tokens in sentences, needs over {MIN_TOKENS}"
    )
