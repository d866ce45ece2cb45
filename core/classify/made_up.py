"""Made-up human sites of pages that are alike: the hardest case for false flags."""

import numpy as np

from sitelens.core.classify.sample import Indices, Mask, Sample
from sitelens.core.records.verdict import MIN_PAGES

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
