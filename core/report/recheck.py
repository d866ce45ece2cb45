"""A stored scan, set against the classifiers in force today."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isclose

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import Judgement
from sitelens.core.report.wording import is_learned

Rejudge = Callable[[Scan], Judgement]


@dataclass(frozen=True)
class Recheck:
    outdated: bool
    """Other classifiers gave the stored verdict, so today's error rates don't describe it."""
    reference: Reference
    """As much of today's as is on the scale of this scan's scores."""
    left_out: int
    without: Judgement | None
    """The judgement without the pages that an analyst left out, if that can be told."""


def recheck(scan: Scan, reference: Reference, rejudge: Rejudge) -> Recheck:
    outdated = _is_outdated(scan, reference, rejudge)
    left_out = sum(visit.left_out for visit in scan.sample)
    return Recheck(
        outdated=outdated,
        reference=without_fitted_scales(reference) if outdated else reference,
        left_out=left_out,
        without=rejudge(scan) if left_out and not outdated else None,
    )


def without_fitted_scales(reference: Reference) -> Reference:
    """What still holds for scores that other weights gave."""
    return replace(
        reference,
        detectors={name: d for name, d in reference.detectors.items() if not is_learned(name)},
        human_margins=(),
        llm_margins=(),
        page_errors=None,
        page_cuts=None,
    )


def _is_outdated(scan: Scan, reference: Reference, rejudge: Rejudge) -> bool:
    if not scan.sample:
        return False
    is_labelled = reference.page_cuts and reference.measured and scan.depth == "full"
    if is_labelled and not any(visit.label for visit in scan.sample):
        return True  # It is from before pages had labels.
    if scan.margin is None:
        return False
    whole = replace(scan, pages=tuple(replace(visit, left_out=False) for visit in scan.pages))
    return not isclose(rejudge(whole).margin or 0, scan.margin, abs_tol=1e-6)
