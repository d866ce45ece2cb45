"""The HTML that the dashboard and the report share. Jinja escapes everything that goes into it."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sitelens.core.records.languages import language_name
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report import clues, pages, palette, shading, wording
from sitelens.core.report.old_advice import without_advice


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
        "shading": shading,
        "words": wording,
        "language_name": language_name,
        "JUDGED": JUDGED,
    }
    environment.filters["without_advice"] = without_advice
    return environment


def part(name: str, *args: Any) -> str:
    """A macro: `badge` is in parts.html, and `clues.clue_list` is in clues.html."""
    file, _, macro = name.rpartition(".")
    module = templates().get_template(f"{file or 'parts'}.html").module
    return str(getattr(module, macro)(*args))


@cache
def stylesheet() -> str:
    return templates().get_template("parts.css").render()
