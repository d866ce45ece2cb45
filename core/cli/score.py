"""`sitelens score`."""

from itertools import islice
from pathlib import Path
from typing import Any

import click

from sitelens.core import settings
from sitelens.core.cli.options import SCORING, setting_options
from sitelens.core.cli.output import emit, json_option, say

TEXTS_PER_STEP = 32


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@setting_options(*SCORING)
@json_option
def score(files: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Score text files, or JSON Lines with `text`. One text is far less reliable than a site.

    Example: sitelens score essay.txt
    """
    from sitelens.core.json_lines import texts_in
    from sitelens.core.scoring import Scoring
    from sitelens.core.tokens import count_tokens

    scoring = Scoring(settings.load(**options), say)
    texts = iter([named for path in files for named in texts_in(path)])
    while step := list(islice(texts, TEXTS_PER_STEP)):
        results = scoring.scores([text for _, text in step])
        for (source, text), scores in zip(step, results, strict=True):
            tokens = count_tokens(text)
            shown = ", ".join(f"{name} {value:.3f}" for name, value in (scores or {}).items())
            emit(
                {"source": source, "tokens": tokens, "scores": scores},
                f"{source}: {tokens} tokens, {shown or 'too short or too uniform to score'}",
                as_json=as_json,
            )
