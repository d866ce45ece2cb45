"""A page's style sheets, and the value that the cascade gives a property on an element.

Pages carry hundreds of kilobytes of CSS and only a few rules matter here. So a sheet is only cut
into rules and indexed, and tinycss2 and cssselect2 parse a rule when an element might match it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import tinycss2
from cssselect2 import ElementWrapper, SelectorError, compile_selector_list
from cssselect2.compiler import CompiledSelector

from sitelens.core.extract.markup import Element, Unreadable
from sitelens.core.records.rejection import Reason

MAX_MATCHES = 1_000_000  # tries of a rule on an element; real pages need a few thousand
_MOST_NESTING, _LONGEST_SELECTOR, _LONGEST_VALUE = 32, 20_000, 2_000

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_TEXT = rf"""(?:[^{{}}"'/\\(]++|{_STRING}|{_COMMENT}|\\.|(?<=url)\([^"')]*+\)|[/(\\])*+"""
# Text up to a brace, with the body too if the block holds no other.
_PIECE = re.compile(rf"({_TEXT})(?:\{{({_TEXT})\}}|([{{}}])|\Z)", re.S)
_COMMENTS = re.compile(rf"({_STRING})|{_COMMENT}|<!--|-->", re.S)
_STATEMENTS = re.compile(rf"""(?:(?:[^;"'(]++|{_STRING}|\([^)]*+\)?)*+;)*+""", re.S)
_SIMPLE = re.compile(r"[.#]?[a-zA-Z_][\w-]*")
_NAME = r"(?:[\w-]|\\[^0-9a-fA-F])++(?!\\)"
_NAMES = re.compile(rf"[.#]{_NAME}")
_COMBINATOR = re.compile(r"(?<!\\)[\s>+~]")
_LAST_NAME = re.compile(rf"[\w*-]*+({_NAMES.pattern}).*|([a-z]\w*+)(?:[:\0][^.#]*)?")
_BRACKETS = re.compile(r"(?<!\\)(?:\([^()]*+\)|\[[^\[\]]*+\])")
_PSEUDO_ELEMENT = re.compile(r"::|:(?:before|after)\b")
# What holds only once a visitor or a script has done something.
_STATE = re.compile(
    r":(?:hover|focus(?:-within|-visible)?|active|checked|target)\b"
    r"|\[(?:open|aria-(?:expanded|selected)[^\]]*|data-(?:state|open)[^\]]*)\]"
    r"|(?<=[\w\]])\.(?:is-)?(?:open(?:ed)?|active|expanded|show|visible|selected)(?![\w-])"
)
_WIDTH = re.compile(r"(min-|max-)?(?:device-)?width\s*([:<>]=?)\s*([\d.]+)(r?em)?")
_OTHER_VISITORS = re.compile(
    r"print|speech|:\s*(?:dark|reduce|more|coarse|none|portrait)\b|forced-colors|-ms-"
)
_SHORTHANDS = {
    "font-size": "font",
    "background-color": "background",
    "background-image": "background",
    "overflow-x": "overflow",
    "overflow-y": "overflow",
    "animation-name": "animation",
}
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,([^()]*(?:\([^()]*\))?[^()]*))?\)")


@dataclass(frozen=True, slots=True)
class Rule:
    selector: str
    body: str
    media: tuple[str, ...]
    layered: bool
    order: int
    is_watched: bool


@lru_cache(maxsize=32)
def _sheet(css: str, media: str, watched: re.Pattern[str]) -> dict[str, list[Rule]]:
    """Rules by a class, id or tag that an element needs in order to match, or else under ""."""
    index = defaultdict(list)
    for order, (selectors, body, queries, layered) in enumerate(_rules(css, media)):
        is_watched = bool(watched.search(f";{body.lower()}"))
        for selector in _split(selectors):
            if _SIMPLE.fullmatch(selector):
                key = selector if selector[0] in ".#" else selector.lower()
            elif _PSEUDO_ELEMENT.search(selector):
                continue
            else:
                last = _LAST_NAME.fullmatch(_COMBINATOR.split(_outside_brackets(selector))[-1])
                key = (last[1] or last[2]).replace("\\", "") if last else ""
            index[key].append(Rule(selector, body, queries, layered, order, is_watched))
    return dict(index)


def _rules(css: str, media: str) -> Iterator[tuple[str, str, tuple[str, ...], bool]]:
    """Selectors, declarations, media queries and whether it is in a layer, for each rule."""
    # For each open block: its selector, its media queries, whether it is layered and applies.
    stack: list[tuple[str, tuple[str, ...], bool, bool]]
    stack = [("", (media,) if media else (), False, True)]
    for text, body, brace in _PIECE.findall(css):
        parent, queries, layered, applies = stack[-1]
        if "/*" in text or "--" in text:
            text = _COMMENTS.sub(r"\1", text)
        if brace == "}" or ";" in text:
            end = len(text) if brace == "}" else _end_of_statements(text)
            if parent and applies:
                yield parent, text[:end], queries, layered
            text = text[end:]
        if brace == "}":
            del stack[max(len(stack) - 1, 1) :]
            continue
        head = text.strip()
        if head.startswith("@"):
            name, condition = re.split(r"(?<=\w)\b|$", head.lower(), maxsplit=1)
            queries = (*queries, condition) if name == "@media" else queries
            layered |= name == "@layer"
            applies &= name in ("@media", "@layer") or (name, "not" in condition[:5]) == _SUPPORTS
            head = parent
        elif parent:
            nested = (part if "&" in part else f"& {part}" for part in _split(head))
            head = ",".join(nested).replace("&", f":is({parent})"[:_LONGEST_SELECTOR])
        applies &= len(head) < _LONGEST_SELECTOR and len(stack) < _MOST_NESTING
        if brace:
            stack.append((head if applies else "", queries if applies else (), layered, applies))
        elif head and body and applies:
            yield head, body, queries, layered


_SUPPORTS = ("@supports", False)


def _end_of_statements(text: str) -> int:
    found = _STATEMENTS.match(text)
    return found.end() if found else 0


def _outside_brackets(selector: str) -> str:
    """With each bracket and what it holds blanked out."""
    for _ in range(4):
        if "(" not in selector and "[" not in selector:
            break
        selector = _BRACKETS.sub(lambda found: "\0" * len(found[0]), selector)
    return selector


def _split(selectors: str) -> list[str]:
    if "," not in selectors:
        return [selectors]
    parts, start = [], 0
    for part in _outside_brackets(selectors).split(","):
        parts.append(selectors[start : start + len(part)].strip())
        start += len(part) + 1
    return parts


@lru_cache(maxsize=4096)
def declarations(body: str) -> dict[str, tuple[bool, int, str]]:
    """By property: whether it is important, its place and its value."""
    found: dict[str, tuple[bool, int, str]] = {}
    for place, item in enumerate(tinycss2.parse_blocks_contents(body, skip_comments=True)):
        if item.type == "declaration" and item.important >= found.get(item.lower_name, (False,))[0]:
            value = tinycss2.serialize(item.value).strip().lower()[:_LONGEST_VALUE]
            found[item.lower_name] = item.important, place, value
    return found


_DECLARATION = re.compile(r"(?:^|;)\s*([\w-]+)\s*:([^;]*)")
_NEEDS_PARSER = re.compile(r"""[\\"'{]|/\*|url\(""")


@lru_cache(maxsize=4096)
def _declared(body: str) -> dict[str, tuple[bool, int, str]]:
    """As `declarations`. Without strings, escapes or comments, semicolons are all there is."""
    if _NEEDS_PARSER.search(body):
        return declarations(body[:_LONGEST_SELECTOR])
    found: dict[str, tuple[bool, int, str]] = {}
    for place, (name, text) in enumerate(_DECLARATION.findall(body.lower())):
        value, important, _ = text.partition("!")
        if bool(important) >= found.get(name, (False,))[0]:
            found[name] = bool(important), place, value.strip()[:_LONGEST_VALUE]
    return found


@lru_cache(maxsize=2048)
def _compiled(selector: str) -> CompiledSelector | None:
    try:
        return next((s for s in compile_selector_list(selector) if not s.pseudo_element), None)
    except (SelectorError, SyntaxError, RecursionError, MemoryError, NotImplementedError):
        return None  # Browsers ignore a rule that they can't parse, too.


@lru_cache(maxsize=1024)
def _media_applies(queries: str, width: int) -> bool:
    def applies(query: str) -> bool:
        holds = not _OTHER_VISITORS.search(query)
        for bound, relation, number, in_ems in _WIDTH.findall(query):
            limit = float(number.strip(".").partition(".")[0] or 0) * (16 if in_ems else 1)
            holds &= width <= limit if bound == "max-" or "<" in relation else width >= limit
        return holds != query.strip().startswith("not")

    return any(map(applies, queries.lower().split(",")))


_Weight = tuple[bool, int, tuple[int, int, int], int, int, int]
_INLINE = 2  # above rules, as those are above layered ones


class Cascade:
    """The styles of one page on a screen of one width. Later sheets override earlier ones."""

    def __init__(
        self, root: Element, sheets: Iterable[tuple[str, str]], width: int, watched: re.Pattern[str]
    ) -> None:
        """`sheets` holds each one's text and its `media` attribute.

        `watched` finds the declarations, each after a semicolon, that `is_watched` looks for.
        """
        self._sheets = [_sheet(css, media, watched) for css, media in sheets]
        self._watched = watched
        self._watched_by_key: dict[str, list[str]] = {}
        self._width = width
        self._wrappers = {root: ElementWrapper.from_html_root(root)}
        self._styles: dict[Element, dict[str, str]] = {}
        self._names: dict[Element | None, frozenset[str]] = {None: frozenset()}
        self._by_key: dict[str, list[tuple[int, Rule]]] = {}
        self._tries = 0

    def is_watched(self, element: Element) -> bool:
        """Whether any watched declaration applies to it. That is far quicker than its style."""
        inline = element.get("style", "").lower()
        if inline and ("color" in inline or self._watched.search(f";{inline}")):
            return True
        for key in ("", *_keys(element)):
            if (selectors := self._watched_by_key.get(key)) is None:
                selectors = [rule.selector for _, rule in self._rules_for(key) if rule.is_watched]
                self._watched_by_key[key] = selectors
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
        return style

    def resolved(self, element: Element, value: str) -> str:
        """With its variables filled in. One that no known sheet sets leaves a question mark."""

        def lookup(found: re.Match[str]) -> str:
            styles = map(self.style, (element, *element.iterancestors()))
            return next((s[found[1]] for s in styles if found[1] in s), found[2] or "?")

        for _ in range(4):
            if "var(" in value:
                value = _VARIABLE.sub(lookup, value)[:_LONGEST_VALUE]
        return value.strip()

    def after_interaction(self, element: Element) -> Iterator[dict[str, str]]:
        """What rules declare for it once something is hovered over, checked or opened."""
        for _, rule in self._candidates(element):
            at_rest = _STATE.sub(":not(a:link:not(a))", rule.selector)
            if at_rest != rule.selector and self._match(at_rest, element):
                yield {name: value for name, (_, _, value) in _declared(rule.body).items()}

    def _candidates(self, element: Element) -> Iterator[tuple[int, Rule]]:
        return chain.from_iterable(map(self._rules_for, ("", *_keys(element))))

    def _rules_for(self, key: str) -> list[tuple[int, Rule]]:
        """With the number of each one's sheet."""
        if key not in self._by_key:
            self._by_key[key] = [
                (number, rule)
                for number, sheet in enumerate(self._sheets)
                for rule in sheet.get(key, ())
                if all(_media_applies(query, self._width) for query in rule.media)
            ]
        return self._by_key[key]

    def _match(self, selector: str, element: Element) -> tuple[int, int, int] | None:
        """The selector's specificity, if the element, found under its key, matches it."""
        self._tries += 1
        if self._tries > MAX_MATCHES:
            detail = f"its style rules need over {MAX_MATCHES:,} tests against its elements"
            raise Unreadable(Reason.TOO_LARGE, detail)
        if not _needed_names(selector) <= self._names_above(element):
            return None
        if _SIMPLE.fullmatch(selector):
            return _SPECIFICITY.get(selector[0], (0, 0, 1))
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


_SPECIFICITY = {"#": (1, 0, 0), ".": (0, 1, 0)}


def _keys(element: Element) -> list[str]:
    keys = [element.tag, *(f".{name}" for name in element.get("class", "").split())]
    return [*keys, f"#{name}"] if (name := element.get("id")) else keys


@lru_cache(maxsize=4096)
def _needed_names(selector: str) -> frozenset[str]:
    """Classes and ids that a matching element and its ancestors must have between them."""
    own_line = re.split(r"[+~]", _outside_brackets(selector))[-1]
    return frozenset(name.replace("\\", "") for name in _NAMES.findall(own_line))
