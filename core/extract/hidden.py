"""Takes the prose that no visitor can see out of a page's outline."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from sitelens.core.extract.hints import hints_of, mask
from sitelens.core.extract.markup import Element
from sitelens.core.extract.outline import Block, Box, Outline
from sitelens.core.extract.values import DESKTOP, PHONE
from sitelens.core.extract.visibility import Screen
from sitelens.core.profiles.writing import english_length, words
from sitelens.core.records.page import Clue

_STOP = re.compile(r"""[.?!…"”’](?!\w)|[。！？।؟]""")
_LONG_LINE = 60  # characters
_SHORT_ARTICLE = 500
_LEAST_FOR_A_CLUE = 250
_FEWEST_WORDS = 8
_MOST_SUSPECTS = 2000
_THEME = mask("menu", "footer", "sidebar", "form", "dialog", "consent", "comments", "cart")
# Parts that ordinary sites keep hidden until they are needed.
_WAITING = _THEME | mask(
    "teaser", "advert", "share", "byline", "note", "control", "user", "review", "carousel", "card"
)
_NOTICE = re.compile(
    r"tooltip|popover|overlay|lightbox|alert|error|success|message|notice|paywall|premium|template"
    r"|transcript|print(?!:)|mobile|amp-|schema|snippet|browser|quote|testimonial|chat|quiz|step",
    re.I,
)


@dataclass(frozen=True)
class _Hidden:
    text: str
    holder: Element
    cause: Element
    block: Block


def without_hidden(
    page: Outline, url: str, sheets: Mapping[str, str]
) -> tuple[Outline, Clue | None]:
    """Menus and labels are left as they are, since they are never scored."""
    root = page.boxes[0].element
    written = [block for block in page.blocks if _may_be_prose(block)]
    if not written:
        return page, None
    screen = Screen(root, url, sheets, DESKTOP)
    hidden = [
        _Hidden(text, holder, cause, block)
        for block in written
        for text, holder, _ in block.parts
        if (cause := screen.hidden_by(holder)) is not None
    ]
    for box in page.boxes:
        box.hidden &= box.element not in screen.openable
    if not hidden or _is_waiting_for_scripts(page, written, hidden):
        return page, None
    affected = {each.block for each in hidden}
    causes = {each.cause for each in hidden if screen.removes(each.cause)}
    # The headings and links in a hidden box go with its paragraphs.
    for box in page.boxes:
        if box.element in causes:
            affected.update(page.blocks[box.start : box.end])
    shown = page.keeping(
        {
            block: [part for part in block.parts if screen.hidden_by(part[1]) is None]
            for block in affected
        }
    )
    suspects = _suspects(page, hidden, shown)
    if _size(suspects) >= _LEAST_FOR_A_CLUE:
        phone = Screen(root, url, sheets, PHONE)
        suspects = [each for each in suspects if phone.hidden_by(each.holder) is not None]
    if _size(suspects) < _LEAST_FOR_A_CLUE:
        return shown, None
    text = " ".join(" ".join(each.text for each in suspects).split())
    return shown, Clue(len(words(text)), text[:200])


def _may_be_prose(block: Block) -> bool:
    if block.kind in ("heading", "code") or block.linked >= len(block.text):
        return block.has_hidden_span
    # An emoji, or a verb's ending in some scripts, may close a sentence that has no stop.
    is_long = block.unlinked > _LONG_LINE or (not block.text[-1].isascii() and block.size > 40)
    return block.has_hidden_span or is_long or bool(_STOP.search(block.text))


def _size(hidden: list[_Hidden]) -> float:
    return sum(english_length(" ".join(each.text.split())) for each in hidden)


def _is_in_theme(block: Block) -> bool:
    """A name on a wrapper of the whole page says nothing about one block."""
    *boxes, whole = block.box.lineage()
    return any(
        hints_of(box) & _THEME and box.tag != "body" and box.end - box.start < 0.8 * whole.end
        for box in boxes
    )


def _is_waiting_for_scripts(page: Outline, written: list[Block], hidden: list[_Hidden]) -> bool:
    """A page whose whole article is hidden shows it once it has loaded."""
    unseen: dict[Block, float] = defaultdict(float)
    for each in hidden:
        unseen[each.block] += _size([each])
    if sum(size for block, size in unseen.items() if not _is_in_theme(block)) < _SHORT_ARTICLE:
        return False
    seen = {
        block: max(block.size - unseen.get(block, 0), 0)
        for block in written
        if block.size - block.linked > _LONG_LINE and not _is_in_theme(block)
    }
    if sum(seen.values()) < _SHORT_ARTICLE:
        return True
    # What is left may be a long footer. Then the title is hidden too, and no article is in sight.
    causes = {each.cause for each in hidden}
    titles = [box for box in page.boxes if box.tag == "h1"]
    in_article = (size for block, size in seen.items() if _is_in_article(block))
    return (
        bool(titles)
        and not any(causes.isdisjoint(title.element.iterancestors()) for title in titles)
        and sum(unseen.values()) > 2 * sum(seen.values())
        and sum(in_article) < _SHORT_ARTICLE
    )


def _is_in_article(block: Block) -> bool:
    return any(box.tag in ("article", "main") for box in block.box.lineage())


def _suspects(page: Outline, hidden: list[_Hidden], shown: Outline) -> list[_Hidden]:
    """What is hidden for no ordinary reason: not a dialog, a notice or a copy for other screens."""
    visible = "\n".join(block.text for block in shown.blocks)
    is_ordinary = cache(_is_ordinary)
    unseen = {each.block for each in hidden}
    written = [
        0,
        *accumulate(
            b.unlinked * (b.unlinked > _LONG_LINE and b not in unseen) for b in page.blocks
        ),
    ]

    @cache
    def is_waiting(box: Box | None) -> bool:
        """Whatever its name, a box that holds much of the visible article is no dialog or card."""
        if not box or written[box.end] - written[box.start] > 0.3 * written[-1]:
            return False
        return bool(hints_of(box) & _WAITING) or is_waiting(box.parent)

    return [
        each
        for each in hidden[:_MOST_SUSPECTS]
        if len(words(each.block.text)) >= _FEWEST_WORDS
        and _STOP.search(each.block.text[-20:])
        and not each.block.text.startswith("{")
        and each.block.kind in ("paragraph", "item", "quote", "cell")
        and not is_ordinary(each.cause)
        and not is_waiting(each.block.box)
        and not (len(text := " ".join(each.text.split())) > 30 and text[:60] in visible)
    ]


def _is_ordinary(cause: Element) -> bool:
    """Dialogs and notices have something to press, or say what they are."""
    names = [cause.get("class", ""), cause.get("id", ""), cause.get("role", ""), *cause.keys()]
    controls = cause.iter("button", "input", "select", "textarea")
    has_control = any(control.get("type") != "hidden" for control in controls)
    return has_control or bool(_NOTICE.search(" ".join(names)))
