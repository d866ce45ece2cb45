"""A site's result as the command line prints it: in a line, in a few lines or as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sitelens.core.cli.common import emit
from sitelens.core.records.languages import language_name
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.verdict import ENGLISH, JUDGED, Judgement

if TYPE_CHECKING:
    from sitelens.core.records.scan import Job, Result, Scan, Visit

# For the remedies that `Remedy.changes` has no settings for.
_OPTIONS = {
    Remedy.EARLIER_DATE: "--source wayback --before DAY",
    Remedy.JUDGE_PATH: "--path-only",
    Remedy.ALLOW_PRIVATE: "--allow-private CIDR",
    Remedy.SET_UP_BROWSER: "--browser PATH",
}


def show(scan: "Scan", result: "Result", *, as_json: bool) -> None:
    emit(_record(scan, result), "\n  ".join(_account(scan, result)), as_json=as_json)


def show_briefly(result: "Result", listed: Sequence["Visit"]) -> None:
    emit({}, "\n  ".join([line(result), *map(_listed_page, listed)]), as_json=False)


def line(result: "Result") -> str:
    """A site in one line: its verdict with the figures, or else its state with the reason."""
    figures = _figures(result, result.pages_scored) if result.verdict in JUDGED else result.reason
    remarks = [result.view, "quick" if result.can_be_completed else ""]
    if result.language not in ("", ENGLISH):
        remarks.append(f"in {language_name(result.language)}")
    if result.review_action:
        differs = result.standing_verdict != result.verdict
        remarks.append(
            f"{result.review_action} by a review" + f": {result.standing_verdict}" * differs
        )
    if result.rescored:
        remarks.append(f"rescored from pages fetched on {_day(result.fetched_at)}")
    if result.reused:
        remarks.append(f"from {_day(result.fetched_at)}; --rescan looks again")
    parts = [result.site, result.verdict or result.state, figures]
    return "  ".join(filter(None, [*parts, *(f"[{remark}]" for remark in remarks if remark)]))


def first_answer(scan: "Scan", judgement: Judgement) -> str:
    figures = _figures(judgement, len(scan.sample))
    return f"{scan.site}  first answer: {judgement.verdict}  {figures}. The scan goes on."


def tally(job: "Job") -> str:
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in job.verdicts.items())
    return f"{job.done:,} of {job.total:,} sites" + (f" ({verdicts})" if verdicts else "")


def _figures(found: "Result | Judgement", pages: int) -> str:
    figures = [f"margin {found.margin or 0:+.2f}", f"{pages} pages"]
    if found.llm_share is not None:
        interval = found.share_interval
        spread = f" ({interval[0]:.0%} to {interval[1]:.0%})" if interval else ""
        figures.append(f"LLM share {found.llm_share:.0%}{spread}")
    return ", ".join(figures)


def _account(scan: "Scan", result: "Result") -> Iterator[str]:
    yield (first := line(result))
    if judgement := scan.judgement:
        sentences = (judgement.reason, judgement.trust, *scan.notes)
        yield from (sentence for sentence in sentences if sentence not in first)
        yield from (_advice(remedy, scan) for remedy in judgement.remedies)
    if left_out := sum(visit.left_out for visit in scan.sample):
        from sitelens.core.service.evidence import recheck_scan

        without = recheck_scan(scan).without
        yield f"Pages that an analyst left out: {left_out}. " + (
            f"Without them: {without.verdict}."
            if without
            else f"`sitelens rescore {scan.job_id}` shows today's verdict without them."
        )
    yield from (_listed_page(visit) for visit in scan.listed_pages.values() if visit)
    if result.review and result.review.note:
        by = result.review.reviewer and f" by {result.review.reviewer}"
        yield f"Review{by}: {result.review.note}"


def _listed_page(visit: "Visit") -> str:
    why_not = visit.rejection.reason.label.lower() if visit.rejection else "not scored"
    return f"page {visit.url}  {visit.label or f'no label ({why_not})'}"


def _advice(remedy: Remedy, scan: "Scan") -> str:
    if remedy == Remedy.TRY_AGAIN:
        how = f"sitelens retry {scan.job_id}"
    else:
        changes = remedy.changes(scan.settings) or {}
        options = (_option(name, value) for name, value in changes.items() if value)
        how = _OPTIONS.get(remedy) or " ".join(options)
    return f"{remedy.advice.removesuffix('.')} (`{how}`)." if how else remedy.advice


def _option(setting: str, value: object) -> str:
    name = f"--{setting.replace('_', '-')}"
    if value is True:
        return name
    return f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}"


def _day(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d}" if moment else "an unknown day"


def _record(scan: "Scan", result: "Result") -> dict[str, Any]:
    judgement, review = scan.judgement, scan.review
    return {
        "site": scan.site,
        "verdict": scan.verdict,
        "reason": scan.reason,
        "margin": scan.margin,
        "decided_by": scan.decided_by,
        "pages_scored": scan.pages_scored,
        "deciles": scan.deciles,
        "interval": judgement and judgement.interval,
        "llm_share": scan.llm_share,
        "share_interval": scan.share_interval,
        "language": scan.language or None,
        "depth": scan.depth,
        "notes": scan.notes,
        "remedies": judgement.remedies if judgement else [],
        "retryable": scan.retryable,
        "target": result.target.url,
        "hand_picked": bool(scan.target.pages),
        "view": scan.view,
        "fetched_at": scan.fetched_at and scan.fetched_at.isoformat(timespec="seconds"),
        "rescored": scan.rescored,
        "scan": scan.scan_id,
        "job": scan.job_id,
        "reused": result.reused,
        "review": review and {"verdict": review.verdict, "note": review.note},
        "reviewer": (review and review.reviewer) or None,
        "standing_verdict": scan.standing_verdict,
        "pages": [_page_record(visit) for visit in scan.pages if not visit.listed],
        "listed": [_page_record(visit) for visit in scan.listed_pages.values() if visit],
    }


def _page_record(visit: "Visit") -> dict[str, Any]:
    page = visit.page
    return {
        "url": visit.url,
        "rejected": visit.rejection and visit.rejection.reason,
        "detail": visit.rejection and visit.rejection.detail,
        "scores": visit.scores,
        "label": visit.label,
        "title": (page and page.title) or None,
        "date": page and page.date,
        "language": page and page.language,
        "left_out": visit.left_out,
    }
