"""What a job's results add up to."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sitelens.core.records.reference import ErrorRate
from sitelens.core.records.scan import Result
from sitelens.core.records.survey import RESULTS_PER_QUERY, Survey
from sitelens.core.records.verdict import JUDGED, Verdict


@dataclass(frozen=True)
class Share:
    """Sites without a verdict count for neither side, and uncertain ones count as not flagged."""

    flagged: int
    judged: int
    total: int

    @classmethod
    def of(cls, verdicts: Iterable[Verdict | None]) -> "Share":
        counts = Counter(verdicts)
        return cls(counts[Verdict.LLM_DOMINANT], sum(counts[v] for v in JUDGED), counts.total())

    @property
    def share(self) -> float | None:
        return self.flagged / self.judged if self.judged else None

    def __str__(self) -> str:
        share = "" if self.share is None else f" ({self.share:.1%})"
        return f"{self.flagged:,} of {self.judged:,}{share}"


@dataclass(frozen=True)
class SurveyShares:
    sites: Share
    """Each distinct site once."""
    results: Share
    """A site counts each time that it is a result."""
    by_rank: tuple[Share, ...]


def survey_shares(survey: Survey, results: Sequence[Result]) -> SurveyShares:
    verdicts = {result.target.site: result.standing_verdict for result in results}
    by_rank: list[list[Verdict | None]] = [[] for _ in range(RESULTS_PER_QUERY)]
    for sites in survey.ranked_sites.values():
        for rank, site in enumerate(sites):
            by_rank[rank].append(verdicts.get(site or ""))
    return SurveyShares(
        Share.of({result.site: result.standing_verdict for result in results}.values()),
        Share.of(verdict for verdicts_at_rank in by_rank for verdict in verdicts_at_rank),
        tuple(map(Share.of, by_rank)),
    )


def false_flag_warning(judged: int, rate: ErrorRate) -> str:
    """How many false flags to allow for, if every judged site were written by people."""
    return (
        f"Among {judged:,} judged site{'s' * (judged != 1)}, allow for up to "
        f"{math.ceil(judged * rate.upper_bound):,} flagged by mistake. In testing, {rate.errors:,} "
        f"of {rate.sites:,} human sites were flagged, so the rate is at most "
        f"{rate.upper_bound:.1%} (95% confidence) on sites like those."
    )
