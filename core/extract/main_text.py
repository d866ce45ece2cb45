"""Chooses a page's main blocks: trafilatura picks, a small model corrects, and rules repair."""

import re
from dataclasses import dataclass

import numpy as np
from lxml.etree import SubElement
from lxml.html import Element, HtmlElement
from trafilatura import bare_extraction
from trafilatura.settings import Document, Extractor

from sitelens.core.extract.block_features import block_features
from sitelens.core.extract.hints import hints_of, mask
from sitelens.core.extract.layout import Flags, Layout
from sitelens.core.extract.outline import Box
from sitelens.core.extract.page_type import TYPES
from sitelens.core.extract.perceptron import Array, Perceptron

_OPTIONS = Extractor(output_format="python", fast=True, comments=False)
_LANDMARKS = {"main", "article", "section"}
_MAY_HOLD_CONTENT = mask("main", "article", "content", "post")
_NUMBER = re.compile(r"^(\d+) x", re.M)
_LONGEST_STAND_IN = 400
_MOST_BLOCKS = 4000


def trafilatura_pick(page: Layout, allowed: Flags) -> Flags:
    """The blocks that trafilatura picks from a skeleton, where each is a number and some filler.

    That is several times faster than the whole page, and the numbers map straight back to blocks.
    """
    root = Element("html")
    nodes: dict[Box, HtmlElement] = {page.boxes[0]: SubElement(root, "body")}
    for number in np.flatnonzero(allowed)[:_MOST_BLOCKS].tolist():
        block = page.blocks[number]
        paragraph = SubElement(_node(block.box, nodes), "p")
        size, linked = round(page.size[number]), round(page.linked[number])
        paragraph.text = f"{number} " + "x" * max(1, min(size - linked, _LONGEST_STAND_IN))
        if linked:
            SubElement(paragraph, "a", href="/").text = "x" * min(linked, _LONGEST_STAND_IN)
    picked = np.zeros(len(page.blocks), dtype=bool)
    if isinstance(document := bare_extraction(root, options=_OPTIONS), Document):
        picked[[int(number) for number in _NUMBER.findall(document.text or "")]] = True
    return picked


def _node(box: Box, nodes: dict[Box, HtmlElement]) -> HtmlElement:
    """Leave out boxes that only wrap one thing, unless their names may mark the content."""
    if box not in nodes and box.parent:
        node = _node(box.parent, nodes)
        count = box.end - box.start
        is_named = hints_of(box) & _MAY_HOLD_CONTENT and box.names.isprintable()
        if count > 1 and (is_named or count < box.parent.end - box.parent.start):
            node = SubElement(node, box.tag if box.tag in _LANDMARKS else "div")
            for name in ("class", "id") if is_named else ():
                if value := box.element.get(name):
                    node.set(name, " ".join(value.split()))
        nodes[box] = node
    return nodes[box]


_WRITTEN_TYPES = {"article", "documentation", "service", "other"}
_CONTAINERS = {"div", "section", "aside", "header", "td"}


@dataclass(frozen=True)
class Selection:
    chosen: Flags
    own: Flags
    """The chosen blocks that are not furniture, such as a byline."""
    quality: float
    """The F1 that the model expects of this choice."""
    used_fallback: bool


def model_inputs(page: Layout, type_shares: Array) -> dict[str, Array]:
    columns = block_features(page, trafilatura_pick(page, ~page.furniture))
    for kind, share in zip(TYPES, type_shares, strict=True):
        columns[f"type_{kind}"] = np.full(len(page.blocks), share)
    return columns


def select(page: Layout, page_type: str, inputs: dict[str, Array], model: Perceptron) -> Selection:
    logits = model(np.column_stack([inputs[name] for name in model.inputs]))[:, 0]
    # A forum's posts are often marked up as comments.
    allowed = ~(page.consent if page_type == "forum" else page.foreign)
    chance = allowed * (1 + np.tanh(logits / 2)) / 2
    chosen = _likeliest(chance, page.size) & allowed
    if page_type in _WRITTEN_TYPES:
        chosen |= _rest_of_containers(page, chosen)
    content = allowed & ~page.furniture
    body = allowed if is_scrap(page, content, allowed) else content
    if used_fallback := is_scrap(page, chosen, body):
        chosen |= body
    own = chosen & ~page.furniture
    if is_scrap(page, own, chosen):  # the theme gave the article a furniture's name
        own = chosen
    elif page_type in ("article", "documentation") and (page.writing * own).any():
        last_paragraph = np.flatnonzero(page.writing * own)[-1]
        chosen[last_paragraph:] = own[last_paragraph:]
    expected = chance * page.size
    quality = 2 * expected[chosen].sum() / max(page.size[chosen].sum() + expected.sum(), 1)
    return Selection(chosen, own, float(quality), used_fallback)


def is_scrap(page: Layout, part: Flags, body: Flags) -> bool:
    """Whether `part` is too little of `body`. Links count once, for listings made only of them."""
    unlinked = page.size - page.linked
    return any(
        sizes[body].sum() >= least and sizes[part].sum() < share * sizes[body].sum()
        for sizes, least, share in ((unlinked, 200, 0.15), (page.size, 1000, 0.05))
    )


def _likeliest(chance: Array, size: Array) -> Flags:
    """Cut where the expected F1 peaks, so that an unsure page still yields its best guess."""
    order = np.argsort(-chance, kind="stable")
    found = np.cumsum((chance * size)[order])
    best = np.argmax(found / (np.cumsum(size[order]) + found[-1]))
    return chance >= chance[order[best]]


def _rest_of_containers(page: Layout, chosen: Flags) -> Flags:
    """Take the author's containers whole, so that the theme can't sway single paragraphs.

    Those with the same tag and class count as one, since themes split an article around adverts.
    """
    groups: dict[tuple[str, str], int] = {}
    group_of: dict[Box | None, int] = {}
    for box in page.boxes:
        names = box.element.get("class", "")
        if box.tag in ("html", "article", "main") or (names and box.tag in _CONTAINERS):
            group_of[box] = groups.setdefault((box.tag, names), len(groups))
        else:
            group_of[box] = group_of[box.parent]
    group = np.array([group_of[block.box] for block in page.blocks])
    own = ~page.furniture & ~page.teaser
    written = np.bincount(group, page.writing * own)
    taken = np.bincount(group, page.writing * own * chosen)
    is_authors = (taken > 0.5 * written) | (written > 0.5 * written.sum())
    return is_authors[group] & own & (page.linked <= 0.7 * page.size)
