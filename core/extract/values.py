"""Lengths, factors and colours in the values of style declarations."""

import re
from functools import lru_cache
from math import prod

from tinycss2 import parse_component_value_list
from tinycss2.color4 import Color, parse_color

DESKTOP, PHONE = 1366, 390  # pixels wide
SCREEN_HEIGHT = 1000

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_LENGTH = re.compile(rf"(?<![\w.#-])({_NUMBER})([a-z%]*)")
_TERM = rf"{_NUMBER}[a-z%]*+"
_ARITHMETIC = re.compile(
    rf"(?:calc|(?<![\w-]))\(\s*+((?>{_TERM})(?:\s*+[-+*/]\s*+(?>{_TERM}))*+)\s*+\)"
)
_OPERAND = re.compile(rf"(/?)\s*({_NUMBER})([a-z%]*)")
_MOST_NESTING = 4
_PIXELS = {"em": 16, "rem": 16, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "ch": 8}
_PIXELS |= {"vw": DESKTOP / 100, "vh": SCREEN_HEIGHT / 100, "ex": 8}
_PIXELS["%"] = 2  # The box that it is a share of is unknown, and seldom under 200 pixels wide.

Colour = tuple[float, ...]
"""Red, green, blue and opacity, from 0 to 1."""


def calculated(value: str) -> str:
    """With each `calc()` replaced by its result, unless it mixes units."""
    for _ in range(_MOST_NESTING):
        if "calc(" in value:
            value = _ARITHMETIC.sub(_result, value)
    return value


def _result(found: re.Match[str]) -> str:
    total, units = 0.0, set()
    for product in re.split(r"\s\+\s", re.sub(r"\s-\s", " + -1*", found[1])):
        operands = [(bool(over), float(n), unit) for over, n, unit in _OPERAND.findall(product)]
        if any(over and not number for over, number, _ in operands):
            return found[0]
        if size := prod(1 / number if over else number for over, number, _ in operands):
            total += size
            units.add("".join(unit for _, _, unit in operands))
    return found[0] if len(units) > 1 else f"{total:g}{''.join(units)}"


def lengths(value: str) -> list[float]:
    """In pixels."""
    return [number * _PIXELS.get(unit, 1) for number, unit in _numbers(value)]


def factors(value: str) -> list[float]:
    return [number / (100 if unit == "%" else 1) for number, unit in _numbers(value)]


def _numbers(value: str) -> list[tuple[float, str]]:
    """With their units. A sum that could not be worked out counts for nothing."""
    found = _LENGTH.findall(value)
    return [] if "calc" in value else [(float(number), unit) for number, unit in found]


def font_size(value: str, inherited: float) -> float:
    """`value` may be that of `font`, where a bare number other than 0 is a weight."""
    if not value or value == "inherit":
        return inherited
    sizes = [(float(n), unit) for n, unit in _LENGTH.findall(value) if unit or not float(n)]
    if not sizes or ("(" in value and len(sizes) > 1) or "?" in value:
        return 16
    number, unit = sizes[0]
    relative = {"em": inherited, "%": inherited / 100}
    # A page may set its root's size to anything, so only a tiny share of it is sure to be small.
    return number * relative.get(
        unit, 100 if unit == "rem" and number > 0.1 else _PIXELS.get(unit, 1)
    )


@lru_cache(maxsize=1024)
def colour_of(value: str) -> Colour | None:
    for token in parse_component_value_list(value):
        if isinstance(colour := parse_color(token), Color):
            if colour.space not in ("srgb", "hsl", "hwb"):
                return None if colour.alpha else (0, 0, 0, 0)
            return (*(part or 0 for part in colour.to("srgb").coordinates), colour.alpha)
    return None
