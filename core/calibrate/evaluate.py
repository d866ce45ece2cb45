"""A labelled corpus judged by the classifiers in force, as a scan would judge it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.calibrate.sample import LabelledSite
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.classify.judge import judge
from sitelens.core.pipeline.sampler import goals, is_settled
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.profiles.models import Progress
from sitelens.core.records.verdict import MIN_PAGES_FOR_LEANING, Judgement, ScoredPage
from sitelens.core.settings import Settings


def evaluate(
    paths: Sequence[Path], settings: Settings, folder: Path, progress: Progress
) -> Iterator[tuple[LabelledSite, Judgement]]:
    scorer, classifiers = TextScorer(settings, folder, progress), load_classifiers(folder)

    def judged(pages: Sequence[ScoredPage]) -> Judgement:
        if len(pages) >= MIN_PAGES_FOR_LEANING:
            scored = zip(pages, scorer.scores([page.text for page in pages]), strict=True)
            pages = [replace(page, scores=own) for page, own in scored if own]
        return judge(pages, classifiers, settings.seed)

    corpus = read_corpus(paths)
    first, *later = goals(settings.pages)
    for entry, site in zip(corpus, with_prose(corpus, first), strict=True):
        judgement = judged(site.pages)
        for goal in later:
            if not is_settled(judgement):
                (larger,) = with_prose([entry], goal)
                judgement = judged(larger.pages)
        yield site, judgement
