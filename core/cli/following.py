"""Following a job: progress on standard error, and each site's result on standard output."""

import shutil
import sys
import time
from datetime import timedelta
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from sitelens.core.cli.common import emit
from sitelens.core.records.verdict import JUDGED

if TYPE_CHECKING:
    from sitelens.core.records.scan import Job, Result, Scan

LOG_SECONDS = 5  # Between progress lines that go to a file or a pipe.
RESULTS_AT_ONCE = 64
CLEAR_LINE = "\r\x1b[K"


def show_job(job_id: int, *, as_json: bool, quiet: bool = False) -> None:
    """Print the results in the order of the targets as they come. `quiet` shows only progress."""
    from sitelens.core.service.jobs import follow, pause
    from sitelens.core.service.results import get_scan

    printed, progress = 0, _ProgressLine()
    try:
        for job in follow(job_id):
            while not quiet and (ready := _ready(job, printed)):
                progress.clear()
                for result in ready:
                    if result.verdict:
                        show(
                            get_scan(result.scan_id),
                            result,
                            as_json=as_json,
                            brief=job.total > 1,
                        )
                printed += len(ready)
            if job.active:
                progress.show(_progress(job))
    except KeyboardInterrupt:
        pause(job_id)
        progress.clear()
        click.echo(f"Job {job_id} is paused; `sitelens resume {job_id}` carries on.", err=True)
        sys.exit(130)
    finally:
        progress.clear()
    if job.total > 1 or job.done < job.total:
        click.echo(f"Job {job_id} is {job.state}: {tally(job)}.", err=True)
    if job.done < job.total:
        sys.exit(1)


def show(scan: "Scan", result: "Result", *, as_json: bool, brief: bool = False) -> None:
    emit(_record(scan, result), line(result) if brief else _account(scan, result), as_json=as_json)


def line(result: "Result") -> str:
    """A site in one line: its verdict with the margin, or else its state with the reason."""
    judged = result.verdict in JUDGED
    figures = f"margin {result.margin or 0:+.2f}, {result.pages_scored} pages"
    parts = [result.site, result.verdict or result.state, figures if judged else result.reason]
    if result.review:
        parts.append(f"[{result.review_action} by a review]")
    if result.reused:
        parts.append(f"[from {result.finished_at:%Y-%m-%d}; --rescan looks again]")
    return "  ".join(filter(None, parts))


def tally(job: "Job") -> str:
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in job.verdicts.items())
    return f"{job.done:,} of {job.total:,} sites" + (f" ({verdicts})" if verdicts else "")


def _ready(job: "Job", start: int) -> list["Result"]:
    """The next results up to the first unfinished one, or past it once the job has stopped."""
    from sitelens.core.service.results import list_results

    results = list_results(job.id, start=start, limit=RESULTS_AT_ONCE)
    return list(takewhile(lambda result: result.verdict or not job.active, results))


def _account(scan: "Scan", result: "Result") -> str:
    lines = [line(result)]
    if judgement := scan.judgement:
        sentences = (judgement.reason, judgement.trust, *scan.notes)
        lines += [sentence for sentence in sentences if sentence not in lines[0]]
    if result.review and result.review.note:
        lines.append(f"Review: {result.review.note}")
    return "\n  ".join(lines)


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
        "notes": scan.notes,
        "target": result.target.url,
        "hand_picked": bool(scan.target.pages),
        "scan": scan.scan_id,
        "job": scan.job_id,
        "reused": result.reused,
        "review": review and {"verdict": review.verdict, "note": review.note},
        "pages": [
            {
                "url": visit.url,
                "rejected": visit.rejection and visit.rejection.reason,
                "detail": visit.rejection and visit.rejection.detail,
                "scores": visit.scores,
            }
            for visit in scan.pages
        ],
    }


def _progress(job: "Job") -> str:
    from sitelens.core.service.jobs import worker_status
    from sitelens.core.service.results import list_results

    parts = [f"Job {job.id}: {job.done:,} of {job.total:,} sites ({job.progress:.0%})"]
    if job.total == 1:
        for result in list_results(job.id):
            parts = [f"{result.site}: {result.pages_visited} visited, {result.pages_scored} scored"]
    if job.seconds_left:
        parts.append(f"about {timedelta(seconds=round(job.seconds_left))} left")
    return ". ".join(filter(None, [", ".join(parts), worker_status()]))


class _ProgressLine:
    """Redrawn in place on a terminal; elsewhere, a new line now and then."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._text, self._shown_at = "", float("-inf")

    def show(self, text: str) -> None:
        if self._terminal:
            width = shutil.get_terminal_size().columns - 1
            click.echo(CLEAR_LINE + text[:width], nl=False, err=True)
        elif text != self._text and time.monotonic() - self._shown_at > LOG_SECONDS:
            click.echo(text, err=True)
            self._text, self._shown_at = text, time.monotonic()

    def clear(self) -> None:
        if self._terminal:
            click.echo(CLEAR_LINE, nl=False, err=True)
