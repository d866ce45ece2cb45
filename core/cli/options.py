"""An option for every setting. Values pass as typed, for `settings.load` to validate."""

from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any, TypeVar, get_args

import click

from sitelens.core.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])
SCORING = ("profile", "device", "precision")
_METAVARS = {int: "N", float: "NUMBER", str: "TEXT"}


def setting_options(*names: str) -> Callable[[Command], Command]:
    """Add the named settings as options, or all of them. One that isn't given is None."""

    def decorate(command: Command) -> Command:
        for setting in reversed(fields(Settings)):
            if not names or setting.name in names:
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
