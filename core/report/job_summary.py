"""What a job's results add up to, and its sites as a table."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sitelens.core.records.languages import language_name
from sitelens.core.records.list_summary import WITH_LLM_TEXT, Network, Totals
from sitelens.core.records.lists import RESULTS_PER_QUERY, Survey
from sitelens.core.records.reference import ErrorRate, Reference
from sitelens.core.records.scan import Result, Visit
from sitelens.core.records.verdict import ENGLISH, JUDGED, Verdict
from sitelens.core.report import wording
from sitelens.core.report.old_advice import without_advice
from sitelens.core.report.palette import PAGE_LABELS, VERDICT_LABELS

MAX_NAMES = 5


@dataclass(frozen=True)
class Share:
    """Sites without a verdict count for neither side, and uncertain ones count as not flagged."""

    flagged: int
    judged: int
    total: int
    mixed: int = 0
    """These count as judged, and as not flagged."""

    @classmethod
    def of(cls, verdicts: Iterable[Verdict | None]) -> "Share":
        counts = Counter(verdicts)
        judged = sum(counts[verdict] for verdict in JUDGED)
        return cls(counts[Verdict.LLM_DOMINANT], judged, counts.total(), counts[Verdict.MIXED])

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


def survey_shares(
    survey: Survey, results: Sequence[Result], language: str | None = None
) -> SurveyShares:
    results = [result for result in results if language in (None, result.language)]
    verdicts = {result.target.site: result.standing_verdict for result in results}
    by_rank: list[list[Verdict | None]] = [[] for _ in range(RESULTS_PER_QUERY)]
    for sites in survey.ranked_sites.values():
        for rank, site in enumerate(sites):
            by_rank[rank].append(verdicts.get(site or ""))
    return SurveyShares(
        Share.of(_verdict_of_each_site(results).values()),
        Share.of(verdict for verdicts_at_rank in by_rank for verdict in verdicts_at_rank),
        tuple(map(Share.of, by_rank)),
    )


def _verdict_of_each_site(results: Sequence[Result]) -> dict[str, Verdict | None]:
    """Of the scans that reached one site, the newest that could judge it speaks for it."""
    best_last = sorted(results, key=lambda r: (r.verdict in JUDGED, bool(r.verdict), r.scan_id))
    return {result.site: result.standing_verdict for result in best_last}


def flagged_share(totals: Totals) -> Share:
    flagged, mixed = (totals.verdicts.get(verdict, 0) for verdict in WITH_LLM_TEXT)
    return Share(flagged, totals.judged, totals.sites, mixed)


def false_flag_warning(judged: int, rate: ErrorRate, outdated: int = 0) -> str:
    """How many false flags to allow for, if every judged site were written by people."""
    if outdated:
        return (
            f"An earlier version judged {wording.counted(outdated, 'site')} of this list, so "
            "today's error rates don't describe it. Rescore it to judge them by today's method."
        )
    return (
        f"Among {wording.counted(judged, 'judged site')}, allow for up to "
        f"{math.ceil(judged * rate.upper_bound):,} flagged by mistake. In testing, "
        f"{wording.rate(rate)} human sites were flagged, so the rate is at most "
        f"{rate.upper_bound:.1%} (95% confidence) on sites like those."
    )


def results_table(
    results: Sequence[Result],
    known: Mapping[str, Reference],
    *,
    networks: Sequence[Network] = (),
    other_names: Mapping[str, Sequence[str]] | None = None,
    listed: Mapping[int, Sequence[Visit]] | None = None,
) -> pd.DataFrame:
    """A row for each result, indexed by scan, without the columns that no row has a use for.

    `known` is by language. `other_names` has the listed sites that redirect to each site, and
    `listed` the pages that the list gave for each scan.
    """
    numbers = {member.site: network.number for network in networks for member in network.members}
    names, pages = other_names or {}, listed or {}
    optional: dict[str, list[Any]] = {
        "LLM-written": [wording.share(r) if r.verdict in JUDGED else "" for r in results],
        "Review": [_review(r) for r in results],
        "Listed pages": [_listed_labels(r, pages.get(r.scan_id, ())) for r in results],
        "Network": [numbers.get(r.site) for r in results],
        "Language": [r.language and language_name(r.language) for r in results],
        "Remarks": [_remarks(r, names.get(r.site, ())) for r in results],
    }
    return pd.DataFrame(
        {
            "Site": [r.site for r in results],
            "Verdict": [[standing_label(r)] for r in results],
            **{name: cells for name, cells in optional.items() if any(cells)},
            "Margin": [r.margin if r.verdict in JUDGED else np.nan for r in results],
            "Deciles": [_scaled_deciles(r, known.get(r.language or ENGLISH)) for r in results],
            "Pages": [r.pages_scored for r in results],
        },
        index=[r.scan_id for r in results],
    )


def mentions(result: Result, words: str) -> bool:
    """Whether a result's row holds the words, which are in lower case."""
    return words in f"{result.site} {_review(result)} {_remarks(result, ())}".casefold()


def standing_label(result: Result) -> str:
    return wording.verdict_title(result, result.standing_verdict)


def _scaled_deciles(result: Result, known: Reference | None) -> np.ndarray | None:
    """The deciles of the site's first detector, from the known human sites' end to the LLM end."""
    names = wording.in_order(known.detectors) if known else []
    if result.share_interval is None:  # An older method's learned scores are on another scale.
        names = [name for name in names if not wording.is_learned(name)]
    name = next((name for name in names if name in result.deciles), None)
    if known is None or name is None:
        return None
    human, llm = known.detectors[name].human.band, known.detectors[name].llm.band
    if known.detectors[name].llm_is_lower:
        return np.interp(result.deciles[name][::-1], (llm[0][0], human[-1][-1]), (1, 0.05))
    return np.interp(result.deciles[name], (human[0][0], llm[-1][-1]), (0.05, 1))


def _listed_labels(result: Result, visits: Sequence[Visit]) -> str:
    if not (result.target.listed and result.verdict):
        return ""
    counts = Counter(PAGE_LABELS[visit.label] for visit in visits if visit.label)
    counts["No label"] = len(result.target.listed) - counts.total()
    if counts.total() == 1:
        return next(counts.elements())
    return ", ".join(f"{label}: {count}" for label, count in (+counts).most_common())


def _review(result: Result) -> str:
    if not (result.review and result.review_action):
        return ""
    by = result.review.reviewer and f" by {result.review.reviewer}"
    return ": ".join(filter(None, [result.review_action.capitalize() + by, result.review.note]))


def _remarks(result: Result, other_names: Sequence[str]) -> str:
    remarks = wording.views(result)
    if result.verdict and result.standing_verdict != result.verdict:
        remarks.append(f"Machine's verdict: {wording.verdict_title(result)}")
    if result.verdict and result.previous_verdict not in (None, result.verdict):
        remarks.append(f"Changed from: {VERDICT_LABELS[result.previous_verdict]}")
    if moved := {*other_names, result.target.site} - {result.site}:
        remarks.append(f"Moved from {wording.listed(sorted(moved)[:MAX_NAMES])}")
    if result.rescored and result.fetched_at:
        remarks.append(f"Rescored from pages fetched on {wording.day(result.fetched_at)}")
    elif result.reused and result.fetched_at:
        remarks.append(f"Reused from {wording.day(result.fetched_at)}")
    if result.verdict and result.verdict not in JUDGED:
        remarks.append(without_advice(result.reason))
    return " · ".join(remarks)
