"""A verdict in plain words, with a warning for the genres that mislead detectors."""

import re
from collections.abc import Sequence

from sitelens.core.classify.classifier import Classifier, Errors
from sitelens.core.classify.rule import MIXED_SHARE, Finding
from sitelens.core.records.languages import language_name
from sitelens.core.records.reference import ErrorRate, LanguageErrors
from sitelens.core.records.verdict import ENGLISH, MIN_PAGES, PageLabel, Verdict

_MARKERS = {
    "scripture or other much-quoted text, which language models know by heart": re.compile(
        r"\b(?:thou|thee|thy|unto|hath|saith|shalt|verily|ye|the lord|god|allah|yahweh)\b", re.I
    ),
    "legal text, which is written from fixed formulas": re.compile(
        r"\b(?:shall|here(?:by|in|of|under)|there(?:of|to|in)|pursuant|subsection|notwithstanding"
        r"|plaintiffs?|defendants?|licensee|licensor)\b|§",
        re.I,
    ),
    "local-business copy, which is often filled in from a template": re.compile(
        r"\b(?:(?:call|contact|visit) (?:us|our)|free (?:estimate|quote|consultation)s?"
        r"|our (?:team|patients|customers|clients|office|dealership|technicians|dentists?|staff)"
        r"|(?:schedule|book) (?:an?|your) \w+|family.owned|surrounding areas?|\d{3}[-.]\d{4})\b",
        re.I,
    ),
}
_CHARACTERS = 4000
_CHARACTERS_PER_MARKER = 1000


def misleading_genres(texts: Sequence[str]) -> list[str]:
    """The genres whose markers are dense on at least half of the pages."""
    openings = [text[:_CHARACTERS] for text in texts if text]
    return [
        genre
        for genre, marker in _MARKERS.items()
        if 0 < len(openings) <= 2 * sum(_is_dense(marker, text) for text in openings)
    ]


def _is_dense(marker: re.Pattern[str], text: str) -> bool:
    return len(marker.findall(text)) >= max(2, len(text) / _CHARACTERS_PER_MARKER)


def too_few(pages: int, needed: int = MIN_PAGES) -> str:
    return f"{pages} prose page{'s' * (pages != 1)} could be scored, and a verdict needs {needed}."


def unmeasured(language: str, classifier: Classifier | None) -> str:
    name = language_name(language)
    tested = classifier and language in classifier.evaluation.languages
    if tested:
        return f"The pages are in {name}, in which Sitelens missed its own bar for giving verdicts."
    return f"The pages are in {name}, in which Sitelens is untested, so there is no verdict."


def reason(finding: Finding, pages: int, language: str, classifier: Classifier) -> str:
    named = "" if language == ENGLISH else f" {language_name(language)}"
    scored = f"{pages}{named} pages scored"
    if finding.verdict is Verdict.NOT_ENOUGH_PROSE:
        if classifier.gives_verdicts(language):
            return too_few(pages, classifier.rule.min_pages)
        return unmeasured(language, classifier)
    if finding.verdict is Verdict.NO_LLM_SIGNAL:
        return f"Taken together, the {scored} don't read like those of known LLM sites."
    if finding.share is None or finding.share_interval is None:
        if finding.verdict is Verdict.LLM_DOMINANT:
            return f"A language model finds the {scored} more predictable than human writing."
        return f"The {scored} are unusually predictable, but formulaic human writing can be too."
    if finding.verdict is Verdict.MIXED:
        low, high = finding.share_interval
        return (
            f"Part of the site reads as LLM-written and part does not. Going by the {scored}, "
            f"the LLM part is about {finding.share:.0%} of it (between {low:.0%} and {high:.0%})."
        )
    if finding.verdict is Verdict.LLM_DOMINANT:
        return f"Most of the {scored} read like those of known LLM sites."
    if finding.margin > 0 or finding.share >= MIXED_SHARE:
        return f"Some of the {scored} read like those of known LLM sites, but too few to be sure."
    return f"The {scored} come close to known LLM sites, but not enough for a flag."


def trust(finding: Finding, pages: int, language: str, classifier: Classifier) -> str:
    """Each classifier was tested on its own sites, so a flag cites the one that raised it."""
    evaluation = classifier.evaluation
    side = "towards" if finding.margin > 0 else "away from"
    if not classifier.gives_verdicts(language):
        return f"The pages lean {side} LLM. That leaning is unmeasured, and flags nothing."
    errors: Errors | LanguageErrors = evaluation.errors
    tests = "tests" if classifier.rule.scales else f"tests on {', '.join(classifier.data)}"
    if language in evaluation.languages:
        errors, tests = evaluation.languages[language], f"tests in {language_name(language)}"
    elif pages in evaluation.by_pages:
        errors, tests = evaluation.by_pages[pages], f"tests with {pages} pages"
    false_flags = _rate(errors.false_flags, "known human sites were flagged or called mixed")
    misses = _rate(errors.misses, "known LLM sites were not flagged")
    if finding.verdict is Verdict.NOT_ENOUGH_PROSE:
        error = false_flags if finding.margin > 0 else misses
        return f"No verdict, but the pages lean {side} LLM. In {tests}, {error}."
    if finding.verdict in (Verdict.LLM_DOMINANT, Verdict.MIXED):
        return f"In {tests}, {false_flags}. Read some pages before you act on it."
    if finding.verdict is Verdict.UNCERTAIN:
        return "This counts as not flagged. Both human and LLM sites can land here; read the pages."
    return f"This does not show that people wrote the site. In {tests}, {misses}."


def notes(verdict: Verdict, labels: Sequence[PageLabel | None], texts: Sequence[str]) -> list[str]:
    if verdict in (Verdict.LLM_DOMINANT, Verdict.MIXED):
        return [
            f"Take care: many pages look like {genre}. Such pages have caused false flags."
            for genre in misleading_genres(texts)
        ]
    if verdict is Verdict.NO_LLM_SIGNAL and (count := labels.count(PageLabel.LLM)):
        return [
            f"{count} of the {len(labels)} pages read{'s' * (count == 1)} as LLM-written, "
            "which is too few to tell from chance."
        ]
    return []


def _rate(rate: ErrorRate, happened: str) -> str:
    return (
        f"{rate.errors} of {rate.sites} {happened}, "
        f"which allows a true rate of up to {rate.upper_bound:.1%}"
    )
