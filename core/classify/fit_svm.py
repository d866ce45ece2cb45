"""One detector's linear SVM on site deciles, with a boundary set for few false flags."""

import numpy as np
from sklearn.svm import LinearSVC

from sitelens.core.classify.classifier import Floats, Svm
from sitelens.core.classify.sample import Mask

LOWER_FOR_LLM = ("binoculars", "log_rank", "entropy")
# Deciles move together, and a looser fit would weigh their noise against each other.
SVM_C = 0.1
# In standard deviations of the human sites: how far the boundary stays from the most LLM-like.
CLEARANCE = 1.0
# A small model finds formulaic human copy as predictable as an LLM's, so its human tail is longer.
SMALL_MODEL_CLEARANCE = 2.0
MADE_UP_QUANTILE = 0.999


def plain_svm(sites: Floats, is_llm: Mask) -> tuple[Floats, float]:
    """The weights and bias of the study's classifier, positive on the LLM side."""
    centre, spread = sites.mean(), sites.std() or 1.0
    svm = LinearSVC(C=SVM_C, class_weight="balanced", dual=False, intercept_scaling=10)
    svm.fit((sites - centre) / spread, is_llm)
    weights = svm.coef_[0] / spread
    return weights, float(svm.intercept_[0] - centre * weights.sum())


def fit_svm(
    detector: str, sites: Floats, is_llm: Mask, made_up: Floats, *, small_model: bool = True
) -> Svm:
    weights, bias = _one_sided(sites, is_llm, -1 if detector in LOWER_FOR_LLM else 1)
    clearance = SMALL_MODEL_CLEARANCE if small_model and detector != "style" else CLEARANCE
    human = sites[~is_llm] @ weights
    spread = human.std() or 1.0
    edge = max(-bias, human.max() + clearance * spread)
    if len(made_up):
        edge = max(edge, np.quantile(made_up @ weights, MADE_UP_QUANTILE))
    typical = sites[~is_llm].mean(0)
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
