"""The HTML that the dashboard and the report share. Jinja escapes everything that goes into it."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sitelens.core.records.verdict import MIN_PAGES
from sitelens.core.report import clues, pages, palette, wording


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "clues": clues,
        "pages": pages,
        "palette": palette,
        "words": wording,
        "MIN_PAGES": MIN_PAGES,
    }
    return environment


def part(name: str, *args: Any) -> str:
    """One of the macros in parts.html."""
    return str(getattr(templates().get_template("parts.html").module, name)(*args))


@cache
def stylesheet() -> str:
    return templates().get_template("parts.css").render()
