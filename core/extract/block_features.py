"""What the main-text model knows about each block: itself, its neighbours and its boxes."""

import re
from collections import Counter
from typing import get_args

import numpy as np

from sitelens.core.extract.hints import BITS, hints_of
from sitelens.core.extract.layout import Flags, Layout, running_total
from sitelens.core.extract.outline import Kind
from sitelens.core.extract.page_type import PRICE
from sitelens.core.extract.perceptron import Array

_TAGS = ("p", "div", "li", "h1", "h2", "h3")
_WINDOWS = (1, 4, 15)  # blocks on each side
_BOX_SIZES = (150, 700, 3000)  # characters
_LONGEST_LABEL = 90
_CUES = {
    "price": PRICE,
    "digits": re.compile(r"\d"),
    "date": re.compile(r"\b20\d\d\b|\bago\b|min read"),
    "action": re.compile(
        r"^(?:add to|buy|shop|sign|log ?in|subscribe|share|read|learn|view|see|show|get|click"
        r"|follow|contact|download|skip|back|next|prev|reply|quote|select|sort|filter)"
    ),
}
_HEADINGS = {
    "elsewhere": re.compile(
        r"related|also|you m(?:ay|ight)|recommend|similar|more (?:from|on|like)|recent|latest"
        r"|popular|trending|read (?:next|more)|keep reading|explore|customers"
    ),
    "readers": re.compile(r"comment|repl(?:y|ies)|reviews|ratings|responses"),
    "appeal": re.compile(r"newsletter|subscribe|sign up|follow|share|contact|about the|contents"),
    "details": re.compile(r"descri|detail|feature|spec|overview|about this|faq|question|conclu"),
}


def block_features(page: Layout, picked: Flags) -> dict[str, Array]:
    """A column for each name, with a row for each block."""
    sentence = np.array([block.text[-1] in '.?!"”:。！？」：' for block in page.blocks])
    local = {
        "size": np.log1p(page.size) / 4,
        "linked": page.linked / page.size,
        "sentence": sentence,
        "picked": picked,
        "furniture": page.furniture,
    }
    columns = {**local, **_wording(page), **_position(page, picked), **_enclosure(page, picked)}
    columns |= {"foreign": page.foreign, "card": page.card, "teaser": page.teaser}
    at = np.arange(len(page.blocks))
    for name, values in local.items():
        total = running_total(values)
        for reach in _WINDOWS:
            columns[f"{name}_before_{reach}"] = (
                total[at] - total[np.maximum(at - reach, 0)]
            ) / reach
            columns[f"{name}_after_{reach}"] = (
                total[np.minimum(at + 1 + reach, len(at))] - total[at + 1]
            ) / reach
    table = np.empty((len(columns), len(at)))
    for row, values in enumerate(columns.values()):
        table[row] = values
    return dict(zip(columns, table, strict=True))


def _wording(page: Layout) -> dict[str, Array]:
    blocks = page.blocks
    kinds = np.array([block.kind for block in blocks])
    tags = np.array([block.box.tag for block in blocks])
    labels = [block.text.lower() if len(block.text) < _LONGEST_LABEL else "" for block in blocks]
    copies = Counter(block.text for block in blocks)
    first = {block.text: block for block in reversed(blocks)}
    columns = {
        **{kind: kinds == kind for kind in get_args(Kind)},
        **{f"<{tag}>": tags == tag for tag in _TAGS},
        **{
            name: np.array([bool(cue.search(label)) for label in labels])
            for name, cue in _CUES.items()
        },
        "copies": np.log([copies[block.text] for block in blocks]) / 2,
        "repeat": np.array([first[block.text] is not block for block in blocks]),
    }
    # A heading speaks for what follows it, down to the next heading of its rank.
    under = np.zeros((len(_HEADINGS), len(blocks)), dtype=bool)
    headings = np.flatnonzero((kinds == "heading") & (page.linked == 0)).tolist()
    ranks = [tag if (tag := blocks[at].box.tag)[0] == "h" else "h7" for at in headings]
    ends: dict[str, int] = {}
    for at, rank in zip(reversed(headings), reversed(ranks), strict=True):
        end = min((start for other, start in ends.items() if other <= rank), default=len(blocks))
        ends[rank] = at
        for row, cue in enumerate(_HEADINGS.values()):
            if rank != "h1" and len(labels[at]) < 45 and cue.search(labels[at]):
                under[row, at:end] = True
    return columns | {f"under_{name}": row for name, row in zip(_HEADINGS, under, strict=True)}


def _position(page: Layout, picked: Flags) -> dict[str, Array]:
    at = np.arange(len(page.blocks))
    content = page.size * ~page.furniture
    title = page.title
    so_far = np.cumsum(content)
    return {
        "place": at / len(at),
        "read": so_far / max(so_far[-1], 1),
        "read_picked": np.cumsum(page.size * picked) / max(page.size[picked].sum(), 1),
        "before_title": at < title,
        "blocks_from_title": np.log1p(abs(at - title)) / 4,
        "text_from_title": np.log1p(abs(so_far - so_far[title]) / 200) / 3,
        "page_size": np.log1p(so_far[-1] / 1000) / 3,
        "page_writing": np.log1p(page.writing[~page.furniture].sum() / 1000) / 3,
        "page_picked": page.size[picked].sum() / max(so_far[-1], page.size[picked].sum(), 1),
        "page_linked": page.linked[~page.furniture].sum() / max(so_far[-1], 1),
    }


def _enclosure(page: Layout, picked: Flags) -> dict[str, Array]:
    """Measure every box once, then give each block the measures of a few of the boxes around it."""
    starts, ends = np.array([(box.start, box.end) for box in page.boxes]).T

    def held(values: Array) -> Array:
        total = running_total(values)
        return total[ends] - total[starts]

    size, writing, title = held(page.size), held(page.writing * ~page.foreign), page.title
    has_title = (starts <= title) & (title < ends)
    measures = {
        "size": np.log1p(size / 100) / 4,
        "block_size": np.log1p(size / (ends - starts)) / 4,
        "linked": held(page.linked) / size,
        "picked": held(page.size * picked) / size,
        "furniture": held(page.size * page.furniture) / size,
        "of_writing": writing / max(writing[0], 1),
        "has_title": has_title,
    }
    number = {box: at for at, box in enumerate(page.boxes)}
    parents = np.array([number[box.parent or box] for box in page.boxes])
    own = np.array([number[block.box] for block in page.blocks])
    wanted = {f"over_{least}": (size >= least) & (ends - starts > 1) for least in _BOX_SIZES}
    wanted |= {"with_title": has_title, "beside_title": has_title[parents]}
    columns: dict[str, Array] = {}
    for scope, is_wanted in wanted.items():
        nearest = np.where(is_wanted, np.arange(len(parents)), parents)
        for _ in range(10):  # each step doubles the reach, to past MAX_DEPTH
            nearest = nearest[nearest]
        columns |= {f"{scope}_{name}": values[nearest[own]] for name, values in measures.items()}

    # A name on a wrapper of the whole page says nothing about one block.
    hints = np.array([hints_of(box) | BITS["hidden"] * box.hidden for box in page.boxes])
    hints[size > 0.9 * size[0]] &= BITS["main"] | BITS["article"]
    for _ in range(10):
        hints, parents = hints | hints[parents], parents[parents]
    return columns | {f"in_{hint}": hints[own] & bit > 0 for hint, bit in BITS.items()}
