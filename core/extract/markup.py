"""Bytes to a tree of elements, within limits that keep a hostile page cheap."""

import re
from typing import TypeAlias

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitelens.core.records.rejection import Reason, Rejection

Element: TypeAlias = etree._Element

MAX_BYTES = 10_000_000
MAX_ELEMENTS = 100_000
MAX_ATTRIBUTES = 500  # on one tag; building it takes time that grows with their square
MAX_DEPTH = 512  # where browsers stop nesting
# Browsers read on past a stray end of page, such as that of an embedded widget.
_PAGE_END = re.compile(r"</(?:body|html|BODY|HTML)>")
_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_REST_OF_TAG = rf"(?:{_ATTRIBUTE}){{0,{MAX_ATTRIBUTES}}}+[\s/]*+(?:>|\Z)"
_RAW_TEXT = "|".join(
    rf"{tag}(?![^\s/>]){_REST_OF_TAG}(?:[^<]++|<(?!/{tag}))*+"
    for tag in ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")
)
# Runs through a page as a tokenizer would, and fails at a tag that has too many attributes.
_WITHIN_LIMIT = re.compile(
    rf"(?:[^<]++|<(?:!--.*?(?:--!?>|\Z)|(?![a-z])|{_RAW_TEXT}|[^\s/>]++{_REST_OF_TAG}))*+",
    re.I | re.S | re.A,
)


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
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True, collect_ids=False
    )
    html = _PAGE_END.sub("", html).replace("\0", "")
    if not _WITHIN_LIMIT.fullmatch(html):
        raise Unreadable(Reason.TOO_LARGE, f"a tag has over {MAX_ATTRIBUTES} attributes")
    root = etree.fromstring(html.encode(), parser)
    if root is None:
        raise Unreadable(Reason.EMPTY, "the page has no content")
    if (count := int(root.xpath("count(//*)"))) > MAX_ELEMENTS:
        raise Unreadable(Reason.TOO_LARGE, f"{count:,} elements, the limit is {MAX_ELEMENTS:,}")
    return root
