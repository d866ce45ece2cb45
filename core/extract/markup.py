"""Bytes to a tree of elements, within limits that keep a hostile page cheap."""

import re
from typing import TypeAlias

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitelens.core.records.rejection import Reason, Rejection

Element: TypeAlias = etree._Element

MAX_BYTES = 10_000_000
MAX_ELEMENTS = 100_000
MAX_DEPTH = 512  # where browsers stop nesting
# Browsers read on past a stray end of page, such as that of an embedded widget.
_PAGE_END = re.compile(r"</(?:body|html|BODY|HTML)>")


class Unreadable(Exception):
    """The page is empty or past a limit."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.rejection = Rejection(reason, detail)


def decode(body: bytes, content_type: str) -> str:
    if len(body) > MAX_BYTES:
        raise Unreadable(Reason.TOO_LARGE, f"{len(body):,} bytes, the limit is {MAX_BYTES:,}")
    return html_to_unicode(content_type, body)[1]


def parse(html: str) -> Element:
    # Without huge_tree, libxml2 silently drops whatever follows a depth of 256.
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root = etree.fromstring(_PAGE_END.sub("", html).replace("\0", "").encode(), parser)
    if root is None:
        raise Unreadable(Reason.EMPTY, "the page has no content")
    if (count := int(root.xpath("count(//*)"))) > MAX_ELEMENTS:
        raise Unreadable(Reason.TOO_LARGE, f"{count:,} elements, the limit is {MAX_ELEMENTS:,}")
    return root
