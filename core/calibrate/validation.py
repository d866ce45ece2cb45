"""Each site judged by a rule that never saw its group, and the classifier that this vouches for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import beta

from sitelens.core.calibrate.fitting import Choice, Fitter, choice_of
from sitelens.core.calibrate.sample import FOLDS, Indices, Mask, Sample, Scores
from sitelens.core.classify.classifier import (
    Errors,
    Evaluation,
    Floats,
    Rule,
    SiteResult,
    deciles,
)
from sitelens.core.classify.judge import weigh
from sitelens.core.profiles import detectors as registry
from sitelens.core.records.reference import DetectorReference, ErrorRate, Population
from sitelens.core.records.verdict import MIN_PAGES, MIN_PAGES_FOR_LEANING, ScoredPage

REFERENCE_PAGES = 400


def error_rate(errors: Mask) -> ErrorRate:
    """With the Clopper-Pearson one-sided 95% bound."""
    count, sites = int(errors.sum()), len(errors)
    bound = beta.ppf(0.95, count + 1, sites - count) if count < sites else 1.0
    return ErrorRate(count, sites, round(float(bound), 5))


@dataclass(frozen=True)
class Applied:
    """A rule, with every page's scores under it."""

    rule: Rule
    scores: Scores

    @classmethod
    def to(cls, sample: Sample, rule: Rule) -> "Applied":
        return cls(rule, sample.scores_under(rule))

    def margin(self, pages: Indices, detectors: Sequence[str] | None = None) -> Floats:
        """Of the site with these pages, or of each row of them."""
        return self._weigh(pages, detectors)[0]

    def flags(self, pages: Indices, detectors: Sequence[str] | None = None) -> Mask:
        return self._weigh(pages, detectors)[1]

    def _weigh(self, pages: Indices, detectors: Sequence[str] | None) -> tuple[Floats, Mask]:
        return weigh(self.rule, {name: own[pages] for name, own in self.scores.items()}, detectors)


@dataclass(frozen=True)
class Validation:
    sample: Sample
    folds: Sequence[Applied]

    @classmethod
    def run(
        cls, fitter: Fitter, options: Sequence[Choice], progress: Callable[[str], None]
    ) -> "Validation":
        folds = []
        for fold in range(FOLDS):
            progress(f"Cross-validating: fold {fold + 1} of {FOLDS}")
            folds.append(Applied.to(fitter.sample, fitter.rule(options, frozenset({fold}))))
        return cls(fitter.sample, folds)

    def judge_of(self, site: int) -> Applied:
        return self.folds[self.sample.fold[site]]

    def site_margins(
        self, detectors: Sequence[str] | None = None, pages: int | None = None
    ) -> Floats:
        """NaN for a site with too few pages for a verdict."""
        return self._each_site(lambda judge, own: judge.margin(own[:pages], detectors))

    def site_flags(self, detectors: Sequence[str] | None = None, pages: int | None = None) -> Mask:
        return self._each_site(lambda judge, own: judge.flags(own[:pages], detectors)) > 0

    def _each_site(self, measure: Callable[[Applied, Indices], Floats | Mask]) -> Floats:
        values = np.full(len(self.sample.sites), np.nan)
        for site in np.flatnonzero(self.sample.whole).tolist():
            values[site] = measure(self.judge_of(site), self.sample.pages_of[site])
        return values

    @cached_property
    def margins(self) -> Floats:
        return self.site_margins()

    @cached_property
    def flags(self) -> Mask:
        return self.site_flags()

    def scored_pages(self, site: int) -> list[ScoredPage]:
        scores = self.judge_of(site).scores
        return [
            replace(page, scores={name: values[index] for name, values in scores.items()})
            for page, index in zip(
                self.sample.sites[site].pages, self.sample.pages_of[site], strict=True
            )
        ]

    def evaluation(self) -> Evaluation:
        sample = self.sample
        return Evaluation(
            errors=self._errors(),
            sites=tuple(
                SiteResult(site.name, site.label, site.set, site.sure, round(float(margin), 2))
                for site, margin in zip(sample.sites, self.margins, strict=True)
                if np.isfinite(margin)
            ),
            pages=len(sample.owner),
            by_pages={
                count: self._errors(pages=count)
                for count in range(MIN_PAGES_FOR_LEANING, MIN_PAGES)
            },
            choices=tuple(str(choice_of(fold.rule)) for fold in self.folds if fold.rule.style),
        )

    def references(self, scores: Scores) -> dict[str, DetectorReference]:
        """`scores` are out of fold, and on the scale of the rule that is shipped."""
        references = {}
        for detector, values in scores.items():
            margins = self.site_margins([detector])
            errors = self._errors([detector])
            references[detector] = DetectorReference(
                llm_is_lower=registry.detector(detector).llm_is_lower,
                deciding=registry.detector(detector).deciding,
                human=self._population(values, margins, ~self.sample.is_llm),
                llm=self._population(values, margins, self.sample.is_llm),
                false_flags=errors.false_flags,
                misses=errors.misses,
            )
        return references

    def _errors(self, detectors: Sequence[str] | None = None, pages: int | None = None) -> Errors:
        """The safeguards were not chosen inside the folds, so they count only where they cost."""
        known, is_llm = self.sample.whole & self.sample.sure, self.sample.is_llm
        over, flagged = self.site_margins(detectors, pages) > 0, self.site_flags(detectors, pages)
        return Errors(error_rate(over[known & ~is_llm]), error_rate(~flagged[known & is_llm]))

    def _population(self, scores: Floats, margins: Floats, sites: Mask) -> Population:
        sample = self.sample
        sites = sites & sample.whole & sample.sure
        each = np.array([deciles(scores[sample.pages_of[site]]) for site in np.flatnonzero(sites)])
        levels = (np.arange(REFERENCE_PAGES) + 0.5) / REFERENCE_PAGES
        return Population(
            page_scores=tuple(np.quantile(scores[sites[sample.owner]], levels).round(4).tolist()),
            band=tuple(
                map(tuple, np.quantile(each, [0.05, 0.5, 0.95], axis=0).T.round(4).tolist())
            ),
            margins=tuple(margins[sites].round(2).tolist()),
        )
