"""Checks that refit without a generator, a genre, a tool or a language, and then meet it."""

import re
from collections.abc import Iterator

import numpy as np

from sitelens.core.calibrate.checks import flagged, often, sets, tally
from sitelens.core.calibrate.fitting import Fitter, can_fit
from sitelens.core.calibrate.sample import FOLDS, Mask, Sample, Scores
from sitelens.core.calibrate.validation import Validation, scan, site_errors
from sitelens.core.classify.classifier import Errors, Tally
from sitelens.core.classify.rule import Rule
from sitelens.core.records.reference import LanguageErrors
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
# What a language must show before it gets verdicts, besides accusing no human site.
MIN_HUMAN_SITES, MIN_LLM_SITES = 5, 2
MAX_MISSES, MAX_MISSES_LEFT_OUT, MIN_AUROC = 0.1, 0.2, 0.97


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
            found = _verdicts(sample, rule, fitter.refitted(rule, others), sites)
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


def tested_languages(sample: Sample) -> list[str]:
    """Those with enough known sites of both labels to be measured."""
    return [
        str(code)
        for code in np.unique(sample.language[sample.known])
        if (sites := sample.known & (sample.language == code))[~sample.is_llm].sum()
        >= MIN_HUMAN_SITES
        and sites[sample.is_llm].sum() >= MIN_LLM_SITES
    ]


def unseen_language(fitter: Fitter, code: str) -> Errors:
    """The whole rule is fitted without the language and without its sites' owners."""
    sample = fitter.sample
    sites = sample.language == code
    rule, _ = fitter.rule(~sample.owners_of(sites))
    return errors_under(sample, rule, sites)


def errors_under(sample: Sample, rule: Rule, sites: Mask) -> Errors:
    found = _verdicts(sample, rule, sample.scores_under(rule, sites[sample.owner]), sites)
    return site_errors((sample.is_llm[site], verdict) for site, verdict in found.items())


def gate(validation: Validation, left_out: dict[str, Errors]) -> dict[str, LanguageErrors]:
    """Which languages get verdicts.

    A language has only a few LLM sites, so the misses when it is left out count over them all.
    """
    sample, found = validation.sample, {}
    missed = sum(errors.misses.errors for errors in left_out.values())
    carries_over = missed <= MAX_MISSES_LEFT_OUT * sum(e.misses.sites for e in left_out.values())
    for code, unseen in left_out.items():
        sites = sample.language == code
        errors, auroc = validation.errors(sites), validation.page_auroc(sites & sample.known)
        passed = (
            errors.false_flags.errors == unseen.false_flags.errors == 0
            and errors.misses.errors <= MAX_MISSES * errors.misses.sites
            and auroc >= MIN_AUROC
            and carries_over
        )
        found[code] = LanguageErrors(
            errors.false_flags, errors.misses, auroc, unseen.false_flags, unseen.misses, passed
        )
    return found


def _verdicts(sample: Sample, rule: Rule, scores: Scores, sites: Mask) -> dict[int, Verdict]:
    return {
        site: scan(rule, scores, sample.pages_of[site])[0].verdict
        for site in np.flatnonzero(sites & sample.known).tolist()
    }
