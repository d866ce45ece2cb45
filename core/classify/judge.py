"""A site's page scores to its verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sitelens.core.classify import explain, mixture
from sitelens.core.classify.accuracy import accuracy_markdown
from sitelens.core.classify.classifier import (
    DECIDING,
    UNCERTAIN_BAND,
    Classifier,
    Floats,
    Rule,
    classifiers,
    deciles,
    score_prefix,
)
from sitelens.core.records.reference import Reference
from sitelens.core.records.verdict import (
    MIN_PAGES,
    MIN_PAGES_FOR_LEANING,
    Decision,
    Judgement,
    ScoredPage,
    Verdict,
)

RESAMPLES = 400


def judge(pages: Sequence[ScoredPage], seed: int = 0) -> Judgement:
    if len(pages) < MIN_PAGES_FOR_LEANING:
        return Judgement(Verdict.NOT_ENOUGH_PROSE, explain.too_few(len(pages)))
    known = classifiers()
    resamples = np.random.default_rng(seed).integers(len(pages), size=(RESAMPLES, len(pages)))
    decisions: dict[str, Decision] = {}
    resampled, owners = [], {}
    for classifier in known.values():
        for detector, svm in classifier.rule.svms.items():
            name = score_prefix(classifier.variant) + detector
            if not all(name in page.scores for page in pages):
                continue
            scores = np.array([page.scores[name] for page in pages])
            decisions[name] = _decision(classifier.rule, detector, scores)
            if detector in DECIDING:
                resampled.append(svm.margin(deciles(scores[resamples])))
                owners[name] = classifier

    flagged, margin, decided_by = max(
        (d.fired, d.margin, name) for name, d in decisions.items() if d.deciding
    )
    low, high = np.quantile(np.max(resampled, axis=0), [0.05, 0.95])
    verdict = _verdict(len(pages), margin, flagged=flagged)
    judgement = Judgement(
        verdict,
        explain.reason(verdict, len(pages), margin, decided_by),
        margin,
        (float(low), float(high)),
        decided_by,
        decisions,
        trust=explain.trust(
            verdict, len(pages), margin, owners[decided_by] if margin > 0 else known["small"]
        ),
        notes=explain.notes(verdict, decisions, [page.text for page in pages]),
    )
    return _with_mixture(judgement, pages, known["small"])


def reference() -> Reference:
    known = classifiers()
    evaluation = known["small"].evaluation
    sure = [site for site in evaluation.sites if site.sure]
    return Reference(
        detectors={
            score_prefix(variant) + name: detector
            for variant, classifier in known.items()
            for name, detector in classifier.detectors.items()
        },
        human_margins=tuple(site.margin for site in sure if site.label == "human"),
        llm_margins=tuple(site.margin for site in sure if site.label == "llm"),
        uncertain_band=UNCERTAIN_BAND,
        false_flags=evaluation.errors.false_flags,
        misses=evaluation.errors.misses,
        models=known["small"].models,
        accuracy=accuracy_markdown(known.values()),
    )


def _decision(rule: Rule, detector: str, scores: Floats) -> Decision:
    site = deciles(scores)
    contributions = rule.svms[detector].contributions(site)
    return Decision(
        tuple(site.tolist()),
        float(contributions.sum()),
        tuple(contributions.tolist()),
        deciding=detector in DECIDING,
        fired=bool(rule.fires(detector, site)),
    )


def _verdict(pages: int, margin: float, *, flagged: bool) -> Verdict:
    if pages < MIN_PAGES:
        return Verdict.NOT_ENOUGH_PROSE
    if flagged:
        return Verdict.LLM_DOMINANT
    return Verdict.UNCERTAIN if margin > -UNCERTAIN_BAND else Verdict.NO_LLM_SIGNAL


def _with_mixture(
    judgement: Judgement, pages: Sequence[ScoredPage], small: Classifier
) -> Judgement:
    cut = small.rule.page_cut
    if cut is None or len(pages) < MIN_PAGES:
        return judgement
    splits = filter(None, (mixture.section_note(pages, cut), mixture.date_note(pages, cut)))
    # The share is counted by `style`, so it would contradict a flag that `style` can't see.
    unseen = judgement.verdict is Verdict.LLM_DOMINANT and not judgement.decisions["style"].fired
    return replace(
        judgement,
        llm_share=None if unseen else mixture.llm_share(pages, cut),
        notes=(*splits, *judgement.notes),
    )
