"""A scan's last word: the classifiers' judgement, or why there is none and what to do next."""

from collections.abc import Sequence
from dataclasses import replace

from sitelens.core.records.fetch import CrawlSummary, SiteUnavailable, Source
from sitelens.core.records.rejection import BROWSER_TROUBLE, PASSING_TROUBLE, Reason
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.scan import Conclusion, Funnel, Visit
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import JUDGED, MIN_PAGES, Judgement, Verdict
from sitelens.core.settings import Settings

REASONS_NAMED = 4
# A lost page is replaced by the next one drawn, so a few losses leave a fair sample.
HARMLESS_LOSS = 0.25
# A site with no prose in this many pages isn't short of addresses.
MANY_VISITS = 100
HAND_PICKED = (
    "These pages were picked by hand, so the verdict is on them and not on the whole site."
)


def conclude(
    judgement: Judgement,
    visits: Sequence[Visit],
    crawl: CrawlSummary | None,
    stopped: SiteUnavailable | None,
    target: Target,
    settings: Settings,
) -> Conclusion:
    funnel = Funnel.of(visits, crawl)
    is_short = judgement.verdict not in JUDGED and funnel.scored < MIN_PAGES
    failures = 0 if target.warc else _failures_that_matter(judgement, funnel, crawl)
    verdict, reason = judgement.verdict, judgement.reason
    notes = [HAND_PICKED] if target.pages else []
    remedies = list(stopped.remedies) if stopped else []
    if is_short and stopped and stopped.verdict != Verdict.NOT_ENOUGH_PROSE:
        verdict, reason = stopped.verdict, stopped.reason
    elif is_short:
        cause = stopped.reason if stopped else _browser_trouble(visits, funnel)
        sentences = [*_shortfall(judgement, funnel), cause, "" if cause else _doubt(failures)]
        reason = " ".join(filter(None, sentences))
        remedies += _ways_to_more_pages(funnel, target, settings)
    elif stopped:
        notes.append(f"The crawl ended early. {stopped.reason}")
    elif failures:
        notes.append(_doubt(failures))
    if failures and not stopped and Remedy.SET_UP_BROWSER not in remedies:
        remedies.insert(0, Remedy.TRY_AGAIN)
    judgement = replace(
        judgement,
        verdict=verdict,
        reason=reason,
        notes=(*notes, *judgement.notes),
        remedies=tuple(dict.fromkeys([*remedies, *judgement.remedies])),
    )
    return Conclusion(judgement, crawl, visits=len(visits), reusable=not (stopped or failures))


def _failures_that_matter(judgement: Judgement, funnel: Funnel, crawl: CrawlSummary | None) -> int:
    """How many requests failed, if that may have caused the result, and otherwise 0.

    This is the one rule for it. Only a clear verdict on a fair sample outweighs a failure.
    """
    lost_pages = sum(count for why, count in funnel.dropped.items() if why in PASSING_TROUBLE)
    lost_a_list = bool(crawl and crawl.incomplete)
    failures = max(lost_pages, crawl.failures if crawl else 0, int(lost_a_list))
    is_clear = judgement.verdict in JUDGED and judgement.verdict != Verdict.UNCERTAIN
    is_fair = not lost_a_list and failures <= HARMLESS_LOSS * funnel.scored
    return 0 if is_clear and is_fair else failures


def _doubt(failures: int) -> str:
    if not failures:
        return ""
    addresses = "One address" if failures == 1 else f"{failures} addresses"
    return f"{addresses} failed to load, which may have caused this result."


def _shortfall(judgement: Judgement, funnel: Funnel) -> list[str]:
    seen = f"{funnel.found:,} found, {funnel.visited} visited"
    if judgement.language and funnel.scored:
        sentences = [judgement.reason, f"Pages: {seen}."]
    else:
        needs = f"A verdict needs {MIN_PAGES} pages of prose"
        sentences = [f"{needs}, and this has {funnel.scored} ({seen})."]
    counts = list(funnel.dropped.items())
    sentences += [f"{why.label}: {count}." for why, count in counts[:REASONS_NAMED]]
    if rest := sum(count for _, count in counts[REASONS_NAMED:]):
        sentences.append(f"Dropped for other reasons: {rest}.")
    return sentences


def _browser_trouble(visits: Sequence[Visit], funnel: Funnel) -> str:
    """A sentence, if that is what most of the pages that came were dropped for."""
    rejections = [visit.rejection for visit in visits if visit.rejection and not visit.listed]
    unrendered = [rejection for rejection in rejections if rejection.reason in BROWSER_TROUBLE]
    if unrendered and 2 * len(unrendered) >= funnel.web_pages - funnel.scored:
        return f"Its pages are built by scripts: {unrendered[-1].detail.rstrip('.')}."
    return ""


def _ways_to_more_pages(funnel: Funnel, target: Target, settings: Settings) -> list[Remedy]:
    if target.warc:
        return [Remedy.SCAN_LIVE]
    needs_browser = Reason.NEEDS_BROWSER in funnel.dropped
    if settings.source != Source.LIVE:
        return [Remedy.SCAN_LIVE if needs_browser else Remedy.OTHER_ARCHIVE]
    remedies = [Remedy.SET_UP_BROWSER] if needs_browser else []
    if target.pages:
        return [*remedies, Remedy.WHOLE_SITE]
    if not settings.ask_archive and funnel.visited < MANY_VISITS:
        remedies.append(Remedy.ASK_ARCHIVE)
    return remedies if target.scope else [*remedies, Remedy.JUDGE_PATH]
