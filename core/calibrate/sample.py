"""Labelled sites with their pages' readings, laid out for fitting."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sitelens.core.classify.classifier import Floats, Rule
from sitelens.core.records.reading import Window
from sitelens.core.records.verdict import MIN_PAGES, ScoredPage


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


FOLDS = 5

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Scores = dict[str, Floats]


@dataclass(frozen=True)
class Sample:
    """Arrays over pages follow the order of the sites and of each site's pages."""

    sites: Sequence[LabelledSite]
    window: Window
    scores: dict[int, Scores]
    """By token limit, then by detector."""
    hidden: NDArray[np.float16] | None = None
    """Pages by token limits by layers by width."""
    clearance: float = 1.0

    def where(self, test: Callable[[LabelledSite], object]) -> Mask:
        return np.array([bool(test(site)) for site in self.sites])

    @cached_property
    def is_llm(self) -> Mask:
        return self.where(lambda site: site.is_llm)

    @cached_property
    def sure(self) -> Mask:
        return self.where(lambda site: site.sure)

    @cached_property
    def matched(self) -> Mask:
        return self.where(lambda site: site.matched)

    @cached_property
    def whole(self) -> Mask:
        """The sites with enough pages for a verdict. The others only teach `style`."""
        return self.where(lambda site: len(site.pages) >= MIN_PAGES)

    @cached_property
    def owner(self) -> Indices:
        """Each page's site."""
        return np.repeat(np.arange(len(self.sites)), [len(site.pages) for site in self.sites])

    @cached_property
    def pages_of(self) -> list[Indices]:
        ends = np.cumsum([len(site.pages) for site in self.sites])
        return np.split(np.arange(ends[-1]), ends[:-1])

    @cached_property
    def groups(self) -> list[str]:
        # Matched pairs go by their LLM half's source, so that each is tested on an unseen one.
        sources = {
            s.group: f"{s.generator}, {s.kind}" for s in self.sites if s.matched and s.is_llm
        }
        return [sources.get(site.group, site.group) for site in self.sites]

    @cached_property
    def fold(self) -> Indices:
        """Each site's fold. A group goes to the fold with the fewest pages of its set so far."""
        strata, sizes = {}, Counter[str]()
        for site, group, whole in zip(self.sites, self.groups, self.whole, strict=True):
            strata[group] = (site.label, site.set, whole) if not site.matched else None
            sizes[group] += len(site.pages)
        loads = {stratum: np.zeros(FOLDS) for stratum in strata.values()}
        folds = {}
        for group in sorted(
            sizes, key=lambda g: (-(sizes[g] // 40), hashlib.sha256(g.encode()).digest())
        ):
            folds[group] = loads[strata[group]].argmin()
            loads[strata[group]][folds[group]] += 1 + sizes[group] // 40 * 2
        return np.array([folds[group] for group in self.groups])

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

    def states(self, limit: int, layers: Sequence[int], pages: Mask | slice) -> NDArray[np.float16]:
        assert self.hidden is not None
        kept = [self.window.layers.index(layer) for layer in layers]
        return self.hidden[pages, self.window.limits.index(limit)][:, kept]

    def scores_under(self, rule: Rule) -> Scores:
        scores = dict(self.scores[rule.token_limit])
        if rule.style:
            states = self.states(rule.token_limit, rule.style.layers, slice(None))
            scores["style"] = rule.style.of_states(states)
        return scores


BY_TOPIC = "nearest by topic"


def alike_human_sites(sample: Sample, sites: Mask, count: int) -> dict[str, Indices]:
    """Rows of pages, by what they share: half are of one kind each, and half of one topic."""
    pool = np.flatnonzero((sites & sample.sure & ~sample.is_llm)[sample.owner])
    if sample.hidden is None or len(pool) < MIN_PAGES:
        return {}
    random = np.random.default_rng(0)
    kinds = np.array([sample.sites[site].kind for site in sample.owner[pool]])
    pools = {str(kind): pool[kinds == kind] for kind in np.unique(kinds) if kind}
    pools = {kind: pages for kind, pages in pools.items() if len(pages) >= MIN_PAGES}
    each = count // 2 // max(len(pools), 1)
    made = {
        kind: random.permuted(np.tile(pages, (each, 1)), axis=1)[:, :MIN_PAGES]
        for kind, pages in pools.items()
    }
    wanted = min(count - each * len(pools), len(pool))
    likeness = sample.topics[random.choice(pool, wanted, replace=False)] @ sample.topics[pool].T
    made[BY_TOPIC] = pool[np.argpartition(-likeness, MIN_PAGES - 1)[:, :MIN_PAGES]]
    return made
