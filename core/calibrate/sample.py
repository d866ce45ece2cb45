"""Labelled sites with their pages' readings, laid out for fitting."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sitelens.core.classify.rule import Floats, Rule
from sitelens.core.profiles.detectors import Evidence, with_means
from sitelens.core.profiles.models import Profile
from sitelens.core.records.verdict import ENGLISH, FULL_SAMPLE, MIN_PAGES, ScoredPage

FOLDS = 5
# It takes this many sites to measure a language.
MIN_HUMAN_SITES, MIN_LLM_SITES = 5, 2
BY_TOPIC = "nearest by topic"

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Scores = dict[str, Floats]


@dataclass(frozen=True)
class LabelledSite:
    name: str
    label: str
    """`llm` or `human`."""
    group: str
    """Sites of one owner, which cross-validation never splits."""
    set: str = ""
    kind: str = ""
    generator: str = ""
    sure: bool = True
    matched: bool = False
    """One half of a topic-matched pair of texts, rather than a website."""
    pages: tuple[ScoredPage, ...] = field(default=(), repr=False)

    @property
    def is_llm(self) -> bool:
        return self.label == "llm"

    @property
    def language(self) -> str:
        return self.pages[0].language if self.pages else ENGLISH

    @property
    def from_the_web(self) -> bool:
        """Texts from research data sets teach the detectors, but set no boundary."""
        return not self.matched and not self.name.startswith("set:")

    @property
    def is_known(self) -> bool:
        """A website with a sure label and a full sample, from which boundaries are set."""
        return self.from_the_web and self.sure and len(self.pages) >= FULL_SAMPLE


@dataclass(frozen=True)
class Sample:
    """Arrays over pages follow the order of the sites and of each site's pages."""

    sites: Sequence[LabelledSite]
    profile: Profile
    formulas: Scores
    """The detectors that learn nothing. NaN where the performer didn't read the page."""
    evidence: Sequence[Evidence] = ()
    """For each page. Empty if only scores are known."""
    layers: tuple[int, ...] = ()
    given_folds: Indices | None = None

    def where(self, test: Callable[[LabelledSite], object]) -> Mask:
        return np.array([bool(test(site)) for site in self.sites])

    @cached_property
    def is_llm(self) -> Mask:
        return self.where(lambda site: site.is_llm)

    @cached_property
    def language(self) -> NDArray[np.str_]:
        return np.array([site.language for site in self.sites])

    @cached_property
    def measured(self) -> Mask:
        """The sites whose pages count in error rates. English only teaches another profile."""
        own = (self.language == ENGLISH) == self.profile.english
        return own & self.where(lambda site: site.sure and site.from_the_web)

    @cached_property
    def known(self) -> Mask:
        return self.measured & self.where(lambda site: site.is_known)

    @cached_property
    def tested_languages(self) -> list[str]:
        sites = self.measured & self.where(lambda site: len(site.pages) >= MIN_PAGES)
        human, llm = (Counter(self.language[sites & (self.is_llm == side)]) for side in (0, 1))
        enough = (c for c in human if human[c] >= MIN_HUMAN_SITES and llm[c] >= MIN_LLM_SITES)
        return sorted(map(str, enough))

    @cached_property
    def counted(self) -> Mask:
        """The sites in the error rates. Outside English they are few, so small ones count too."""
        if self.profile.english:
            return self.known
        enough = self.where(lambda site: len(site.pages) >= MIN_PAGES)
        return self.measured & enough & np.isin(self.language, self.tested_languages)

    @cached_property
    def owner(self) -> Indices:
        """Each page's site."""
        return np.repeat(np.arange(len(self.sites)), [len(site.pages) for site in self.sites])

    @cached_property
    def pages_of(self) -> list[Indices]:
        ends = np.cumsum([len(site.pages) for site in self.sites])
        return np.split(np.arange(ends[-1]), ends[:-1])

    @cached_property
    def groups(self) -> NDArray[np.str_]:
        # Matched pairs go by their LLM half's source, so that each is tested on an unseen one.
        sources = {
            s.group: f"{s.generator}, {s.kind}" for s in self.sites if s.matched and s.is_llm
        }
        return np.array([sources.get(site.group, site.group) for site in self.sites])

    @cached_property
    def fold(self) -> Indices:
        """Each site's fold. A group goes to the fold with the fewest pages of its set so far."""
        if self.given_folds is not None:
            return self.given_folds
        strata: dict[str, object] = {}
        sizes = Counter[str]()
        for site, group in zip(self.sites, self.groups, strict=True):
            if site.is_known or group not in strata:
                english = site.language == ENGLISH
                strata[group] = site.matched or (site.label, site.set, site.is_known, english)
            sizes[group] += len(site.pages)
        loads = {stratum: np.zeros(FOLDS) for stratum in strata.values()}
        folds = {}
        for group in sorted(
            sizes, key=lambda g: (-(sizes[g] // 40), hashlib.sha256(g.encode()).digest())
        ):
            folds[group] = loads[strata[group]].argmin()
            loads[strata[group]][folds[group]] += 1 + sizes[group] // 40 * 2
        return np.array([folds[group] for group in self.groups])

    def owners_of(self, sites: Mask) -> Mask:
        """These sites, and every other site of their owners."""
        return np.isin(self.groups, self.groups[sites])

    def scored_by(self, values: Floats) -> Mask:
        """The sites whose pages all have a score."""
        return np.bincount(self.owner, np.isnan(values), len(self.sites)) == 0

    def scores_under(self, rule: Rule, pages: Mask) -> Scores:
        """Every detector's scores for these pages, by the code that scans use. Others are NaN."""
        scores = {name: np.where(pages, values, np.nan) for name, values in self.formulas.items()}
        for name, weights in rule.learned.items():
            scores[name] = np.full(len(pages), np.nan)
            scores[name][pages] = [
                weights.score(self.evidence[at]) for at in np.flatnonzero(pages).tolist()
            ]
        return with_means(scores)

    @cached_property
    def topics(self) -> NDArray[np.float32]:
        """A unit vector for each page, close to those of pages on the same subject."""
        from sklearn.decomposition import TruncatedSVD
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.preprocessing import normalize

        texts = [page.text[:3000] for site in self.sites for page in site.pages]
        counts = TfidfVectorizer(stop_words="english", sublinear_tf=True, max_features=20_000)
        words = counts.fit_transform(texts)
        reduced = TruncatedSVD(min(100, words.shape[1]), random_state=0).fit_transform(words)
        return normalize(reduced).astype(np.float32)


def alike_human_sites(sample: Sample, sites: Mask, count: int) -> dict[str, Indices]:
    """Made-up sites whose pages are alike, which is the hardest case for false flags.

    They are rows of pages, by what they share: half are of one kind each, and half of one topic.
    """
    pool = np.flatnonzero((sites & sample.measured & ~sample.is_llm)[sample.owner])
    if not sample.evidence or len(pool) < FULL_SAMPLE:
        return {}
    random = np.random.default_rng(0)
    kinds = np.array([sample.sites[site].kind for site in sample.owner[pool]])
    pools = {str(kind): pool[kinds == kind] for kind in np.unique(kinds) if kind}
    pools = {kind: pages for kind, pages in pools.items() if len(pages) >= FULL_SAMPLE}
    each = max(count // 2 // max(len(pools), 1), 1)
    made = {
        kind: random.permuted(np.tile(pages, (each, 1)), axis=1)[:, :FULL_SAMPLE]
        for kind, pages in pools.items()
    }
    wanted = min(count - each * len(pools), len(pool))
    likeness = sample.topics[random.choice(pool, wanted, replace=False)] @ sample.topics[pool].T
    made[BY_TOPIC] = pool[np.argpartition(-likeness, FULL_SAMPLE - 1)[:, :FULL_SAMPLE]]
    return made
