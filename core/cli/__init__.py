"""The command line. Commands import their stages when they run, so that `--help` is quick."""

from typing import Any

import click

from sitelens.core.errors import SitelensError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SitelensError as error:
            click.echo(str(error), err=True)
            ctx.exit(2)


@click.group(cls=_Commands, invoke_without_command=True)
def main() -> None:
    """Tell whether a website is mostly written by LLMs. With no command, open the dashboard."""
