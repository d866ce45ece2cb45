"""`sitelens score`."""

from pathlib import Path
from typing import Any

import click

from sitelens.core import settings
from sitelens.core.cli.common import SCORING, emit, json_option, say, setting_options
from sitelens.core.records.languages import language_name
from sitelens.core.records.verdict import ENGLISH


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@setting_options(*SCORING)
@json_option
def score(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Score text files, or JSON Lines with `text`. One text is far less reliable than a site.

    Example: sitelens score essay.txt
    """
    from sitelens.core.service.corpora import score_files

    for source, check in score_files(files, settings.load(**options), say):
        shown = ", ".join(f"{name} {value:.3f}" for name, value in (check.scores or {}).items())
        shown = shown or "too short or too uniform to score"
        label = f"{check.label}, " if check.label else ""
        if check.language != ENGLISH:
            unmeasured = " (unmeasured, so no label)" if check.scores and not check.label else ""
            label = f"{language_name(check.language)}{unmeasured}, {label}"
        emit(
            {
                "source": source,
                "tokens": check.tokens,
                "scores": check.scores,
                "label": check.label,
                "language": check.language,
            },
            f"{source}: {check.tokens} tokens, {label}{shown}",
            as_json=as_json,
        )
