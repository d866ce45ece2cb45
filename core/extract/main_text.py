"""Chooses a page's main blocks: trafilatura picks, a small model corrects, and rules repair."""

from dataclasses import dataclass

import numpy as np

from sitelens.core.extract.block_features import block_features
from sitelens.core.extract.layout import Flags, Layout
from sitelens.core.extract.network import Array, Network
from sitelens.core.extract.outline import Box
from sitelens.core.extract.pick import trafilatura_pick
from sitelens.core.extract.type_rules import TYPES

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


def select(page: Layout, page_type: str, inputs: dict[str, Array], model: Network) -> Selection:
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
    """The second test catches table listings, where all is links and the first sees 0 of 0."""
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

    Containers of one make count as one: themes split an article around adverts that way.
    """
    makes: dict[tuple[str, str], int] = {}
    make_of: dict[Box | None, int] = {}
    for box in page.boxes:
        names = box.element.get("class", "")
        if box.tag in ("html", "article", "main") or (names and box.tag in _CONTAINERS):
            make_of[box] = makes.setdefault((box.tag, names), len(makes))
        else:
            make_of[box] = make_of[box.parent]
    make = np.array([make_of[block.box] for block in page.blocks])
    own = ~page.furniture & ~page.teaser
    written = np.bincount(make, page.writing * own)
    taken = np.bincount(make, page.writing * own * chosen)
    is_authors = (taken > 0.5 * written) | (written > 0.5 * written.sum())
    return is_authors[make] & own & (page.linked <= 0.7 * page.size)
