"""What a job's results add up to, and its sites as a table with a filter."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sitelens.core.records.lists import RESULTS_PER_QUERY, Survey
from sitelens.core.records.reference import ErrorRate, Reference
from sitelens.core.records.scan import Result, State
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.report.palette import VERDICT_LABELS
from sitelens.core.report.wording import in_order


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


def results_table(results: Sequence[Result], known: Reference) -> pd.DataFrame:
    """A row for each site, indexed by scan. Judged sites come first, the most LLM-like on top."""
    ordered = sorted(results, key=_place)
    detectors = in_order(known.detectors)
    return pd.DataFrame(
        {
            "Site": [r.site for r in ordered],
            "Verdict": [[_label(r)] for r in ordered],
            "Margin": [r.margin if r.verdict in JUDGED else np.nan for r in ordered],
            "Deciles": [_scaled_deciles(r, detectors, known) for r in ordered],
            "Pages": [r.pages_scored for r in ordered],
            "Review": [_review(r) for r in ordered],
            "Remarks": [_remarks(r) for r in ordered],
        },
        index=[r.scan_id for r in ordered],
    )


def matching(results: Sequence[Result], verdicts: Sequence[Verdict], words: str) -> list[Result]:
    """The results with any of the verdicts, if some are given, that mention the words."""
    chosen = [r for r in results if not verdicts or r.standing_verdict in verdicts]
    if words := words.strip().casefold():
        return [r for r in chosen if words in f"{r.site} {_review(r)} {_remarks(r)}".casefold()]
    return chosen


def _scaled_deciles(result: Result, detectors: list[str], known: Reference) -> np.ndarray | None:
    """The deciles of the site's first detector, from the known human sites' end to the LLM end."""
    name = next((name for name in detectors if name in result.deciles), None)
    if name is None:
        return None
    human, llm = known.detectors[name].human.band, known.detectors[name].llm.band
    if known.detectors[name].llm_is_lower:
        return np.interp(result.deciles[name][::-1], (llm[0][0], human[-1][-1]), (1, 0.05))
    return np.interp(result.deciles[name], (human[0][0], llm[-1][-1]), (0.05, 1))


def _place(result: Result) -> tuple[int, float]:
    if (verdict := result.standing_verdict) in JUDGED:
        return JUDGED.index(verdict), -(result.margin or 0.0)
    return {State.RUNNING: 3, State.DONE: 4}.get(result.state, 5), 0.0


def _label(result: Result) -> str:
    if verdict := result.standing_verdict:
        return VERDICT_LABELS[verdict]
    return "In progress" if result.state == State.RUNNING else "Not scanned yet"


def _review(result: Result) -> str:
    review = result.review
    return (
        ": ".join(filter(None, [result.review_action.capitalize(), review.note])) if review else ""
    )


def _remarks(result: Result) -> str:
    remarks = [f"Pages: {result.view}"] if result.view else []
    if result.verdict and result.standing_verdict != result.verdict:
        remarks.append(f"Machine's verdict: {VERDICT_LABELS[result.verdict]}")
    if result.verdict and result.previous_verdict not in (None, result.verdict):
        remarks.append(f"Changed from: {VERDICT_LABELS[result.previous_verdict]}")
    if result.site != result.target.site:
        remarks.append(f"Moved from {result.target.site}")
    if result.reused and result.finished_at:
        remarks.append(f"Reused from {result.finished_at:%Y-%m-%d}")
    if result.verdict and result.verdict not in JUDGED:
        remarks.append(result.reason)
    return " · ".join(remarks)
