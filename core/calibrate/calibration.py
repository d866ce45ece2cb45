"""Labelled corpora to fitted, cross-validated classifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sitelens.core.calibrate import checks, left_out, published
from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.calibrate.experiments import Experiment, experiments
from sitelens.core.calibrate.fitting import Fitter, can_fit
from sitelens.core.calibrate.languages import gate, unseen_language, with_languages_added
from sitelens.core.calibrate.readings import read_sample, thinned
from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.calibrate.stress import restyled, words_on_top
from sitelens.core.calibrate.validation import Validation
from sitelens.core.classify.classifier import (
    Classifier,
    Tally,
    classifier_for,
    load_classifiers,
    revisions,
)
from sitelens.core.errors import InputError
from sitelens.core.profiles.downloads import Progress
from sitelens.core.profiles.models import Variant, main_profile
from sitelens.core.records.verdict import CHATGPT_LAUNCH, ENGLISH, FULL_SAMPLE
from sitelens.core.score.placement import Placement
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

# Pages from each English site that teach the other languages, whose LLM sites are few.
TEACHING_PAGES = {"llm": 8, "human": 3}


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    validation: Validation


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
        self._reader, self._folder = Reader(settings, folder, progress), folder
        self._corpus = read_corpus(paths)
        if before_chatgpt:
            self._corpus = [(site, _trusted(site, pages)) for site, pages in self._corpus]

    @cached_property
    def _sites(self) -> list[LabelledSite]:
        sites = with_prose(self._corpus, self._pages)
        return thinned(list(tqdm(sites, "Extracting", len(self._corpus), unit=" sites")))

    def classifiers(self, *, stress: bool = False) -> Iterator[Fitted]:
        english = [site for site in self._sites if site.language == ENGLISH]
        others = [site for site in self._sites if site.language != ENGLISH]
        # Known before hours of scoring, not after.
        languages = _unread(others, english=False).tested_languages if others else []
        has_english = _is_enough(_unread(english))
        if not has_english and not languages:
            raise _too_small()
        for placement in self._reader.placements_for(ENGLISH) if has_english else ():
            yield self._named(self._english(english, placement, stress))
        if languages:
            yield self._named(self._other_languages(english, others, languages))

    def experiments(self) -> Iterator[Experiment]:
        english = [site for site in self._sites if site.language == ENGLISH]
        if not _is_enough(_unread(english)):
            raise _too_small()
        sample = read_sample(self._reader, english, self._reader.placements_for(ENGLISH)[0])
        return experiments(sample, Fitter(sample).rule(np.ones(len(english), dtype=bool))[1])

    def _english(self, sites: list[LabelledSite], placement: Placement, stress: bool) -> Fitted:
        fitter = Fitter(read_sample(self._reader, sites, placement))
        fitted = _fit(fitter, placement.variant, placement.precision, self._progress)
        validation, rule = fitted.validation, fitted.classifier.rule
        if not rule.scales:
            return fitted
        found = {
            "verdicts": checks.verdicts(validation),
            "pages": checks.page_labels(validation),
            "small": checks.small_samples(validation),
            "blends": checks.blends(validation),
            "quick": checks.quick_screening(validation),
            "topic": checks.topic_and_year(validation),
            "slices": checks.slices(validation),
            "left_out": left_out.unseen_kinds(fitter, rule),
            "humanizers": left_out.unseen_humanizers(fitter, rule),
            "research": checks.research_texts(validation),
            "made_up": checks.made_up(validation),
            "notes": checks.notes(validation),
        }
        if stress:
            found["on_top"] = words_on_top(validation, self._reader, placement)
            found["typography"] = restyled(validation, self._corpus, self._reader, placement)
        return self._checked(fitted, found)

    def _other_languages(
        self, english: list[LabelledSite], others: list[LabelledSite], languages: list[str]
    ) -> Fitted:
        [placement] = self._reader.placements_for(languages[0])
        known = classifier_for(languages[0], load_classifiers(self._folder))
        if known and known.evaluation.languages.keys() - set(languages):
            return Fitted(
                *with_languages_added(known, read_sample(self._reader, others, placement))
            )
        teachers = [
            replace(site, pages=site.pages[: TEACHING_PAGES[site.label]])
            for site in english
            if site.from_the_web and site.sure and len(site.pages) >= TEACHING_PAGES[site.label]
        ]
        if not _is_enough(_unread(others, english=False)):
            raise _too_small()
        fitter = Fitter(read_sample(self._reader, others + teachers, placement))
        fitted = _fit(fitter, placement.variant, placement.precision, self._progress)
        unseen = {code: unseen_language(fitter, code) for code in languages}
        tested = gate(fitted.validation, unseen)
        evaluation = replace(fitted.classifier.evaluation, languages=tested)
        return self._checked(
            replace(fitted, classifier=replace(fitted.classifier, evaluation=evaluation)),
            {
                "verdicts": checks.verdicts(fitted.validation),
                "small": checks.small_samples(fitted.validation),
                "quick": checks.quick_screening(fitted.validation),
                "research": checks.research_texts(fitted.validation),
            },
        )

    def _checked(self, fitted: Fitted, pending: dict[str, Iterator[Tally]]) -> Fitted:
        found = {}
        for number, (name, tallies) in enumerate(pending.items(), 1):
            self._progress(f"Running check {number} of {len(pending)}")
            if done := tuple(tally for tally in tallies if tally.cases):
                found[name] = done
        evaluation = replace(fitted.classifier.evaluation, checks=found)
        return replace(fitted, classifier=replace(fitted.classifier, evaluation=evaluation))

    def _named(self, fitted: Fitted) -> Fitted:
        data = dict.fromkeys([*fitted.classifier.data, *(path.name for path in self._paths)])
        return replace(fitted, classifier=replace(fitted.classifier, data=tuple(data)))


def published_classifier(path: Path, progress: Progress) -> Fitted:
    sample = _published(path)
    fitter = published.ShiftedFitter(sample)
    fitted = _fit(fitter, sample.profile.variants[0], "the study's precision", progress)
    data = (f"published Falcon-7B scores ({path.name})",)
    return replace(fitted, classifier=replace(fitted.classifier, data=data))


def published_experiments(path: Path) -> Iterator[Experiment]:
    sample = _published(path)
    prefix = sample.profile.variants[0].prefix
    return experiments(sample, {prefix + name: own for name, own in sample.formulas.items()})


def _published(path: Path) -> Sample:
    if not _is_enough(sample := published.published_sample(path)):
        raise _too_small()
    return sample


def _fit(fitter: Fitter, variant: Variant, precision: str, progress: Progress) -> Fitted:
    validation = Validation.run(fitter, progress)
    rule, _ = fitter.rule(np.ones(len(fitter.sample.sites), dtype=bool))
    measured = validation.evaluation(), validation.references(rule)
    classifier = Classifier(variant.name, revisions(variant.name), precision, (), *measured, rule)
    return Fitted(classifier, validation)


def _unread(sites: Sequence[LabelledSite], *, english: bool = True) -> Sample:
    return Sample(sites, replace(main_profile(), english=english), {})


def _is_enough(sample: Sample) -> bool:
    return bool(sample.sites) and can_fit(sample, np.ones(len(sample.sites), dtype=bool))


def _too_small() -> InputError:
    return InputError(
        "Calibration needs LLM sites and human sites from at least five owners each, "
        f"with sure labels and {FULL_SAMPLE} prose pages."
    )


def _trusted(site: LabelledSite, pages: list[dict]) -> list[dict]:
    if site.is_llm or site.matched:
        return pages
    return [page for page in pages if "" < str(page.get("date") or "") < CHATGPT_LAUNCH]
