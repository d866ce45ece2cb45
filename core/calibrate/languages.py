"""Which languages earn verdicts, and adding a language to a fitted classifier."""

from dataclasses import replace

import numpy as np

from sitelens.core.calibrate.fitting import Fitter
from sitelens.core.calibrate.learners import language_offsets
from sitelens.core.calibrate.left_out import verdicts_under
from sitelens.core.calibrate.sample import FOLDS, Mask, Sample
from sitelens.core.calibrate.validation import Validation, out_of_fold, site_errors
from sitelens.core.classify.classifier import Classifier, Errors
from sitelens.core.classify.rule import Rule
from sitelens.core.records.reference import LanguageErrors

# What a language must show before it gets verdicts, besides accusing no human site.
MAX_MISSES, MAX_MISSES_LEFT_OUT, MIN_AUROC = 0.1, 0.2, 0.97


def unseen_language(fitter: Fitter, code: str) -> Errors:
    """The whole rule is fitted without the language and without its sites' owners."""
    sample = fitter.sample
    sites = sample.language == code
    rule, _ = fitter.rule(~sample.owners_of(sites))
    return errors_under(sample, rule, sites)


def errors_under(sample: Sample, rule: Rule, sites: Mask) -> Errors:
    found = verdicts_under(sample, rule, sample.scores_under(rule, sites[sample.owner]), sites)
    return site_errors((sample.is_llm[site], verdict) for site, verdict in found.items())


def gate(validation: Validation, left_out: dict[str, Errors]) -> dict[str, LanguageErrors]:
    """Which languages get verdicts.

    A language has only a few LLM sites, so the misses and the AUROC count over them all.
    """
    sample, found = validation.sample, {}
    tested = sample.counted & np.isin(sample.language, list(left_out))
    misses = validation.errors(tested).misses
    missed = sum(errors.misses.errors for errors in left_out.values())
    catches_enough = (
        misses.errors <= MAX_MISSES * misses.sites
        and validation.page_auroc(tested) >= MIN_AUROC
        and missed <= MAX_MISSES_LEFT_OUT * sum(e.misses.sites for e in left_out.values())
    )
    for code, unseen in left_out.items():
        sites = sample.language == code
        errors, auroc = validation.errors(sites), validation.page_auroc(sites & sample.counted)
        passed = (
            errors.false_flags.errors == unseen.false_flags.errors == 0
            and 2 * errors.misses.errors < errors.misses.sites
            and catches_enough
        )
        found[code] = LanguageErrors(
            errors.false_flags, errors.misses, auroc, unseen.false_flags, unseen.misses, passed
        )
    return found


def with_languages_added(known: Classifier, sample: Sample) -> tuple[Classifier, Validation]:
    """Keep the weights and boundaries in force, and level and test only the sample's languages."""
    languages = sample.tested_languages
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
    unseen = {c: errors_under(sample, plain, sample.language == c) for c in languages}
    tested = known.evaluation.languages | gate(validation, unseen)
    evaluation = replace(known.evaluation, languages=tested)
    return replace(known, rule=levelled(everything), evaluation=evaluation), validation
