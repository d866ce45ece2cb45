"""Following a job: progress on standard error, and each site's result on standard output."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import takewhile
from typing import TYPE_CHECKING

import click

from sitelens.core.cli import results
from sitelens.core.cli.common import say
from sitelens.core.errors import WorkerError
from sitelens.core.records.verdict import JUDGED

if TYPE_CHECKING:
    from sitelens.core.records.scan import Job, Result

LOG_SECONDS = 5  # Between progress lines that go to a file or a pipe.
RESULTS_AT_ONCE = 256
CLEAR_LINE = "\r\x1b[K"


def show_job(job_id: int, *, as_json: bool) -> None:
    """Print the results in the order of the targets as they come."""
    progress = _ProgressLine()
    job = _follow(job_id, progress, _Printer(progress, as_json).catch_up)
    if job.total > 1 or job.done < job.total:
        say(f"Job {job_id} is {job.state}: {results.tally(job)}.")
    if job.total > 1 and job.retryable:
        say(
            f"Results that failures may have caused: {job.retryable:,} (`sitelens retry {job_id}`)."
        )
    if job.done < job.total:
        sys.exit(1)


def show_completion(scan_ids: Sequence[int]) -> None:
    """Give quickly screened scans their full evidence, which can take many minutes."""
    from sitelens.core.service.jobs import start_completing

    if job_id := start_completing(scan_ids):
        say(f"Getting the full evidence for quickly screened sites: {len(scan_ids):,}.")
        _follow(job_id, _ProgressLine(), lambda _: None)


def _follow(job_id: int, progress: "_ProgressLine", on_change: Callable[["Job"], None]) -> "Job":
    from sitelens.core.service.jobs import follow, pause

    try:
        for job in follow(job_id):
            on_change(job)
            if job.active:
                progress.show(_progress(job))
    except KeyboardInterrupt:
        pause(job_id)
        progress.clear()
        click.echo(f"Job {job_id} is paused; `sitelens resume {job_id}` carries on.", err=True)
        sys.exit(130)
    except WorkerError as error:
        raise WorkerError(f"{error} `sitelens resume {job_id}` carries on.") from None
    finally:
        progress.clear()
    return job


class _Printer:
    """Prints each result once, when it is final."""

    def __init__(self, progress: "_ProgressLine", as_json: bool) -> None:
        self._progress, self._as_json = progress, as_json
        self._next = 0
        self._put_off: set[int] = set()
        self._gave_first_answer = False

    def catch_up(self, job: "Job") -> None:
        # Someone watching a long list shouldn't wait for its end because an early site failed.
        in_order = self._as_json or job.total <= RESULTS_AT_ONCE
        while ready := self._ready(job, in_order):
            later = {
                n for n, r in enumerate(ready, self._next) if job.active and r.awaits_second_try
            }
            self._print(job, [r for n, r in enumerate(ready, self._next) if n not in later])
            self._put_off |= later
            self._next += len(ready)
        if not job.active:
            for batch in self._those_put_off(job):
                self._print(job, batch)
        elif job.total == 1 and not self._gave_first_answer:
            self._first_answer(job)

    def _ready(self, job: "Job", in_order: bool) -> list["Result"]:
        """The next results up to the first unfinished one, or past it once the job has stopped."""
        from sitelens.core.service.results import list_results

        found = list_results(job.id, start=self._next, limit=RESULTS_AT_ONCE)
        if not job.active:
            return found
        return list(
            takewhile(lambda r: r.verdict and not (in_order and r.awaits_second_try), found)
        )

    def _those_put_off(self, job: "Job") -> Iterator[list["Result"]]:
        from sitelens.core.service.results import list_results

        for start in sorted({n - n % RESULTS_AT_ONCE for n in self._put_off}):
            found = list_results(job.id, start=start, limit=RESULTS_AT_ONCE)
            yield [result for n, result in enumerate(found, start) if n in self._put_off]

    def _print(self, job: "Job", found: list["Result"]) -> None:
        from sitelens.core.service.results import get_scan, listed_pages

        self._progress.clear()
        finished = [result for result in found if result.verdict]
        if self._as_json or job.total == 1:
            for result in finished:
                results.show(get_scan(result.scan_id), result, as_json=self._as_json)
            return
        listed = listed_pages(result.scan_id for result in finished if result.target.listed)
        for result in finished:
            results.show_briefly(result, listed.get(result.scan_id, ()))

    def _first_answer(self, job: "Job") -> None:
        from sitelens.core.service.results import get_scan, list_results

        for scan in (get_scan(r.scan_id) for r in list_results(job.id) if r.pages_scored):
            if not scan.verdict and scan.judgement and scan.judgement.verdict in JUDGED:
                self._progress.clear()
                say(results.first_answer(scan, scan.judgement))
                self._gave_first_answer = True


def _progress(job: "Job") -> str:
    from sitelens.core.report.wording import models_in_words
    from sitelens.core.service.jobs import worker_status
    from sitelens.core.service.results import list_results

    parts = [f"Job {job.id}: {job.done:,} of {job.total:,} sites ({job.progress:.0%})"]
    if job.total == 1:
        for result in list_results(job.id):
            parts = [f"{result.site}: {result.pages_visited} visited, {result.pages_scored} scored"]
    if job.queries_left:
        parts.append(f"{job.queries_left:,} queries to ask")
    if job.seconds_left:
        parts.append(f"about {timedelta(seconds=round(job.seconds_left))} left")
    return ". ".join(filter(None, [", ".join(parts), models_in_words(worker_status())]))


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
