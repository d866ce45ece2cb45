from dataclasses import replace

import numpy as np
import pytest
from labelled import made_up_sample

from sitelens.core.calibrate.fitting import Choice, Fitter, fit_svm
from sitelens.core.calibrate.validation import Validation, error_rate
from sitelens.core.classify.classifier import deciles

OPTIONS = [Choice(256, (12,), 0.01), Choice(256, (12, 18), 0.01)]


def fitter(sample):
    return Fitter(sample, np.ones(len(sample.sites), dtype=bool))


def validated(sample):
    return Validation.run(fitter(sample), OPTIONS, print)


def test_a_group_never_spans_folds():
    sample = made_up_sample()
    folds = {(site.group, fold) for site, fold in zip(sample.sites, sample.fold, strict=True)}
    assert len(folds) == len({site.group for site in sample.sites})
    assert set(sample.fold[sample.is_llm]) == set(range(5))


def test_a_real_difference_is_learned_and_the_better_layers_chosen():
    evaluation = validated(made_up_sample()).evaluation()
    assert (evaluation.errors.false_flags.errors, evaluation.errors.misses.errors) == (0, 0)
    assert all("layers 12, 18" in choice for choice in evaluation.choices)


def test_without_a_style_to_learn_binoculars_still_catches_the_older_generators():
    sample = made_up_sample(signal=0)
    flagged = validated(sample).site_margins(["binoculars"]) > 0
    assert (flagged == sample.where(lambda site: site.set == "old")).all()


def test_a_folds_rule_owes_nothing_to_its_test_sites():
    sample = made_up_sample()
    tested = (sample.fold == 0)[sample.owner]
    hidden, binoculars = sample.hidden.copy(), sample.scores[256]["binoculars"].copy()
    hidden[tested], binoculars[tested] = 9, 0.1
    spoiled = replace(sample, hidden=hidden, scores={256: {"binoculars": binoculars}})
    assert fitter(spoiled).rule(OPTIONS, frozenset({0})) == fitter(sample).rule(
        OPTIONS, frozenset({0})
    )


def test_high_binoculars_scores_never_mean_llm():
    random = np.random.default_rng(0)
    is_llm = np.arange(60) < 30
    sites = deciles(random.normal(1 + 0.1 * is_llm[:, None], 0.03, (60, 20)))
    svm = fit_svm("binoculars", sites, is_llm, np.empty((0, 9)))
    assert (svm.margin(sites) < 0).all()
    assert svm.margin(sites[-1] - 0.2) > 0


def test_no_errors_in_122_sites_still_allows_some():
    assert error_rate(np.zeros(122, dtype=bool)).upper_bound == pytest.approx(0.0243, abs=1e-4)
