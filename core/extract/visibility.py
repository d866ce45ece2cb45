"""Whether a visitor can see an element's text, by its attributes and the page's style sheets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import urljoin

from tinycss2 import parse_component_value_list
from tinycss2.color4 import Color, parse_color
from w3lib.url import parse_data_uri

from sitelens.core.extract.css import Cascade
from sitelens.core.extract.markup import Element
from sitelens.core.extract.openable import is_faded_in, is_openable

DESKTOP, PHONE = 1366, 390  # pixels wide

# What browsers and common frameworks hide, for pages whose own sheets we don't have.
_COMMON_SHEET = """@layer {
[hidden], dialog:not([open]), [popover], .hidden, .hide, .d-none, .is-hidden, .uk-hidden, .w3-hide,
.u-hidden, .u-hide, .tw-hidden, .\\!hidden, .display-none, .hidden-xs-up, .govuk-\\!-display-none,
.dn, .ng-hide { display: none }
.invisible, .is-invisible, .uk-invisible { visibility: hidden }
.opacity-0 { opacity: 0 } .scale-0 { scale: 0 } .text-transparent { color: transparent }
.bg-clip-text { background-clip: text } .overflow-hidden { overflow: hidden }
.h-0, .max-h-0, .size-0 { height: 0 } .w-0 { width: 0 } .text-\\[0px\\] { font-size: 0 }
.-left-\\[9999px\\], .left-\\[-9999px\\], .-top-\\[9999px\\] { left: -9999px }
.absolute, .position-absolute { position: absolute } .fixed { position: fixed }
.sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .screen-reader-only, .is-sr-only,
.show-for-sr, .element-invisible, .offscreen, .off-screen, .assistive-text, .elementor-screen-only,
.uk-hidden-visually, .govuk-visually-hidden, .usa-sr-only { clip-path: inset(50%) }
.not-sr-only { clip-path: none }
SHOWN_WIDE
}""".replace(
    "SHOWN_WIDE",
    "@media (min-width: 640px) {"
    + "".join(
        f".{size}\\:{kind}, .d-{size}-{kind} {{ display: {shown} }}"
        for size in ("sm", "md", "lg", "xl")
        for kind, shown in {
            "hidden": "none",
            "none": "none",
            **dict.fromkeys("block flex grid inline inline-block inline-flex".split(), "block"),
            **dict.fromkeys("table table-cell table-row contents".split(), "block"),
        }.items()
    )
    + ".hidden-md, .hidden-lg, .visible-xs, .is-hidden-desktop, .elementor-hidden-desktop,"
    ".hide-for-large, .show-for-small-only { display: none } }",
)

# Every declaration that could make `_Look` find an element hidden, and as few others as can be.
_MAY_HIDE = re.compile(
    r"""\\|/\*|;\s*+(?:
      (?:display|(?:content-)?visibility) \s*:\s*+ (?:none|hidden|collapse|var|$)
    | (?:opacity|scale|zoom) \s*:\s*+ (?!1(?![\d%]))
    | (?:max-)?(?:height|width) \s*:\s*+ (?:0|\.|[1-4]px)
    | font(?:-size)? \s*: [^;/]*? (?<![\d.-])(?:0(?![.\d])|[0-3](?:\.\d*)?p[xt]|0?\.[0-5]|\d\d?%)
    | (?:left|right|top|bottom|inset|margin|text-indent|translate)[a-z-]* \s*:
      [^;]*? (?:\d{3}|-\d\d+r?em)
    | clip | (?:transform|filter) \s*: [^;]*? (?:scale|rotate[xy]|opacity|\d{3})
    | (?:-webkit-text-fill-)?color \s*:\s*+
      (?:trans|\w*white|snow|ivory|[\#](?:[ef]|\w{3}0\b|\w{6}0)|rgb|hsl)
    | color \s*: (?=.*background) | background [^;]*+ (?=.*;\s*color)
    )""",
    re.X | re.S,
)
_LENGTH = re.compile(r"(?<![\w.#-])([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "ch": 8}
_PIXELS |= {"vw": DESKTOP / 100, "vh": 10, "ex": 8}
_FAR_BEFORE, _FAR_AFTER = -900, 2500  # pixels; layouts shift things by less
_SMALLEST_FONT, _FAINTEST, _LEAST_CONTRAST = 4, 0.1, 0.06
_OFFSETS = {"left", "top", "right", "bottom", "inset", "inset-inline-start"}
_SHIFTS = {"margin", "margin-left", "margin-top", "margin-inline-start", "translate"}
_SIZES = {"height": "y", "max-height": "y", "width": "x", "max-width": "x"}
_FUNCTION = re.compile(r"([a-z3]+)\(([^()]*)\)")

Colour = tuple[float, ...]
"""Red, green, blue and opacity, from 0 to 1."""
_WHITE = (1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True, slots=True)
class _Look:
    """What an element passes on to its children. Each `*_by` is the element that is the cause."""

    removed_by: Element | None = None
    invisible_by: Element | None = None
    shrunk_by: Element | None = None
    blended_by: Element | None = None
    font_size: float = 16
    opacity: float = 1
    colour: Colour | None = None
    background: Colour | None = None
    """None where it is an image, or may be set by a sheet that we don't have."""

    @property
    def is_plain(self) -> bool:
        """Nothing inside is hidden unless it has a style that `_MAY_HIDE` finds."""
        is_light = not self.background or min(self.background) > 0.87
        return self.hidden_by is None and self.opacity == 1 and self.font_size >= 10 and is_light

    @property
    def hidden_by(self) -> Element | None:
        causes = (self.removed_by, self.invisible_by, self.shrunk_by, self.blended_by)
        return next((cause for cause in causes if cause is not None), None)


class Screen:
    """A page as it is drawn at one width."""

    def __init__(self, root: Element, url: str, linked: Mapping[str, str], width: int) -> None:
        sheets, self._has_all_sheets = _sheets(root, url, linked)
        self._cascade = Cascade(root, [(_COMMON_SHEET, ""), *sheets], width, _MAY_HIDE)
        canvas = _Look(background=_WHITE if self._has_all_sheets else None)
        self._looks: dict[Element | None, _Look] = {None: canvas}
        # These can hide text without a style, and a dark <body> hides dark text.
        self._unusual_tags = ("font", "details", *(("body",) if self._has_all_sheets else ()))
        self._plain: dict[Element | None, bool] = {None: True}
        self.openable: set[Element] = set()
        """Elements met so far that are hidden only until a visitor or a script opens them."""

    def hidden_by(self, element: Element) -> Element | None:
        """The element whose style hides this one's own text, if any does."""
        return None if self._is_plain(element) else self._look(element).hidden_by

    def _is_plain(self, element: Element | None) -> bool:
        """Most elements have no style that could hide them, which spares working out their look."""
        if (plain := self._plain.get(element)) is None:
            assert element is not None
            plain = self._is_plain(element.getparent()) and element.tag not in self._unusual_tags
            if not plain or self._cascade.is_watched(element):
                look = self._look(element)
                plain = look.is_plain
            self._plain[element] = plain
        return plain

    def removes(self, element: Element) -> bool:
        """Whether nothing inside it can be seen, whatever its children's styles."""
        return self._look(element).removed_by is not None

    def _look(self, element: Element | None) -> _Look:
        if (look := self._looks.get(element)) is None:
            assert element is not None
            look = self._look(element.getparent())
            if look.removed_by is None:
                look = self._restyled(look, element)
            self._looks[element] = look
        return look

    def _restyled(self, look: _Look, element: Element) -> _Look:
        style = {**_presentation(element), **self._cascade.style(element)}
        if element.tag == "details" and self._cannot_be_opened(element):
            return replace(look, removed_by=element)
        style = {
            name: self._cascade.resolved(element, value) if "var(" in value else value
            for name, value in style.items()
            if not name.startswith("--")
        }
        if not style:
            return look
        opacity = look.opacity * _opacity(style)
        is_invisible = style.get("visibility") in ("hidden", "collapse")
        is_gone = _is_removed(style)
        if is_gone or is_invisible or opacity < _FAINTEST:
            if self._opens(element, style, is_gone):
                self.openable.add(element)
                opacity, is_invisible = look.opacity, False
            elif is_gone or opacity < _FAINTEST:
                return replace(look, removed_by=element)
        invisible_by = element if is_invisible else look.invisible_by
        font_size = _font_size(style.get("font-size", ""), look.font_size)
        shrunk_by = look.shrunk_by if look.shrunk_by is not None else element
        colour, background, blended_by = self._paint(look, element, style)
        return _Look(
            None,
            None if style.get("visibility") == "visible" else invisible_by,
            shrunk_by if font_size < _SMALLEST_FONT else None,
            blended_by,
            font_size,
            opacity,
            colour,
            background,
        )

    def _opens(self, element: Element, style: dict[str, str], is_gone: bool) -> bool:
        if element.tag in ("html", "body") or (not is_gone and is_faded_in(element, style)):
            return True
        states = self._cascade.after_interaction(element)
        if any(_undoes(state, style) for state in states):
            return True
        return is_openable(element, self._is_shown)

    def _cannot_be_opened(self, details: Element) -> bool:
        summary = details.find("summary")
        return details.get("open") is None and summary is not None and not self._is_shown(summary)

    def _is_shown(self, control: Element) -> bool:
        return not _is_removed(self._cascade.style(control))

    def _paint(
        self, look: _Look, element: Element, style: dict[str, str]
    ) -> tuple[Colour | None, Colour | None, Element | None]:
        """The text's colour, the colour behind it, and the element that made them the same."""
        ink = style.get("-webkit-text-fill-color") or style.get("color", "inherit")
        colour = look.colour if ink in ("inherit", "currentcolor") else _colour(ink)
        background = look.background if self._has_all_sheets else None
        if style.get("position") in ("absolute", "fixed", "relative"):
            background = None  # It may lie over a picture.
        if fill := style.get("background-color"):
            own = _colour(fill)
            is_clear = fill == "none" or (own and own[3] < _FAINTEST)
            background = background if is_clear else own if own and own[3] == 1 else None
        if "(" in re.sub(r"(?:rgb|hsl)a?\(", "", style.get("background-image", "")):
            background = None
        if any("text" in style.get(f"{by}background-clip", "") for by in ("", "-webkit-")) or (
            style.keys() & {"text-shadow", "-webkit-text-stroke"}
        ):
            colour = None
        if (colour, background) == (look.colour, look.background):
            return colour, background, look.blended_by
        return colour, background, element if _blends(colour, background) else None


def _sheets(
    root: Element, url: str, linked: Mapping[str, str]
) -> tuple[list[tuple[str, str]], bool]:
    """Each sheet's text and media in the page's order, and whether that is all of them."""
    elements = [
        element
        for element in root.iter("style", "link")
        if (element.tag == "style" or "stylesheet" in element.get("rel", "").lower())
        and next(element.iterancestors("noscript", "template"), None) is None
    ]
    unused = dict(linked)  # What is left at the end was imported by another sheet.
    sheets, complete = [], True
    for element in elements:
        if element.tag == "style":
            css = element.text
        else:
            address = _absolute(url, element.get("href", ""))
            css = _embedded(address) if address.startswith("data:") else unused.pop(address, None)
            complete &= css is not None or "font" in element.get("href", "")
        if css:
            sheets.append((css, element.get("media", "")))
            complete &= "@import" not in css
    # A script such as Tailwind's may write more styles.
    complete &= not any("tailwind" in script.get("src", "") for script in root.iter("script"))
    return [(css, "") for css in unused.values()] + sheets, complete


def _absolute(url: str, href: str) -> str:
    try:
        return urljoin(url, href.strip())
    except ValueError:
        return ""


def _embedded(address: str) -> str | None:
    try:
        return parse_data_uri(address).data.decode(errors="replace")
    except ValueError:
        return None


def _presentation(element: Element) -> dict[str, str]:
    """The styles of <font color> and of the attributes that came before CSS."""
    if element.tag not in ("font", "body", "table", "tr", "td"):
        return {}
    names = {"color": "color", "text": "color", "bgcolor": "background-color"}
    style = {name: value.lower() for old, name in names.items() if (value := element.get(old))}
    return style | ({"background-image": "url()"} if element.get("background") else {})


def _is_removed(style: Mapping[str, str]) -> bool:
    """Not drawn, drawn off the screen, or drawn without a size."""
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return True
    position = style.get("position", "static")
    for name in style.keys() & (_SHIFTS if position == "static" else _SHIFTS | _OFFSETS):
        if any(map(_is_far, _lengths(style[name]))):
            return True
    if position in ("absolute", "fixed") and _is_past_the_edge(style, position):
        return True
    if "text-indent" in style and (
        any(map(_is_far, _lengths(style["text-indent"])))
        or (style["text-indent"] == "100%" and style.get("white-space") == "nowrap")
    ):
        return True
    return _is_clipped(style) or _is_transformed_away(style)


def _is_past_the_edge(style: Mapping[str, str], position: str) -> bool:
    edges = [style.get(side, "") for side in ("left", "right")]
    whole = ("100vw", "-100vw", *(("100%", "-100%") if position == "fixed" else ()))
    return any(
        edge in whole or re.fullmatch(r"-?(?:[2-9]\d\d|\d{4,})(?:%|vw)", edge) for edge in edges
    )


def _is_far(pixels: float) -> bool:
    return not _FAR_BEFORE < pixels < _FAR_AFTER


def _is_clipped(style: Mapping[str, str]) -> bool:
    for name in style.keys() & _SIZES.keys():
        is_cut = style.get(f"overflow-{_SIZES[name]}", "visible") != "visible"
        # Embeds keep their shape with no height and a padding.
        is_padded = any("%" in style.get(f"padding{side}", "") for side in ("", "-top", "-bottom"))
        if is_cut and not is_padded and re.fullmatch(r"0[a-z%]*|0?\.\d+px|[1-4]px", style[name]):
            return True
    if style.get("clip", "").startswith("rect") and len(edges := _lengths(style["clip"])) == 4:
        return edges[1] - edges[3] <= 1 or edges[2] - edges[0] <= 1
    shape = style.get("clip-path", "")
    return bool(
        re.match(r"inset\(\s*(?:[5-9]\d|100)%|(?:circle|ellipse)\(\s*0[a-z%]*[ )]", shape)
        or (shape.startswith("polygon") and not re.search("[1-9]", shape))
    )


def _is_transformed_away(style: Mapping[str, str]) -> bool:
    steps = _FUNCTION.findall(style.get("transform", ""))
    steps += [("scale", style[name]) for name in ("scale", "zoom") if name in style]
    for name, arguments in steps:
        if name.startswith("scale") and any(abs(f) < _FAINTEST for f in _factors(arguments)):
            return True
        if name.startswith("translate") and any(map(_is_far, _lengths(arguments))):
            return True
        if name in ("rotatex", "rotatey") and arguments in ("90deg", "-90deg"):
            return True
    return False


def _undoes(state: Mapping[str, str], style: Mapping[str, str]) -> bool:
    changed = {**style, **state}
    is_visible = changed.get("visibility") != "hidden" and _opacity(changed) >= _FAINTEST
    return is_visible and not _is_removed(changed)


def _opacity(style: Mapping[str, str]) -> float:
    filters = _FUNCTION.findall(style["filter"]) if "filter" in style else []
    values = [style.get("opacity", ""), *(value for name, value in filters if name == "opacity")]
    return min([1.0, *(factor for value in values if value for factor in _factors(value))])


def _lengths(value: str) -> list[float]:
    """In pixels. A sum of several, or a share of something unknown, counts for nothing."""
    found = _LENGTH.findall(value)
    if "calc" in value and len(found) > 1:
        return []
    return [float(number) * _PIXELS.get(unit, 1) * (unit != "%") for number, unit in found]


def _factors(value: str) -> list[float]:
    found = _LENGTH.findall(value)
    if "calc" in value and len(found) > 1:
        return []
    return [float(number) / (100 if unit == "%" else 1) for number, unit in found]


def _font_size(value: str, inherited: float) -> float:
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
def _colour(value: str) -> Colour | None:
    for token in parse_component_value_list(value):
        if isinstance(colour := parse_color(token), Color):
            if colour.space not in ("srgb", "hsl", "hwb"):
                return None if colour.alpha else (0, 0, 0, 0)
            return (*(part or 0 for part in colour.to("srgb").coordinates), colour.alpha)
    return None


def _blends(colour: Colour | None, background: Colour | None) -> bool:
    if not colour or colour[3] < _FAINTEST:
        return bool(colour)
    return bool(background) and all(
        abs(ink - paper) < _LEAST_CONTRAST
        for ink, paper in zip(colour[:3], background or (), strict=False)
    )
