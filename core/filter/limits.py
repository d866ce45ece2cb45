"""A bound on a measure, which can say how it was broken."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sitelens.core.records.rejection import Rejection


@dataclass(frozen=True)
class Limit:
    measure: str
    reason: str
    wording: str
    """Follows the value: "of the text is in links"."""
    low: float = 0
    high: float = math.inf
    is_share: bool = True

    def rejection(self, value: float) -> Rejection | None:
        if self.low <= value <= self.high:
            return None
        side, bound = ("at least", self.low) if value < self.low else ("at most", self.high)
        shown, needed = (
            (f"{value:.1%}", f"{bound:.0%}") if self.is_share else (f"{value:,g}", f"{bound:,g}")
        )
        return Rejection(self.reason, f"{shown} {self.wording}, needs {side} {needed}")


def first_broken(limits: Iterable[Limit], measures: Mapping[str, float]) -> Rejection | None:
    return next(filter(None, (limit.rejection(measures[limit.measure]) for limit in limits)), None)
