"""Fitting and testing classifiers on labelled corpora, and scoring files, in this process."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from sitelens.core.errors import InputError, storage_errors
from sitelens.core.files import texts_in
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.profiles.downloads import Progress
from sitelens.core.records.scan import TextCheck
from sitelens.core.records.verdict import Judgement
from sitelens.core.settings import Settings, home

if TYPE_CHECKING:
    from sitelens.core.calibrate.experiments import Experiment
    from sitelens.core.calibrate.sample import LabelledSite
    from sitelens.core.classify.classifier import Evaluation

TEXTS_PER_STEP = 32


def score_files(
    paths: Sequence[Path], settings: Settings, progress: Progress
) -> Iterator[tuple[str, TextCheck]]:
    """Each text's scores, after where it came from."""
    scorer = TextScorer(settings, home(), progress)
    texts = iter([named for path in paths for named in texts_in(path)])
    while step := list(islice(texts, TEXTS_PER_STEP)):
        sources = [source for source, _ in step]
        yield from zip(sources, scorer.check([text for _, text in step]), strict=True)


def evaluate_corpora(
    corpora: Sequence[Path], settings: Settings, progress: Progress
) -> Iterator[tuple["LabelledSite", Judgement]]:
    from sitelens.core.calibrate.evaluate import evaluate

    _require(corpora)
    return evaluate(corpora, settings, home(), progress)


def fit_classifiers(
    corpora: Sequence[Path],
    published: Path | None,
    output: Path | None,
    settings: Settings,
    progress: Progress,
    *,
    before_chatgpt: bool = False,
    stress: bool = False,
) -> Iterator[tuple[Path, "Evaluation"]]:
    """Save each classifier as it is fitted, and give its file and its cross-validated errors."""
    from sitelens.core.calibrate import page_scores
    from sitelens.core.calibrate.calibration import Calibration, published_classifier

    _require(corpora or published)
    output = output or home() / "models"
    for fitted in chain(
        [published_classifier(published, progress)] if published else [],
        Calibration(corpora, settings, home(), progress, before_chatgpt=before_chatgpt).classifiers(
            stress=stress
        )
        if corpora
        else [],
    ):
        classifier = fitted.classifier
        with storage_errors(output):
            path = classifier.save(output)
        page_scores.save(fitted.validation, page_scores.path_for(output, classifier.variant))
        yield path, classifier.evaluation


def run_experiments(
    corpora: Sequence[Path], published: Path | None, settings: Settings, progress: Progress
) -> Iterator["Experiment"]:
    from sitelens.core.calibrate.calibration import Calibration, published_experiments

    _require(corpora or published)
    if published:
        yield from published_experiments(published)
    if corpora:
        yield from Calibration(corpora, settings, home(), progress).experiments()


def _require(given: object) -> None:
    if not given:
        raise InputError("Name a corpus: JSON Lines with `site`, `label` and `html`.")
