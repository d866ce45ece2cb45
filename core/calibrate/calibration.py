"""Labelled corpora to fitted, cross-validated classifiers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from sitelens.core.calibrate import checks, published
from sitelens.core.calibrate.corpus import Corpus, read_corpus, with_prose
from sitelens.core.calibrate.experiments import Experiment, experiments
from sitelens.core.calibrate.fitting import WINDOW, Fitter, choice_of, choices
from sitelens.core.calibrate.sample import LabelledSite, Mask, Sample, Scores
from sitelens.core.calibrate.validation import Applied, Validation
from sitelens.core.classify.classifier import Classifier, Rule, Tally, load_classifiers, revisions
from sitelens.core.errors import InputError
from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.profiles.models import Progress, main_profile, profile
from sitelens.core.records.reading import Reading, Window
from sitelens.core.records.verdict import CHATGPT_LAUNCH, MIN_PAGES
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

if TYPE_CHECKING:
    from sitelens.core.score.hardware import Placement

# Each step is cached, so an interrupted run loses at most this many pages.
PAGES_PER_STEP = 16
RESTYLED_SITES = 12


class Calibration:
    def __init__(
        self,
        paths: Sequence[Path],
        settings: Settings,
        folder: Path,
        progress: Progress,
        *,
        before_chatgpt: bool = False,
    ) -> None:
        self._paths, self._pages, self._progress = paths, settings.pages, progress
        self._reader = Reader(settings, folder, progress)
        self._folder = folder
        self._corpus = read_corpus(paths)
        if before_chatgpt:
            self._corpus = [(site, _trusted(site, pages)) for site, pages in self._corpus]
        self._sites = self._extract(self._corpus)
        # Before hours of scoring, not after.
        _require_enough(Sample(self._sites, WINDOW, {}))

    def classifiers(self) -> Iterator[Classifier]:
        for placement in self._reader.placements:
            sample = self._sample(self._sites, placement)
            classifier, validation = _fit(
                sample, placement.variant.name, placement.precision, self._progress
            )
            evaluation = classifier.evaluation
            if classifier.rule.style:
                self._progress("Checking for shortcuts")
                evaluation = replace(
                    evaluation, checks=self._checks(validation, classifier.rule, placement)
                )
            yield replace(
                classifier, data=tuple(path.name for path in self._paths), evaluation=evaluation
            )

    def experiments(self) -> Iterator[Experiment]:
        sample = self._sample(self._sites, self._reader.placements[0])
        fitter = Fitter(sample, _everything(sample))
        return experiments(
            sample, _unseen_scores(fitter, load_classifiers(self._folder)[main_profile().name].rule)
        )

    def _extract(self, corpus: Corpus, edit: Callable[[str], str] = str) -> list[LabelledSite]:
        sites = with_prose(corpus, self._pages, edit)
        return list(tqdm(sites, "Extracting", len(corpus), unit=" sites"))

    def _sample(self, sites: Sequence[LabelledSite], placement: "Placement") -> Sample:
        name = placement.profile
        window = WINDOW if profile(name).learns_style else Window((profile(name).token_limit,))
        texts = [page.text for site in sites for page in site.pages]
        readings: list[Reading | None] = []
        with tqdm(desc=f"Scoring with {placement}", total=len(texts), unit=" pages") as bar:
            for start in range(0, len(texts), PAGES_PER_STEP):
                readings += self._reader.read(
                    texts[start : start + PAGES_PER_STEP], placement, window
                )
                bar.update(len(readings) - bar.n)
        return _assemble(sites, readings, window, name)

    def _checks(
        self, validation: Validation, rule: Rule, placement: "Placement"
    ) -> dict[str, tuple[Tally, ...]]:
        sample = validation.sample
        found = {
            "verdicts": tuple(checks.verdicts(validation)),
            "slices": tuple(checks.flagged_by_slice(validation)),
            "left_out": tuple(
                checks.flagged_when_left_out(sample, _everything(sample), choice_of(rule))
            ),
            "made_up": tuple(checks.flagged_made_up(validation)),
            "matched": tuple(checks.flagged_matched(validation)),
            "typography": (self._restyled(validation, placement),),
            "notes": tuple(checks.notes_fired(validation)),
        }
        return {name: tallies for name, tallies in found.items() if tallies}

    def _restyled(self, validation: Validation, placement: "Placement") -> Tally:
        nearest = np.argsort(np.abs(validation.margins))[
            : min(RESTYLED_SITES, validation.sample.whole.sum())
        ]
        edited = self._sample(
            self._extract([self._corpus[site] for site in nearest], _restyle), placement
        )
        changed = sum(
            Applied.to(edited, validation.judge_of(site).rule).flags(pages)
            != validation.flags[site]
            for site, pages in zip(nearest, edited.pages_of, strict=True)
        )
        return Tally("Quotes straightened, dashes and headings removed", int(changed), len(nearest))


def published_classifier(path: Path, progress: Progress) -> Classifier:
    sample = published.published_sample(path)
    _require_enough(sample)
    classifier, _ = _fit(sample, "falcon", "the study's precision", progress)
    return replace(classifier, data=(f"published Falcon-7B scores ({path.name})",))


def published_experiments(path: Path) -> Iterator[Experiment]:
    sample = published.published_sample(path)
    _require_enough(sample)
    scores = sample.scores[sample.window.limits[0]]
    return experiments(sample, {f"falcon_{name}": values for name, values in scores.items()})


def _fit(
    sample: Sample, variant: str, precision: str, progress: Progress
) -> tuple[Classifier, Validation]:
    fitter, options = Fitter(sample, _everything(sample)), choices(sample)
    validation = Validation.run(fitter, options, progress)
    rule = fitter.rule(options)
    references = validation.references(_unseen_scores(fitter, rule))
    evaluation = validation.evaluation()
    return Classifier(
        variant, revisions(variant), precision, (), evaluation, references, rule
    ), validation


def _unseen_scores(fitter: Fitter, rule: Rule) -> Scores:
    scores = fitter.sample.scores[rule.token_limit]
    return scores | {"style": fitter.out_of_fold(choice_of(rule))} if rule.style else scores


def _everything(sample: Sample) -> Mask:
    return np.ones(len(sample.sites), dtype=bool)


def _require_enough(sample: Sample) -> None:
    if not sample.sites or not checks.can_fit(sample, _everything(sample)):
        raise InputError(
            "Calibration needs LLM sites and human sites from at least five owners each, "
            f"with sure labels and {MIN_PAGES} prose pages."
        )


def _assemble(
    sites: Sequence[LabelledSite], readings: Sequence[Reading | None], window: Window, name: str
) -> Sample:
    """Leaves out the pages that have no score."""
    unread, models = iter(readings), profile(name)
    scored_sites, rows, hidden = [], [], []
    for site in sites:
        pages = []
        for page, reading in zip(site.pages, unread, strict=False):
            if reading is None:
                continue
            row = {
                limit: detector_scores(Evidence(page.text, reading, limit), models.extra_detectors)
                for limit in window.limits
            }
            if np.isfinite([list(scores.values()) for scores in row.values()]).all():
                pages.append(page)
                rows.append(row)
                hidden.append(reading.hidden)
        scored_sites.append(replace(site, pages=tuple(pages)))
    scores = {
        limit: {detector: np.array([row[limit][detector] for row in rows]) for detector in first}
        for limit, first in rows[0].items()
    }
    return Sample(
        scored_sites, window, scores, np.stack(hidden) if window.layers else None, models.clearance
    )


def _trusted(site: LabelledSite, pages: list[dict]) -> list[dict]:
    if site.is_llm or site.matched:
        return pages
    return [page for page in pages if "" < str(page.get("date") or "") < CHATGPT_LAUNCH]


def _restyle(html: str) -> str:
    html = re.sub(r"<h([1-6])\b.*?</h\1>", "", html, flags=re.S | re.I)
    html = re.sub("[—–]|&[mn]dash;", " ", html)
    return html.translate(str.maketrans("‘’“”", "''\"\""))
