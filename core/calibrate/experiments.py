"""The study's experiments: each detector's plain SVM, by number of quantiles and of pages."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from sitelens.core.calibrate.boundaries import plain_svm
from sitelens.core.calibrate.sample import Sample, Scores
from sitelens.core.classify.rule import DECILES, deciles

QUANTILES = {
    3: np.array([0.25, 0.5, 0.75]),
    5: DECILES[::2],
    9: DECILES,
    11: np.linspace(0, 1, 11),
    101: np.linspace(0, 1, 101),
}
PAGES = range(1, 21)


@dataclass(frozen=True)
class Experiment:
    detector: str
    quantiles: int
    pages: int
    false_flags: int
    human_sites: int
    misses: int
    llm_sites: int


def experiments(sample: Sample, scores: Scores) -> Iterator[Experiment]:
    for detector, values in scores.items():
        sites = np.flatnonzero(sample.known & sample.scored_by(values))
        is_llm, folds = sample.is_llm[sites], sample.fold[sites]
        random = np.random.default_rng(0)
        shuffled = [values[random.permutation(sample.pages_of[site])] for site in sites]
        for count, pages in product(QUANTILES, PAGES):
            features = np.array([deciles(own[:pages], QUANTILES[count]) for own in shuffled])
            flagged = np.zeros_like(is_llm)
            for fold in np.unique(folds):
                test = folds == fold
                weights, bias = plain_svm(features[~test], is_llm[~test])
                flagged[test] = features[test] @ weights + bias > 0
            counts = flagged & ~is_llm, ~is_llm, ~flagged & is_llm, is_llm
            yield Experiment(detector, count, pages, *(int(mask.sum()) for mask in counts))
