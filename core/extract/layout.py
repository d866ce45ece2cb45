"""Tells a page's content from the theme around it: menus, banners, comments, bylines, teasers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress, pairwise
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from sitelens.core.extract.hints import BITS, hints_of, mask
from sitelens.core.extract.outline import Block, Box, Outline
from sitelens.core.extract.perceptron import Array
from sitelens.core.profiles.writing import english_length

_LONGEST_CARD = 1200  # characters
_FEWEST_CARDS = 3
_CUT_SHORT = re.compile(r"(?:\.\.\.|…)\]?$|(?:read more|(?:continue|keep) reading)\W*$", re.I)


def cards(page: Outline, sizes: Array) -> Iterator[slice]:
    """Short, similar items: sibling boxes of one class, or sections under linked headings."""
    runs = defaultdict(list)
    headings = defaultdict(list)
    for box in page.boxes[1:]:
        if box.end - box.start > 1:
            runs[box.parent, box.tag, _first_class(box)].append(slice(box.start, box.end))
        elif box.kind == "heading" and box.parent:
            headings[box.parent, box.tag].append(box.start)
    for (parent, tag), starts in headings.items():
        sections = (slice(*ends) for ends in pairwise([*starts, parent.end]))
        runs[parent, tag, "#"] = [s for s in sections if _is_headline(page.blocks[s.start])]
    for (_, tag, _), run in runs.items():
        # An archive may show long openings or whole posts, each in an <article> under its link.
        short = [
            card
            for card in run
            if sizes[card.stop] - sizes[card.start] < _LONGEST_CARD
            or (tag == "article" and all(_is_headline_in(page.blocks[each]) for each in run[:3]))
        ]
        if len(short) >= _FEWEST_CARDS:
            yield from short


def _first_class(box: Box) -> str:
    """Without its number: WordPress starts each item's classes with one like `post-123`."""
    return box.element.get("class", "").partition(" ")[0].rstrip("0123456789")


def _is_headline_in(card: list[Block]) -> bool:
    return any(map(_is_headline, card[:3]))


def is_teaser(card: list[Block], url: str) -> bool:
    if _CUT_SHORT.search(card[-1].text[-24:]):
        return True
    headline = next(filter(_is_headline, card[:3]), None)
    if headline is None:
        return False
    element = headline.box.element
    link = next(chain(element.iter("a"), element.iterancestors("a")), element)
    # Reviews link their headings too, but to shops, and manuals link theirs to themselves.
    try:
        target = urlsplit(link.get("href", "#self"))
    except ValueError:
        return False
    own = urlsplit(url).netloc.removeprefix("www.")
    return not target.fragment and target.netloc.removeprefix("www.") in ("", own)


def _is_headline(block: Block) -> bool:
    return block.kind == "heading" and block.linked > block.unlinked


Flags = NDArray[np.bool_]

_FURNITURE = mask("menu", "footer", "sidebar", "share", "form", "teaser", "advert", "dialog")
_FURNITURE |= mask("byline", "contents", "note", "comments", "consent")
_PARAGRAPH = 80  # characters outside links
_SHORT_ARTICLE = 800
_LONGEST_NOTICE = 600
_COOKIE_NOTICE = re.compile(
    r"\b(?:we|this (?:web)?site|our (?:web)?site)(?: and our partners| also)? uses? cookies", re.I
)
_ABOUT_CONSENT = re.compile("cookie|consent|privacy|partners|personal", re.I)


@dataclass(frozen=True)
class Layout:
    """An outline's measures and marks, as arrays with an entry for each block."""

    blocks: list[Block]
    boxes: list[Box]
    size: Array
    linked: Array
    writing: Array
    """Characters outside links, in blocks long enough to be paragraphs."""
    consent: Flags
    """In a cookie notice."""
    foreign: Flags
    """In a cookie notice or readers' comments, which no fallback may bring back."""
    furniture: Flags
    """Not content: part of the theme, a cookie notice or a comment."""
    card: Flags
    teaser: Flags
    title: int
    """The block that is the page's main heading, or else the first."""

    def where(self, flags: Flags) -> list[Block]:
        return list(compress(self.blocks, flags.tolist()))


def lay_out(page: Outline, url: str) -> Layout:
    blocks = page.blocks
    size = np.array([english_length(block.text) for block in blocks], dtype=float)
    linked = size * [block.linked for block in blocks] / [len(block.text) for block in blocks]
    writing = np.where(size - linked > _PARAGRAPH, size - linked, 0)
    consent, comments, card, teaser = np.zeros((4, len(blocks)), dtype=bool)

    titles = [box.start for box in page.boxes if box.tag == "h1"]
    titled = {outer for box in page.boxes if box.tag == "h1" for outer in box.lineage()}
    hinted = [
        (box, hints)
        for box in page.boxes
        if ((hints := hints_of(box)) & _FURNITURE or box.hidden)
        and box.tag not in ("html", "body", "main")
        and not _is_chapter(box, blocks)
    ]
    for box, hints in hinted:
        if hints & mask("consent", "comments") and box not in titled:
            (consent if hints & BITS["consent"] else comments)[box.start : box.end] = True
    for at, block in enumerate(blocks):
        if not consent[at] and _is_cookie_notice(block.text):
            consent[_whole_notice(at, blocks, titled)] = True
    foreign = consent | comments

    furniture = foreign | _furniture(hinted, titled, writing * ~foreign)

    for span in cards(page, running_total(size)):
        card[span] = True
        teaser[span] |= is_teaser(blocks[span], url)
    title = next((at for at in titles if not furniture[at]), titles[0] if titles else 0)
    return Layout(
        blocks, page.boxes, size, linked, writing, consent, foreign, furniture, card, teaser, title
    )


def running_total(values: NDArray[np.generic]) -> Array:
    """Cumulative sums from 0, so the sum over a box is `total[box.end] - total[box.start]`."""
    return np.concatenate([[0.0], np.cumsum(values, dtype=float)])


def _furniture(hinted: list[tuple[Box, int]], titled: set[Box], writing: Array) -> Flags:
    """Blocks in boxes that are named as part of the theme, unless such a box holds the article."""
    unnamed = writing.copy()
    for box, _ in hinted:
        if box not in titled:
            unnamed[box.start : box.end] = 0
    rival, written = unnamed.sum(), running_total(writing)
    furniture = np.zeros(len(writing), dtype=bool)
    for box, hints in hinted:
        held = written[box.end] - written[box.start]
        if box in titled:
            is_article = held > 0.2 * written[-1]
        else:
            is_named_one = hints & mask("article", "post", "writing") and not hints & BITS["teaser"]
            is_unrivalled = rival < _SHORT_ARTICLE or held > 5 * rival
            is_article = held > 0.5 * written[-1] and (is_named_one or is_unrivalled)
        if not is_article or held < _SHORT_ARTICLE / 2:
            furniture[box.start : box.end] = True
    return furniture


def _is_chapter(box: Box, blocks: list[Block]) -> bool:
    """Documentation tools make <section id="cookies"> of a subchapter called "Cookies"."""
    return (
        all(
            outer.element.get("class", outer.tag) == "section" and outer.element.get("id")
            for outer in (box, box.parent or box)
        )
        and blocks[box.start].kind == "heading"
    )


def _is_cookie_notice(text: str) -> bool:
    return len(text) < _LONGEST_NOTICE and "ookies" in text and bool(_COOKIE_NOTICE.search(text))


def _whole_notice(at: int, blocks: list[Block], titled: set[Box]) -> slice:
    """Grow from "We use cookies" to the largest box that talks of nothing else."""
    notice = slice(at, at + 1)
    for box in blocks[at].box.lineage():
        if box in titled or box.end - box.start > 60:
            break
        texts = (block.text for block in blocks[box.start : box.end] if block.unlinked > _PARAGRAPH)
        if box.tag in ("html", "body") or not all(map(_ABOUT_CONSENT.search, texts)):
            break
        notice = slice(box.start, box.end)
    return notice
