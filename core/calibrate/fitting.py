"""Fitting a rule to the sites of some folds, with every choice made by cross-validation in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sitelens.core.calibrate.sample import FOLDS, Mask, Sample, alike_human_sites
from sitelens.core.classify.classifier import DECILES, Floats, PageCut, Rule, Style, Svm, deciles
from sitelens.core.profiles.detectors import detector
from sitelens.core.records.reading import Window

# Deciles move together, and a looser fit would weigh their noise against each other.
SVM_C = 0.1
# In standard deviations of the human sites: how far the boundary stays from the most LLM-like.
CLEARANCE = 1.0
MADE_UP_QUANTILE = 0.999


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


WINDOW = Window(limits=(128, 192, 256), layers=(6, 9, 12, 15, 18, 21, 24, 27))
LAYERS = ((12, 18), (12, 15, 18), (9, 15, 21))
# Ridge penalties for each page, so that one value suits a corpus of any size.
REGULARISATIONS = (0.1, 0.4, 1.6)
MADE_UP_SITES = 2000


@dataclass(frozen=True)
class Choice:
    limit: int
    layers: tuple[int, ...] = ()
    regularisation: float = 0.0

    def __str__(self) -> str:
        layers = ", ".join(map(str, self.layers))
        return f"{self.limit} tokens, layers {layers}, penalty {self.regularisation:g}"


def choices(sample: Sample) -> list[Choice]:
    if sample.hidden is None:
        return [Choice(sample.window.limits[-1])]
    return [Choice(*values) for values in product(sample.window.limits, LAYERS, REGULARISATIONS)]


def choice_of(rule: Rule) -> Choice:
    style = rule.style
    return Choice(rule.token_limit, *((style.layers, style.regularisation) if style else ()))


class Fitter:
    """Fits on the `usable` sites. Nested folds ask for the same fits again, so it keeps them."""

    def __init__(self, sample: Sample, usable: Mask) -> None:
        self.sample, self._usable = sample, usable
        self._styles: dict[tuple[Choice, frozenset[int]], Style] = {}

    def rule(self, options: Sequence[Choice], without: frozenset[int] = frozenset()) -> Rule:
        sample, sites = self.sample, self._sites(without)
        choice, style, cut = options[0], None, None
        if choice.layers:
            choice = max(options, key=lambda option: self.merit(option, without))
        scores = dict(sample.scores[choice.limit])
        if choice.layers:
            # The SVM must see `style` as it is on new sites, not on those it was fitted to.
            scores["style"] = self.out_of_fold(choice, without)
            style = self._style(choice, without)
            pages = (sites & sample.sure & ~sample.matched)[sample.owner]
            cut = _page_cut(scores["style"][pages], sample.is_llm[sample.owner][pages])

        known = np.flatnonzero(sites & sample.sure & sample.whole)
        made_up = list(alike_human_sites(sample, sites, MADE_UP_SITES).values())
        svms = {
            name: fit_svm(
                name,
                np.array([deciles(values[sample.pages_of[site]]) for site in known]),
                sample.is_llm[known],
                deciles(values[np.concatenate(made_up)])
                if made_up
                else np.empty((0, len(DECILES))),
                sample.clearance if detector(name).formula else CLEARANCE,
            )
            for name, values in scores.items()
        }
        return Rule(choice.limit, svms, style, cut)

    def out_of_fold(self, choice: Choice, without: frozenset[int] = frozenset()) -> Floats:
        sample = self.sample
        scores = np.full(len(sample.owner), np.nan)
        for fold in set(range(FOLDS)) - without:
            pages = sample.fold[sample.owner] == fold
            states = sample.states(choice.limit, choice.layers, pages)
            scores[pages] = self._style(choice, without | {fold}).of_states(states)
        return scores

    def _sites(self, without: frozenset[int]) -> Mask:
        return self._usable & ~np.isin(self.sample.fold, list(without))

    def merit(self, choice: Choice, without: frozenset[int]) -> float:
        """Page AUROC: nearly every choice gets the sites right, so site errors can't rank them."""
        sample = self.sample
        pages = (self._sites(without) & sample.sure)[sample.owner]
        scores = self.out_of_fold(choice, without)
        return float(roc_auc_score(sample.is_llm[sample.owner][pages], scores[pages]))

    def _style(self, choice: Choice, without: frozenset[int]) -> Style:
        if (choice, without) not in self._styles:
            sample = self.sample
            pages = self._sites(without)[sample.owner]
            states = sample.states(choice.limit, choice.layers, pages)
            self._styles[choice, without] = _fit_style(
                choice, states, sample.is_llm[sample.owner][pages]
            )
        return self._styles[choice, without]


def _fit_style(choice: Choice, states: np.ndarray, is_llm: Mask) -> Style:
    """Least squares, which carries over to unseen generators better than logistic regression."""
    scaler = StandardScaler(copy=False)
    features = scaler.fit_transform(states.reshape(len(states), -1).astype(np.float32))
    model = RidgeClassifier(
        choice.regularisation * len(states), class_weight="balanced", solver="lsqr", copy_X=False
    )
    weights = model.fit(features, is_llm).coef_.ravel() / scaler.scale_
    bias = float(model.intercept_[0] - weights @ scaler.mean_)
    return Style(choice.layers, choice.regularisation, bias, tuple(weights.round(6).tolist()))


def _page_cut(scores: Floats, is_llm: Mask) -> PageCut:
    """Halfway between the typical human page and the typical LLM page."""
    cut = float(np.median(scores[is_llm]) + np.median(scores[~is_llm])) / 2
    above = scores > cut
    return PageCut(cut, float(above[~is_llm].mean()), float(above[is_llm].mean()))
