"""Everything that calibration learns, and the one rule that turns page scores into a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sitelens.core.classify.phrasing import Phrasing
from sitelens.core.profiles.detectors import Cost, Evidence, Learned, detector
from sitelens.core.profiles.passages import passage_start
from sitelens.core.records.reading import Window
from sitelens.core.records.verdict import FULL_SAMPLE, PageLabel, Verdict

Floats = NDArray[np.float64]
DECILES = np.arange(1, 10) / 10
MEDIAN = 4
# Margins from minus this up to zero are `uncertain`.
UNCERTAIN_BAND = 0.5
# A site is settled on a few pages only this far past the line, or past the uncertain band.
EARLY_MARGIN = 1.0
# A site can be mixed only if this share of its pages, and at least this many, are labelled `llm`.
MIXED_SHARE, MIXED_PAGES = 0.15, 3
# One site's pages are alike, so none may count as more than about 50 to 1.
MAX_LOG_ODDS = 4.0
# Shares spaced so that weighing them equally is the Jeffreys prior.
_SHARES = np.sin(np.linspace(0, np.pi / 2, 201)) ** 2


def deciles(scores: ArrayLike, levels: Floats = DECILES) -> Floats:
    """The nine deciles of a site's page scores, or of each row if there are several sites."""
    return np.moveaxis(np.quantile(np.asarray(scores, dtype=float), levels, axis=-1), 0, -1)


@dataclass(frozen=True)
class Svm:
    """Scaled so that a margin of 1 is one standard deviation of the human sites."""

    weights: tuple[float, ...]
    boundary: tuple[float, ...]
    """The deciles of a site whose margin is zero."""
    caution: dict[int, float] = field(default_factory=dict)
    """By page count: how much further off the boundary lies, since few pages vary more."""
    shift: float = 0.0
    """Added to every score before a flag, where a scan's scores may differ from those fitted on."""

    def for_pages(self, pages: int) -> "Svm":
        step = self.caution.get(pages, 0.0) / sum(self.weights)
        return replace(self, boundary=tuple(value + step for value in self.boundary), caution={})

    def contributions(self, site_deciles: Floats) -> Floats:
        return (site_deciles - self.boundary) * self.weights

    def margin(self, site_deciles: Floats) -> Floats:
        return self.contributions(site_deciles).sum(-1)

    def fires(self, site_deciles: Floats) -> bool:
        """Whether it would flag a site by itself: the margin, and the median page, are over."""
        mostly = (site_deciles[MEDIAN] - self.boundary[MEDIAN]) * sum(self.weights) > 0
        return bool(mostly and self.margin(site_deciles + self.shift) > 0)


@dataclass(frozen=True)
class Style:
    """A linear detector on the observer's mean hidden states."""

    layers: tuple[int, ...]
    regularisation: float
    bias: float
    weights: tuple[float, ...]
    offsets: dict[str, float] = field(default_factory=dict)
    """By language: what brings its human pages level with those of the others."""

    @property
    def probe(self) -> Floats:
        return np.reshape(self.weights, (len(self.layers), -1))

    def score(self, evidence: Evidence) -> float:
        assert evidence.reading
        raw = float((evidence.reading.hidden[0] * self.probe).sum())
        return raw + self.bias + self.offsets.get(evidence.language, 0.0)


@dataclass(frozen=True)
class PageScale:
    """What one page's score says, for a detector whose higher scores point to an LLM."""

    middle: float
    """Halfway between the typical human page and the typical LLM page."""
    slope: float
    """The log odds of an LLM, for each unit of score above the middle."""
    human_below: float
    llm_above: float

    @classmethod
    def between(cls, human: Floats, llm: Floats) -> "PageScale":
        """From known pages' scores. Half a percent of the human ones get the wrong label."""
        middle = float(np.median(human) + np.median(llm)) / 2
        slopes = np.geomspace(1, 100, 60) / (abs(np.median(llm) - np.median(human)) or 1.0)
        loss = sum(
            np.logaddexp(0, np.outer(slopes, wrong_way)).mean(1)
            for wrong_way in (human - middle, middle - llm)
        )
        return cls(
            middle,
            float(slopes[np.argmin(loss)]),
            min(middle, float(np.quantile(llm, 0.02))),
            max(middle, float(np.quantile(human, 0.995))),
        )

    def label(self, score: float) -> PageLabel:
        if score > self.llm_above:
            return PageLabel.LLM
        return PageLabel.HUMAN if score < self.human_below else PageLabel.UNCLEAR

    def share(self, scores: Floats) -> tuple[float, tuple[float, float]]:
        """The likeliest share of LLM pages on the site, and its 90% interval.

        Each page counts by how telling it is, so unclear pages widen the interval.
        """
        odds = np.exp(np.clip(self.slope * (scores - self.middle), -MAX_LOG_ODDS, MAX_LOG_ODDS))
        fit = np.log1p(np.outer(_SHARES, odds - 1)).sum(1)
        below = np.exp(fit - fit.max()).cumsum()
        low, high = _SHARES[np.searchsorted(below, [0.05 * below[-1], 0.95 * below[-1]])]
        best = _SHARES[fit.argmax()]
        return float(best), (float(min(low, best)), float(max(high, best)))


@dataclass(frozen=True)
class Finding:
    """A verdict and its figures, before they are put into words."""

    verdict: Verdict
    margin: float
    decided_by: str
    share: float | None = None
    share_interval: tuple[float, float] | None = None
    settled: bool = True


@dataclass(frozen=True)
class Rule:
    token_limit: int
    svms: dict[str, Svm]
    style: Style | None = None
    phrasing: Phrasing | None = None
    scales: dict[str, PageScale] = field(default_factory=dict)
    """For the detectors that can label a page, best first."""
    mixture: Svm | None = None
    """On the best detector's deciles: whether a part of the site is an LLM's."""
    alone: tuple[str, ...] = ()
    """Other detectors that may flag a site by themselves, given a full sample."""
    min_pages: int = FULL_SAMPLE
    reads_body: bool = False
    """The models read a passage from the middle of a page, and not its opening."""

    @property
    def learned(self) -> dict[str, Learned]:
        fitted = {"style": self.style, "phrasing": self.phrasing}
        return {name: weights for name, weights in fitted.items() if weights}

    @property
    def deciders(self) -> tuple[str, ...]:
        return (*list(self.scales)[:1], *self.alone)

    @property
    def cheapest(self) -> Cost:
        return min((detector(name).cost for name in self.scales), default=Cost.PAIR)

    def window(self, cost: Cost = Cost.PAIR) -> Window:
        layers = self.style.layers if self.style else ()
        return Window((self.token_limit,), layers, statistics=cost == Cost.PAIR)

    def start_of(self, text: str) -> int:
        """Where the models start to read."""
        return passage_start(text) if self.reads_body else 0

    def lead(self, scores: Mapping[str, object]) -> str | None:
        """The best detector for labelling pages, of those that scored them."""
        return next((name for name in self.scales if name in scores), None)

    def label(self, scores: Mapping[str, float]) -> PageLabel | None:
        if not (name := self.lead(scores)):
            return None
        label = self.scales[name].label(scores[name])
        return PageLabel.UNCLEAR if label == PageLabel.LLM and _only_clears(name) else label

    def decide(self, scores: Mapping[str, Floats]) -> Finding | None:
        """From each detector's scores for one site's pages. None if no decider scored them."""
        lead = self.lead(scores)
        findings = [self._by_pages(lead, scores[lead])] if lead else []
        findings += [
            self._by_deciles(name, scores[name])
            for name in self.alone
            if name in scores and len(scores[name]) >= FULL_SAMPLE
        ]
        return strongest(findings) if findings else None

    def _by_pages(self, name: str, scores: Floats) -> Finding:
        """The SVM says whether there is a signal, and the share whether it is most of the site."""
        pages, scale, svm = len(scores), self.scales[name], self.svms[name]
        margin = float(svm.for_pages(pages).margin(deciles(scores)))
        # Few pages widen the doubt on both sides of the line.
        room = -UNCERTAIN_BAND - svm.caution.get(pages, 0.0) - margin
        share, (low, high) = scale.share(scores)
        labelled = int((scores > scale.llm_above).sum())
        has_llm_part = labelled >= max(MIXED_PAGES, MIXED_SHARE * pages)
        early = pages < FULL_SAMPLE or _only_clears(name)
        if pages < self.min_pages:
            return Finding(Verdict.NOT_ENOUGH_PROSE, margin, name, settled=False)
        if _only_clears(name):
            settled = room > EARLY_MARGIN and not labelled
            verdict = Verdict.NO_LLM_SIGNAL if settled else Verdict.UNCERTAIN
        elif margin > 0 and low > 0.5:
            verdict = Verdict.LLM_DOMINANT
            settled = not early or (margin > EARLY_MARGIN and scores.min() >= scale.human_below)
        elif has_llm_part and scores.min() < scale.human_below and self._is_mixture(scores):
            verdict, settled = Verdict.MIXED, not early and high < 0.5
        elif room < 0 or has_llm_part:
            verdict, settled = Verdict.UNCERTAIN, False
        else:
            verdict = Verdict.NO_LLM_SIGNAL
            settled = (room > EARLY_MARGIN and not labelled) if early else labelled < 2
        return Finding(verdict, margin, name, share, (low, high), bool(settled))

    def _is_mixture(self, scores: Floats) -> bool:
        svm = self.mixture
        return bool(svm and svm.for_pages(len(scores)).margin(deciles(scores)) > 0)

    def _by_deciles(self, name: str, scores: Floats) -> Finding:
        site, svm = deciles(scores), self.svms[name]
        margin = float(svm.margin(site))
        if svm.fires(site):
            return Finding(Verdict.LLM_DOMINANT, margin, name)
        if margin > -UNCERTAIN_BAND:
            return Finding(Verdict.UNCERTAIN, margin, name, settled=False)
        return Finding(Verdict.NO_LLM_SIGNAL, margin, name)


def strongest(findings: list[Finding]) -> Finding:
    """The gravest verdict. Among equals the first, which is the one that counted the pages."""
    ranks = [Verdict.LLM_DOMINANT, Verdict.MIXED, Verdict.UNCERTAIN, *Verdict]
    return min(findings, key=lambda finding: ranks.index(finding.verdict))


def _only_clears(name: str) -> bool:
    """Words alone can follow a topic or a fashion, so they may clear a site but never accuse it."""
    return detector(name).cost == Cost.WORDS
