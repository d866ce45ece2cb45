"""What today's classifiers make of a stored scan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import isclose

from sitelens.core.records.scan import Scan
from sitelens.core.records.verdict import Judgement

Rejudge = Callable[[Scan], Judgement]


@dataclass(frozen=True)
class Hindsight:
    outdated: bool
    """Other classifiers gave the stored verdict, so today's error rates don't describe it."""
    left_out: int
    without: Judgement | None
    """The judgement without the pages that an analyst left out, if there are any."""


def hindsight(scan: Scan, rejudge: Rejudge) -> Hindsight:
    whole = replace(scan, pages=tuple(replace(visit, left_out=False) for visit in scan.pages))
    today = None if scan.margin is None else rejudge(whole).margin
    left_out = sum(visit.left_out for visit in scan.pages)
    return Hindsight(
        outdated=not isclose(today or 0, scan.margin or 0, abs_tol=1e-6),
        left_out=left_out,
        without=rejudge(scan) if left_out else None,
    )
