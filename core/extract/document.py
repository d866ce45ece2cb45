"""A parsed page. Its type is found first, since that can spare the cost of its main text."""

from dataclasses import dataclass

from sitelens.core.extract.layout import Layout, lay_out
from sitelens.core.extract.main_text import model_inputs, select
from sitelens.core.extract.metadata import Metadata, metadata
from sitelens.core.extract.outline import Block, Element, decode, outline, parse
from sitelens.core.extract.page_type import PageType, page_type, type_features
from sitelens.core.extract.perceptron import Perceptron

_LEAST_CONTENT = 200  # characters
_SCRIPTS = "boolean(//script[not(contains(@type, 'json'))])"


@dataclass(frozen=True)
class Document:
    url: str
    html: str
    root: Element
    layout: Layout
    about: Metadata

    @property
    def needs_scripts(self) -> bool:
        shown = self.layout.size[~self.layout.furniture].sum()
        written = self.layout.writing[~self.layout.consent].sum()
        return bool(shown < _LEAST_CONTENT and written < 1000 and self.root.xpath(_SCRIPTS))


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


def open_document(url: str, body: bytes, content_type: str) -> Document:
    """Raises `Unreadable`."""
    html = decode(body, content_type)
    root = parse(html)
    page = outline(root)
    return Document(url, html, root, lay_out(page, url), metadata(root, page, url))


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
