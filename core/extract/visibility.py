"""Whether a visitor can see an element's text, by its attributes and the page's style sheets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import urljoin

from w3lib.url import parse_data_uri

from sitelens.core.extract import hiding
from sitelens.core.extract.css import Cascade
from sitelens.core.extract.hiding import FAINTEST
from sitelens.core.extract.markup import Element
from sitelens.core.extract.openable import is_faded_in, is_openable
from sitelens.core.extract.values import Colour, calculated, colour_of, font_size

# What browsers and common frameworks hide, for pages whose own sheets we don't have.
_COMMON_SHEET = """@layer {
[hidden], dialog:not([open]), [popover], .hidden, .hide, .d-none, .is-hidden, .uk-hidden, .w3-hide,
.u-hidden, .u-hide, .tw-hidden, .\\!hidden, .display-none, .hidden-xs-up, .govuk-\\!-display-none,
.dn, .ng-hide, .ui-helper-hidden, .slds-hide, .mui--hide, .d-hide, .\\[display\\:none\\]
{ display: none }
mphantom, .invisible, .is-invisible, .uk-invisible { visibility: hidden }
.opacity-0 { opacity: 0 } .scale-0 { scale: 0 } .text-transparent { color: transparent }
.bg-clip-text { background-clip: text } .overflow-hidden { overflow: hidden }
.h-0, .max-h-0, .size-0 { height: 0 } .w-0 { width: 0 }
.text-\\[0\\], .text-\\[0px\\] { font-size: 0 }
.-left-\\[9999px\\], .left-\\[-9999px\\], .-top-\\[9999px\\] { left: -9999px }
.absolute, .position-absolute { position: absolute } .fixed { position: fixed }
.sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .screen-reader-only, .is-sr-only,
.show-for-sr, .element-invisible, .offscreen, .off-screen, .assistive-text, .elementor-screen-only,
.uk-hidden-visually, .govuk-visually-hidden, .usa-sr-only, .visually-hidden-focusable,
.ui-helper-hidden-accessible, .slds-assistive-text { clip-path: inset(50%) }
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

_SMALLEST_FONT = 4  # pixels
_OUTLINES = ("text-shadow", "-webkit-text-stroke")
_WHITE = (1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True, slots=True)
class _Look:
    """What an element passes on to its children. Each `*_by` is the element that is the cause."""

    removed_by: Element | None = None
    invisible_by: Element | None = None
    shrunk_by: Element | None = None
    blended_by: Element | None = None
    squeezed_by: Element | None = None
    squeezed_with: str = ""
    font_size: float = 16
    opacity: float = 1
    colour: Colour | None = None
    background: Colour | None = None
    """None where it is an image, or may be set by a sheet that we don't have."""

    @property
    def is_plain(self) -> bool:
        """Nothing inside is hidden unless it has a style that `MAY_HIDE` finds."""
        is_light = not self.background or min(self.background) > 0.87
        return self.hidden_by is None and self.opacity == 1 and self.font_size >= 10 and is_light

    @property
    def hidden_by(self) -> Element | None:
        causes = (
            self.removed_by,
            self.invisible_by,
            self.shrunk_by,
            self.blended_by,
            self.squeezed_by,
        )
        return next((cause for cause in causes if cause is not None), None)


class Screen:
    """A page as it is drawn at one width."""

    def __init__(self, root: Element, url: str, linked: Mapping[str, str], width: int) -> None:
        sheets, self._has_all_sheets = _sheets(root, url, linked)
        self._cascade = Cascade(root, [(_COMMON_SHEET, ""), *sheets], width, hiding.MAY_HIDE)
        canvas = _Look(background=_WHITE if self._has_all_sheets else None)
        self._looks: dict[Element | None, _Look] = {None: canvas}
        # These can hide text without a style, and a dark <body> hides dark text.
        self._unusual_tags = ("font", "details", *(("body",) if self._has_all_sheets else ()))
        self._plain: dict[Element | None, bool] = {None: True}
        self._shown: dict[Element, bool] = {}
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

    def _style(self, element: Element) -> dict[str, str]:
        """With its variables and sums worked out."""
        return {
            name: calculated(self._cascade.resolved(element, value)) if "(" in value else value
            for name, value in {**_presentation(element), **self._cascade.style(element)}.items()
            if not name.startswith("--")
        }

    def _restyled(self, look: _Look, element: Element) -> _Look:
        if element.tag == "details" and self._cannot_be_opened(element):
            return replace(look, removed_by=element)
        if not (style := self._style(element)):
            return look
        opacity = look.opacity * hiding.opacity(style)
        is_invisible, is_gone = hiding.is_invisible(style), hiding.is_removed(style)
        if is_gone or is_invisible or opacity < FAINTEST:
            if self._opens(element, style, is_gone):
                self.openable.add(element)
                opacity, is_invisible = look.opacity, False
            elif is_gone or opacity < FAINTEST:
                return replace(look, removed_by=element)
        invisible_by = element if is_invisible else look.invisible_by
        size = font_size(style.get("font-size", ""), look.font_size)
        shrunk_by = look.shrunk_by if look.shrunk_by is not None else element
        colour, background, blended_by = self._paint(look, element, style)
        return _Look(
            None,
            None if style.get("visibility") == "visible" else invisible_by,
            shrunk_by if size < _SMALLEST_FONT else None,
            blended_by,
            *_squeezed(look, element, style),
            size,
            opacity,
            colour,
            background,
        )

    def _opens(self, element: Element, style: dict[str, str], is_gone: bool) -> bool:
        if element.tag in ("html", "body") or (not is_gone and is_faded_in(element, style)):
            return True
        # Nobody can hover over what isn't drawn.
        can_be_touched = not (is_gone or hiding.is_invisible(style))
        states = self._cascade.after_interaction(element, with_itself=can_be_touched)
        if any(not hiding.is_hidden({**style, **state}) for state in states):
            return True
        return is_openable(element, self._is_shown)

    def _cannot_be_opened(self, details: Element) -> bool:
        summary = details.find("summary")
        return details.get("open") is None and summary is not None and not self._is_shown(summary)

    def _is_shown(self, control: Element) -> bool:
        """By its own style alone, since its ancestors may be what is being decided."""
        if (shown := self._shown.get(control)) is None:
            style = self._style(control)
            shown = self._shown[control] = not hiding.is_hidden(style) or (
                not hiding.is_removed(style) and is_faded_in(control, style)
            )
        return shown

    def _paint(
        self, look: _Look, element: Element, style: dict[str, str]
    ) -> tuple[Colour | None, Colour | None, Element | None]:
        """The text's colour, the colour behind it, and the element that made them the same."""
        ink = style.get("-webkit-text-fill-color") or style.get("color", "inherit")
        colour = look.colour if ink in ("inherit", "currentcolor") else colour_of(ink)
        background = look.background if self._has_all_sheets else None
        if style.get("position") in ("absolute", "fixed", "relative"):
            background = None  # It may lie over a picture.
        if fill := style.get("background-color"):
            own = colour_of(fill)
            is_clear = fill == "none" or (own and own[3] < FAINTEST)
            background = background if is_clear else own if own and own[3] == 1 else None
        if "(" in re.sub(r"(?:rgb|hsl)a?\(", "", style.get("background-image", "")):
            background = None
        if any("text" in style.get(f"{by}background-clip", "") for by in ("", "-webkit-")) or (
            any(style.get(name, "none") != "none" for name in _OUTLINES)
        ):
            colour = None
        if (colour, background) == (look.colour, look.background):
            return colour, background, look.blended_by
        return colour, background, element if hiding.blends(colour, background) else None


def _squeezed(look: _Look, element: Element, style: dict[str, str]) -> tuple[Element | None, str]:
    for name in hiding.SQUEEZING:
        if name in style and hiding.squeezes(name, style):
            return element, name
    is_undone = style.get(look.squeezed_with, "inherit") != "inherit"
    return (None, "") if is_undone else (look.squeezed_by, look.squeezed_with)


def _sheets(
    root: Element, url: str, linked: Mapping[str, str]
) -> tuple[list[tuple[str, str]], bool]:
    """Each sheet's text and media in the page's order, and whether that is all of them."""
    elements = filter(_is_active_sheet, root.iter("style", "link"))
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


def _is_active_sheet(element: Element) -> bool:
    kinds = element.get("rel", "").lower().split()
    is_linked = (
        "stylesheet" in kinds and "alternate" not in kinds and "disabled" not in element.attrib
    )
    is_written = element.get("type", "").lower() in ("", "text/css", "text/tailwindcss")
    return (is_written if element.tag == "style" else is_linked) and (
        next(element.iterancestors("noscript", "template"), None) is None
    )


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
