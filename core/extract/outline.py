"""Bytes to a tree and one walk that makes blocks of its text and boxes of its tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias
from unicodedata import normalize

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


Kind = Literal["paragraph", "heading", "item", "quote", "cell", "data", "code", "caption"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6", "dt", "summary", "legend"], "heading"),
    "li": "item",
    "blockquote": "quote",
    "td": "cell",
    "th": "data",
    "pre": "code",
    "xmp": "code",
    "figcaption": "caption",
    "caption": "caption",
    "figure": "caption",
}
_FINAL_KINDS = {"heading", "data", "code", "caption"}
_BOX_TAGS = {
    *_KINDS,
    *"""address article aside body center dd details dialog div dl fieldset footer form header
    hgroup hr main menu nav ol p section table tr ul""".split(),
}
_UNSEEN_TAGS = {
    *"""audio canvas datalist head iframe map noscript object rp rt script select style svg
    template textarea title video annotation""".split()
}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_HIDDEN_CLASS = re.compile(r"sr-only|screen-reader|visually-?hidden|headerlink|sidenote", re.I)
_NOTE_MARK = re.compile(r"\s*\[\w{1,3}\]\s*")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060-\u2064\ufeff\ufffe\uffff]")
# Style sheets set <span>Boots</span><span>$90</span> apart.
_RUN_ON = re.compile(r"[a-z)!?:%][A-Z0-9$£€]|[0-9.][A-Z$£€]")
_LONGEST_HEADING = 160
_LEAST_PAGE = 500  # characters


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. It holds `blocks[start:end]`."""

    element: Element
    tag: str
    names: str
    """Its class, id and role."""
    parent: "Box | None"
    kind: Kind
    hidden: bool
    start: int
    end: int = 0

    def lineage(self) -> Iterator["Box"]:
        box: Box | None = self
        while box:
            yield box
            box = box.parent


@dataclass(slots=True, eq=False)
class Block:
    """One line of text, with its whitespace collapsed."""

    text: str
    kind: Kind
    linked: int
    """How many of its characters are in links."""
    box: Box

    @property
    def unlinked(self) -> int:
        return len(self.text) - self.linked


@dataclass
class Outline:
    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    """Those with text, in document order, after the root."""


def outline(root: Element) -> Outline:
    page = _walk(root)
    # Some forums and blogs keep the whole page in <noscript> for readers like us.
    if sum(len(block.text) for block in page.blocks) < _LEAST_PAGE:
        spares = [
            e for e in root.iter("noscript") if len(e.xpath("normalize-space()")) > _LEAST_PAGE
        ]
        for element in spares:
            element.tag = "div"
        return _walk(root) if spares else page
    return page


def _walk(root: Element) -> Outline:
    walk = _Walk(root)
    walk.enter(root, 0, 0)
    walk.close_box()
    return walk.outline


_LINK, _BOLD, _ITALIC, _CODE = 1, 2, 4, 8
_STYLES = {"b": _BOLD, "strong": _BOLD, "i": _ITALIC, "em": _ITALIC, "code": _CODE, "button": _LINK}
_ALL_STYLES = _LINK | _BOLD | _ITALIC | _CODE


class _Walk:
    def __init__(self, root: Element) -> None:
        self.box = Box(root, "html", "", None, "paragraph", False, 0)
        self.outline = Outline(boxes=[self.box])
        self.parts: list[str] = []
        self.linked = 0
        self.shared_style = _ALL_STYLES
        self.after_break = self.after_inline = self.after_image = self.under_image = False

    def enter(self, element: Element, style: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(Reason.TOO_DEEP, f"elements are nested over {MAX_DEPTH} deep")
        if text := element.text:
            self.write(text, style)
        for child in element:
            tag = child.tag
            if tag in _BOX_TAGS:
                self.open_box(child, tag)
                self.enter(child, style, depth + 1)
                self.close_box()
            elif tag == "br":
                self.after_break = True
            elif tag == "img":
                self.after_image = True
            elif tag not in _UNSEEN_TAGS and not _is_aside_from_sentence(child, tag):
                is_link = tag == "a" and child.get("href") is not None
                self.enter(child, style | (_LINK if is_link else _STYLES.get(tag, 0)), depth + 1)
                self.after_inline = not child.tail and self.box.kind != "code"
            if text := child.tail:
                self.write(text, style)

    def open_box(self, element: Element, tag: str) -> None:
        self.flush()
        parent, get = self.box, element.get
        kind = parent.kind
        if kind not in _FINAL_KINDS and not (tag == "li" and kind != "paragraph"):
            kind = _KINDS.get(tag, kind)
        if tag == "table" and _has_header_cells(element):
            kind = "data"
        names = f"{get('class', '')} {get('id', '')} {get('role', '')}".strip()
        start = len(self.outline.blocks)
        self.box = Box(element, tag, names, parent, kind, _is_hidden(element), start)
        self.outline.boxes.append(self.box)

    def close_box(self) -> None:
        self.flush()
        self.box.end = len(self.outline.blocks)
        if self.box.start == self.box.end and self.box.parent:
            self.outline.boxes.pop()
        self.box = self.box.parent or self.box

    def write(self, text: str, style: int) -> None:
        if words := text.strip():
            # A <br> before a small letter only wraps a sentence.
            if self.after_break and words[0].islower():
                self.parts.append(" ")
            elif self.after_break:
                self.flush()
            elif (
                self.after_inline
                and not style & _CODE
                and self.parts
                and _RUN_ON.match(self.parts[-1][-1] + text[0])
            ):
                self.parts.append(" ")
            if self.shared_style == _ALL_STYLES:
                self.under_image = self.after_image
            self.after_break = self.after_image = False
            self.shared_style &= style
            if style & _LINK:
                self.linked += len(" ".join(words.split())) + 1
        elif not self.parts:
            return
        self.parts.append(text)
        self.after_inline = False

    def flush(self) -> None:
        if not self.parts:
            return
        visible = normalize("NFC", _INVISIBLE.sub("", "".join(self.parts)))
        if text := " ".join(visible.split()):
            block = Block(text, self.kind_of(text), min(self.linked, len(text)), self.box)
            self.outline.blocks.append(block)
        self.parts, self.linked, self.shared_style = [], 0, _ALL_STYLES

    def kind_of(self, text: str) -> Kind:
        """Authors fake headings with bold and captions with italics."""
        if self.box.kind in _FINAL_KINDS:
            return self.box.kind
        if self.shared_style & _CODE:
            return "code"
        if self.shared_style & _BOLD and len(text) <= _LONGEST_HEADING:
            return "heading"
        if self.shared_style & _ITALIC and self.under_image:
            return "caption"
        return self.box.kind


def _is_hidden(element: Element) -> bool:
    style = element.get("style")
    return element.get("hidden") is not None or bool(style and _HIDDEN_STYLE.search(style))


def _is_aside_from_sentence(element: Element, tag: str) -> bool:
    """Footnote marks, and words meant only for screen readers."""
    if tag == "sup":
        return element.find("a") is not None or bool(_NOTE_MARK.fullmatch(element.text or ""))
    if tag == "a" and len(element) == 1 and element[0].tag == "sup" and not element.text:
        return True
    names = element.get("class")
    return bool(names and _HIDDEN_CLASS.search(names)) or (tag == "span" and _is_hidden(element))


def _has_header_cells(table: Element) -> bool:
    return any(table.find(path) is not None for path in ("thead", "tr/th", "tbody/tr/th"))
