"""A site's page scores to its verdict."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sitelens.core.classify import explain, mixture
from sitelens.core.classify.accuracy import accuracy_markdown
from sitelens.core.classify.classifier import (
    UNCERTAIN_BAND,
    Classifier,
    Classifiers,
    Floats,
    Rule,
    deciles,
)
from sitelens.core.profiles.detectors import detector
from sitelens.core.profiles.models import main_profile, variants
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


def weigh(
    rule: Rule, scores: Mapping[str, Floats], names: Collection[str] | None = None
) -> tuple[Floats, NDArray[np.bool_]]:
    """The verdict's rule: the largest margin of the deciding detectors, and whether any fires.

    Each detector's scores are one site's pages, or a row for each of several sites. Calibration
    gives `names` to measure other detectors alone.
    """
    sites = {
        name: deciles(scores[name])
        for name in rule.svms
        if (detector(name).deciding if names is None else name in names)
    }
    return (
        np.max([rule.svms[name].margin(site) for name, site in sites.items()], 0),
        np.any([rule.fires(name, site) for name, site in sites.items()], 0),
    )


def judge(pages: Sequence[ScoredPage], known: Classifiers, seed: int = 0) -> Judgement:
    if len(pages) < MIN_PAGES_FOR_LEANING:
        return Judgement(Verdict.NOT_ENOUGH_PROSE, explain.too_few(len(pages)))
    main = known[main_profile().name]
    resamples = np.random.default_rng(seed).integers(len(pages), size=(RESAMPLES, len(pages)))
    decisions: dict[str, Decision] = {}
    resampled, owners, flagged = [], {}, False
    for classifier in known.values():
        rule, prefix = classifier.rule, variants()[classifier.variant].prefix
        scores = {
            name: np.array([page.scores[prefix + name] for page in pages])
            for name in rule.svms
            if all(prefix + name in page.scores for page in pages)
        }
        for name, own in scores.items():
            decisions[prefix + name] = _decision(rule, name, own)
            owners[prefix + name] = classifier
        if deciding := [name for name in scores if detector(name).deciding]:
            flagged |= bool(weigh(rule, scores, deciding)[1])
            redrawn = {name: scores[name][resamples] for name in deciding}
            resampled.append(weigh(rule, redrawn, deciding)[0])

    _, margin, decided_by = max(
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
            verdict, len(pages), margin, owners[decided_by] if margin > 0 else main
        ),
        notes=explain.notes(verdict, decisions, [page.text for page in pages]),
    )
    return _with_mixture(judgement, pages, main)


def reference(known: Classifiers) -> Reference:
    main = known[main_profile().name]
    evaluation = main.evaluation
    sure = [site for site in evaluation.sites if site.sure]
    return Reference(
        detectors={
            variants()[variant].prefix + name: measured
            for variant, classifier in known.items()
            for name, measured in classifier.detectors.items()
        },
        human_margins=tuple(site.margin for site in sure if site.label == "human"),
        llm_margins=tuple(site.margin for site in sure if site.label == "llm"),
        uncertain_band=UNCERTAIN_BAND,
        false_flags=evaluation.errors.false_flags,
        misses=evaluation.errors.misses,
        models=main.models,
        accuracy=accuracy_markdown(known.values()),
    )


def _decision(rule: Rule, name: str, scores: Floats) -> Decision:
    site = deciles(scores)
    contributions = rule.svms[name].contributions(site)
    return Decision(
        tuple(site.tolist()),
        float(contributions.sum()),
        tuple(contributions.tolist()),
        deciding=detector(name).deciding,
        fired=bool(rule.fires(name, site)),
    )


def _verdict(pages: int, margin: float, *, flagged: bool) -> Verdict:
    if pages < MIN_PAGES:
        return Verdict.NOT_ENOUGH_PROSE
    if flagged:
        return Verdict.LLM_DOMINANT
    return Verdict.UNCERTAIN if margin > -UNCERTAIN_BAND else Verdict.NO_LLM_SIGNAL


def _with_mixture(judgement: Judgement, pages: Sequence[ScoredPage], main: Classifier) -> Judgement:
    cut = main.rule.page_cut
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
