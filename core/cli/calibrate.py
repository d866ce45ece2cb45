"""`sitelens evaluate`, `calibrate` and `experiments`: the commands that read labelled corpora."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sitelens.core import settings
from sitelens.core.cli.common import SCORING, emit, json_option, say, setting_options
from sitelens.core.records.languages import language_name

_PATH = click.Path(path_type=Path)
_corpora = click.argument("corpora", metavar="CORPUS...", nargs=-1, type=_PATH)
_falcon_scores = click.option("--falcon-scores", type=_PATH, help="Published Falcon scores (CSV).")


@click.command()
@_corpora
@setting_options("pages", "depth", *SCORING)
@json_option
def evaluate(corpora: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Judge a labelled corpus with the classifiers in force.

    Example: sitelens evaluate sites.jsonl.xz
    """
    from sitelens.core.service.corpora import evaluate_corpora

    totals: Counter[str] = Counter()
    for site, judgement in evaluate_corpora(corpora, settings.load(**options), say):
        verdict, margin = judgement.verdict, judgement.margin
        emit(
            {
                "site": site.name,
                "label": site.label,
                "verdict": verdict,
                "margin": margin,
                "decided_by": judgement.decided_by,
                "llm_share": judgement.llm_share,
                "language": judgement.language,
            },
            f"{site.name}\t{site.label}\t{verdict}\t{'' if margin is None else f'{margin:+.2f}'}",
            as_json=as_json,
        )
        totals[f"{site.label} sites judged {verdict}"] += 1
    for kind, count in sorted(totals.items()):
        say(f"{kind}: {count}")


@click.command()
@_corpora
@_falcon_scores
@click.option("--before-chatgpt", is_flag=True, help="Trust only human pages dated before ChatGPT.")
@click.option("--stress", is_flag=True, help="Also test on edited pages, which takes longer.")
@click.option("-o", "--output", type=_PATH, help="A folder for the files, if not the data folder.")
@setting_options("pages", *SCORING)
@json_option
def calibrate(
    corpora: tuple[Path, ...],
    falcon_scores: Path | None,
    before_chatgpt: bool,
    stress: bool,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit and cross-validate classifiers. Run it again to resume.

    Example: sitelens calibrate sites.jsonl.xz loose.jsonl.xz
    """
    from sitelens.core.service.corpora import fit_classifiers

    for path, evaluation in fit_classifiers(
        corpora,
        falcon_scores,
        output,
        settings.load(**options),
        say,
        before_chatgpt=before_chatgpt,
        stress=stress,
    ):
        errors = evaluation.errors
        flags, misses = errors.false_flags, errors.misses
        emit(
            {"file": str(path), **asdict(errors)},
            f"{path}: {flags.errors} of {flags.sites} human sites flagged (at most "
            f"{flags.upper_bound:.1%}), {misses.errors} of {misses.sites} LLM sites missed",
            as_json=as_json,
        )
        for code, tested in evaluation.languages.items():
            say(f"{language_name(code)} gets {'verdicts' if tested.passed else 'only a leaning'}.")


@click.command()
@_corpora
@_falcon_scores
@setting_options(*SCORING)
@json_option
def experiments(
    corpora: tuple[Path, ...], falcon_scores: Path | None, as_json: bool, **options: Any
) -> None:
    """Repeat the study's experiments: each detector alone, by quantiles and pages a site.

    Example: sitelens experiments sites.jsonl.xz --falcon-scores pages.csv
    """
    from sitelens.core.service.corpora import run_experiments

    for row in run_experiments(corpora, falcon_scores, settings.load(**options), say):
        emit(
            asdict(row),
            f"{row.detector}, {row.quantiles} quantiles, {row.pages} pages: {row.false_flags} of "
            f"{row.human_sites} human sites flagged, {row.misses} of {row.llm_sites} missed",
            as_json=as_json,
        )
