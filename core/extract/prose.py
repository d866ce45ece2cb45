"""The author's running text, and how a text divides among links, code, lists and paragraphs."""

import re
from collections.abc import Sequence

from sitelens.core.extract.outline import Block

_CREDIT = re.compile(
    r"""\W*(?:
      (?:By|BY)\ (?:[A-Z][\w.'’-]*+,?\ ?|and\ ){2,}(?:$|[|·•—–(]|on\ |in\ |\d)
    | (?i:(?:written|posted|published|updated|last\ updated|reviewed|edited|filed)
          (?:\ by\b|:|\ (?:on|in|under|at|\w+\.?\ \d+)\b.{0,70}$))
    | (?i:(?:this\ (?:article|post|story)\ (?:was\ )?)?
          (?:originally|first)\ (?:published|appeared|posted))
    | (?i:(?:photo|image|picture|illustration)s?(?:\ (?:by|credits?|courtesy|via|source)\b|:))
    | (?i:(?:sources?|credits?|authors?|tags|related|read\ (?:more|also|next)|see\ also)\s*:)
    | (?i:fig(?:ure|\.)\ ?\d+\s*[:.–—-])
    | (?i:the\ post\ .*\ appeared\ first\ on)
    | (?:©|Copyright\ (?:©|\(c\)|\d{4}))
    )""",
    re.X,
)
_LONGEST_CREDIT = 250
# Markdown and template code that a site failed to render.
_RAW_MARKUP = re.compile(r"#{1,6} |\{[{%]|```|\|.*\||!\[")


def authored_lines(blocks: Sequence[Block], title: str) -> list[str]:
    """Leave out headings, code, tables, captions, credits, links to elsewhere and quotations."""
    kept = [block for block in blocks if _is_running_text(block) and block.text != title]
    total = sum(len(block.text) for block in kept)
    kinds = {"paragraph", "item"}
    for kind in ("quote", "cell"):
        # Old pages lay out a whole article with a table, or indent it with <blockquote>.
        if sum(len(block.text) for block in kept if block.kind == kind) > 0.7 * total:
            kinds.add(kind)
    return [block.text for block in kept if block.kind in kinds]


def _is_running_text(block: Block) -> bool:
    text = block.text
    return (
        block.kind in ("paragraph", "item", "quote", "cell")
        and block.linked <= 0.7 * len(text)
        and not (len(text) < _LONGEST_CREDIT and _CREDIT.match(text))
        and not _RAW_MARKUP.match(text)
    )


_SHORT_ITEM, _LONG_BLOCK = 100, 200  # characters


def shape(blocks: Sequence[Block]) -> dict[str, float]:
    sizes = [(block.kind, len(block.text)) for block in blocks]
    total = max(sum(size for _, size in sizes), 1)
    items = [size for kind, size in sizes if kind in ("item", "cell", "data")]
    return {
        "link_share": sum(block.linked for block in blocks) / total,
        "code_share": sum(size for kind, size in sizes if kind == "code") / total,
        "short_item_share": sum(size for size in items if size <= _SHORT_ITEM) / total,
        "longest_block": max((size for _, size in sizes), default=0),
        "long_block_share": sum(size for _, size in sizes if size >= _LONG_BLOCK) / total,
    }


def without_link_lines(blocks: Sequence[Block]) -> list[Block]:
    """Only the blocks that have more text outside links than in them."""
    return [block for block in blocks if block.linked <= block.unlinked]
