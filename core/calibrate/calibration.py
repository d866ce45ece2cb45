"""Labelled corpora to fitted, cross-validated classifiers."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from sitelens.core.calibrate import checks, left_out, published
from sitelens.core.calibrate.corpus import Corpus, read_corpus, with_prose
from sitelens.core.calibrate.experiments import Experiment, experiments
from sitelens.core.calibrate.fitting import Fitter, can_fit
from sitelens.core.calibrate.learners import language_offsets
from sitelens.core.calibrate.sample import FOLDS, LabelledSite, Sample
from sitelens.core.calibrate.validation import ACCUSING, Validation, out_of_fold, scan
from sitelens.core.classify.classifier import (
    Classifier,
    Tally,
    classifier_for,
    load_classifiers,
    revisions,
)
from sitelens.core.classify.rule import Rule
from sitelens.core.errors import InputError
from sitelens.core.profiles.detectors import Cost, Evidence, detector_scores
from sitelens.core.profiles.downloads import Progress
from sitelens.core.profiles.models import Profile, Variant, main_profile, profile
from sitelens.core.profiles.passages import passage_start
from sitelens.core.records.reading import Window
from sitelens.core.records.verdict import CHATGPT_LAUNCH, ENGLISH, FULL_SAMPLE, Verdict
from sitelens.core.score.placement import Placement
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

# Each step is cached, so an interrupted run loses at most this many pages.
PAGES_PER_STEP = 64
# Reading with both models takes three times as long, and their SVMs need no more sites than this.
PAIRED_SITES_PER_LABEL = 80
ENGLISH_PAGES_FOR_OTHER_LANGUAGES = 5
RESTYLED_SITES = 12
WORDS_ON_TOP = 200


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
        return self._extract(self._corpus)

    def classifiers(self, *, stress: bool = False) -> Iterator[Fitted]:
        english = [site for site in self._sites if site.language == ENGLISH]
        others = [site for site in self._sites if site.language != ENGLISH]
        # Known before hours of scoring, not after.
        languages = left_out.tested_languages(_unread(others, english=False)) if others else []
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
        sample = self._sample(english, self._reader.placements_for(ENGLISH)[0])
        return experiments(sample, Fitter(sample).rule(np.ones(len(english), dtype=bool))[1])

    def _english(self, sites: list[LabelledSite], placement: Placement, stress: bool) -> Fitted:
        fitter = Fitter(self._sample(sites, placement))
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
            found["on_top"] = self._with_words_on_top(validation, placement)
            found["typography"] = self._restyled(validation, placement)
        return self._checked(fitted, found)

    def _other_languages(
        self, english: list[LabelledSite], others: list[LabelledSite], languages: list[str]
    ) -> Fitted:
        [placement] = self._reader.placements_for(languages[0])
        known = classifier_for(languages[0], load_classifiers(self._folder))
        if known and known.evaluation.languages.keys() - set(languages):
            return _with_languages_added(known, self._sample(others, placement), languages)
        teachers = [
            replace(site, pages=site.pages[:ENGLISH_PAGES_FOR_OTHER_LANGUAGES])
            for site in english
            if site.is_known
        ]
        if not _is_enough(_unread(others, english=False)):
            raise _too_small()
        fitter = Fitter(self._sample(others + teachers, placement))
        fitted = _fit(fitter, placement.variant, placement.precision, self._progress)
        unseen = {code: left_out.unseen_language(fitter, code) for code in languages}
        tested = left_out.gate(fitted.validation, unseen)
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

    def _extract(self, corpus: Corpus, edit: Callable[[str], str] = str) -> list[LabelledSite]:
        sites = with_prose(corpus, self._pages, edit)
        return list(tqdm(sites, "Extracting", len(corpus), unit=" sites"))

    def _sample(
        self, sites: Sequence[LabelledSite], placement: Placement, *, paired: bool = True
    ) -> Sample:
        """Read the sites' pages. Those with no usable reading are left out."""
        models = profile(placement.profile)
        costs = _costs(sites, models) if paired else [Cost.OBSERVER] * len(sites)
        found: list[list[Evidence]] = [[] for _ in sites]
        for cost in sorted(set(costs)):
            window = Window((models.token_limit,), models.layers, statistics=cost == Cost.PAIR)
            pages = [
                (at, p) for at, own in enumerate(costs) if own == cost for p in sites[at].pages
            ]
            steps = range(0, len(pages), PAGES_PER_STEP)
            for start in tqdm(steps, f"Scoring with {placement}", unit_scale=PAGES_PER_STEP):
                step = pages[start : start + PAGES_PER_STEP]
                passages = [p.text[passage_start(p.text) * models.learns_style :] for _, p in step]
                readings = self._reader.read(passages, placement, window)
                for (at, page), reading in zip(step, readings, strict=True):
                    found[at].append(Evidence(page.text, reading, page.language))
        return _assemble(sites, found, costs, models)

    def _with_words_on_top(self, validation: Validation, placement: Placement) -> Iterator[Tally]:
        sample = validation.sample
        known = np.flatnonzero(sample.known).tolist()
        edited = [_with_other_origin_on_top(sample, site) for site in known]
        found = dict(zip(known, self._verdicts(validation, known, edited, placement), strict=True))
        for label, sites in checks.by_label(sample, sample.known):
            for verdict in ACCUSING:
                yield checks.tally(
                    f"{label} sites: {verdict}", (found[s] == verdict for s in sites)
                )

    def _restyled(self, validation: Validation, placement: Placement) -> Iterator[Tally]:
        sample, findings = validation.sample, validation.findings
        known = np.flatnonzero(sample.known).tolist()
        nearest = sorted(known, key=lambda site: abs(findings[site].margin))[:RESTYLED_SITES]
        entries = {site.name: (site, records) for site, records in self._corpus}
        edited = self._extract([entries[sample.sites[site].name] for site in nearest], _restyle)
        found = self._verdicts(validation, nearest, edited, placement)
        yield checks.tally(
            "Quotes straightened, dashes and headings removed",
            (new != findings[site].verdict for site, new in zip(nearest, found, strict=True)),
        )

    def _verdicts(
        self,
        validation: Validation,
        sites: list[int],
        edited: list[LabelledSite],
        placement: Placement,
    ) -> list[Verdict]:
        """For edited copies of these sites, each by the rule that never saw the original."""
        sample = self._sample(edited, placement, paired=False)
        scores = out_of_fold(sample, validation.rules, validation.sample.fold[sites])
        return [
            scan(validation.rule_of(site), scores, pages)[0].verdict
            for site, pages in zip(sites, sample.pages_of, strict=True)
        ]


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


def _with_languages_added(known: Classifier, sample: Sample, languages: list[str]) -> Fitted:
    """Keep the weights and boundaries in force, and level and test only these languages."""
    style, everything = known.rule.style, np.ones(len(sample.owner), dtype=bool)
    assert style
    kept = {code: value for code, value in style.offsets.items() if code not in languages}
    plain = replace(known.rule, style=replace(style, offsets=kept))
    lead = plain.deciders[0]
    scores = sample.scores_under(plain, everything)[lead]
    level = float(np.median(known.detectors[lead].human.page_scores))

    def levelled(pages: np.ndarray) -> Rule:
        offsets = language_offsets(sample, scores, pages, level) | kept
        return replace(plain, style=replace(style, offsets=offsets))

    rules = [levelled(sample.fold[sample.owner] != fold) for fold in range(FOLDS)]
    validation = Validation(sample, rules, out_of_fold(sample, rules, sample.fold))
    unseen = {c: left_out.errors_under(sample, plain, sample.language == c) for c in languages}
    tested = known.evaluation.languages | left_out.gate(validation, unseen)
    evaluation = replace(known.evaluation, languages=tested)
    return Fitted(replace(known, rule=levelled(everything), evaluation=evaluation), validation)


def _costs(sites: Sequence[LabelledSite], models: Profile) -> list[Cost]:
    if models.performer is None or not models.learns_style:
        return [Cost.PAIR if models.performer else Cost.OBSERVER] * len(sites)
    drawn = sorted(sites, key=lambda site: hashlib.sha256(site.name.encode()).digest())
    paired = {
        site.name
        for is_llm in (True, False)
        for site in [s for s in drawn if s.is_known and s.is_llm == is_llm][:PAIRED_SITES_PER_LABEL]
    }
    return [Cost.PAIR if site.name in paired else Cost.OBSERVER for site in sites]


def _assemble(
    sites: Sequence[LabelledSite], found: list[list[Evidence]], costs: list[Cost], models: Profile
) -> Sample:
    kept_sites, evidence, rows = [], [], []
    for site, own, cost in zip(sites, found, costs, strict=True):
        pages = []
        for page, each in zip(site.pages, own, strict=True):
            # A cached reading may hold more than was asked for, which mustn't change the fit.
            row = detector_scores(each, extras=models.extra_detectors, cost=cost)
            if each.reading and np.isfinite(list(row.values())).all():
                pages.append(page)
                evidence.append(each)
                rows.append(row)
        kept_sites.append(replace(site, pages=tuple(pages)))
    names = dict.fromkeys(name for row in rows for name in row)
    formulas = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    return Sample(kept_sites, models, formulas, evidence, models.layers)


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


def _with_other_origin_on_top(sample: Sample, site: int) -> LabelledSite:
    """Each page under the opening of a different page, of the other label and the same fold."""
    others = sample.known & (sample.is_llm != sample.is_llm[site])
    peers = others & (sample.fold == sample.fold[site])
    pool = np.flatnonzero((peers if peers.any() else others)[sample.owner])
    random = np.random.default_rng(list(sample.sites[site].name.encode()))
    pages = []
    for page in sample.sites[site].pages:
        words = sample.evidence[random.choice(pool)].text.split()[:WORDS_ON_TOP]
        pages.append(replace(page, text=f"{' '.join(words).rstrip('.,')}.\n{page.text}"))
    return replace(sample.sites[site], pages=tuple(pages))


def _restyle(html: str) -> str:
    html = re.sub(r"<h([1-6])\b.*?</h\1>", "", html, flags=re.S | re.I)
    html = re.sub("[—–]|&[mn]dash;", " ", html)
    return html.translate(str.maketrans("‘’“”", "''\"\""))
