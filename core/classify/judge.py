"""A site's page scores to its judgement, with the evidence and the words that go with it."""

from collections.abc import Mapping, Sequence

import numpy as np

from sitelens.core.classify import explain, mixture
from sitelens.core.classify.accuracy import accuracy_markdown, limits
from sitelens.core.classify.classifier import Classifier, Classifiers, classifier_for
from sitelens.core.classify.rule import UNCERTAIN_BAND, Finding, Floats, deciles, strongest
from sitelens.core.errors import ModelError
from sitelens.core.profiles.models import profile, variants
from sitelens.core.records.reference import Reference
from sitelens.core.records.verdict import (
    ENGLISH,
    FULL_SAMPLE,
    MIN_PAGES,
    Decision,
    Judgement,
    PageLabel,
    ScoredPage,
    Verdict,
)

RESAMPLES = 400


def judge(pages: Sequence[ScoredPage], known: Classifiers, seed: int = 0) -> Judgement:
    language = pages[0].language if pages else ""
    if len(pages) < MIN_PAGES:
        return Judgement(Verdict.NOT_ENOUGH_PROSE, explain.too_few(len(pages)), language=language)
    scores = {variant: _columns(pages, classifier) for variant, classifier in known.items()}
    findings = {
        variant: finding
        for variant, classifier in known.items()
        if (finding := classifier.rule.decide(scores[variant]))
    }
    if not findings:
        return Judgement(
            Verdict.NOT_ENOUGH_PROSE, explain.unmeasured(language, None), settled=False
        )
    finding = strongest(list(findings.values()))
    variant = next(name for name, own in findings.items() if own is finding)
    classifier, prefix = known[variant], variants()[variant].prefix
    if not classifier.gives_verdicts(language):
        finding = Finding(Verdict.NOT_ENOUGH_PROSE, finding.margin, finding.decided_by)

    draws = np.random.default_rng(seed).integers(len(pages), size=(RESAMPLES, len(pages)))
    svm = classifier.rule.svms[finding.decided_by].for_pages(len(pages))
    margins = svm.margin(deciles(scores[variant][finding.decided_by][draws]))
    low, high = np.quantile(margins, [0.05, 0.95])
    return Judgement(
        finding.verdict,
        explain.reason(finding, len(pages), language, classifier),
        finding.margin,
        (float(low), float(high)),
        prefix + finding.decided_by,
        {
            variants()[each].prefix + name: _decision(
                known[each], name, own, finding if each == variant else None
            )
            for each, columns in scores.items()
            for name, own in columns.items()
        },
        finding.share,
        explain.trust(finding, len(pages), language, classifier),
        _notes(finding, pages, known, classifier),
        share_interval=finding.share_interval,
        language=language,
        settled=finding.settled,
    )


def label_page(scores: Mapping[str, float], language: str, known: Classifiers) -> PageLabel | None:
    """None in a language whose errors are unmeasured."""
    classifier = classifier_for(language, known)
    if classifier is None or not classifier.gives_verdicts(language):
        return None
    prefix = variants()[classifier.variant].prefix
    return classifier.rule.label({name.removeprefix(prefix): v for name, v in scores.items()})


def reference(known: Classifiers, language: str = ENGLISH) -> Reference:
    """What is known of the classifiers that judge sites in this language."""
    if not (main := classifier_for(language, known)):
        raise ModelError("There is no classifier for languages other than English.")
    evaluation = main.evaluation
    errors = evaluation.languages.get(language, evaluation.errors)
    sure = [site for site in evaluation.sites if site.sure]
    scale = next(iter(main.rule.scales.values()))
    return Reference(
        detectors={
            variants()[variant].prefix + name: measured
            for variant, classifier in known.items()
            if profile(variants()[variant].profile).english == (language == ENGLISH)
            for name, measured in classifier.detectors.items()
        },
        human_margins=tuple(site.margin for site in sure if site.label == "human"),
        llm_margins=tuple(site.margin for site in sure if site.label == "llm"),
        uncertain_band=UNCERTAIN_BAND,
        false_flags=errors.false_flags,
        misses=errors.misses,
        models=main.models,
        accuracy=accuracy_markdown(known.values()),
        measured=main.gives_verdicts(language),
        page_errors=evaluation.page_errors,
        page_cuts=(scale.human_below, scale.llm_above),
        languages={
            code: tested
            for classifier in known.values()
            for code, tested in classifier.evaluation.languages.items()
        },
        limits=limits(),
    )


def _columns(pages: Sequence[ScoredPage], classifier: Classifier) -> dict[str, Floats]:
    """The classifier's detectors that scored every page, by their names without a prefix."""
    prefix = variants()[classifier.variant].prefix
    return {
        name: np.array([page.scores[prefix + name] for page in pages])
        for name in classifier.rule.svms
        if all(prefix + name in page.scores for page in pages)
    }


def _decision(
    classifier: Classifier, name: str, scores: Floats, finding: Finding | None
) -> Decision:
    rule, site = classifier.rule, deciles(scores)
    svm = rule.svms[name].for_pages(len(scores))
    contributions = svm.contributions(site)
    decided = finding is not None and finding.decided_by == name
    if finding and decided:
        fired = finding.verdict is Verdict.LLM_DOMINANT
    else:
        fired = svm.fires(site) and len(scores) >= FULL_SAMPLE
    return Decision(
        tuple(site.tolist()),
        float(contributions.sum()),
        tuple(contributions.tolist()),
        deciding=decided or name in rule.deciders,
        fired=fired,
    )


def _notes(
    finding: Finding, pages: Sequence[ScoredPage], known: Classifiers, classifier: Classifier
) -> tuple[str, ...]:
    splits = []
    scale = classifier.rule.scales.get(finding.decided_by)
    if scale and finding.verdict in (Verdict.MIXED, Verdict.LLM_DOMINANT):
        lead = variants()[classifier.variant].prefix + finding.decided_by
        splits = [
            note(pages, lead, scale.middle) for note in (mixture.section_note, mixture.date_note)
        ]
    labels = [label_page(page.scores, page.language, known) for page in pages]
    warnings = explain.notes(finding.verdict, labels, [page.text for page in pages])
    return (*filter(None, splits), *warnings)
