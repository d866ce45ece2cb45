"""Checks that the verdict rests on authorship and not on a shortcut, and that it carries over."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from sitelens.core.calibrate.fitting import MADE_UP_SITES, Choice, Fitter
from sitelens.core.calibrate.sample import FOLDS, LabelledSite, Mask, Sample, alike_human_sites
from sitelens.core.calibrate.validation import Applied, Validation
from sitelens.core.classify import mixture
from sitelens.core.classify.classifier import UNCERTAIN_BAND, Tally
from sitelens.core.classify.explain import misleading_genres
from sitelens.core.records.verdict import MIN_PAGES, ScoredPage

FAMILIES = {
    "Claude": "claude|opus|sonnet|haiku",
    "GPT": "gpt|codex|openai",
    "Gemini": "gemini|gemma|palm",
    "Llama": "llama|nemotron|sonar",
    "DeepSeek": "deepseek",
    "Qwen": "qwen",
    "GLM": "glm",
    "Mistral": "mistral",
}
_ABOUT_AI = re.compile(r"\b(?:AI|LLMs?|ChatGPT|Claude|GPT|language models?|machine learning)\b")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")
MIN_MATCHED_TEXTS = 10


def verdicts(validation: Validation) -> Iterator[Tally]:
    sample, flagged = validation.sample, validation.flags
    known = sample.whole & sample.sure
    yield from _tallies(sample, "with a margin above zero", known, validation.margins > 0)
    yield from _tallies(sample, "flagged", known, flagged)
    uncertain = ~flagged & (validation.margins > -UNCERTAIN_BAND)
    yield Tally("All sites left uncertain", int(uncertain.sum()), int(sample.whole.sum()))


def flagged_by_slice(validation: Validation) -> Iterator[Tally]:
    """Era and genre go by each site's `set`; topic and length are read from its text."""
    sample = validation.sample
    known = sample.whole & sample.sure
    lengths = np.array([np.median([len(p.text) for p in s.pages] or 0) for s in sample.sites])
    short, long = np.quantile(lengths[known], [1 / 3, 2 / 3])
    slices = {
        **{f"in the set {name}": sites for name, sites in _sets(sample).items()},
        "about AI": sample.where(lambda site: _often(_ABOUT_AI, site)),
        "with the shortest third of pages": lengths <= short,
        "with the longest third of pages": lengths >= long,
    }
    for name, sites in slices.items():
        yield from _tallies(sample, name, known & sites, validation.flags)


def flagged_when_left_out(sample: Sample, usable: Mask, choice: Choice) -> Iterator[Tally]:
    """Refit with none of the tested sites, nor any other site of their owners."""
    known = sample.whole & sample.sure
    everywhere, every_time = np.zeros_like(known), np.ones_like(known)
    for family, pattern in FAMILIES.items():
        sites = sample.is_llm & np.array(
            [bool(re.search(pattern, s.generator, re.I)) for s in sample.sites]
        )
        if (flagged := _flagged_without(sample, usable, choice, sites)) is not None:
            yield from _tallies(sample, f"by {family}", known & sites, flagged)
            everywhere |= sites
            every_time &= flagged | ~sites
    yield from _tallies(
        sample, "of any family, each time it is left out", known & everywhere, every_time
    )

    personal = sample.where(lambda site: not site.matched and _often(_FIRST_PERSON, site))
    others = {
        **{f"in the set {name}": sites for name, sites in _sets(sample).items()},
        "in a personal voice, fitted on company sites": personal,
        "in a company voice, fitted on personal sites": ~personal & ~sample.matched,
    }
    for name, sites in others.items():
        if (flagged := _flagged_without(sample, usable, choice, sites)) is not None:
            yield from _tallies(sample, name, known & sites, flagged)


def flagged_made_up(validation: Validation) -> Iterator[Tally]:
    flags: dict[str, list[bool]] = defaultdict(list)
    over = 0
    for fold, judge in enumerate(validation.folds):
        unseen = validation.sample.fold == fold
        for name, rows in alike_human_sites(
            validation.sample, unseen, MADE_UP_SITES // FOLDS
        ).items():
            flags[name] += judge.flags(rows).tolist()
            over += int((judge.margin(rows) > 0).sum())
    count = sum(map(len, flags.values()))
    yield Tally("all", sum(map(sum, flags.values())), count)
    yield Tally("all, were there no safeguards", over, count)
    yield from (Tally(name, sum(hits), len(hits)) for name, hits in sorted(flags.items()))


def flagged_matched(validation: Validation) -> Iterator[Tally]:
    """Each source's texts, dealt into as many sites as they fill, with no text used twice."""
    sample = validation.sample
    sources = defaultdict(list)
    for site in np.flatnonzero(sample.matched).tolist():
        if sample.sites[site].pages:
            sources[sample.sites[site].label, sample.groups[site]].append(site)
    flags: dict[str, list[bool]] = defaultdict(list)
    for (label, source), sites in sorted(sources.items()):
        pages = np.concatenate([sample.pages_of[site] for site in sites])
        if len(pages) >= MIN_MATCHED_TEXTS:
            name = source if label == "llm" else "the human texts on the same topics"
            parts = np.array_split(pages, max(1, len(pages) // MIN_PAGES))
            flags[name] += [bool(validation.judge_of(sites[0]).flags(part)) for part in parts]
    yield from (Tally(name, sum(hits), len(hits)) for name, hits in flags.items())


def notes_fired(validation: Validation) -> Iterator[Tally]:
    sample, random = validation.sample, np.random.default_rng(0)
    known = np.flatnonzero(sample.whole & sample.sure).tolist()
    fired: dict[str, list[object]] = defaultdict(list)
    for site in known:
        pages, cut = validation.scored_pages(site), validation.judge_of(site).rule.page_cut
        assert cut
        fired["A date, on unmixed sites"].append(mixture.date_note(pages, cut))
        fired["A section, on unmixed sites"].append(mixture.section_note(pages, cut))
        genres = misleading_genres([page.text for page in pages])
        fired[f"A misleading genre, on {sample.sites[site].label} sites"].append(genres)
        humans = [s for s in known if sample.fold[s] == sample.fold[site] and not sample.is_llm[s]]
        if sample.is_llm[site] and humans:
            joined = validation.scored_pages(random.choice(humans))[:10] + pages[:10]
            for name, days in (("in order", np.arange(20)), ("shuffled", random.permutation(20))):
                note = mixture.date_note(_dated(joined, days), cut)
                fired[f"A date, on 10 human then 10 LLM pages, with dates {name}"].append(note)
    for name, notes in sorted(fired.items()):
        yield Tally(name, sum(map(bool, notes)), len(notes))


def can_fit(sample: Sample, usable: Mask) -> bool:
    """Nested cross-validation sets two folds aside, and both labels must remain."""
    known = usable & sample.whole & sample.sure
    return all(len(set(sample.fold[known & (sample.is_llm == llm)])) >= 3 for llm in (True, False))


def _flagged_without(sample: Sample, usable: Mask, choice: Choice, sites: Mask) -> Mask | None:
    groups = np.array(sample.groups)
    usable = usable & ~np.isin(groups, groups[sites])
    if not (sites & sample.whole).any() or not can_fit(sample, usable):
        return None
    judge = Applied.to(sample, Fitter(sample, usable).rule([choice]))
    flagged = np.zeros_like(sites)
    for site in np.flatnonzero(sites & sample.whole):
        flagged[site] = judge.flags(sample.pages_of[site])
    return flagged


def _tallies(sample: Sample, name: str, sites: Mask, flagged: Mask) -> Iterator[Tally]:
    for label, members in (("LLM", sites & sample.is_llm), ("Human", sites & ~sample.is_llm)):
        if members.any():
            yield Tally(f"{label} sites {name}", int(flagged[members].sum()), int(members.sum()))


def _sets(sample: Sample) -> Mapping[str, Mask]:
    names = np.array([site.set for site in sample.sites])
    return {str(name): names == name for name in np.unique(names[sample.whole]) if name}


def _often(pattern: re.Pattern[str], site: LabelledSite) -> bool:
    """At least twice in the opening of a third of the pages."""
    hits = sum(len(pattern.findall(page.text[:1500])) >= 2 for page in site.pages)
    return 3 * hits >= max(len(site.pages), 1)


def _dated(pages: list[ScoredPage], days: np.ndarray) -> list[ScoredPage]:
    return [
        replace(page, date=f"2026-01-{day + 1:02}") for page, day in zip(pages, days, strict=True)
    ]
