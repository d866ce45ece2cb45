"""What commands share: an option for every setting, and output as text or as JSON Lines."""

import json
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any, TypeVar, get_args

import click

from sitelens.core.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
SCORING = ("profile", "device", "precision")
_METAVARS = {int: "N", float: "NUMBER", str: "TEXT"}


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Add the named settings as options, or all that a scan has. One that isn't given is None."""

    def decorate(command: Command) -> Command:
        for setting in reversed(fields(Settings)):
            if setting.name in names or not (names or setting.name == "reviewer"):
                command = _option(setting)(command)
        return command

    return decorate


def _option(setting: Field[Any]) -> Callable[[Command], Command]:
    name, default = setting.name.replace("_", "-"), setting.default
    help = setting.metadata["description"]
    if isinstance(default, bool):
        return click.option(f"--{name}/--no-{name}", default=None, help=help)
    if isinstance(default, tuple):
        return click.option(
            f"--{name}",
            multiple=True,
            metavar="CIDR",
            callback=lambda _context, _parameter, values: ",".join(values) or None,
            help=f"{help} May be repeated.",
        )
    metavar = "|".join(get_args(setting.type)) or _METAVARS[type(default)]
    shown = help if default == "" else f"{help} Default: {default}."
    return click.option(f"--{name}", metavar=metavar, help=shown)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
language_option = click.option(
    "--language",
    metavar="CODE",
    callback=lambda _context, _parameter, code: code and code.strip().lower(),
    help="Only the sites in this language, such as de.",
)


def emit(record: Mapping[str, Any], text: str, *, as_json: bool) -> None:
    click.echo(json.dumps(record, allow_nan=False) if as_json else _printable(text))


def say(progress: str) -> None:
    click.echo(_printable(progress), err=True)


def _printable(text: str) -> str:
    """Crawled and uploaded text must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)
