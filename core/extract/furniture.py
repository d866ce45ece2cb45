"""Finds the theme around the content: menus, banners, comments, bylines and teasers."""

import re
from functools import lru_cache
from itertools import accumulate

from sitelens.core.extract.outline import Block, Box, Outline

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Classes that tell a post's subject or a page's state, such as `tag-cookies` and `has-sidebar`.
_NOT_A_ROLE = re.compile(r"(?<!\S)(?:tag|category|has|with|no|is|format|type)-\S+|\S*[:\[]\S*")
_TAGS = {"nav", "aside", "footer", "form", "dialog", "menu", "address"}
_FURNITURE = frozenset(
    """nav navbar navigation menu breadcrumb breadcrumbs pagination pager sidebar footer
    contentinfo complementary share sharing sharedaddy social newsletter subscribe subscription
    signup related relatedposts recommended recommendations teaser teasers excerpt trending
    popular promo cta advert advertisement ad ads sponsor popup modal dialog byline author bio
    meta tags toc disclaimer disclosure caption credit""".split()
)
_COMMENTS = frozenset("comment comments commentlist disqus respond replies webmentions".split())
_CONSENT = frozenset("cookie cookies consent gdpr onetrust cookiebot cmplz cky".split())


@lru_cache(maxsize=8192)
def name_words(names: str) -> frozenset[str]:
    """The words in a class or id: `postBody post__meta` has post, body and meta."""
    return frozenset(word.lower() for word in _WORD.findall(_NOT_A_ROLE.sub("", names)))


def content_blocks(page: Outline) -> list[Block]:
    sums = [0, *accumulate(b.unlinked if b.unlinked > 80 else 0 for b in page.blocks)]
    dropped = [False] * len(page.blocks)
    titles = [box.start for box in page.boxes if box.tag == "h1"]
    for box in page.boxes:
        if box.start == box.end or box.tag in ("body", "main", "html"):
            continue
        words = name_words(box.names)
        if words & (_COMMENTS | _CONSENT):
            drop = not any(box.start <= at < box.end for at in titles)
        else:
            drop = (box.tag in _TAGS or box.hidden or bool(words & _FURNITURE)) and (
                sums[box.end] - sums[box.start] <= 0.5 * sums[-1]
            )
        if drop:
            dropped[box.start : box.end] = [True] * (box.end - box.start)
    return [b for b, d in zip(page.blocks, dropped, strict=True) if not d]
