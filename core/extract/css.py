"""The styles that a page's sheets give its elements, by way of tinycss2 and cssselect2."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

import tinycss2
from cssselect2 import ElementWrapper, SelectorError, compile_selector_list
from cssselect2.compiler import CompiledSelector
from lxml import etree

from sitelens.core.extract.markup import Element, Unreadable
from sitelens.core.extract.sheets import SIMPLE, Rule, indexed, needed_names, subject_of
from sitelens.core.extract.values import SCREEN_HEIGHT, lengths
from sitelens.core.records.rejection import Reason

MAX_MATCHES = 500_000  # tries of a rule on an element; real pages need a few thousand
_LONGEST_BODY, _LONGEST_VALUE = 100_000, 2_000  # characters

# What holds only once a visitor or a script has done something.
_TOUCH = re.compile(r":(?:hover|focus(?:-within|-visible)?|active|checked|target)\b")
_STATE = re.compile(
    rf"{_TOUCH.pattern}"
    r"|\[(?:open|aria-(?:expanded|selected)[^\]]*|data-(?:state|open)[^\]]*)\]"
    r"|(?<=[\w\]])\.(?:is-)?(?:open(?:ed)?|active|expanded|show|visible|selected)(?![\w-])"
)
_SIZE = re.compile(r"(min-|max-)?(?:device-)?(width|height)\s*([:<>])=?\s*([\d.]+[a-z]*)")
_SIZE_AFTER = re.compile(r"(?<![\d.])([\d.]+[a-z]*)\s*([<>])=?\s*(width|height)")
_OTHER_DEVICE = re.compile(r"\s*(?:(?:only|not)\s+)?+(?!screen\b|all\b)[a-z]")
_OTHER_VISITORS = re.compile(r":\s*(?:dark|reduce|more|coarse|none|portrait)\b|forced-colors|-ms-")
_SHORTHANDS = {
    "font-size": "font",
    "background-color": "background",
    "background-image": "background",
    "overflow-x": "overflow",
    "overflow-y": "overflow",
    "line-height": "font",
    "mask-image": "mask",
    "animation-name": "animation",
    "animation-fill-mode": "animation",
}
_ALIASES = {f"-webkit-{name}": name for name in ("transform", "clip-path", "mask", "mask-image")}
# Browsers ignore a value that they don't know, so it can't undo one that hides.
_ANYWHERE = r"inherit|initial|unset|revert(?:-layer)?|.*\(.*|"
_KNOWN_VALUES = {
    name: re.compile(f"{values}|{_ANYWHERE}", re.S)
    for name, values in {
        "display": r"none|contents|(?:(?:-\w+-)?(?:inline|block|flex|grid|table|flow|list-item|box"
        r"|ruby|math)[a-z-]*+\s*+)+",
        "visibility": "visible|hidden|collapse",
        "opacity": r"[-+.\de]+%?",
        "font-size": r"[+.\d]+[a-z%]*|(?:x+-)?(?:small|large)|medium|smaller|larger",
    }.items()
}
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*(?:\([^()]*\))?[^()]*))?\)")


_DECLARATION = re.compile(r"(?:^|;)\s*+([\w-]++)\s*+:([^;!]*+)(!?)")
_NEEDS_PARSER = re.compile(r"""[\\"'{]|/\*|url\(""")


@lru_cache(maxsize=2048)
def _declared(body: str) -> dict[str, tuple[bool, int, str]]:
    """By property: whether it is important, its place and its value."""
    if _NEEDS_PARSER.search(body):
        declarations = [
            (item.lower_name, tinycss2.serialize(item.value).lower(), item.important)
            for item in _parsed(body)
            if item.type == "declaration"
        ]
    else:  # Without strings, escapes or comments, every semicolon ends a declaration.
        declarations = _DECLARATION.findall(body.lower())
    found: dict[str, tuple[bool, int, str]] = {}
    for place, (name, value, important) in enumerate(declarations):
        name, value = _ALIASES.get(name, name), value.strip()[:_LONGEST_VALUE]
        is_known = name not in _KNOWN_VALUES or _KNOWN_VALUES[name].fullmatch(value)
        if is_known and (important or not found.get(name, (False,))[0]):
            found[name] = bool(important), place, value
    return found


def _parsed(body: str) -> list[tinycss2.ast.Node]:
    without_pictures = re.sub(r"base64,[\w+/=]+", "", body)
    return list(
        tinycss2.parse_blocks_contents(without_pictures[:_LONGEST_BODY], skip_comments=True)
    )


@lru_cache(maxsize=2048)
def _compiled(selector: str) -> CompiledSelector | None:
    try:
        return next((s for s in compile_selector_list(selector) if not s.pseudo_element), None)
    except (SelectorError, SyntaxError, RecursionError, MemoryError, NotImplementedError):
        return None  # Browsers ignore a rule that they can't parse, too.


@lru_cache(maxsize=1024)
def _media_applies(queries: str, width: int) -> bool:
    def applies(query: str) -> bool:
        holds = not (_OTHER_VISITORS.search(query) or _OTHER_DEVICE.match(query))
        limits = [
            (side, size, bound == "max-" or relation == "<")
            for bound, side, relation, size in _SIZE.findall(query)
        ]
        limits += [(side, size, way == ">") for size, way, side in _SIZE_AFTER.findall(query)]
        for side, size, is_most in limits:
            actual, limit = width if side == "width" else SCREEN_HEIGHT, sum(lengths(size))
            holds &= actual <= limit if is_most else actual >= limit
        return holds != query.strip().startswith("not")

    return any(map(applies, queries.lower().split(",")))


_Weight = tuple[bool, int, tuple[int, int, int], int, int, int]
_SPECIFICITY = {"#": (1, 0, 0), ".": (0, 1, 0), "*": (0, 0, 0)}
_CLASSES = etree.XPath("//@class", smart_strings=False)
_MANY_RULES = 30  # More are worth sorting out once, before they are tried on each element.
_INLINE = 2  # above rules, as those are above layered ones


class Cascade:
    """The styles of one page on a screen of one width. Later sheets override earlier ones."""

    def __init__(
        self, root: Element, sheets: Iterable[tuple[str, str]], width: int, watched: re.Pattern[str]
    ) -> None:
        """`sheets` holds each one's text and its `media` attribute.

        `watched` finds the declarations, each after a semicolon, that `is_watched` looks for.
        """
        self._sheets = [indexed(css, media) for css, media in sheets]
        self._indexed_keys = frozenset().union(*self._sheets)
        self._root, self._width, self._watched = root, width, watched
        self._rules: dict[str, list[tuple[int, Rule]]] = {}
        self._watched_selectors: dict[str, list[str]] = {}
        self._wrappers = {root: ElementWrapper.from_html_root(root)}
        self._styles: dict[Element, dict[str, str]] = {}
        self._names: dict[Element | None, frozenset[str]] = {None: frozenset()}
        self._tries = 0

    def is_watched(self, element: Element) -> bool:
        """Whether any watched declaration applies to it. That is far quicker than its style."""
        inline = element.get("style", "").lower()
        if inline and ("color" in inline or self._watched.search(f";{inline}")):
            return True
        for key in self._indexed_keys.intersection(_keys(element)):
            if (selectors := self._watched_selectors.get(key)) is None:
                selectors = self._watched_selectors[key] = [
                    rule.selector
                    for _, rule in self._rules_for(key)
                    if self._watched.search(f";{rule.body.lower()}")
                ]
            for selector in selectors:
                if self._match(selector, element):
                    return True
        return False

    def style(self, element: Element) -> dict[str, str]:
        """What is declared for the element itself. A shorthand's value stands under its parts."""
        if (known := self._styles.get(element)) is not None:
            return known
        winners: dict[str, tuple[_Weight, str]] = {}
        bodies = [
            (rule.body, (int(not rule.layered), specificity, sheet, rule.order))
            for sheet, rule in self._candidates(element)
            if (specificity := self._match(rule.selector, element))
        ]
        if inline := element.get("style"):
            bodies.append((inline, (_INLINE, (0, 0, 0), 0, 0)))
        for body, rank in bodies:
            for name, (important, place, value) in _declared(body).items():
                weight = (important, *rank, place)
                if name not in winners or weight > winners[name][0]:
                    winners[name] = weight, value
        for part, whole in _SHORTHANDS.items():
            if whole in winners:
                winners[part] = max(winners[whole], winners.get(part, winners[whole]))
        self._styles[element] = style = {name: value for name, (_, value) in winners.items()}
        if "animation-name" in style:
            style |= self._once_animated(style)
        return style

    def _once_animated(self, style: dict[str, str]) -> dict[str, str]:
        """How visible it is left by an animation that keeps its last frame."""
        if not re.search("forwards|both", style.get("animation-fill-mode", "")):
            return {}
        if "reverse" in style["animation-name"] + style.get("animation-direction", ""):
            return {}
        last = {
            name: value
            for word in re.findall(r"[\w-]+", style["animation-name"])
            for _, frame in self._rules_for(f"@{word}")
            for name, (_, _, value) in _declared(frame.body).items()
            if name in ("opacity", "visibility")
        }
        return last and last | {"animation-name": "none"}

    def resolved(self, element: Element, value: str) -> str:
        """With its variables filled in. One that no known sheet sets leaves a question mark."""

        def lookup(found: re.Match[str]) -> str:
            styles = map(self.style, (element, *element.iterancestors()))
            return next((s[found[1]] for s in styles if found[1] in s), found[2] or "?")

        for _ in range(4):
            if "var(" in value:
                value = _VARIABLE.sub(lookup, value)[:_LONGEST_VALUE]
        return value.strip()

    def after_interaction(self, element: Element, *, with_itself: bool) -> Iterator[dict[str, str]]:
        """What rules declare for it once something is hovered over, checked or opened."""
        for _, rule in self._candidates(element):
            if not with_itself and _TOUCH.search(subject_of(rule.selector)):
                continue
            at_rest = _STATE.sub(":not(:root)", rule.selector)
            if at_rest != rule.selector and self._match(at_rest, element):
                yield {name: value for name, (_, _, value) in _declared(rule.body).items()}

    def _candidates(self, element: Element) -> list[tuple[int, Rule]]:
        keys = self._indexed_keys.intersection(_keys(element))
        return [found for key in keys for found in self._rules_for(key)]

    def _rules_for(self, key: str) -> list[tuple[int, Rule]]:
        """Those that can apply on this page and screen, with the number of each one's sheet."""
        if key not in self._rules:
            rules = [
                (number, rule)
                for number, sheet in enumerate(self._sheets)
                for rule in sheet.get(key, ())
                if not rule.media or all(_media_applies(query, self._width) for query in rule.media)
            ]
            if len(rules) > _MANY_RULES:
                rules = [found for found in rules if self._has_classes_of(found[1].selector)]
            self._rules[key] = rules
        return self._rules[key]

    def _has_classes_of(self, selector: str) -> bool:
        at_rest = _STATE.sub("", selector)
        return all(name[0] != "." or name[1:] in self._classes for name in needed_names(at_rest))

    @cached_property
    def _classes(self) -> set[str]:
        return set(" ".join(_CLASSES(self._root)).split())

    def _match(self, selector: str, element: Element) -> tuple[int, int, int] | None:
        """The selector's specificity, if the element, found under its key, matches it."""
        self._tries += 1
        if self._tries > MAX_MATCHES:
            detail = f"its style rules need over {MAX_MATCHES:,} tests against its elements"
            raise Unreadable(Reason.TOO_LARGE, detail)
        if SIMPLE.fullmatch(selector) or selector == "*":
            return _SPECIFICITY.get(selector[0], (0, 0, 1))
        if not needed_names(selector) <= self._names_above(element):
            return None
        compiled = _compiled(selector)
        return compiled.specificity if compiled and compiled.test(self._wrapper(element)) else None

    def _names_above(self, element: Element | None) -> frozenset[str]:
        if element is not None and element not in self._names:
            self._names[element] = self._names_above(element.getparent()).union(_keys(element))
        return self._names[element]

    def _wrapper(self, element: Element) -> ElementWrapper:
        if element not in self._wrappers:
            for child in self._wrapper(element.getparent()).iter_children():
                self._wrappers[child.etree_element] = child
        return self._wrappers[element]


def _keys(element: Element) -> list[str]:
    keys = ["", element.tag]
    for name, value in element.items():
        keys.append(f"[{name}")
        if name == "class":
            keys += [f".{each}" for each in value.split()]
        elif name == "id":
            keys.append(f"#{value}")
    return keys
