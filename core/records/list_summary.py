"""What a list's results add up to: its totals, its networks and what the flags cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sitelens.core.records.verdict import JUDGED, Verdict

WITH_LLM_TEXT = (Verdict.LLM_DOMINANT, Verdict.MIXED)
TO_REVIEW = (*WITH_LLM_TEXT, Verdict.UNCERTAIN)


class Order(StrEnum):
    VERDICT = "verdict"
    SHARE = "share"
    AMOUNT = "amount"
    NAME = "name"
    ROW = "row"


@dataclass(frozen=True, kw_only=True)
class SiteFilter:
    """Which of a list's sites to show, and in what order. Left empty, it shows them all."""

    verdicts: tuple[Verdict, ...] = ()
    unreviewed: bool = False
    language: str | None = None
    words: str = ""
    order: Order = Order.VERDICT
    amount: str | None = None
    """The uploaded column that `Order.AMOUNT` goes by."""


@dataclass(frozen=True)
class Totals:
    """Each site counts once, however many rows lead to it, and a reviewer's verdict stands."""

    verdicts: Mapping[Verdict, int]
    unfinished: int
    confirmed: int
    overturned: int
    unreviewed: int
    """Sites with a verdict in `TO_REVIEW` that no reviewer has answered."""
    languages: Mapping[str, int]
    unmeasured: int
    """Those of `not_enough_prose` that have prose enough, in a language that gets no verdicts."""

    @property
    def sites(self) -> int:
        return sum(self.verdicts.values()) + self.unfinished

    @property
    def judged(self) -> int:
        return sum(self.verdicts.get(verdict, 0) for verdict in JUDGED)


class OwnerId(NamedTuple):
    kind: str
    """`adsense`, `analytics`, `affiliate`, or `seller` for a direct line of ads.txt."""
    value: str


class Member(NamedTuple):
    site: str
    scan_id: int
    verdict: Verdict | None
    """The reviewer's, where there is one."""


@dataclass(frozen=True)
class Network:
    """Sites that are linked, directly or through each other, by IDs that belong to one owner."""

    number: int
    """From 1 within a list, those with the most flags first."""
    members: tuple[Member, ...]
    shared: Mapping[OwnerId, int]
    """How many members carry each ID."""

    @property
    def has_llm_text(self) -> bool:
        return any(member.verdict in WITH_LLM_TEXT for member in self.members)


@dataclass(frozen=True)
class Cost:
    """One uploaded column of spend, impressions, clicks or links, added up by verdict."""

    column: str
    unit: str
    """A currency's sign or code, if the list gives one."""
    decimals: int
    total: float
    """Over the rows that name a site."""
    by_verdict: Mapping[Verdict, float]
    largest: tuple[tuple[Member, float], ...]
    """Every flagged and mixed site, the largest amount first."""
    not_sites: float
    """On apps and other placements that name no site. It is no part of `total`."""
    notes: tuple[str, ...]

    def share(self, amount: float) -> float:
        return amount / self.total if self.total else 0.0

    def written(self, amount: float) -> str:
        number = f"{amount:,.{self.decimals}f}"
        is_sign = self.unit and not self.unit[-1].isalpha() and self.unit[-1] != "."
        return f"{self.unit}{number}" if is_sign else f"{number} {self.unit}".strip()
