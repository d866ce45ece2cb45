"""The worker's loop: see what is queued, keep sites running, and store what they yield."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import inf
from typing import Any, TypeVar

from sitelens.core.errors import InputError, SitelensError, StorageError
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.pipeline.visits import Earlier
from sitelens.core.records.scan import Conclusion
from sitelens.core.settings import Settings
from sitelens.core.store import jobs, progress, texts
from sitelens.core.store.database import Store
from sitelens.core.store.progress import Assignment
from sitelens.core.store.scans import get_scan
from sitelens.core.store.whole_scans import drops_pages, finish_without_pages
from sitelens.core.worker.attendants import Attendants
from sitelens.core.worker.batches import Rank
from sitelens.core.worker.process import WorkerLock, WorkerProcess
from sitelens.core.worker.runner import FRESH, ScanRunner

T = TypeVar("T")
TICK_SECONDS = 0.1
IDLE_SECONDS = 600
SITES_IN_FLIGHT = 100
SMALL_JOB = 8  # Jobs of up to this many sites have as many places of their own, and go first.
MAX_BACKLOG = 64  # With this many texts waiting to be scored, more sites would only wait too.
TEXTS_AT_ONCE = 64
PASTED_TEXT_SECONDS = 600  # Readings stay this long after the last, to explain their scores.
NETWORK_IS_DOWN = "The network seems to be down. Waiting for it to come back."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _RunningScan:
    job_id: int
    task: "asyncio.Task[None]"


class Worker:
    def __init__(
        self,
        store: Store,
        process: WorkerProcess,
        lock: WorkerLock,
        runner: ScanRunner,
        attendants: Attendants,
    ) -> None:
        self._attendants = attendants
        self._database, self._process, self._lock, self._runner = store, process, lock, runner
        # One thread keeps writes in order, and keeps a wait for the store from stalling requests.
        self._store_thread = ThreadPoolExecutor(1)
        self._scans: dict[int, _RunningScan] = {}
        self._checks: dict[int, asyncio.Task[None]] = {}
        self._pasted_at: float | None = -inf  # A worker that was killed may have left readings.
        self._places = count()
        self._idle_seconds = IDLE_SECONDS
        self._told_to_stop = self._network_is_down = False

    async def run(self) -> None:
        """Return once long idle or told to stop. Raises `StorageError` if the store fails."""
        loop = asyncio.get_running_loop()
        # One site's huge sitemap holds a thread for seconds, and the others mustn't wait for it.
        loop.set_default_executor(ThreadPoolExecutor(SITES_IN_FLIGHT))
        with suppress(NotImplementedError):  # Windows ends a process without asking it.
            loop.add_signal_handler(signal.SIGTERM, setattr, self, "_told_to_stop", True)
        await self._store(progress.recover)
        await self._store(texts.drop_answered)
        scoring = asyncio.create_task(self._runner.batcher.run())
        busy_at = time.monotonic()
        try:
            while self._lock.is_held() and not self._told_to_stop:
                if await self._tick():
                    busy_at = time.monotonic()
                elif time.monotonic() - busy_at > self._idle_seconds:
                    self._forget_pasted(0)
                    if self._lock.retire(self._is_idle):
                        return
                await asyncio.wait([scoring], timeout=TICK_SECONDS)
                if scoring.done():
                    scoring.result()
        finally:
            for task in (scoring, *(running.task for running in self._scans.values())):
                task.cancel()
            if self._lock.is_held():
                self._forget_pasted(0)

    async def _tick(self) -> bool:
        """Start what waits and clear away what has ended. False if there is nothing to do."""
        active = await self._store(progress.active_jobs)
        pasted = await self._store(texts.waiting, TEXTS_AT_ONCE)
        local = await asyncio.to_thread(self._attendants.tend, active)
        await self._clear_ended(local)
        if not self._checks:
            self._forget_pasted(PASTED_TEXT_SECONDS)
        self._tell_of_the_network()
        if not active and not pasted:
            return False
        if self._runner.method_changed():
            await self._clear_ended({})  # They are replayed, so that no site mixes old and new.
        for check_id, text, settings in pasted:
            if check_id not in self._checks:
                self._checks[check_id] = asyncio.create_task(self._check(check_id, text, settings))
        await self._start_scans(local)
        return True

    async def _clear_ended(self, active: dict[int, int]) -> None:
        """Clear away what has ended, and stop the scans of jobs that are no longer to run."""
        ended = [
            scan_id
            for scan_id, running in self._scans.items()
            if running.task.done() or running.job_id not in active
        ]
        for scan_id in ended:
            self._scans[scan_id].task.cancel()
        for scan_id in ended:
            with suppress(asyncio.CancelledError):
                await self._scans.pop(scan_id).task
        if ended:
            await self._store(progress.release, ended)
        for check_id, task in list(self._checks.items()):
            if task.done():
                self._checks.pop(check_id).result()

    async def _start_scans(self, active: dict[int, int]) -> None:
        for job_id, size in active.items():
            small = size <= SMALL_JOB
            alike = sum((active[f.job_id] <= SMALL_JOB) == small for f in self._scans.values())
            room = (SMALL_JOB if small else SITES_IN_FLIGHT) - alike + (size == 1)
            if room > 0 and (small or self._runner.batcher.backlog < MAX_BACKLOG):
                for work in await self._store(progress.claim, job_id, room):
                    rank = (max(1, min(size, SMALL_JOB + 1)), next(self._places))
                    scan = self._scan_or_interrupt(job_id, work, rank)
                    self._scans[work.scan_id] = _RunningScan(job_id, asyncio.create_task(scan))

    async def _scan_or_interrupt(self, job_id: int, work: Assignment, rank: Rank) -> None:
        """A problem that every site would meet interrupts the job, to be resumed."""
        try:
            await self._scan(work, rank)
        except StorageError:
            raise
        except SitelensError as error:
            log.exception("Job %d is interrupted", job_id)
            await self._store(jobs.interrupt, job_id, str(error))
            self._leave_soon()
        except Exception as error:  # Such as a stored page that no longer loads.
            failure = self._runner.failure(work.target, error)
            await self._finish(work, failure)

    async def _scan(self, work: Assignment, rank: Rank) -> None:
        earlier = FRESH
        if work.has_pages or work.rescore:
            try:
                scan = await self._store(get_scan, work.scan_id)
            except InputError:  # It has just been deleted.
                return
            stored = partial(self._store, progress.fetched, work.scan_id)
            earlier = Earlier(scan.pages, stored, scan.crawl, complete=work.rescore)
        async with aclosing(
            self._runner.events(work.target, work.settings, rank, earlier)
        ) as events:
            async for event in events:
                if isinstance(event, Conclusion):
                    await self._finish(work, event)
                elif not await self._store(progress.record, work.scan_id, event):
                    return

    async def _finish(self, work: Assignment, conclusion: Conclusion) -> None:
        made = self._runner.provenance(work.settings, conclusion.judgement)
        finish = finish_without_pages if drops_pages(work.settings, conclusion) else progress.finish
        await self._forget(await self._store(finish, work.scan_id, conclusion, made))

    async def _check(self, check_id: int, text: str, settings: Settings) -> None:
        self._pasted_at = time.monotonic()
        try:
            check = await self._runner.batcher.check(text, settings=settings, rank=(0, check_id))
        except SitelensError as error:
            await self._store(texts.fail, check_id, str(error))
            self._leave_soon()
        else:
            self._pasted_at = time.monotonic()
            await self._store(texts.answer, check_id, check)

    def _forget_pasted(self, age: float) -> None:
        if self._pasted_at is not None and time.monotonic() - self._pasted_at >= age:
            with suppress(PermissionError):  # Windows refuses while the dashboard reads the file.
                TextScorer(Settings(), self._database.folder).forget_pasted()
                self._pasted_at = None

    async def _forget(self, unused: list[str]) -> None:
        """Remove the models' readings of texts that nothing stored needs."""
        if unused:
            try:
                await asyncio.to_thread(
                    TextScorer(Settings(), self._database.folder).forget, unused
                )
            except SitelensError:
                log.exception("Readings could not be removed")

    def _tell_of_the_network(self) -> None:
        down = self._runner.crawler.is_waiting
        if down or self._network_is_down:
            self._process.set_status(NETWORK_IS_DOWN if down else "")
        self._network_is_down = down

    def _leave_soon(self) -> None:
        """Exit once idle, so that the next try gets a new worker with the user's variables."""
        self._idle_seconds = 0

    async def _store(self, function: Callable[..., T], *arguments: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._store_thread, function, self._database, *arguments)

    def _is_idle(self) -> bool:
        return not progress.active_jobs(self._database) and not texts.waiting(self._database, 1)
