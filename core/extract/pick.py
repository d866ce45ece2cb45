"""Asks trafilatura which blocks are the main text."""

import re

import numpy as np
from lxml.etree import SubElement
from lxml.html import Element, HtmlElement
from trafilatura import bare_extraction
from trafilatura.settings import Document, Extractor

from sitelens.core.extract.hints import hints_of, mask
from sitelens.core.extract.layout import Flags, Layout
from sitelens.core.extract.outline import Box

_OPTIONS = Extractor(output_format="python", fast=True, comments=False)
_LANDMARKS = {"main", "article", "section"}
_MAY_HOLD_CONTENT = mask("main", "article", "content", "post")
_NUMBER = re.compile(r"^(\d+) x", re.M)
_LONGEST_STAND_IN = 400
_MOST_BLOCKS = 4000


def trafilatura_pick(page: Layout, allowed: Flags) -> Flags:
    """Show it a skeleton of the page, in which each block is a number and filler of its length.

    It reads that several times faster than the page, and its answer maps straight back to blocks.
    """
    root = Element("html")
    nodes: dict[Box, HtmlElement] = {page.boxes[0]: SubElement(root, "body")}
    for number in np.flatnonzero(allowed)[:_MOST_BLOCKS].tolist():
        block = page.blocks[number]
        paragraph = SubElement(_node(block.box, nodes), "p")
        paragraph.text = f"{number} " + "x" * max(1, min(block.unlinked, _LONGEST_STAND_IN))
        if block.linked:
            SubElement(paragraph, "a", href="/").text = "x" * min(block.linked, _LONGEST_STAND_IN)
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
