from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from labelled import made_up_sample

from sitelens.core.calibrate import checks, languages, page_scores
from sitelens.core.calibrate.boundaries import fit_svm
from sitelens.core.calibrate.fitting import Fitter
from sitelens.core.calibrate.learners import PhrasingLearner, StyleLearner
from sitelens.core.calibrate.validation import Validation, error_rate
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.classify.rule import deciles
from sitelens.core.profiles.detectors import Evidence
from sitelens.core.profiles.models import MODELS_FOLDER


@cache
def validated(signal=1.0):
    return Validation.run(Fitter(made_up_sample(signal)), print)


def test_a_group_never_spans_folds():
    sample = made_up_sample()
    folds = {(site.group, fold) for site, fold in zip(sample.sites, sample.fold, strict=True)}
    assert len(folds) == len({site.group for site in sample.sites})
    assert set(sample.fold[sample.is_llm]) == set(range(5))


def test_a_real_difference_is_learned_and_binoculars_is_then_not_needed():
    errors = validated().evaluation().errors
    assert (errors.false_flags.errors, errors.misses.errors) == (0, 0)
    assert {rule.deciders for rule in validated().rules} == {("combined",)}


def test_with_nothing_to_learn_binoculars_earns_a_flag_and_catches_the_older_generators():
    validation = validated(signal=0)
    flagged = [finding.verdict == "llm_dominant" for finding in validation.findings.values()]
    assert flagged == [site.set == "old" for site in validation.sample.sites]


@pytest.mark.parametrize("learner", [StyleLearner, PhrasingLearner])
def test_fitted_weights_score_a_page_as_the_fit_did(learner):
    sample = made_up_sample()
    [(weights, scores)] = learner(sample).fit(sample.fold[sample.owner] != 0, [0.5])
    assert [weights.score(page) for page in sample.evidence] == pytest.approx(scores, abs=1e-4)


def test_a_folds_rule_owes_nothing_to_its_test_sites():
    sample = made_up_sample()
    tested = (sample.fold == 0)[sample.owner]
    spoiled = replace(
        sample,
        formulas={"binoculars": np.where(tested, 0.1, sample.formulas["binoculars"])},
        evidence=[
            Evidence("delve " * 30, replace(page.reading, hidden=page.reading.hidden * 0 + 9))
            if is_tested
            else page
            for page, is_tested in zip(sample.evidence, tested, strict=True)
        ],
    )
    one, other = (Fitter(each).rule(sample.fold != 0)[0] for each in (sample, spoiled))
    assert (one.style, one.alone) == (other.style, other.alone)
    assert one.svms["binoculars"] == other.svms["binoculars"]
    assert one.svms["combined"].boundary == pytest.approx(other.svms["combined"].boundary, abs=0.01)


def test_each_language_gets_its_own_level_and_only_one_that_passes_gets_verdicts():
    sample = made_up_sample(3, (20, 10, 0), languages={"es": 0, "de": 0.1, "ja": -0.6})
    validation = Validation.run(fitter := Fitter(sample), print)
    human = ~sample.is_llm[sample.owner]
    levels = [
        np.median(validation.lead[human & (sample.language == code)[sample.owner]])
        for code in ("es", "de", "ja")
    ]
    assert np.ptp(levels) < 0.1
    unseen = {code: languages.unseen_language(fitter, code) for code in ("es", "de")}
    assert all(each.passed for each in languages.gate(validation, unseen).values())
    unseen["de"] = replace(unseen["de"], false_flags=error_rate([True] + [False] * 9))
    assert [each.passed for each in languages.gate(validation, unseen).values()] == [True, False]


@pytest.mark.parametrize("variant", ["small", "multilingual", "falcon"])
def test_the_shipped_errors_follow_from_the_shipped_page_scores(variant, tmp_path):
    classifier = load_classifiers(tmp_path)[variant]
    validation = page_scores.load(page_scores.path_for(MODELS_FOLDER, variant), classifier)
    recomputed, shipped = validation.evaluation(), classifier.evaluation
    assert (recomputed.errors, recomputed.by_pages) == (shipped.errors, shipped.by_pages)
    assert recomputed.page_errors == shipped.page_errors
    if "verdicts" in shipped.checks:
        assert tuple(checks.verdicts(validation)) == shipped.checks["verdicts"]


def test_high_binoculars_scores_never_mean_llm():
    random = np.random.default_rng(0)
    is_llm = np.arange(60) < 30
    sites = deciles(random.normal(1 + 0.1 * is_llm[:, None], 0.03, (60, 20)))
    svm = fit_svm("binoculars", sites, is_llm, np.empty((0, 9)))
    assert (svm.margin(sites) < 0).all()
    assert svm.margin(sites[-1] - 0.2) > 0


def test_no_errors_in_122_sites_still_allows_some():
    assert error_rate(np.zeros(122, dtype=bool)).upper_bound == pytest.approx(0.0243, abs=1e-4)
