"""What the classifier files say about their own accuracy, as Markdown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sitelens.core.classify.classifier import Classifier, Errors, Tally
from sitelens.core.profiles.models import MODELS_FOLDER, variants
from sitelens.core.records.languages import language_name
from sitelens.core.records.reference import ErrorRate, LanguageErrors

_ERROR_COLUMNS = ("Human sites flagged", "LLM sites missed")
# For each check: its heading, how it is made, and what is counted.
CHECKS = {
    "verdicts": ("Every verdict", "The known sites, by what a full scan says of them.", "Sites"),
    "pages": (
        "Single pages",
        "Pages labelled `llm`. The first two rows read their cut off the same human pages.",
        "Pages",
    ),
    "small": (
        "Sites of five pages",
        "Twenty random samples of five pages from each known site. Samples of one site share "
        "pages, so these counts are no basis for a confidence bound.",
        "Samples",
    ),
    "blends": (
        "Mixed sites",
        "Made-up sites of 40 pages, shuffled from a few LLM and human sites that the rule never "
        "saw. A scan draws 20 of them, and the rest only if it is in doubt.",
        "Sites",
    ),
    "quick": (
        "Quick screening",
        "The whole stopping rule, with every look, against a full scan of the same pages in the "
        "same order. Each site is drawn in twenty orders.",
        "Scans",
    ),
    "on_top": (
        "Text of the other origin on top",
        "Fifteen pages from each of up to 40 known sites of each label, with the first 200 words "
        "of a page of the other origin put on top of every one.",
        "Sites",
    ),
    "humanizers": (
        "Humanizers",
        "LLM texts rewritten by commercial tools to evade detection. Each tool's month is scored "
        "by weights fitted without that tool and that month, at a cut that mislabels 1% of human "
        "pages that were left out too.",
        "Pages caught",
    ),
    "research": (
        "Polished, paraphrased and older text",
        "Texts from research data sets, each scored by a rule that saw none of its source. A row "
        "names the data set, the model that wrote it and what was done to it. Those named "
        "`polish` are human text edited by an LLM. Many are far shorter than a web page.",
        "Labelled `llm`",
    ),
    "topic": (
        "Topic and year",
        "Most LLM pages are recent and many are about AI, so a detector could learn that instead. "
        "These are the human pages above each detector's own cut.",
        "Pages",
    ),
    "slices": (
        "Era, genre and length",
        "The same verdicts, over parts of the corpus where a shortcut would show. A human site "
        "counts if it is flagged or called mixed.",
        "Flagged",
    ),
    "left_out": (
        "Sites unlike any that it was fitted on",
        "The weights are fitted again without the named sites, and the boundaries stay. A site "
        "counts under each family that it names. A personal voice says I or my twice in the "
        "opening of a third of its pages.",
        "Flagged",
    ),
    "made_up": (
        "Made-up human sites",
        "Each has 15 human pages of one kind, or nearest each other by topic. They share pages, "
        "so they are a stress test and no basis for an error rate. A kind is listed if it erred.",
        "Flagged or mixed",
    ),
    "typography": (
        "Typography",
        "The sites nearest the boundary, edited, then extracted and scored again.",
        "Verdict changed",
    ),
    "notes": ("Notes beside a verdict", "How often a note names each of these.", "Named"),
}
_VERDICTS = {
    "llm_dominant": "flagged",
    "no_llm_signal": "no LLM signal",
    "not_enough_prose": "no verdict",
}
_LIMITS = MODELS_FOLDER / "limits.md"


def accuracy_markdown(classifiers: Iterable[Classifier]) -> str:
    blocks = [block for classifier in classifiers for block in _blocks(classifier)]
    return "\n\n".join([*blocks, _LIMITS.read_text(encoding="utf-8")])


def limits() -> tuple[str, ...]:
    """The sentences of the last list in limits.md."""
    section = _LIMITS.read_text(encoding="utf-8").rpartition("\n## ")[2]
    return tuple(" ".join(item.split()) for item in section.split("\n- ")[1:])


def _blocks(classifier: Classifier) -> Iterator[str]:
    evaluation, rule = classifier.evaluation, classifier.rule
    label = variants()[classifier.variant].label or "English"
    yield f"## {label[0].upper()}{label[1:]}: the `{classifier.variant}` classifier"
    yield (
        f"It was fitted on {evaluation.pages:,} pages from {_plain(', '.join(classifier.data))}, "
        f"read in {classifier.precision}. The figures come from five-fold cross-validation with "
        "each owner in one fold, over the sites that have a sure label and enough "
        "pages: 15 in English, and five otherwise. A human site counts as an error if it is "
        "flagged or called mixed, and an LLM site if it is not flagged. Each bound is the "
        "one-sided 95% upper confidence bound on the true rate."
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
    if evaluation.page_auroc:
        yield f"The AUROC of single pages' deciding scores is {evaluation.page_auroc:.4f}."
    chosen = "; ".join(f"{n} chose {each}" for each, n in Counter(evaluation.choices).items())
    yield f"Each fold made its own choices without its test sites. Of the five, {chosen}."
    if evaluation.languages:
        yield from _languages(evaluation.languages)
    yield "### With fewer pages"
    yield _table(
        ["Pages", *_ERROR_COLUMNS], ([n, *_rates(e)] for n, e in evaluation.by_pages.items())
    )
    for key, (heading, method, counted) in CHECKS.items():
        if tallies := evaluation.checks.get(key):
            yield from (f"### {heading}", method)
            yield _table(["", counted], map(_tally_row, tallies))
    if doubtful := [site for site in evaluation.sites if not site.sure]:
        yield "### Sites whose labels are in doubt"
        yield _table(
            ["Site", "Label", "Margin", "Verdict"],
            ([_plain(s.name), s.label, f"{s.margin:+.1f}", _in_words(s.verdict)] for s in doubtful),
        )


def _languages(languages: dict[str, LanguageErrors]) -> Iterator[str]:
    yield "### By language"
    yield (
        "The columns marked “left out” come from a rule fitted without the language and without "
        "its sites' owners. The AUROC is that of the pages of whole sites."
    )
    columns = (*_ERROR_COLUMNS, "Page AUROC", "Flagged, left out", "Missed, left out", "Gets")
    yield _table(
        ["Language", *columns],
        (
            [
                language_name(code),
                *_rates(Errors(tested.false_flags, tested.misses)),
                f"{tested.page_auroc:.3f}",
                *(
                    f"{rate.errors} of {rate.sites}"
                    for rate in (tested.false_flags_left_out, tested.misses_left_out)
                ),
                "verdicts" if tested.passed else "a leaning",
            ]
            for code, tested in languages.items()
        ),
    )


def _tally_row(tally: Tally) -> list[str]:
    share = f" ({tally.hits / tally.cases:.1%})" if tally.cases >= 100 else ""
    return [_in_words(tally.name), f"{tally.hits:,} of {tally.cases:,}{share}"]


def _rates(errors: Errors) -> list[str]:
    def rate(error: ErrorRate) -> str:
        return f"{error.errors} of {error.sites} (at most {error.upper_bound:.1%})"

    return [rate(errors.false_flags), rate(errors.misses)]


def _in_words(name: str) -> str:
    """Without the verdicts' codes, or the punctuation of a corpus's tags."""
    name = re.sub("|".join(_VERDICTS), lambda code: _VERDICTS[code[0]], name)
    name = re.sub(r"in the set (?:human-)?(\S+)", r"of the kind “\1”", name)
    return _plain(re.sub(r": ?", ", ", re.sub(r":(?:none|\d+)\b", "", name)))


def _plain(text: str) -> str:
    """Names come from a user's corpus, and must stay text."""
    return re.sub(r"([\\`*_\[\]<>|$~:@!])", r"\\\1", " ".join(text.split()))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
