"""Each site judged, as a scan would judge it, by a rule that never saw its owner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import beta
from sklearn.metrics import roc_auc_score

from sitelens.core.calibrate.fitting import Fitter
from sitelens.core.calibrate.sample import FOLDS, Indices, Mask, Sample, Scores
from sitelens.core.classify.classifier import Errors, Evaluation, SiteResult
from sitelens.core.classify.rule import Finding, Floats, Rule, deciles
from sitelens.core.pipeline.sampler import Look, looks
from sitelens.core.profiles.detectors import detector
from sitelens.core.profiles.downloads import Progress
from sitelens.core.records.reference import DetectorReference, ErrorRate, PageErrors, Population
from sitelens.core.records.verdict import FULL_SAMPLE, MIN_PAGES, PageLabel, Verdict
from sitelens.core.settings import Settings

REFERENCE_PAGES = 400
ACCUSING = (Verdict.LLM_DOMINANT, Verdict.MIXED)


def error_rate(errors: Iterable[object]) -> ErrorRate:
    """With the Clopper-Pearson one-sided 95% bound."""
    wrong = list(map(bool, errors))
    count, cases = sum(wrong), len(wrong)
    bound = beta.ppf(0.95, count + 1, cases - count) if count < cases else 1.0
    return ErrorRate(count, cases, round(float(bound), 5))


def site_errors(verdicts: Iterable[tuple[bool, Verdict]]) -> Errors:
    """From each site's label and verdict. Calling a site mixed is wrong for either label."""
    pairs = list(verdicts)
    return Errors(
        error_rate(verdict in ACCUSING for is_llm, verdict in pairs if not is_llm),
        error_rate(verdict != Verdict.LLM_DOMINANT for is_llm, verdict in pairs if is_llm),
    )


def scan(rule: Rule, scores: Scores, pages: Indices, depth: str = "full") -> tuple[Finding, Look]:
    """Draw these pages in order by the stopping rule. Gives the finding, and the last look."""
    names = [name for name in (*rule.scales, *rule.alone) if name in scores]
    for look in looks(depth, Settings.pages):
        drawn = {n: scores[n][pages[: look.pages]] for n in names if detector(n).cost <= look.cost}
        finding = rule.decide({n: own for n, own in drawn.items() if not np.isnan(own).any()})
        if finding and finding.settled:
            break
    assert finding
    return finding, replace(look, pages=min(look.pages, len(pages)))


@dataclass(frozen=True)
class Validation:
    sample: Sample
    rules: Sequence[Rule]
    """For each fold, fitted and chosen without it."""
    scores: Scores
    """Each page's, by its fold's rule."""

    @classmethod
    def run(cls, fitter: Fitter, progress: Progress) -> "Validation":
        sample, rules = fitter.sample, []
        for fold in range(FOLDS):
            progress(f"Cross-validating: fold {fold + 1} of {FOLDS}")
            rules.append(fitter.rule(sample.fold != fold)[0])
        return cls(sample, rules, out_of_fold(sample, rules, sample.fold))

    def rule_of(self, site: int) -> Rule:
        return self.rules[self.sample.fold[site]]

    def finding(self, site: int, pages: Indices | None = None, depth: str = "full") -> Finding:
        drawn = self.sample.pages_of[site] if pages is None else pages
        return scan(self.rule_of(site), self.scores, drawn, depth)[0]

    @cached_property
    def findings(self) -> dict[int, Finding]:
        """For every site with a full sample, whether or not it counts in the error rates."""
        sites = self.sample.where(lambda site: len(site.pages) >= FULL_SAMPLE)
        return {site: self.finding(site) for site in np.flatnonzero(sites).tolist()}

    @property
    def lead(self) -> Floats:
        """Each page's deciding score."""
        return self.scores[self.rules[0].deciders[0]]

    @cached_property
    def labels(self) -> np.ndarray:
        lead = self.rules[0].deciders[0]
        pages = zip(self.sample.owner, self.lead, strict=True)
        return np.array([self.rule_of(site).label({lead: score}) for site, score in pages])

    def errors(self, sites: Mask, pages: int | None = None) -> Errors:
        sample = self.sample
        return site_errors(
            (sample.is_llm[site], self.finding(site, sample.pages_of[site][:pages]).verdict)
            for site in np.flatnonzero(sites & sample.counted).tolist()
        )

    def page_auroc(self, sites: Mask) -> float:
        pages = (sites & self.sample.measured)[self.sample.owner]
        is_llm = self.sample.is_llm[self.sample.owner][pages]
        return round(float(roc_auc_score(is_llm, self.lead[pages])), 4)

    def evaluation(self) -> Evaluation:
        sample = self.sample
        evaluation = Evaluation(
            errors=self.errors(sample.counted),
            sites=tuple(
                SiteResult(
                    *(site.name, site.label, site.set, site.sure),
                    *(round(finding.margin, 2), finding.verdict, site.language),
                )
                for at, finding in self.findings.items()
                if (site := sample.sites[at]).from_the_web
            ),
            pages=len(sample.owner),
            by_pages={},
            folds=tuple(replace(rule, style=None, phrasing=None) for rule in self.rules),
        )
        if not self.rules[0].scales:
            return evaluation
        human, llm = (
            self.labels[(sample.measured & (sample.is_llm == label))[sample.owner]]
            for label in (False, True)
        )
        return replace(
            evaluation,
            by_pages={n: self.errors(sample.counted, n) for n in range(MIN_PAGES, FULL_SAMPLE)},
            choices=tuple(map(choices, self.rules)),
            page_errors=PageErrors(
                error_rate(human == PageLabel.LLM),
                error_rate(llm == PageLabel.HUMAN),
                *(int((labels == PageLabel.UNCLEAR).sum()) for labels in (human, llm)),
            ),
            page_auroc=self.page_auroc(
                sample.measured if sample.profile.english else sample.counted
            ),
        )

    def references(self, rule: Rule) -> dict[str, DetectorReference]:
        """Each detector by itself, on the known sites that it scored."""
        sample, references = self.sample, {}
        for name, scores in self.scores.items():
            known = np.flatnonzero(sample.known & sample.scored_by(scores)).tolist()
            own = [scores[sample.pages_of[site]] for site in known]
            svms = [self.rule_of(site).svms[name] for site in known]
            sites = np.array([deciles(pages) for pages in own])
            margins = np.array([svm.margin(site) for svm, site in zip(svms, sites, strict=True)])
            flags = np.array([svm.fires(site) for svm, site in zip(svms, sites, strict=True)])
            is_llm = sample.is_llm[known]
            human, llm = (
                _population([own[at] for at in np.flatnonzero(side)], sites[side], margins[side])
                for side in (~is_llm, is_llm)
            )
            references[name] = DetectorReference(
                llm_is_lower=detector(name).llm_is_lower,
                deciding=name in rule.deciders,
                human=human,
                llm=llm,
                false_flags=error_rate(flags[~is_llm]),
                misses=error_rate(~flags[is_llm]),
            )
        return references


def out_of_fold(sample: Sample, rules: Sequence[Rule], folds: Indices) -> Scores:
    """Each page's scores by the rule of its site's fold."""
    page_folds = folds[sample.owner]
    each = [sample.scores_under(rule, page_folds == fold) for fold, rule in enumerate(rules)]
    return {name: np.choose(page_folds, [scores[name] for scores in each]) for name in each[0]}


def choices(rule: Rule) -> str:
    """What cross-validation chose, in words."""
    learned = (("style", rule.style), ("phrasing", rule.phrasing))
    chosen = [f"`{name}` penalty {each.regularisation:g}" for name, each in learned if each]
    return ", ".join([*chosen, *(f"`{name}` may flag alone" for name in rule.alone)])


def _population(pages: Sequence[Floats], sites: Floats, margins: Floats) -> Population:
    levels = (np.arange(REFERENCE_PAGES) + 0.5) / REFERENCE_PAGES
    return Population(
        page_scores=tuple(np.quantile(np.concatenate(pages), levels).round(4).tolist()),
        band=tuple(map(tuple, np.quantile(sites, [0.05, 0.5, 0.95], axis=0).T.round(4).tolist())),
        margins=tuple(margins.round(2).tolist()),
    )
