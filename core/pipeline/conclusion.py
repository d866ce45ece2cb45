"""A scan's last word: the classifiers' judgement, or why there is none and what to do next."""

from collections.abc import Sequence
from dataclasses import replace

from sitelens.core.records.fetch import CrawlSummary, SiteUnavailable
from sitelens.core.records.rejection import BROWSER_TROUBLE, PASSING_TROUBLE
from sitelens.core.records.scan import Conclusion, Funnel, Visit
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import MIN_PAGES, Judgement, Verdict

REASONS_NAMED = 4
HAND_PICKED = (
    "These pages were picked by hand, so the verdict is on them and not on the whole site."
)


def conclude(
    judgement: Judgement,
    visits: Sequence[Visit],
    crawl: CrawlSummary | None,
    stopped: SiteUnavailable | None,
    target: Target,
) -> Conclusion:
    funnel = Funnel.of(visits, crawl)
    short = judgement.verdict == Verdict.NOT_ENOUGH_PROSE
    notes = [HAND_PICKED] if target.pages else []
    if short and stopped and stopped.verdict != Verdict.NOT_ENOUGH_PROSE:
        judgement = replace(judgement, verdict=stopped.verdict, reason=stopped.reason)
    elif short:
        advice = stopped.reason if stopped else _advice(visits, funnel, target)
        judgement = replace(judgement, reason=f"{_shortfall(funnel)} {advice}")
    elif stopped:
        notes.append(f"The crawl ended early. {stopped.reason}")
    had_trouble = PASSING_TROUBLE & funnel.dropped.keys() or (crawl and crawl.incomplete)
    return Conclusion(
        replace(judgement, notes=(*notes, *judgement.notes)),
        crawl,
        visits=len(visits),
        reusable=not stopped and not (short and had_trouble),
    )


def _shortfall(funnel: Funnel) -> str:
    counts = list(funnel.dropped.items())
    dropped = [f"{name.label}: {count}." for name, count in counts[:REASONS_NAMED]]
    if rest := sum(count for _, count in counts[REASONS_NAMED:]):
        dropped.append(f"Dropped for other reasons: {rest}.")
    return " ".join(
        [
            f"A verdict needs {MIN_PAGES} pages of English prose, and this has {funnel.scored}"
            f" ({funnel.found:,} found, {funnel.visited} visited).",
            *dropped,
        ]
    )


def _advice(visits: Sequence[Visit], funnel: Funnel, target: Target) -> str:
    rejections = [visit.rejection for visit in visits if visit.rejection]
    unrendered = [rejection for rejection in rejections if rejection.reason in BROWSER_TROUBLE]
    if unrendered and 2 * len(unrendered) >= funnel.read - funnel.scored:
        return f"Its pages are built by scripts: {unrendered[-1].detail.rstrip('.')}."
    if target.pages:
        return "List more pages, or scan the whole site."
    return "If its articles are on another host, scan that; if under one path, use --path-only."
