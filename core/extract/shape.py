"""How a main text divides among links, code, lists and paragraphs."""

from collections.abc import Sequence

from sitelens.core.extract.outline import Block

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
    """Extraction that favours precision."""
    return [block for block in blocks if block.linked <= block.unlinked]
