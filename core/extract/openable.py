"""Tells text that is hidden for good from text that a visitor opens or a script brings in."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice, takewhile

from lxml import etree

from sitelens.core.extract.hiding import is_flat
from sitelens.core.extract.markup import Element

_WIDGET = re.compile(
    r"accordion|collaps|faq|answer|toggl|spoiler|expand|(?:read|show|see|view)[-_]?more|disclos"
    r"|(?<![a-z])(?:tabs?|more|panel?)(?![a-z])|tab[-_]?(?:pane|content)|slide|carousel|swiper",
    re.I,
)
_MORE = re.compile(
    r"\W*(?:(?:read|show|see|view|load) (?:more|all|full|the)|continue reading|expand|more\W*$)",
    re.I,
)
_ACTIONS = re.compile(
    r"onclick|@click|x-on:click|aria-(?:expanded|controls)|data-(?:bs-)?toggle|popovertarget"
)
_ENTRANCE = re.compile(
    r"fade|anim|reveal|appear|transition|scroll|\bwow\b|\baos\b|data-(?:w-id|sal|framer)"
    r"|elementor-invisible|waypoint|in-?view|lazy",
    re.I,
)
_STREAMED = etree.XPath("boolean(//template[contains(@id, ':')] | //script[contains(., $quoted)])")
_LONGEST_LABEL = 200  # characters
_NOT_DRAWN = ("script", "style", "template", "link", "meta", "input")
_LABEL_TAGS = "a b button div em h2 h3 h4 h5 h6 i label li p span strong ul".split()
_CLICKABLE = "a button label summary li span div dt h2 h3 h4 h5".split()
_POINTER = re.compile(r"href|for\b|aria-controls|data-|onclick|popovertarget|@|x-on")
_PAGE_PARTS = ("html", "body", "main", "article")
_NEARBY = 60  # elements

IsShown = Callable[[Element], bool]


def is_faded_in(element: Element, style: Mapping[str, str]) -> bool:
    """Entrance animations start transparent, in the place where the text will stand."""
    if style.get("position") in ("absolute", "fixed") or is_flat(style):
        return False
    moves = ("animation-name", "transition", "transition-property", "transform", "will-change")
    return any(style.get(name, "none") != "none" for name in moves) or bool(
        _ENTRANCE.search(" ".join([element.get("class", ""), *element.keys()]))
    )


def is_openable(element: Element, is_shown: IsShown) -> bool:
    """A name such as "accordion" is not enough: there must be something to click."""
    if element.get("hidden") == "until-found":
        return True
    family = [element, *islice(element.iterancestors(), 2)]
    if (
        _has_opener_beside(element, is_shown)
        or any(_is_under_its_question(each, is_shown) for each in family[:2])
        or _is_named_by_a_control(element, is_shown)
    ):
        return True
    named = [at for at, each in enumerate(family) if _is_named_as_widget(each)]
    return bool(named) and any(_is_part_of_widget(e, is_shown) for e in family[: named[-1] + 1])


def _is_named_as_widget(element: Element) -> bool:
    names = " ".join(element.get(name, "") for name in ("class", "id", "role", "itemprop"))
    is_named = _WIDGET.search(names) or element.get("x-show") or element.get("data-state")
    return bool(is_named) and element.tag not in _PAGE_PARTS


def _has_opener_beside(element: Element, is_shown: IsShown) -> bool:
    before, parent = _before(element), element.getparent()
    if before is not None and _is_label(before, is_shown) and _is_one_button(before):
        return True
    beside = [before, element.getnext()]
    if element.tag == "span":  # The rest of a paragraph, with its button below.
        beside.append(parent.getnext())
    return any(
        _ACTIONS.search(" ".join(part.keys())) or (_is_control(part) and _MORE.match(_text(part)))
        for neighbour in beside
        if neighbour is not None and _is_label(neighbour, is_shown)
        for part in islice(neighbour.iter(), 4)
        if not _leads_away(part)
    )


def _is_one_button(element: Element) -> bool:
    return any(
        (part.tag == "label" or "button" in (part.tag, part.get("role")))
        and _text(part) == _text(element)
        for part in islice(element.iter(), 6)
    )


def _is_under_its_question(element: Element, is_shown: IsShown) -> bool:
    """Its box holds nothing else but a question or a button."""
    parent = element.getparent()
    children = [child for child in islice(parent, 6) if child.tag not in _NOT_DRAWN]
    if len(children) != 2 or children[1] is not element or not _is_label(children[0], is_shown):
        return False
    label = children[0]
    is_button = any("button" in (part.tag, part.get("role")) for part in islice(label.iter(), 6))
    return is_button or (label.tag != "h1" and "?" in _text(label)[-4:])


def _before(element: Element) -> Element | None:
    earlier = element.itersiblings(preceding=True)
    return next((each for each in earlier if each.tag not in _NOT_DRAWN), None)


def _is_named_by_a_control(element: Element, is_shown: IsShown) -> bool:
    if not (name := element.get("id")):
        return False
    # React streams a part of the page as <div hidden id="S:1">, and a script moves it into place.
    if re.fullmatch(r"\w*S:\w+", name):
        return bool(_STREAMED(element, quoted=f'"{name}"'))
    shared = set(element.iterancestors())
    for control in _controls_by_target(element.getroottree().getroot()).get(name, [])[:_NEARBY]:
        line = [control, *takewhile(lambda each: each not in shared, control.iterancestors())]
        # An icon may be drawn by the control's class.
        is_drawn = (control.text or "").strip() or len(control) or control.get("class")
        if is_drawn and element not in line and all(map(is_shown, line)):
            return True
    return False


@lru_cache(maxsize=1)
def _controls_by_target(root: Element) -> dict[str, list[Element]]:
    """By each word in their attributes, since any of them may be the id of what they open."""
    controls = defaultdict(list)
    for control in root.iter(*_CLICKABLE):
        names = " ".join(control.keys())
        if _POINTER.search(names) and (_is_control(control) or _ACTIONS.search(names)):
            values = (
                value
                for name, value in control.items()
                if _POINTER.match(name) and (name != "href" or not _leads_away(control))
            )
            for word in set(re.findall(r"[\w:-]+", " ".join(values))):
                controls[word].append(control)
    return controls


def _is_part_of_widget(element: Element, is_shown: IsShown) -> bool:
    """It follows its heading or its row of tabs, or is one of several panels or slides."""
    if element.tag in _PAGE_PARTS:
        return False
    before = _before(element)
    if before is not None and before.tag not in ("h1", "header") and _is_label(before, is_shown):
        return True
    kind = element.get("class", "").split()[:1] or element.get("role")
    return bool(kind) and any(
        (other.get("class", "").split()[:1] or other.get("role")) == kind and is_shown(other)
        for other in _siblings(element)
    )


def _siblings(element: Element) -> Iterator[Element]:
    return chain(
        islice(element.itersiblings(preceding=True), _NEARBY),
        islice(element.itersiblings(), _NEARBY),
    )


def _is_control(element: Element) -> bool:
    role = element.get("role")
    return element.tag in ("button", "a", "label", "summary") or role in ("button", "tab")


def _leads_away(element: Element) -> bool:
    return not element.get("href", "#").startswith(("#", "javascript:"))


def _is_label(element: Element, is_shown: IsShown) -> bool:
    return (
        element.tag not in _NOT_DRAWN
        and 0 < len(_text(element)) < _LONGEST_LABEL
        and is_shown(element)
    )


def _text(element: Element) -> str:
    return " ".join("".join(islice(element.itertext(*_LABEL_TAGS, element.tag), _NEARBY)).split())
