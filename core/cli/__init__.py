"""The command line. Commands import their stages when they run, so that `--help` is quick."""

import errno
import os
import sys
from typing import Any

import click

from sitelens.core.cli.calibrate import calibrate, evaluate, experiments
from sitelens.core.cli.common import say
from sitelens.core.cli.dashboard import open_dashboard
from sitelens.core.cli.discover import discover
from sitelens.core.cli.doctor import doctor
from sitelens.core.cli.extract import extract
from sitelens.core.cli.jobs import cancel, delete, jobs, pause, review, stop
from sitelens.core.cli.lists import export, targets
from sitelens.core.cli.report import report
from sitelens.core.cli.scan import rescore, resume, retry, scan
from sitelens.core.cli.score import score
from sitelens.core.errors import SitelensError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SitelensError as error:
            say(str(error))
        except click.UsageError as error:
            say(error.format_message())
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            # Or Python would fail again on leaving, when it flushes what is left.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            say("The disk is full, so the output is cut short; free some space and try again.")
        raise click.exceptions.Exit(2)


@click.group(cls=_Commands, invoke_without_command=True)
@click.option("--port", type=click.IntRange(1, 65535), help="The dashboard's port (default: 8501).")
@click.pass_context
def main(ctx: click.Context, port: int | None) -> None:
    """Tell whether a website is mostly written by LLMs. With no command, open the dashboard."""
    if ctx.invoked_subcommand is None:
        open_dashboard(port)


main.add_command(targets)
main.add_command(extract)
main.add_command(score)
main.add_command(evaluate)
main.add_command(calibrate)
main.add_command(experiments)
main.add_command(doctor)
main.add_command(discover)
main.add_command(export)
main.add_command(report)
for command in (scan, resume, retry, rescore, jobs, pause, cancel, review, delete, stop):
    main.add_command(command)
