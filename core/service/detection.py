"""What the classifiers in force say, without running a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sitelens.core.records.reference import Reference
from sitelens.core.records.verdict import ENGLISH, Explanation, Judgement, ScoredPage
from sitelens.core.settings import Settings, home

if TYPE_CHECKING:
    from sitelens.core.pipeline.scores import TextScorer


def get_reference(language: str = ENGLISH) -> Reference:
    """The classifiers' measured errors, and the scores of the sites that they were fitted on."""
    from sitelens.core.classify.classifier import load_classifiers
    from sitelens.core.classify.judge import reference

    return reference(load_classifiers(home()), language or ENGLISH)


def judge_pages(pages: Sequence[ScoredPage], seed: int = 0) -> Judgement:
    from sitelens.core.classify.classifier import load_classifiers
    from sitelens.core.classify.judge import judge

    return judge(pages, load_classifiers(home()), seed)


def explain_text(text: str, language: str = ENGLISH) -> Explanation | None:
    """Each sentence's part in a scored text's deciding score, and the phrases that weighed most."""
    return _scorer().explain(text, language or ENGLISH)


def surprise(text: str, settings: Settings | None = None) -> list[float]:
    """-log p for each token that the models read of a text that was scored with these settings."""
    return _scorer(settings).surprise(text)


def forget_readings(texts: list[str]) -> None:
    _scorer().forget(texts)


def _scorer(settings: Settings | None = None) -> "TextScorer":
    from sitelens.core.pipeline.scores import TextScorer

    return TextScorer(settings or Settings(), home())
