"""Cuts a style sheet into rules, and indexes them by what an element needs in order to match.

Pages carry hundreds of kilobytes of CSS, of which a few rules matter here. Parsing it all would
cost several times the rest of the extraction, so the cascade parses a rule only when it is needed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_MOST_NESTING, _LONGEST_SELECTOR = 32, 20_000

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_COMMENT = r"/\*.*?(?:\*/|\Z)"
_TEXT = rf"""(?:[^{{}}"'/\\(]++|{_STRING}|{_COMMENT}|\\.|(?<=url)\([^"')]*+\)|[/(\\])*+"""
# Text up to a brace, with the body too if the block holds no other.
_PIECE = re.compile(rf"({_TEXT})(?:\{{({_TEXT})\}}|([{{}}])|\Z)", re.S)
_COMMENTS = re.compile(rf"({_STRING})|{_COMMENT}|<!--|-->", re.S)
_STATEMENTS = re.compile(rf"""(?:(?:[^;"'(]++|{_STRING}|\([^)]*+\)?)*+;)*+""", re.S)
SIMPLE = re.compile(r"[.#]?[a-zA-Z_][\w-]*")
_NAME = r"(?:[\w-]++|\\[^0-9a-fA-F])++(?!\\)"
_NAMES = re.compile(rf"[.#]{_NAME}|\[[a-z][\w-]*+(?![\\|A-Z])")
_COMBINATOR = re.compile(r"(?<!\\)[\s>+~]")
_SIBLING = re.compile(r"(?<!\\)[+~]")
_TAG = re.compile(r"[a-z][\w-]*+(?![\\|])")
_BRACKETS = re.compile(r"(?<!\\)(?:\([^()]*+\)|[~|^$*]?=[^\[\]]*+(?=\]))")
_ONE_ALTERNATIVE = re.compile(r":(?:is|where)\(([\w.#-]+)\)")
_PSEUDO_ELEMENT = re.compile(r"::|(?<!\\):(?:before|after)\b")
_PLAIN_SUBJECT = re.compile(r"\w*+([.#][\w-]++)[\w.-]*+(?::[\w-]++)?|([a-z][a-z\d]*+)(?::[\w-]++)?")
_KEYFRAMES = re.compile(r"@keyframes\s+([\w-]+)", re.I)
_LAST_FRAME = re.compile(r"\b(?:to\b|100%)", re.I)
_SCOPE = re.compile(r"@scope\s*\(([^()]+)\)", re.I)


class Rule(NamedTuple):
    selector: str
    body: str
    media: tuple[str, ...]
    layered: bool
    order: int


@lru_cache(maxsize=24)
def indexed(css: str, media: str) -> dict[str, list[Rule]]:
    """Rules by a `.class`, `#id`, `[attribute` or tag that their element has, or else under "".

    The last frame of an animation stands under `@name`.
    """
    index = defaultdict(list)
    for order, (selectors, body, queries, layered) in enumerate(_rules(css, media)):
        for selector in _split(selectors):
            if ":" not in selector or not _PSEUDO_ELEMENT.search(selector):
                index[_key(selector)].append(Rule(selector, body, queries, layered, order))
    return dict(index)


def _key(selector: str) -> str:
    if selector.startswith("@"):
        return selector
    if "\\" not in selector and (plain := _PLAIN_SUBJECT.fullmatch(selector.rpartition(" ")[2])):
        return plain[1] or plain[2]
    if SIMPLE.fullmatch(selector):
        return selector if selector[0] == "#" else selector.lower()
    subject = subject_of(selector)
    if found := _NAMES.search(subject) or _TAG.match(subject):
        return found[0].replace("\\", "")
    return "html" if subject.startswith(":root") else ""


def subject_of(selector: str) -> str:
    """Its last part, which describes the element itself, without what stands in brackets."""
    return _COMBINATOR.split(_outside_brackets(_ONE_ALTERNATIVE.sub(r"\1", selector)))[-1]


@lru_cache(maxsize=4096)
def needed_names(selector: str) -> frozenset[str]:
    """Classes, ids and attributes that a matching element and its ancestors have between them."""
    own_line = _SIBLING.split(_outside_brackets(selector))[-1]
    return frozenset(name.replace("\\", "") for name in _NAMES.findall(own_line))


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
            if parent and applies and text[:end].strip():
                yield parent, text[:end], queries, layered
            text = text[end:]
        if brace == "}":
            del stack[max(len(stack) - 1, 1) :]
            continue
        head = text.strip()
        if parent[:1] == "@":
            head = parent if _LAST_FRAME.search(head) else ""
        elif head[:1] == "@" and (animation := _KEYFRAMES.fullmatch(head)):
            head = f"@{animation[1].lower()}"
        elif head[:1] == "@" and (scope := _SCOPE.fullmatch(head)):
            head = scope[1]
        elif head[:1] == "@":
            name, condition = re.split(r"(?<=\w)\b|$", head.lower(), maxsplit=1)
            queries = (*queries, condition) if name == "@media" else queries
            layered |= name == "@layer"
            applies &= name in ("@media", "@layer") or (
                name == "@supports" and "not" not in condition[:5]
            )
            head = parent
        elif parent:
            nested = (part if "&" in part else f"& {part}" for part in _split(head))
            head = ",".join(nested).replace("&", f":is({parent})"[:_LONGEST_SELECTOR])
        applies &= len(head) < _LONGEST_SELECTOR and len(stack) < _MOST_NESTING
        if brace:
            stack.append((head if applies else "", queries if applies else (), layered, applies))
        elif head and body and applies:
            yield head, body, queries, layered


def _end_of_statements(text: str) -> int:
    found = _STATEMENTS.match(text)
    return found.end() if found else 0


def _outside_brackets(selector: str) -> str:
    """With parentheses, what they hold and the values of attributes blanked out."""
    for _ in range(4):
        if "(" not in selector and "=" not in selector:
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
