"""Whether one element's own style hides it."""

import re
from collections.abc import Mapping

from sitelens.core.extract.values import Colour, factors, lengths

Style = Mapping[str, str]

# Every declaration that could hide an element, and as few others as can be.
MAY_HIDE = re.compile(
    r"""\\|/\*|;\s*+(?:-webkit-)?(?:
      (?:display|(?:content-)?visibility) \s*:\s*+ (?:none|hidden|collapse|table-col|var|$)
    | (?:opacity|scale|zoom) \s*:\s*+ (?!1(?![\de%]))
    | (?:max-|line-)?(?:height|width|(?:block|inline)-size) \s*:\s*+ (?:0|\.|[1-5]px|calc\(\s*0)
    | font(?:-size)? \s*: [^;/]*? (?<![\d.-])(?:0(?![.\d])|[0-3](?:\.\d*)?p[xt]|0?\.[0-5]|\d\d?%)
    | (?:left|right|top|bottom|inset|margin|text-indent|translate)[a-z-]* \s*:
      [^;]*? (?:\d{3}|-\d\d+r?em)
    | clip | mask | contain\s*: | rotate | letter-spacing \s*:\s*+ -(?!0?\.[0-4])
    | (?:transform|filter) \s*: [^;]*? (?:scale|rotate[xy]|matrix|opacity|blur|\d{3})
    | animation(?:-fill-mode)? \s*: [^;]*? (?:forwards|both)
    | (?:text-fill-)?color \s*:\s*+
      (?:trans|\w*white|snow|ivory|[\#](?:[ef]|\w{3}0\b|\w{6}0)|rgb|hsl|var)
    | color \s*: (?=.*background) | background [^;]*+ (?=.*;\s*color)
    )""",
    re.X | re.S,
)
FAINTEST = 0.1
SQUEEZING = ("line-height", "letter-spacing")
_FAR_BEFORE, _FAR_AFTER = -900, 2500  # pixels; layouts shift things by less
_THINNEST, _MOST_BLUR, _TIGHTEST = 5, 30, -8  # pixels
_LEAST_CONTRAST = 0.06
_SIDES = ("left", "top", "right", "bottom")
_OFFSETS = {*_SIDES, "inset"} | {
    f"inset-{axis}-{end}" for axis in ("inline", "block") for end in ("start", "end")
}
_SHIFTS = {"margin", "margin-left", "margin-top", "margin-inline-start", "translate"}
_HEIGHTS = ("height", "max-height", "block-size", "max-block-size")
_WIDTHS = ("width", "max-width", "inline-size", "max-inline-size")
_AXES = dict.fromkeys(_HEIGHTS, "y") | dict.fromkeys(_WIDTHS, "x")
_FUNCTION = re.compile(r"([a-z3]+)\(([^()]*)\)")
_TURN = re.compile(r"(?:rotate)?[xy][ (]\s*(-?\d{1,9})deg")
_CLEAR_MASK = re.compile(r"[a-z]+-gradient\((?:[\s,]|transparent|\#0000)+\)")


def is_removed(style: Style) -> bool:
    """Not drawn, drawn off the screen, or drawn without a size."""
    if style.get("display") in ("none", "table-column", "table-column-group"):
        return True
    return (
        style.get("content-visibility") == "hidden"
        or _is_off_screen(style)
        or _is_cut_off(style)
        or _is_clipped(style)
        or _is_transformed_away(style)
    )


def is_invisible(style: Style) -> bool:
    return style.get("visibility") in ("hidden", "collapse")


def is_hidden(style: Style) -> bool:
    return is_removed(style) or is_invisible(style) or opacity(style) < FAINTEST


def opacity(style: Style) -> float:
    filters = _FUNCTION.findall(style["filter"]) if "filter" in style else []
    if any(name == "blur" and sum(lengths(radius)) > _MOST_BLUR for name, radius in filters):
        return 0.0
    values = [style.get("opacity", ""), *(value for name, value in filters if name == "opacity")]
    return min([1.0, *(factor for value in values if value for factor in factors(value))])


def is_flat(style: Style) -> bool:
    return any(_is_thin(style.get(name, "")) for name in _HEIGHTS)


def squeezes(name: str, style: Style) -> bool:
    """Whether this one of `SQUEEZING` leaves the text no room. Children may undo it."""
    if name == "line-height":  # On its own it is how superscripts are set.
        return factors(style[name]) == [0] and _cuts(style, "y")
    return min(lengths(style[name]), default=0) < _TIGHTEST


def blends(colour: Colour | None, background: Colour | None) -> bool:
    if not colour or colour[3] < FAINTEST:
        return bool(colour)
    return bool(background) and all(
        abs(ink - paper) < _LEAST_CONTRAST
        for ink, paper in zip(colour[:3], background or (), strict=False)
    )


def _is_off_screen(style: Style) -> bool:
    position = style.get("position", "static")
    names = style.keys() & (_SHIFTS if position == "static" else _SHIFTS | _OFFSETS)
    if any(_is_far(style[name]) for name in names):
        return True
    if position in ("absolute", "fixed"):
        # A box that is fixed is placed in the window, and nobody can scroll to it.
        sides = _SIDES if position == "fixed" else ("left", "right")
        past = r"-?(?:100vw|(?:[2-9]\d\d|\d{4,})(?:%|vw))" + r"|-?100(?:%|vh)" * (
            position == "fixed"
        )
        if any(re.fullmatch(past, style.get(side, "")) for side in sides):
            return True
    indent = style.get("text-indent")
    return indent is not None and (
        _is_far(indent) or (indent == "100%" and style.get("white-space") == "nowrap")
    )


def _is_far(value: str) -> bool:
    return not all(_FAR_BEFORE < pixels < _FAR_AFTER for pixels in lengths(value))


def _is_thin(value: str) -> bool:
    return "(" not in value and any(0 <= pixels <= _THINNEST for pixels in lengths(value)[:1])


def _cuts(style: Style, axis: str) -> bool:
    contains = re.search("paint|strict|content", style.get("contain", ""))
    return style.get(f"overflow-{axis}", "visible") != "visible" or bool(contains)


def _is_cut_off(style: Style) -> bool:
    sizes = style.keys() & _AXES.keys()
    if style.get("contain") == "strict" and not sizes and style.get("position") is None:
        return True  # Its content gives it no height.
    if not any(_is_thin(style[name]) and _cuts(style, _AXES[name]) for name in sizes):
        return False
    # Embeds keep their shape with no height and a padding.
    paddings = (style.get(f"padding{side}", "") for side in ("", "-top", "-bottom"))
    return not any(re.search(r"[1-9][\d.]*%", padding) for padding in paddings)


def _is_clipped(style: Style) -> bool:
    if style.get("clip", "").startswith("rect") and len(edges := lengths(style["clip"])) == 4:
        return edges[1] - edges[3] <= 1 or edges[2] - edges[0] <= 1
    if "mask-image" in style and _CLEAR_MASK.fullmatch(style["mask-image"]):
        return True
    shape, _, arguments = style.get("clip-path", "").rstrip(")").partition("(")
    if shape == "inset" and "(" not in arguments:
        given = arguments.partition("round")[0].split()
        shares = [sum(factors(side)) * side.endswith("%") for side in given] or [0]
        top, right, bottom, left = [*shares, shares[1]] if len(shares) == 3 else (shares * 4)[:4]
        return top + bottom >= 1 or left + right >= 1
    if shape == "polygon" and "(" not in arguments:
        return len({tuple(lengths(corner)) for corner in arguments.split(",")}) < 3
    return shape in ("circle", "ellipse") and lengths(arguments.partition("at")[0])[:1] == [0]


def _is_transformed_away(style: Style) -> bool:
    transform = style.get("transform", "")
    steps = _FUNCTION.findall(transform)
    steps += [("scale", style[name]) for name in ("scale", "zoom") if name in style]
    for name, arguments in steps:
        if name.startswith("scale") and any(abs(f) < FAINTEST for f in factors(arguments)):
            return True
        if name.startswith("translate") and _is_far(arguments):
            return True
        if name == "matrix" and (_is_far(arguments) or _flattens(factors(arguments))):
            return True
    turns = _TURN.findall(f"{transform} {style.get('rotate', '')}")
    return any(int(degrees) % 180 == 90 for degrees in turns)


def _flattens(matrix: list[float]) -> bool:
    return len(matrix) == 6 and abs(matrix[0] * matrix[3] - matrix[1] * matrix[2]) < FAINTEST**2
