"""Finds runs of cards, and among them the teasers that lead to a site's other pages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from urllib.parse import urlsplit

from sitelens.core.extract.network import Array
from sitelens.core.extract.outline import Block, Outline

_LONGEST_CARD = 1200  # characters
_FEWEST_CARDS = 3
_CUT_SHORT = re.compile(r"(?:\.\.\.|…)\]?$|(?:read more|(?:continue|keep) reading)\W*$", re.I)


def cards(page: Outline, sizes: Array) -> Iterator[slice]:
    """Short siblings of one make: boxes, or what follows each of a row of linked headings."""
    runs = defaultdict(list)
    headings = defaultdict(list)
    for box in page.boxes[1:]:
        make = box.parent, box.tag, box.element.get("class", "").partition(" ")[0]
        if box.end - box.start > 1:
            runs[make].append(slice(box.start, box.end))
        elif box.kind == "heading" and box.parent:
            headings[box.parent, box.tag].append(box.start)
    for (parent, tag), starts in headings.items():
        sections = (slice(*ends) for ends in pairwise([*starts, parent.end]))
        runs[parent, tag, "#"] = [s for s in sections if _is_headline(page.blocks[s.start])]
    for run in runs.values():
        short = [card for card in run if sizes[card.stop] - sizes[card.start] < _LONGEST_CARD]
        if len(short) >= _FEWEST_CARDS:
            yield from short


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
    return not target.fragment and target.netloc in ("", urlsplit(url).netloc)


def _is_headline(block: Block) -> bool:
    return block.kind == "heading" and block.linked > block.unlinked
