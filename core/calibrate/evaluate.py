"""A labelled corpus judged by the classifiers in force, as a scan would judge it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sitelens.core.calibrate.corpus import Draw, read_corpus
from sitelens.core.calibrate.sample import LabelledSite
from sitelens.core.classify.classifier import classifier_for, load_classifiers
from sitelens.core.classify.judge import judge
from sitelens.core.pipeline.sampler import looks
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.profiles.downloads import Progress
from sitelens.core.records.verdict import MIN_PAGES, Judgement
from sitelens.core.settings import Settings


def evaluate(
    paths: Sequence[Path], settings: Settings, folder: Path, progress: Progress
) -> Iterator[tuple[LabelledSite, Judgement]]:
    scorer, classifiers = (
        TextScorer(settings, folder, progress, explainable=False),
        load_classifiers(folder),
    )
    for site, records in read_corpus(paths):
        draw = Draw(site, records)
        for look in looks(settings.depth, settings.pages):
            pages = draw.up_to(look.pages)
            if len(pages) >= MIN_PAGES:
                classifier = classifier_for(pages[0].language, classifiers)
                if classifier and look.cost < classifier.rule.cheapest:
                    continue
                found = scorer.scores([page.text for page in pages], pages[0].language, look.cost)
                scored = zip(pages, found, strict=True)
                pages = tuple(replace(p, scores=own) for p, own in scored if own is not None)
            judgement = judge(pages, classifiers, settings.seed)
            if judgement.settled:
                break
        yield site, judgement
