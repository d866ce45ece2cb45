"""What commands share: results on standard output, as text or as one JSON object a line."""

import json
from collections.abc import Mapping
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def emit(record: Mapping[str, Any], text: str, *, as_json: bool) -> None:
    click.echo(json.dumps(record, allow_nan=False) if as_json else _printable(text))


def say(progress: str) -> None:
    click.echo(_printable(progress), err=True)


def _printable(text: str) -> str:
    """Crawled and uploaded text must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)
