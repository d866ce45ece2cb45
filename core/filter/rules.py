"""The filters on one page, in the order of DeGenTWeb (He et al., arXiv 2605.00087)."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import regex

from sitelens.core.filter.language import token_count
from sitelens.core.profiles.writing import english_length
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
_EMOJI = r"(?:(?![©®™↩])[\p{ExtPict}\p{EMod}\p{RI}]|[:;]-?[)(DP]|\^_?\^|[ㅋㅎㅠㅜ]{2})"
_CITATION = r"""
    \[\^?[\w,\ –-]{1,20}\](?:\([^\s()]*\))? | \(\d[\d,\ –-]*\) | 【[^【】]*】 | [⁰¹²³⁴-⁹†‡*↩]
  | :?contentReference\[[^\[\]]*\]\{[^{}]*\} | \ue200[^\ue200]*\ue201
  | (?:cite)?(?:turn\d+[a-z]+\d+)+
  | \((?:[\w-]+\.)+[a-z]{2,}\) | \([^()]{0,60}\b(?:19|20)\d\d[a-z]?\)
"""
_LONGEST_ENDING = 300  # characters
# Both are matched backwards, from the end of the line.
_SENTENCE_END = regex.compile(
    rf"""(?rx)
    (?: ["”’」』] | \p{{Sentence_Terminal}}(?:\ ?["”“’‘'»«›)\]）」』》])*
      | (?<=\p{{L}}{{2}}[.?!])\d{{1,3}}(?:[,–-]\d{{1,3}})* )
    (?: \ ?(?:{_EMOJI}|{_CITATION}) )*"""
)
# An emoji often stands in for the full stop. Thai and Lao have none, and in Korean and
# Japanese a verb's ending closes the sentence without one.
_UNMARKED_END = regex.compile(
    rf"(?r){_EMOJI}|[\p{{Thai}}\p{{Lao}}♪～]|(?:\p{{Hangul}}[다요죠]|[でま]す|ました|ません|ださい)[~:：]*"
)
_INNER_END = regex.compile(r"""(?r)(?<=\p{Ll}{3}|[)”"])[.?!]["”’»)]?(?= )|[。！？][」』”]?|다\.""")
_SHORTEST_UNMARKED, _PARAGRAPH = 40, 150  # characters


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


def sentence_lines(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, map(_sentences_of, lines)))


def _sentences_of(line: str) -> str:
    """A paragraph that trails off, into a credit or a colon, keeps the sentences before that."""
    if _is_sentence(line):
        return line
    last = _INNER_END.search(line)
    return line[: last.end()] if last and english_length(line[: last.end()]) > _PARAGRAPH else ""


def _is_sentence(line: str) -> bool:
    if _SENTENCE_END.match(line, max(len(line) - _LONGEST_ENDING, 0)):
        return True
    return english_length(line) > _SHORTEST_UNMARKED and bool(_UNMARKED_END.match(line[-40:]))


def length_rejection(text: str, prose_tokens: int, language: str | None) -> Rejection | None:
    """Tell a short page from a long one that has few sentences."""
    if not text:
        return Rejection(Reason.EMPTY, "the page has no main text")
    if prose_tokens > MIN_TOKENS:
        return None
    if (tokens := token_count(text[:20_000], language)) <= MIN_TOKENS:
        return Rejection(Reason.TOO_SHORT, f"{tokens} tokens, needs over {MIN_TOKENS}")
    return Rejection(
        Reason.FEW_SENTENCES, f"{prose_tokens} tokens in sentences, needs over {MIN_TOKENS}"
    )
