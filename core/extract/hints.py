"""What a box's tag, class, id and role hint that it is for."""

import re
from functools import lru_cache

from sitelens.core.extract.outline import Box

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Classes that tell a subject, a state or a style: `tag-cookies`, `has-sidebar`, `md:top-nav`.
_NOT_A_ROLE = re.compile(
    r"(?:tag|category|has|with|no|is|format|type)-|.*[:\[]|.*-(?:open|closed|enabled|on|set)$"
)
_WORDS_BY_HINT = {
    "menu": "<nav> <menu> nav navbar navigation menu breadcrumb breadcrumbs pagination pager",
    "footer": "<footer> <address> footer contentinfo",
    "sidebar": "<aside> sidebar complementary",
    "share": "share sharing sharedaddy social",
    "form": "<form> newsletter subscribe subscription signup",
    "teaser": "related relatedposts recommended recommendations teaser teasers excerpt trending "
    "popular",
    "advert": "promo cta advert advertisement ad ads sponsor",
    "dialog": "<dialog> popup modal dialog",
    "byline": "byline author bio meta tags",
    "contents": "toc",
    "note": "disclaimer disclosure caption credit",
    "comments": "comment comments commentlist disqus respond replies webmentions",
    "consent": "cookie cookies consent gdpr onetrust cookiebot cmplz cky",
    "main": "<main> main",
    "article": "<article> article story",
    "header": "<header> header masthead banner topbar announcement",
    "hero": "hero intro lead summary subtitle",
    "content": "content body text",
    "post": "post entry message cooked",
    "writing": "prose markdown rich richtext rte wysiwyg editor",
    "description": "description desc details detail overview features specs specifications",
    "product": "product products",
    "price": "price prices pricing",
    "card": "card cards tile item",
    "list": "grid list listing results collection",
    "carousel": "carousel slider slide swiper slick marquee",
    "review": "review reviews rating ratings testimonial testimonials yotpo jdgm",
    "question": "<details> faq faqs accordion question answer tab tabs",
    "control": "<fieldset> filter filters facet facets sort search dropdown select option options "
    "toolbar actions btn button controls",
    "cart": "cart drawer checkout shipping delivery login account upsell",
    "user": "user username profile avatar signature date time stats reactions",
    "quote": "quote",
    "title": "title heading headline name",
    "widget": "widget more latest recent next prev similar",
    "hidden": "hidden hide mobile tooltip sr sticky",
}
BITS = {hint: 1 << place for place, hint in enumerate(_WORDS_BY_HINT)}
_BIT_OF_WORD = {
    word: BITS[hint] for hint, words in _WORDS_BY_HINT.items() for word in words.split()
}


def mask(*hints: str) -> int:
    return sum(BITS[hint] for hint in hints)


def hints_of(box: Box) -> int:
    return _hints(box.tag, box.names)


@lru_cache(maxsize=16384)
def name_words(names: str) -> frozenset[str]:
    """The words in a class or id: `postBody post__meta` has post, body and meta."""
    return frozenset().union(*map(_words, names.split()))


@lru_cache(maxsize=16384)
def _words(name: str) -> tuple[str, ...]:
    return () if _NOT_A_ROLE.match(name) else tuple(map(str.lower, _WORD.findall(name)))


@lru_cache(maxsize=16384)
def _hints(tag: str, names: str) -> int:
    found = _BIT_OF_WORD.get(f"<{tag}>", 0)
    for word in name_words(names):
        found |= _BIT_OF_WORD.get(word, 0)
    return found
