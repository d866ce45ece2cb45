"""A parsed page. Its type is found first, since that can spare the cost of its main text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sitelens.core.extract.disguises import Undisguised, undisguise
from sitelens.core.extract.hidden import without_hidden
from sitelens.core.extract.layout import Layout, lay_out
from sitelens.core.extract.main_text import model_inputs, select
from sitelens.core.extract.markup import Element, decode, parse
from sitelens.core.extract.metadata import Metadata, metadata
from sitelens.core.extract.outline import Block, Outline, outline
from sitelens.core.extract.page_type import PageType, page_type, type_features
from sitelens.core.extract.perceptron import Perceptron
from sitelens.core.records.page import Clue

_LEAST_CONTENT = 200  # characters
_WAITING = re.compile(r"\bloading\b|javascript|please wait", re.I)
_MOUNT_POINTS = (
    "//main | //article | //app-root | //*[contains(' root app __next __nuxt ___gatsby content"
    " main post article ', concat(' ', @id, ' ')) and @id != '']"
)
_SCRIPTS = "boolean(//script[not(contains(@type, 'json'))])"


@dataclass(frozen=True)
class Document:
    url: str
    html: str
    root: Element
    layout: Layout
    about: Metadata
    hidden_text: Clue | None
    letters: Undisguised

    @property
    def needs_scripts(self) -> bool:
        shown = self.layout.size[~self.layout.furniture].sum()
        written = self.layout.writing[~self.layout.consent].sum()
        if shown >= _LEAST_CONTENT or written >= 1000 or not self.root.xpath(_SCRIPTS):
            return False
        # A heading with a line of text under it is a whole page, only a short one.
        content = self.layout.where(~self.layout.furniture)
        has_text = any(b.kind != "heading" and b.unlinked > 30 for b in content)
        is_waiting = any(_WAITING.search(block.text) for block in content) or any(
            not "".join(mount.itertext()).strip() or _WAITING.search("".join(mount.itertext()))
            for mount in self.root.xpath(_MOUNT_POINTS)[:20]
        )
        return is_waiting or not has_text


@dataclass(frozen=True)
class MainText:
    blocks: list[Block]
    own_blocks: list[Block]
    """Without the furniture and teasers that are part of the main text."""
    teaser_share: float = 0.0
    quality: float = 0.0
    used_fallback: bool = False

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)


def open_document(
    url: str, body: bytes, content_type: str, sheets: Iterable[tuple[str, str]] = ()
) -> Document:
    """`sheets` holds the address and text of linked style sheets. Raises `Unreadable`."""
    html = decode(body, content_type)
    root = parse(html)
    page, hidden_text = without_hidden(outline(root), url, dict(sheets))
    page, letters = _undisguised(page)
    about = metadata(root, page, url)
    return Document(url, html, root, lay_out(page, url), about, hidden_text, letters)


def _undisguised(page: Outline) -> tuple[Outline, Undisguised]:
    """The whole page is looked at together, since that tells which script it is written in."""
    written = "\n".join([block.text for block in page.blocks])
    letters = undisguise(written)
    if letters.text == written:
        return page, letters
    for block, line in zip(page.blocks, letters.text.split("\n"), strict=True):
        if line != block.text:
            line = " ".join(line.split())
            block.text, block.linked = line, block.linked * len(line) // len(block.text)
    return page if all(block.text for block in page.blocks) else page.keeping({}), letters


def type_of(document: Document, model: Perceptron) -> PageType:
    return page_type(type_features(document.url, document.about, document.layout), model)


def main_text(document: Document, kind: PageType, model: Perceptron) -> MainText:
    page = document.layout
    if not page.blocks:
        return MainText([], [])
    found = select(page, kind.name, model_inputs(page, kind.shares), model)
    return MainText(
        page.where(found.chosen),
        page.where(found.own & ~page.teaser),
        float(page.size[found.own & page.teaser].sum() / max(page.size[found.own].sum(), 1)),
        found.quality,
        found.used_fallback,
    )
