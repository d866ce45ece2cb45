"""Fitting a rule to some of the sites, with every choice made by cross-validation among them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from sitelens.core.calibrate.boundaries import (
    CLEARANCE,
    fit_mixture,
    fit_scale,
    fit_svm,
    with_caution,
)
from sitelens.core.calibrate.learners import learners
from sitelens.core.calibrate.sample import (
    Indices,
    LabelledSite,
    Mask,
    Sample,
    Scores,
    alike_human_sites,
)
from sitelens.core.classify.phrasing import Phrasing
from sitelens.core.classify.rule import DECILES, Floats, Rule, Style, Svm, deciles
from sitelens.core.profiles.detectors import detector, with_means
from sitelens.core.records.verdict import MIN_PAGES, Verdict

MADE_UP_SITES = 2000


def can_fit(sample: Sample, sites: Mask) -> bool:
    """Nested cross-validation sets two folds aside, and both labels must remain."""
    known = sites & sample.known
    return all(len(set(sample.fold[known & (sample.is_llm == llm)])) >= 3 for llm in (True, False))


def _teaches(site: LabelledSite, *, english: bool) -> bool:
    """The others are only reported."""
    # Heavy edits by an LLM are neither label's.
    if site.set == "polished" and "major" in site.name:
        return False
    # The encoder can't tell research sets' imitations from their originals, so they only blur it.
    return english or site.from_the_web or not site.is_llm


class Fitter:
    def __init__(self, sample: Sample) -> None:
        self.sample, self._learners = sample, learners(sample)
        self._teaches = sample.where(partial(_teaches, english=sample.profile.english))
        # Nested folds ask for the same fits again.
        self._fits: dict[tuple[str, bytes], Sequence[tuple[Style | Phrasing, Floats]]] = {}

    def rule(self, sites: Mask) -> tuple[Rule, Scores]:
        """The rule fitted to these sites, and their pages' out-of-fold scores."""
        sample = self.sample
        measured = (sites & sample.measured)[sample.owner]
        is_llm = sample.is_llm[sample.owner][measured]
        weights, scores = {}, dict(sample.formulas)
        for name in self._learners:
            # Nearly every penalty gets the sites right, so only single pages can rank them.
            options = self._out_of_fold(name, sites)
            best = int(np.argmax([roc_auc_score(is_llm, own[measured]) for own in options]))
            weights[name], scores[name] = self._fit(name, sites)[best][0], options[best]
        # The boundaries must see learned scores as they are on new sites.
        scores = with_means(scores)
        made_up: dict[bytes, Indices] = {}
        svms = {name: self._svm(name, sites, own, made_up) for name, own in scores.items()}
        rule = _with_weights(Rule(sample.profile.token_limit, svms), weights)
        if not weights:
            alone = tuple(name for name in svms if detector(name).may_flag_alone)
            return replace(rule, alone=alone), scores
        scales = {
            name: fit_scale(sample, sites, own)
            for name, own in scores.items()
            if not detector(name).formula
        }
        rule = replace(rule, scales=scales, min_pages=MIN_PAGES, reads_body=True)
        alone = tuple(name for name in svms if self._earns_a_flag(name, rule, sites, scores))
        human, llm = (
            [scores[rule.deciders[0]][sample.pages_of[site]] for site in np.flatnonzero(side)]
            for side in (sites & sample.known & (sample.is_llm == llm) for llm in (False, True))
        )
        return replace(rule, alone=alone, mixture=fit_mixture(human, llm)), scores

    def refitted(self, rule: Rule, sites: Mask) -> Scores:
        """Every page's scores by weights fitted to these sites alone, with the rule's penalties."""
        pages = (sites & self._teaches)[self.sample.owner]
        return with_means(
            {
                name: self._learners[name].fit(pages, [weights.regularisation])[0][1]
                for name, weights in (("style", rule.style), ("phrasing", rule.phrasing))
                if weights
            }
        )

    def _fit(self, name: str, sites: Mask) -> Sequence[tuple[Style | Phrasing, Floats]]:
        key, learner = (name, sites.tobytes()), self._learners[name]
        if key not in self._fits:
            pages = (sites & self._teaches)[self.sample.owner]
            self._fits[key] = learner.fit(pages, learner.penalties)
        return self._fits[key]

    def _out_of_fold(self, name: str, sites: Mask) -> Floats:
        """A row of page scores for each penalty."""
        sample = self.sample
        scores = np.full((len(self._learners[name].penalties), len(sample.owner)), np.nan)
        for fold in np.unique(sample.fold[sites]):
            tested = (sites & (sample.fold == fold))[sample.owner]
            fits = self._fit(name, sites & (sample.fold != fold))
            scores[:, tested] = [own[tested] for _, own in fits]
        return scores

    def _svm(self, name: str, sites: Mask, scores: Floats, made_up: dict[bytes, Indices]) -> Svm:
        sample = self.sample
        sites = sites & sample.scored_by(scores)
        if (key := sites.tobytes()) not in made_up:
            rows = alike_human_sites(sample, sites, MADE_UP_SITES).values()
            made_up[key] = np.concatenate(list(rows)) if rows else np.empty((0, 1), np.intp)
        known = np.flatnonzero(sites & sample.known)
        own = [scores[sample.pages_of[site]] for site in known]
        svm = fit_svm(
            name,
            np.array([deciles(pages) for pages in own]),
            sample.is_llm[known],
            deciles(scores[made_up[key]]).reshape(-1, len(DECILES)),
            sample.profile.clearance if detector(name).formula else CLEARANCE,
        )
        if detector(name).formula:
            return svm
        return with_caution(svm, [own[at] for at in np.flatnonzero(~sample.is_llm[known])])

    def _earns_a_flag(self, name: str, rule: Rule, sites: Mask, scores: Scores) -> bool:
        """Whether, on sites it wasn't fitted to, it catches more LLM sites and flags no human."""
        if not detector(name).may_flag_alone:
            return False
        sample, lead, gained = self.sample, rule.deciders[0], False
        known = sites & sample.known & sample.scored_by(scores[name])
        for fold in np.unique(sample.fold[known]):
            svm = self._svm(name, sites & (sample.fold != fold), scores[name], {})
            for site in np.flatnonzero(known & (sample.fold == fold)):
                pages = sample.pages_of[site]
                if not svm.fires(deciles(scores[name][pages])):
                    continue
                if not sample.is_llm[site]:
                    return False
                finding = rule.decide({lead: scores[lead][pages]})
                gained |= finding is None or finding.verdict != Verdict.LLM_DOMINANT
        return gained


def _with_weights(rule: Rule, weights: dict[str, Style | Phrasing]) -> Rule:
    for each in weights.values():
        rule = (
            replace(rule, style=each) if isinstance(each, Style) else replace(rule, phrasing=each)
        )
    return rule
