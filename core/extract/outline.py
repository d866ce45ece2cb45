"""One walk through a page's tree, which makes blocks of its text and boxes of its tags."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate
from typing import Literal

from sitelens.core.extract.markup import MAX_DEPTH, Element, Unreadable
from sitelens.core.profiles.writing import english_length
from sitelens.core.records.rejection import Reason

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
    template textarea title video annotation noembed noframes progress meter""".split()
}
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_ASIDE_CLASS = re.compile(r"sr-only|screen-reader|visually-?hidden|headerlink|sidenote", re.I)
_HIDING_CLASSES = {"sr-only", "screen-reader-text", "visually-hidden", "visuallyhidden"}
_NOTE_MARK = re.compile(r"\s*\[\w{1,3}\]\s*")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufffe\uffff]")
# Style sheets set <span>Boots</span><span>$90</span> apart.
_RUN_ON = re.compile(r"[a-z)!?:%][A-Z0-9$£€]|[0-9.][A-Z$£€]")
_LONGEST_HEADING, _LONGEST_LABEL = 160, 60
_COMMAS = ("、", "，")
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


Part = tuple[str, Element, bool]
"""A run of text, the element that holds it, and whether it is in a link."""


@dataclass(slots=True, eq=False)
class Block:
    """One line of text, with its whitespace collapsed."""

    text: str
    kind: Kind
    linked: int
    """How many of its characters are in links."""
    box: Box
    parts: list[Part]
    has_hidden_span: bool

    @property
    def unlinked(self) -> int:
        return len(self.text) - self.linked

    @property
    def size(self) -> float:
        """Its length, comparable between scripts."""
        return english_length(self.text)


@dataclass
class Outline:
    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    """Those with text, in document order, after the root."""

    def keeping(self, parts: Mapping[Block, list[Part]]) -> "Outline":
        """A copy in which these blocks have only these parts. What is left empty is dropped."""
        blocks = []
        for block in self.blocks:
            if block in parts:
                text, linked = _joined(parts[block])
                block = replace(block, text=text, linked=linked, parts=parts[block])
            blocks.append(block)
        places = [0, *accumulate(1 if block.text else 0 for block in blocks)]
        boxes: dict[Box | None, Box] = {}
        for box in self.boxes:
            start, end = places[box.start], places[box.end]
            if start < end or not box.parent:
                parent = boxes.get(box.parent)
                boxes[box] = Box(
                    box.element, box.tag, box.names, parent, box.kind, box.hidden, start, end
                )
        kept = [
            Block(b.text, b.kind, b.linked, boxes[b.box], b.parts, b.has_hidden_span)
            for b in blocks
            if b.text
        ]
        return Outline(kept, list(boxes.values()))


def _joined(parts: list[Part]) -> tuple[str, int]:
    """The line, and how many of its characters are in links."""
    text = " ".join((parts[0][0] if len(parts) == 1 else "".join([p[0] for p in parts])).split())
    if not text.isprintable():
        text = " ".join(_CONTROLS.sub("", text).split())
    links = [words for part in parts if part[2] and (words := part[0].split())]
    return text, min(sum([len(" ".join(words)) + 1 for words in links]), len(text))


def outline(root: Element) -> Outline:
    for element in root.iter("bdo"):  # It is drawn as text between these two characters is.
        if element.get("dir", "").lower() == "rtl" and element.text:
            element.text = f"\u202e{element.text}\u202c"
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
        self.parts: list[Part] = []
        self.has_hidden_span = False
        self.shared_style = _ALL_STYLES
        self.after_break = self.after_inline = self.after_image = self.under_image = False

    def enter(self, element: Element, style: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(Reason.TOO_DEEP, f"elements are nested over {MAX_DEPTH} deep")
        if (text := element.text) and (self.parts or not text.isspace()):
            self.write(text, element, style)
        for child in element:
            tag = child.tag
            if tag in _BOX_TAGS:
                if self.parts:
                    self.flush()
                if len(child) or child.text:
                    self.open_box(child, tag)
                    self.enter(child, style, depth + 1)
                    self.close_box()
            elif tag == "br":
                self.after_break = True
            elif tag == "img":
                self.after_image = True
            elif tag not in _UNSEEN_TAGS and not _is_aside_from_sentence(child, tag):
                self.has_hidden_span |= tag == "span" and (
                    _is_hidden(child.get) or _has_hiding_class(child)
                )
                is_link = tag == "a" and child.get("href") is not None
                self.enter(child, style | (_LINK if is_link else _STYLES.get(tag, 0)), depth + 1)
                self.after_inline = not child.tail and self.box.kind != "code"
            if (text := child.tail) and (self.parts or not text.isspace()):
                self.write(text, element, style)

    def open_box(self, element: Element, tag: str) -> None:
        parent = self.box
        kind = parent.kind
        if kind not in _FINAL_KINDS and not (tag == "li" and kind != "paragraph"):
            kind = _KINDS.get(tag, kind)
        if tag == "table" and _has_header_cells(element):
            kind = "data"
        names, hidden = "", False
        if attributes := element.items():
            get = dict(attributes).get
            names = f"{get('class', '')} {get('id', '')} {get('role', '')}".strip()
            hidden = _is_hidden(get)
        self.box = Box(element, tag, names, parent, kind, hidden, len(self.outline.blocks))
        self.outline.boxes.append(self.box)

    def close_box(self) -> None:
        if self.parts:
            self.flush()
        self.box.end = len(self.outline.blocks)
        if self.box.start == self.box.end and self.box.parent:
            self.outline.boxes.pop()
        self.box = self.box.parent or self.box

    def write(self, text: str, holder: Element, style: int) -> None:
        if words := text.strip():
            # A <br> before a small letter, or after a CJK comma, only wraps a sentence.
            if self.after_break and words[0].islower():
                text = f" {text}"
            elif self.after_break and self.parts and self.parts[-1][0].rstrip().endswith(_COMMAS):
                text = text.lstrip()
            elif self.after_break:
                self.flush()
            elif (
                self.after_inline
                and not style & _CODE
                and self.parts
                and _RUN_ON.match(self.parts[-1][0][-1] + text[0])
            ):
                text = f" {text}"
            if self.shared_style == _ALL_STYLES:
                self.under_image = self.after_image
            self.after_break = self.after_image = False
            self.shared_style &= style
        self.parts.append((text, holder, bool(style & _LINK)))
        self.after_inline = False

    def flush(self) -> None:
        if not self.parts:
            return
        text, linked = _joined(self.parts)
        if text:
            kind = self.kind_of(text)
            self.outline.blocks.append(
                Block(text, kind, linked, self.box, self.parts, self.has_hidden_span)
            )
        self.parts, self.has_hidden_span, self.shared_style = [], False, _ALL_STYLES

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


def _is_hidden(attribute: Callable[[str], str | None]) -> bool:
    style = attribute("style")
    return attribute("hidden") is not None or bool(style and _HIDDEN_STYLE.search(style))


def _is_aside_from_sentence(element: Element, tag: str) -> bool:
    """Footnote marks, and words meant only for screen readers."""
    if tag == "sup":
        return element.find("a") is not None or bool(_NOTE_MARK.fullmatch(element.text or ""))
    if tag == "a" and len(element) == 1 and element[0].tag == "sup" and not element.text:
        return True
    names = element.get("class")
    if not names or not _is_named_as_aside(names):
        return False
    # More than a label may be hidden prose, which is counted before it is taken out.
    return not _has_hiding_class(element) or sum(map(len, element.itertext())) < _LONGEST_LABEL


@lru_cache(maxsize=4096)
def _is_named_as_aside(names: str) -> bool:
    return bool(_ASIDE_CLASS.search(names))


def _has_hiding_class(element: Element) -> bool:
    return not _HIDING_CLASSES.isdisjoint(element.get("class", "").split())


def _has_header_cells(table: Element) -> bool:
    return any(table.find(path) is not None for path in ("thead", "tr/th", "tbody/tr/th"))
