"""A labelled corpus judged by the classifiers in force, as a scan would judge it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sitelens.core.classify.judge import judge
from sitelens.core.corpus import read_corpus, with_prose
from sitelens.core.hub import Progress
from sitelens.core.records.corpus import LabelledSite
from sitelens.core.records.verdict import (
    EXTRA_PAGES_IF_UNCERTAIN,
    MIN_PAGES_FOR_LEANING,
    Judgement,
    ScoredPage,
    Verdict,
)
from sitelens.core.scoring import Scoring
from sitelens.core.settings import Settings


def evaluate(
    paths: Sequence[Path], settings: Settings, progress: Progress
) -> Iterator[tuple[LabelledSite, Judgement]]:
    scoring = Scoring(settings, progress)

    def judged(pages: Sequence[ScoredPage]) -> Judgement:
        if len(pages) < MIN_PAGES_FOR_LEANING:
            return judge(pages)
        scored = zip(pages, scoring.scores([page.text for page in pages]), strict=True)
        return judge([replace(page, scores=own) for page, own in scored if own], settings.seed)

    corpus = read_corpus(paths)
    for entry, site in zip(corpus, with_prose(corpus, settings.pages), strict=True):
        judgement = judged(site.pages)
        if judgement.verdict is Verdict.UNCERTAIN:
            (larger,) = with_prose([entry], settings.pages + EXTRA_PAGES_IF_UNCERTAIN)
            judgement = judged(larger.pages)
        yield site, judgement
