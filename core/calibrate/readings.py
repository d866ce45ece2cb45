"""Labelled sites, read by a profile's models."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.profiles.detectors import Cost, Evidence, detector_scores
from sitelens.core.profiles.models import Profile, profile
from sitelens.core.profiles.passages import passage_start
from sitelens.core.records.reading import Window
from sitelens.core.records.verdict import ENGLISH, MIN_PAGES
from sitelens.core.score.placement import Placement
from sitelens.core.score.reader import Reader

# Each step is cached, so an interrupted run loses at most this many pages.
PAGES_PER_STEP = 64
# Reading with both models takes three times as long, so only some sites get the formulas.
PAIRED_SITES_PER_LABEL = 30
# The most pages to read from small sites of one language, label and set.
LOOSE_ENGLISH_PAGES, LOOSE_OTHER_PAGES = 400, 40


def _shuffled(sites: Iterable[LabelledSite]) -> list[LabelledSite]:
    return sorted(sites, key=lambda site: hashlib.sha256(site.name.encode()).digest())


def some_known(sites: Sequence[LabelledSite], per_label: int) -> set[str]:
    """The names of this many known sites of each label, drawn at random."""
    known = _shuffled(site for site in sites if site.is_known)
    sides = ([site.name for site in known if site.is_llm == is_llm] for is_llm in (True, False))
    return {name for names in sides for name in names[:per_label]}


def thinned(sites: Sequence[LabelledSite]) -> list[LabelledSite]:
    """Every site that could get a verdict, and as many of the others as a CPU can read in time."""
    taken, kept = Counter[tuple[str, str, str]](), set()
    for site in _shuffled(sites):
        kind = site.language, site.label, site.set
        most = LOOSE_ENGLISH_PAGES if site.language == ENGLISH else LOOSE_OTHER_PAGES
        if len(site.pages) >= MIN_PAGES:
            kept.add(site.name)
        elif site.pages and taken[kind] < most:
            kept.add(site.name)
            taken[kind] += len(site.pages)
    return [site for site in sites if site.name in kept]


def read_sample(
    reader: Reader, sites: Sequence[LabelledSite], placement: Placement, *, paired: bool = True
) -> Sample:
    """Read the sites' pages. Those with no usable reading are left out."""
    models = profile(placement.profile)
    costs = _costs(sites, models) if paired else [Cost.OBSERVER] * len(sites)
    found: list[list[Evidence]] = [[] for _ in sites]
    for cost in sorted(set(costs)):
        window = Window((models.token_limit,), models.layers, statistics=cost == Cost.PAIR)
        pages = [(at, p) for at, own in enumerate(costs) if own == cost for p in sites[at].pages]
        steps = range(0, len(pages), PAGES_PER_STEP)
        for start in tqdm(steps, f"Scoring with {placement}", unit_scale=PAGES_PER_STEP):
            step = pages[start : start + PAGES_PER_STEP]
            passages = [p.text[passage_start(p.text) * models.learns_style :] for _, p in step]
            readings = reader.read(passages, placement, window)
            for (at, page), reading in zip(step, readings, strict=True):
                found[at].append(Evidence(page.text, reading, page.language))
    return _assemble(sites, found, costs, models)


def _costs(sites: Sequence[LabelledSite], models: Profile) -> list[Cost]:
    if models.performer is None or not models.learns_style:
        return [Cost.PAIR if models.performer else Cost.OBSERVER] * len(sites)
    paired = some_known(sites, PAIRED_SITES_PER_LABEL)
    return [Cost.PAIR if site.name in paired else Cost.OBSERVER for site in sites]


def _assemble(
    sites: Sequence[LabelledSite], found: list[list[Evidence]], costs: list[Cost], models: Profile
) -> Sample:
    kept_sites, evidence, rows = [], [], []
    for site, own, cost in zip(sites, found, costs, strict=True):
        pages = []
        for page, each in zip(site.pages, own, strict=True):
            # A cached reading may hold more than was asked for, which mustn't change the fit.
            row = detector_scores(each, extras=models.extra_detectors, cost=cost)
            if each.reading and np.isfinite(list(row.values())).all():
                pages.append(page)
                evidence.append(each)
                rows.append(row)
        kept_sites.append(replace(site, pages=tuple(pages)))
    names = dict.fromkeys(name for row in rows for name in row)
    formulas = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    return Sample(kept_sites, models, formulas, evidence, models.layers)
