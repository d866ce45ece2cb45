"""`sitelens doctor`."""

from typing import Any

import click

from sitelens.core import settings
from sitelens.core.cli.common import SCORING, emit, json_option, say, setting_options


@click.command()
@setting_options(*SCORING)
@json_option
def doctor(as_json: bool, **options: Any) -> None:
    """Show the device, profile and cached models, and test them."""
    from sitelens.core.service.doctor import findings

    for topic, finding in findings(settings.load(**options), say):
        emit({"topic": topic, "finding": finding}, f"{topic:12} {finding}", as_json=as_json)
