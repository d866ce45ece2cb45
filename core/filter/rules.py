"""The filters on one page, in the order of DeGenTWeb (He et al., arXiv 2605.00087)."""

import re
from collections.abc import Iterable

from sitelens.core.filter.language import language
from sitelens.core.filter.limits import Limit
from sitelens.core.records.rejection import Rejection
from sitelens.core.records.verdict import MIN_TOKENS
from sitelens.core.tokens import count_tokens

TEASERS = Limit("teaser_share", "teasers", "of the text is teasers for other pages", high=0.50)
LINKS = Limit("link_share", "links", "of the text is in links", high=0.20)
STRICT_LIMITS = (
    Limit("code_share", "code", "of the text is code", high=0.20),
    Limit("short_item_share", "lists", "of the text is in short items and cells", high=0.20),
    Limit("longest_block", "short_blocks", "characters in the longest block", 251, is_share=False),
    Limit("long_block_share", "short_blocks", "of the text is in long blocks", low=0.75),
)

NOT_PROSE = ("listing", "collection", "product", "forum")

# A site has other articles to offer, while one scored listing skews its verdict.
_DOUBT = Limit("doubt", "page_type", "likely to be a listing, shop or forum page", high=0.18)
_SENTENCE_END = re.compile(r"""(?:[.?!"”’]|[.?!]["”’]?['»)\]]+)$""")


def content_type_rejection(content_type: str) -> Rejection | None:
    kind = content_type.partition(";")[0].strip().lower()
    if kind in ("text/html", "application/xhtml+xml"):
        return None
    return Rejection("not_html", f"the reply is {kind[:60] or 'of no stated type'}, not text/html")


def type_rejection(page_type: str, doubt: float) -> Rejection | None:
    if page_type in NOT_PROSE:
        return Rejection("page_type", f"a {page_type} page, not prose")
    return _DOUBT.rejection(doubt)


def language_rejection(text: str) -> Rejection | None:
    if not text:
        return Rejection("empty", "the page has no main text")
    if len(text) < MIN_TOKENS:  # too little to tell by, and sure to fail on length
        return None
    code = language(text)
    if code == "en":
        return None
    detail = f'the language is "{code}", needs English' if code else "the text has no words"
    return Rejection("not_english", detail)


def sentence_lines(lines: Iterable[str]) -> str:
    return "\n".join(line for line in lines if _SENTENCE_END.search(line[-8:]))


def length_rejection(text: str, prose_tokens: int) -> Rejection | None:
    """Tell a short page from a long one that has few sentences."""
    if prose_tokens > MIN_TOKENS:
        return None
    if (tokens := count_tokens(text[:20_000])) <= MIN_TOKENS:
        return Rejection("too_short", f"{tokens} tokens, needs over {MIN_TOKENS}")
    return Rejection(
        "few_sentences", f"{prose_tokens} tokens in sentences, needs over {MIN_TOKENS}"
    )
