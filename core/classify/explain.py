"""A verdict in plain words, with a warning for the genres that mislead detectors."""

import re
from collections.abc import Mapping, Sequence

from sitelens.core.classify.classifier import Classifier
from sitelens.core.profiles.models import main_profile
from sitelens.core.records.reference import ErrorRate
from sitelens.core.records.verdict import MIN_PAGES, Decision, Verdict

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


def too_few(pages: int) -> str:
    return (
        f"{pages} prose page{'s' * (pages != 1)} could be scored, and a verdict needs {MIN_PAGES}."
    )


def reason(verdict: Verdict, pages: int, margin: float, decided_by: str) -> str:
    if verdict is Verdict.NOT_ENOUGH_PROSE:
        return too_few(pages)
    if verdict is Verdict.NO_LLM_SIGNAL:
        return f"Taken together, the {pages} pages scored don't read like those of known LLM sites."
    if verdict is Verdict.UNCERTAIN and margin > 0 and decided_by == "style":
        return f"Some of the {pages} pages scored read like those of known LLM sites, but not most."
    if verdict is Verdict.UNCERTAIN and margin > 0:
        return (
            "The pages are unusually predictable, but formulaic human writing can be too, "
            "and the style detector did not fire."
        )
    if verdict is Verdict.UNCERTAIN:
        return f"The {pages} pages scored come close to known LLM sites, but not enough for a flag."
    if decided_by == "style":
        return f"Taken together, the {pages} pages scored are in the style of known LLM sites."
    return f"A language model finds the {pages} pages scored more predictable than human writing."


def trust(verdict: Verdict, pages: int, margin: float, classifier: Classifier) -> str:
    """Each classifier was tested on its own sites, so a flag cites the one that raised it."""
    evaluation = classifier.evaluation
    tests = (
        "tests"
        if classifier.variant == main_profile().name
        else f"tests on {', '.join(classifier.data)}"
    )
    errors = evaluation.by_pages.get(pages, evaluation.errors)
    false_flags = _rate(errors.false_flags, "known human sites were flagged")
    misses = _rate(errors.misses, "known LLM sites were missed")
    if verdict is Verdict.NOT_ENOUGH_PROSE:
        side, error = ("towards", false_flags) if margin > 0 else ("away from", misses)
        return f"No verdict, but the pages lean {side} LLM. In {tests} with {pages} pages, {error}."
    if verdict is Verdict.LLM_DOMINANT:
        return f"In {tests}, {false_flags}. Read some pages before you act on it."
    if verdict is Verdict.UNCERTAIN:
        return "This counts as not flagged. Both human and LLM sites can land here; read the pages."
    return f"This does not show that people wrote the site. In tests, {misses}."


def notes(
    verdict: Verdict, decisions: Mapping[str, Decision], texts: Sequence[str]
) -> tuple[str, ...]:
    if verdict is not Verdict.LLM_DOMINANT:
        return ()
    warnings = [
        f"Take care: many pages look like {genre}. Such pages have caused false flags."
        for genre in misleading_genres(texts)
    ]
    fired = [name for name, decision in decisions.items() if decision.deciding and decision.fired]
    if fired == ["style"]:
        warnings.append(
            "Only the style detector fired. That is usual for recent models, "
            "whose text Binoculars finds no more predictable than human writing."
        )
    elif "style" not in fired:
        warnings.append(
            "Only Binoculars fired. That is usual for older and smaller models, "
            "but formulaic human writing can do the same."
        )
    return tuple(warnings)


def _rate(rate: ErrorRate, happened: str) -> str:
    return (
        f"{rate.errors} of {rate.sites} {happened}, "
        f"which allows a true rate of up to {rate.upper_bound:.1%}"
    )
