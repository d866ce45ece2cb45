"""Checks that refit without a generator, a genre or a tool, and then meet it."""

import re
from collections.abc import Iterator

import numpy as np

from sitelens.core.calibrate.checks import flagged, often, sets, tally
from sitelens.core.calibrate.fitting import Fitter, can_fit
from sitelens.core.calibrate.sample import FOLDS, Mask, Sample, Scores
from sitelens.core.calibrate.validation import scan
from sitelens.core.classify.classifier import Tally
from sitelens.core.classify.rule import Rule
from sitelens.core.records.verdict import Verdict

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
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b")


def unseen_kinds(fitter: Fitter, rule: Rule) -> Iterator[Tally]:
    sample = fitter.sample
    generators = [site.generator if site.is_llm else "" for site in sample.sites]
    personal = often(sample, _FIRST_PERSON)
    kinds = {
        **{
            f"by {family}": np.array([bool(re.search(pattern, g, re.I)) for g in generators])
            for family, pattern in FAMILIES.items()
        },
        **{f"in the set {name}": sites for name, sites in sets(sample, sample.known).items()},
        "in a personal voice, fitted on company sites": personal,
        "in a company voice, fitted on personal sites": ~personal,
    }
    for name, sites in kinds.items():
        others = ~sample.owners_of(sites)
        if (sites & sample.known).any() and can_fit(sample, others):
            found = verdicts_under(sample, rule, fitter.refitted(rule, others), sites)
            yield from flagged(sample, name, sites, found)


def unseen_humanizers(fitter: Fitter, rule: Rule) -> Iterator[Tally]:
    """Each tool's month is scored without that tool, that month or one fold of human pages."""
    sample = fitter.sample
    humanized = sample.where(lambda site: site.set == "humanizer" and site.pages)
    tools = np.array([site.kind for site in sample.sites])
    caught: dict[str, list[bool]] = {}
    for turn, site in enumerate(np.flatnonzero(humanized)):
        humans = ~sample.is_llm & (sample.fold == turn % FOLDS)
        alike = humanized & ((tools == tools[site]) | (sample.groups == sample.groups[site]))
        scores = fitter.refitted(rule, ~alike & ~humans)[rule.deciders[0]]
        cut = np.quantile(scores[(humans & sample.measured)[sample.owner]], 0.99)
        caught.setdefault(str(tools[site]), []).extend(scores[sample.pages_of[site]] > cut)
    yield tally("All tools", (hit for hits in caught.values() for hit in hits))
    yield from (tally(tool, hits) for tool, hits in sorted(caught.items()))


def verdicts_under(sample: Sample, rule: Rule, scores: Scores, sites: Mask) -> dict[int, Verdict]:
    return {
        site: scan(rule, scores, sample.pages_of[site])[0].verdict
        for site in np.flatnonzero(sites & sample.counted).tolist()
    }
