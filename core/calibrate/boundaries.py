"""Where the lines go: each detector's SVM, and what one page's score says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.svm import LinearSVC

from sitelens.core.calibrate.sample import Mask, Sample
from sitelens.core.classify.rule import Floats, PageScale, Svm, deciles
from sitelens.core.profiles.detectors import detector
from sitelens.core.records.verdict import FULL_SAMPLE, MIN_PAGES

# Deciles move together, and a looser fit would weigh their noise against each other.
SVM_C = 0.1
# In standard deviations of the human sites: how far a boundary stays from the most LLM-like.
CLEARANCE = 1.0
# The share of made-up human sites, and of small samples of real ones, that a boundary clears.
CLEARED = 0.999
SAMPLES_PER_SITE = 50
# Each set of human pages this large keeps its own false labels to one in a hundred.
MIN_SET_PAGES, SET_CLEARED = 200, 0.99
# The SVM for mixed sites learns from this many made-up ones, with LLM shares in this range.
BLENDS, BLEND_SHARES = 1000, (0.2, 0.5)


def plain_svm(sites: Floats, is_llm: Mask) -> tuple[Floats, float]:
    """The weights and bias of the study's classifier, positive on the LLM side."""
    centre, spread = sites.mean(), sites.std() or 1.0
    svm = LinearSVC(C=SVM_C, class_weight="balanced", dual=False, intercept_scaling=10)
    svm.fit((sites - centre) / spread, is_llm)
    weights = svm.coef_[0] / spread
    return weights, float(svm.intercept_[0] - centre * weights.sum())


def fit_svm(
    name: str, sites: Floats, is_llm: Mask, made_up: Floats, clearance: float = CLEARANCE
) -> Svm:
    weights, bias = _one_sided(sites, is_llm, -1 if detector(name).llm_is_lower else 1)
    return _clear_of(sites[~is_llm], made_up, weights, bias, clearance)


def fit_mixture(human_sites: Sequence[Floats], llm_sites: Sequence[Floats]) -> Svm:
    """Tells a human site with an LLM part from one with a part by other people.

    It can weigh the top deciles against the low ones, so a site whose whole voice is a little
    like an LLM's needs more evidence than one that changes voice.
    """
    random = np.random.default_rng(0)

    def blend(part: Floats, rest: Floats) -> Floats:
        count = round(random.uniform(*BLEND_SHARES) * FULL_SAMPLE)
        return np.r_[random.permutation(part)[:count], random.permutation(rest)[count:FULL_SAMPLE]]

    def blends(parts: Sequence[Floats]) -> Floats:
        pairs = random.integers([len(parts), len(human_sites)], size=(BLENDS, 2))
        return deciles([blend(parts[part], human_sites[rest]) for part, rest in pairs])

    human, mixed = blends(human_sites), blends(llm_sites)
    weights, bias = plain_svm(np.r_[human, mixed], np.arange(2 * BLENDS) >= BLENDS)
    real = np.array([deciles(pages) for pages in human_sites])
    return with_caution(_clear_of(real, human, weights, bias, CLEARANCE), human_sites)


def _clear_of(
    human_sites: Floats, made_up: Floats, weights: Floats, bias: float, clearance: float
) -> Svm:
    """The SVM, with its boundary moved out until it clears the real and made-up human sites."""
    human = human_sites @ weights
    spread = human.std() or 1.0
    edge = max(-bias, human.max() + clearance * spread)
    if len(made_up):
        edge = max(edge, np.quantile(made_up @ weights, CLEARED))
    typical = human_sites.mean(0)
    boundary = typical + (edge - typical @ weights) / weights.sum()
    return Svm(tuple((weights / spread).tolist()), tuple(boundary.tolist()))


def _one_sided(sites: Floats, is_llm: Mask, sign: int) -> tuple[Floats, float]:
    """Leave out the LLM sites and the deciles that point the wrong way.

    Frontier sites have higher Binoculars scores than human ones, and an SVM that learned this
    would lose the older generators.
    """
    level = sign * sites.mean(1)
    seen = ~is_llm | (level > np.median(level[~is_llm]))
    sites, is_llm = sites[seen], is_llm[seen]
    used = np.full(sites.shape[1], is_llm.any())
    while used.any():
        weights = np.zeros(len(used))
        weights[used], bias = plain_svm(sites[:, used], is_llm)
        if (weights[used] * sign > 0).all():
            return weights, bias
        used &= weights * sign > 0
    # No decile tells these sites apart, so the human sites alone set the boundary.
    return np.full(len(used), float(sign)), np.inf


def with_caution(svm: Svm, human_sites: Sequence[Floats]) -> Svm:
    """Set the boundary for each page count under a full sample, from draws of the human sites."""
    random = np.random.default_rng(0)
    draws = np.concatenate(
        [
            random.permuted(np.tile(scores, (SAMPLES_PER_SITE, 1)), axis=1)[:, :FULL_SAMPLE]
            for scores in human_sites
        ]
    )
    caution, needed = {}, 0.0
    for pages in reversed(range(MIN_PAGES, FULL_SAMPLE)):
        needed = max(needed, float(np.quantile(svm.margin(deciles(draws[:, :pages])), CLEARED)))
        caution[pages] = round(needed, 3)
    return replace(svm, caution=caution)


def fit_scale(sample: Sample, sites: Mask, scores: Floats) -> PageScale:
    human, llm = (sites & sample.measured & (sample.is_llm == label) for label in (False, True))
    scale = PageScale.between(scores[human[sample.owner]], scores[llm[sample.owner]])
    sets = np.array([site.set for site in sample.sites])
    by_set = (scores[(human & (sets == name))[sample.owner]] for name in np.unique(sets))
    cuts = [np.quantile(own, SET_CLEARED) for own in by_set if len(own) >= MIN_SET_PAGES]
    return replace(scale, llm_above=float(max([scale.llm_above, *cuts])))
