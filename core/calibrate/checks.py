"""How the verdicts and labels fare on small, mixed and unusual sites, from the scores in hand."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from sitelens.core.calibrate.fitting import MADE_UP_SITES
from sitelens.core.calibrate.sample import FOLDS, Indices, Mask, Sample, alike_human_sites
from sitelens.core.calibrate.validation import ACCUSING, Validation, scan
from sitelens.core.classify import mixture
from sitelens.core.classify.classifier import Tally
from sitelens.core.classify.explain import misleading_genres
from sitelens.core.profiles.detectors import Cost
from sitelens.core.records.verdict import (
    FULL_SAMPLE,
    JUDGED,
    MIN_PAGES,
    PageLabel,
    ScoredPage,
    Verdict,
)

ABOUT_AI = re.compile(r"\b(?:AI|LLMs?|ChatGPT|Claude|GPT|language models?|machine learning)\b")
DRAWS_PER_SITE = 20
BLEND_PAGES, BLENDS = 40, 500
BLEND_SHARES = (0.1, 0.2, 0.3, 0.35, 0.4, 0.5, 0.65, 0.8, 0.9)
MIN_MATCHED_TEXTS = 10


def tally(name: str, hits: Iterable[object]) -> Tally:
    found = list(map(bool, hits))
    return Tally(name, sum(found), len(found))


def verdicts(validation: Validation) -> Iterator[Tally]:
    sample = validation.sample
    for label, sites in by_label(sample, sample.known):
        found = [validation.findings[site].verdict for site in sites]
        for verdict in JUDGED:
            yield tally(f"{label} sites: {verdict}", (each == verdict for each in found))


def page_labels(validation: Validation) -> Iterator[Tally]:
    sample, scores = validation.sample, validation.lead
    human, llm = ((sample.measured & (sample.is_llm == side))[sample.owner] for side in (0, 1))
    for rate in (0.01, 0.001):
        caught = scores[llm] > np.quantile(scores[human], 1 - rate)
        yield tally(f"LLM pages caught by a cut that mislabels {rate:.1%} of human pages", caught)
    called = validation.labels == PageLabel.LLM
    yield tally("LLM pages, at the cut in use", called[llm])
    yield tally("Human pages, at the cut in use", called[human])
    for name, sites in sets(sample, sample.measured & ~sample.is_llm).items():
        yield tally(f"Human pages in the set {name}", called[human & sites[sample.owner]])


def topic_and_year(validation: Validation) -> Iterator[Tally]:
    """Whether words alone mislabel the human pages that share LLM pages' subject or era."""
    sample = validation.sample
    pages = [page for site in sample.sites for page in site.pages]
    human = (sample.measured & ~sample.is_llm)[sample.owner]
    about_ai = np.array([len(ABOUT_AI.findall(page.text)) >= 3 for page in pages])
    recent = np.array([(page.date or "") >= "2024" for page in pages])
    for name in validation.rules[0].scales:
        cuts = np.array([rule.scales[name].llm_above for rule in validation.rules])
        over = validation.scores[name] > cuts[sample.fold[sample.owner]]
        for kind, chosen in (("", True), (" about AI", about_ai), (" from 2024 or later", recent)):
            yield tally(f"{name}: human pages{kind}", over[human & chosen])


def small_samples(validation: Validation) -> Iterator[Tally]:
    sample, random = validation.sample, np.random.default_rng(0)
    found = {
        label: [
            validation.finding(site, random.permutation(sample.pages_of[site])[:MIN_PAGES]).verdict
            for site in sites
            for _ in range(DRAWS_PER_SITE)
        ]
        for label, sites in by_label(sample, sample.known)
    }
    every = found["LLM"] + found["Human"]
    yield tally("Given a verdict other than uncertain", (v != Verdict.UNCERTAIN for v in every))
    yield tally("LLM samples flagged", (v == Verdict.LLM_DOMINANT for v in found["LLM"]))
    yield tally("Human samples flagged or called mixed", (v in ACCUSING for v in found["Human"]))


def blends(validation: Validation) -> Iterator[Tally]:
    for share in BLEND_SHARES:
        found = [validation.finding(*blend).verdict for blend in _blends(validation.sample, share)]
        for verdict in ACCUSING:
            yield tally(f"{share:.0%} LLM pages: {verdict}", (each == verdict for each in found))


def quick_screening(validation: Validation) -> Iterator[Tally]:
    """The stopping rule as a whole, with all its looks, against a full scan of the same pages."""
    sample, random = validation.sample, np.random.default_rng(0)

    def orders(sites: Iterable[int]) -> list[tuple[int, Indices]]:
        return [
            (site, random.permutation(sample.pages_of[site]))
            for site in sites
            for _ in range(DRAWS_PER_SITE)
        ]

    humanized = sample.where(lambda s: s.set == "humanizer" and len(s.pages) >= FULL_SAMPLE)
    cases = {
        **{f"{label} sites": orders(sites) for label, sites in by_label(sample, sample.known)},
        "Humanized sites": orders(np.flatnonzero(humanized).tolist()),
        "Blends of 30% to 50%": [b for share in (0.3, 0.4, 0.5) for b in _blends(sample, share)],
    }
    for name, draws in cases.items():
        quick = [scan(validation.rule_of(s), validation.scores, own, "quick") for s, own in draws]
        pairs = [
            (first.verdict, validation.finding(*draw).verdict)
            for (first, _), draw in zip(quick, draws, strict=True)
        ]
        yield tally(f"{name}: the same verdict", (one == other for one, other in pairs))
        yield tally(f"{name}: settled on words alone", (at.cost == Cost.WORDS for _, at in quick))
        if name == "Human sites":
            only = (one in ACCUSING and other not in ACCUSING for one, other in pairs)
            yield tally(f"{name}: flagged or called mixed by quick alone", only)


def slices(validation: Validation) -> Iterator[Tally]:
    """Era and genre go by each site's `set`; topic and length are read from its text."""
    sample = validation.sample
    lengths = np.array([np.median([len(p.text) for p in s.pages] or 0) for s in sample.sites])
    short, long = np.quantile(lengths[sample.known], [1 / 3, 2 / 3])
    parts = {
        **{f"in the set {name}": sites for name, sites in sets(sample, sample.known).items()},
        "about AI": often(sample, ABOUT_AI),
        "with the shortest third of pages": lengths <= short,
        "with the longest third of pages": lengths >= long,
    }
    found = {site: finding.verdict for site, finding in validation.findings.items()}
    for name, sites in parts.items():
        yield from flagged(sample, name, sites, found)


def made_up(validation: Validation) -> Iterator[Tally]:
    sample = validation.sample
    found: dict[str, list[bool]] = defaultdict(list)
    for fold, rule in enumerate(validation.rules):
        alike = alike_human_sites(sample, sample.fold == fold, MADE_UP_SITES // FOLDS)
        for name, rows in alike.items():
            found[name] += [scan(rule, validation.scores, r)[0].verdict in ACCUSING for r in rows]
    yield tally("All of them", (hit for hits in found.values() for hit in hits))
    yield from (tally(name, hits) for name, hits in sorted(found.items()) if any(hits))


def research_texts(validation: Validation) -> Iterator[Tally]:
    """Pages labelled LLM among the texts from research data sets."""
    sample, called = validation.sample, validation.labels == PageLabel.LLM
    found: dict[str, list[bool]] = defaultdict(list)
    for site, group, pages in zip(sample.sites, sample.groups, sample.pages_of, strict=True):
        if site.matched:
            found[f"{group if site.is_llm else 'human'} (matched topics)"] += called[pages].tolist()
        elif not site.from_the_web:
            name = site.set if site.set in ("humanizer", "human-matched") else site.name[4:]
            found[name] += called[pages].tolist()
    yield from (
        tally(n, hits) for n, hits in sorted(found.items()) if len(hits) >= MIN_MATCHED_TEXTS
    )


def notes(validation: Validation) -> Iterator[Tally]:
    sample, random = validation.sample, np.random.default_rng(0)
    fired: dict[str, list[object]] = defaultdict(list)
    for label, sites in by_label(sample, sample.known):
        genres = [misleading_genres([p.text for p in sample.sites[site].pages]) for site in sites]
        fired[f"A misleading genre, on {label.replace('H', 'h')} sites"] += genres
    for site in np.flatnonzero(sample.known & sample.is_llm).tolist():
        humans = np.flatnonzero(sample.known & ~sample.is_llm & (sample.fold == sample.fold[site]))
        if not len(humans):
            continue
        joined = np.concatenate([sample.pages_of[at][:10] for at in (random.choice(humans), site)])
        cut = next(iter(validation.rule_of(site).scales.values())).middle
        pages = [ScoredPage("", {"lead": score}) for score in validation.lead[joined]]
        for name, days in (("in order", np.arange(20)), ("shuffled", random.permutation(20))):
            dated = [
                replace(p, date=f"2026-01-{d + 1:02}") for p, d in zip(pages, days, strict=True)
            ]
            note = mixture.date_note(dated, "lead", cut)
            fired[f"A date, on 10 human then 10 LLM pages, with dates {name}"].append(note)
    yield from (tally(name, hits) for name, hits in sorted(fired.items()))


def flagged(
    sample: Sample, name: str, sites: Mask, found: Mapping[int, Verdict]
) -> Iterator[Tally]:
    """An LLM site counts if it is flagged, and a human site if it is flagged or called mixed."""
    for label, members in by_label(sample, sites & sample.known):
        counted = (Verdict.LLM_DOMINANT,) if label == "LLM" else ACCUSING
        yield tally(f"{label} sites {name}", (found[site] in counted for site in members))


def by_label(sample: Sample, sites: Mask) -> Iterator[tuple[str, list[int]]]:
    for label, members in (("LLM", sites & sample.is_llm), ("Human", sites & ~sample.is_llm)):
        if members.any():
            yield label, np.flatnonzero(members).tolist()


def sets(sample: Sample, sites: Mask) -> dict[str, Mask]:
    names = np.array([site.set for site in sample.sites])
    return {str(name): names == name for name in np.unique(names[sites]) if name}


def often(sample: Sample, pattern: re.Pattern[str]) -> Mask:
    """The sites that have it at least twice in the opening of a third of their pages."""
    return sample.where(
        lambda site: (
            3 * sum(len(pattern.findall(page.text[:1500])) >= 2 for page in site.pages)
            >= max(len(site.pages), 1)
        )
    )


def _blends(sample: Sample, share: float) -> Iterator[tuple[int, Indices]]:
    """Shuffled pages of a few LLM and human sites from one fold, after a site of that fold."""
    random, llm_pages = np.random.default_rng(0), round(share * BLEND_PAGES)
    for site in random.choice(np.flatnonzero(sample.known & sample.is_llm), BLENDS).tolist():
        peers = sample.known & (sample.fold == sample.fold[site])
        parts = []
        for side, count in ((sample.is_llm, llm_pages), (~sample.is_llm, BLEND_PAGES - llm_pages)):
            chosen = random.permutation(np.flatnonzero(peers & side))[:3]
            pages = [page for at in chosen for page in random.permutation(sample.pages_of[at])]
            parts.append(pages[:count])
        if sum(map(len, parts)) == BLEND_PAGES:
            yield site, random.permutation(np.concatenate(parts))
