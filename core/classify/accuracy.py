"""What the classifier files say about their own accuracy, as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sitelens.core.classify.classifier import UNCERTAIN_BAND, Classifier, Errors, SiteResult
from sitelens.core.profiles.models import MODELS_FOLDER
from sitelens.core.records.reference import ErrorRate

_ERROR_COLUMNS = ("Human sites flagged", "LLM sites missed")
# For each check: its heading, how it is made, and what is counted.
CHECKS = {
    "verdicts": (
        "With the safeguards",
        "What a scan says before it reads further pages. The checks below count flags this way.",
        "Sites",
    ),
    "slices": (
        "Era, genre, topic and length",
        "The same verdicts, over parts of the corpus where a shortcut would show.",
        "Flagged",
    ),
    "left_out": (
        "Sites unlike any that it was fitted on",
        "The rule is refitted without the named sites, with the token limit, layers and penalty "
        "above. A site counts under each family that it names. A personal voice says I or my "
        "twice in the opening of a third of its pages.",
        "Flagged",
    ),
    "made_up": (
        "Made-up human sites",
        "Each has 15 out-of-fold human pages of one kind, or nearest each other by topic. They "
        "share pages, so they are a stress test and no basis for an error rate.",
        "Flagged",
    ),
    "matched": (
        "Older generators on matched topics",
        "Sites dealt from pairs of texts on one topic, judged by a rule that saw none of that "
        "source. The news texts are about half as long as a scan accepts.",
        "Flagged",
    ),
    "typography": (
        "Typography",
        "The sites nearest the boundary, edited, then extracted and scored again.",
        "Flag changed",
    ),
    "notes": ("Mixed sites and genre warnings", "How often a note names each of these.", "Fired"),
}


def accuracy_markdown(classifiers: Iterable[Classifier]) -> str:
    blocks = [block for classifier in classifiers for block in _blocks(classifier)]
    return "\n\n".join([*blocks, (MODELS_FOLDER / "limits.md").read_text(encoding="utf-8")])


def _blocks(classifier: Classifier) -> Iterator[str]:
    evaluation, rule = classifier.evaluation, classifier.rule
    sites = evaluation.sites
    yield f"## The `{classifier.variant}` classifier"
    yield (
        f"Fitted on {_plain(', '.join(classifier.data))}: {evaluation.pages:,} pages scored in "
        f"{classifier.precision} on up to {rule.token_limit:,} tokens, of which {len(sites)} sites "
        "have enough for a verdict. Figures are from five-fold cross-validation with each owner in "
        "one fold, over the sites with sure labels. `uncertain` counts as not flagged. Each bound "
        "is the one-sided 95% upper confidence bound on the true rate. The safeguards, which make "
        "a weak flag or one by a minority of pages `uncertain`, count here only where they cost: a "
        "human site that they hold back still counts as flagged, and an LLM site as missed."
    )
    rows = {"**The verdict**": evaluation.errors} | {
        f"`{name}` alone{' (decides)' * detector.deciding}": Errors(
            detector.false_flags, detector.misses
        )
        for name, detector in classifier.detectors.items()
    }
    yield _table(["", *_ERROR_COLUMNS], ([name, *_rates(errors)] for name, errors in rows.items()))
    if not rule.style:
        return
    yield (
        f"`style` reads layers {', '.join(map(str, rule.style.layers))} with penalty "
        f"{rule.style.regularisation:g}. Each fold chose its own settings without its test sites: "
        f"{'; '.join(evaluation.choices)}."
    )
    yield "### Leanings from too few pages"
    yield _table(
        ["Pages", *_ERROR_COLUMNS], ([n, *_rates(e)] for n, e in evaluation.by_pages.items())
    )
    for key, tallies in evaluation.checks.items():
        heading, method, counted = CHECKS[key]
        yield from (f"### {heading}", method)
        yield _table(["", counted], ([_plain(t.name), f"{t.hits} of {t.cases:,}"] for t in tallies))
    if doubtful := [site for site in sites if not site.sure]:
        yield "### Sites whose labels are in doubt"
        yield _table(["Site", "Label", "Margin", "Result"], map(_site_row, doubtful))


def _site_row(site: SiteResult) -> list[str]:
    result = "uncertain" if site.margin > -UNCERTAIN_BAND else "no signal"
    return [
        _plain(site.name),
        site.label,
        f"{site.margin:+.1f}",
        "over the line" if site.margin > 0 else result,
    ]


def _rates(errors: Errors) -> list[str]:
    def rate(error: ErrorRate) -> str:
        return f"{error.errors} of {error.sites} (at most {error.upper_bound:.1%})"

    return [rate(errors.false_flags), rate(errors.misses)]


def _plain(text: str) -> str:
    """Names come from a user's corpus, and must stay text."""
    return re.sub(r"([\\`*_\[\]<>|$~:@!])", r"\\\1", " ".join(text.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
