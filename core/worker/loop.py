"""The worker's loop: see what is queued, keep sites running, and store what they yield."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.classify.judge import reference
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.errors import InputError, SitelensError, StorageError
from sitelens.core.pipeline.scan import Earlier, Tools, scan_site
from sitelens.core.profiles.models import classifiers_fingerprint
from sitelens.core.profiles.tokens import count_tokens, tokenizer
from sitelens.core.records.scan import Conclusion, TextCheck
from sitelens.core.records.verdict import Judgement, Verdict
from sitelens.core.settings import Settings
from sitelens.core.store import jobs, progress, texts
from sitelens.core.store.database import Store
from sitelens.core.store.scans import get_scan
from sitelens.core.worker.batches import BATCH, Batcher, Rank
from sitelens.core.worker.extractors import Extractors
from sitelens.core.worker.process import WorkerLock

T = TypeVar("T")
TICK_SECONDS = 0.1
IDLE_SECONDS = 600
SITES_IN_FLIGHT = 100
SMALL_JOB = 8  # Jobs of up to this many sites have as many places of their own, and go first.
MAX_BACKLOG = 64  # With this many texts waiting to be scored, more sites would only wait too.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _RunningScan:
    job_id: int
    task: "asyncio.Task[None]"


class Worker:
    def __init__(
        self,
        store: Store,
        lock: WorkerLock,
        crawler: Crawler,
        extractors: Extractors,
        batcher: Batcher,
    ) -> None:
        self._database, self._folder, self._lock = store, store.folder, lock
        self._crawler, self._extractors, self._batcher = crawler, extractors, batcher
        self._classifiers = classifiers_fingerprint(self._folder)
        # One thread keeps writes in order, and keeps a wait for the store from stalling requests.
        self._store_thread = ThreadPoolExecutor(1)
        self._scans: dict[int, _RunningScan] = {}
        self._checks: dict[int, asyncio.Task[None]] = {}
        self._places = count()
        self._tokenizer_lock = asyncio.Lock()
        self._idle_seconds = IDLE_SECONDS

    async def run(self) -> None:
        """Return once long idle. Raises `StorageError` if the store can't be written."""
        # One site's huge sitemap holds a thread for seconds, and the others mustn't wait for it.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(SITES_IN_FLIGHT))
        await self._store(progress.recover)
        await self._store(texts.drop_answered)
        scoring = asyncio.create_task(self._batcher.run())
        busy_at = time.monotonic()
        try:
            while self._lock.is_held():
                active = await self._store(progress.active_jobs)
                pasted = await self._store(texts.waiting, 2 * BATCH)
                await self._clear_ended(active)
                if active or pasted:
                    if (classifiers := classifiers_fingerprint(self._folder)) != self._classifiers:
                        await self._clear_ended({})  # Replayed, so that no site mixes old and new.
                        self._classifiers = classifiers
                    await self._start_waiting(active, pasted)
                    busy_at = time.monotonic()
                elif time.monotonic() - busy_at > self._idle_seconds and self._lock.retire(
                    self._is_idle
                ):
                    return
                await asyncio.wait([scoring], timeout=TICK_SECONDS)
                if scoring.done():
                    scoring.result()
        finally:
            for task in (scoring, *(running.task for running in self._scans.values())):
                task.cancel()

    async def _clear_ended(self, active: dict[int, int]) -> None:
        """Clear away what has ended, and stop the scans of jobs that are no longer to run."""
        for scan_id, running in list(self._scans.items()):
            if running.task.done() or running.job_id not in active:
                running.task.cancel()
                with suppress(asyncio.CancelledError):
                    await self._scans.pop(scan_id).task
                await self._store(progress.release, scan_id)
        for check_id, task in list(self._checks.items()):
            if task.done():
                self._checks.pop(check_id).result()

    async def _start_waiting(
        self, active: dict[int, int], pasted: list[tuple[int, str, Settings]]
    ) -> None:
        for check_id, text, settings in pasted:
            if check_id not in self._checks:
                self._checks[check_id] = asyncio.create_task(self._check(check_id, text, settings))
        for job_id, size in active.items():
            small = size <= SMALL_JOB
            alike = sum((active[f.job_id] <= SMALL_JOB) == small for f in self._scans.values())
            room = (SMALL_JOB if small else SITES_IN_FLIGHT) - alike + (size == 1)
            if room > 0 and (small or self._batcher.backlog < MAX_BACKLOG):
                for scan_id, rescore in await self._store(progress.claim, job_id, room):
                    rank = (min(size, SMALL_JOB + 1), next(self._places))
                    scan = self._scan_or_fail(job_id, scan_id, rescore, rank)
                    self._scans[scan_id] = _RunningScan(job_id, asyncio.create_task(scan))

    async def _scan_or_fail(self, job_id: int, scan_id: int, rescore: bool, rank: Rank) -> None:
        """A problem that every site would meet interrupts the job. A bug fails only this site."""
        try:
            await self._scan(scan_id, rescore, rank)
        except StorageError:
            raise
        except SitelensError as error:
            log.exception("Job %d is interrupted", job_id)
            await self._store(jobs.interrupt, job_id, str(error))
            self._leave_soon()
        except Exception as error:
            log.exception("Scan %d failed", scan_id)
            reason = (
                f"Sitelens itself failed on this site ({type(error).__name__}); retry it, and if"
                f" that fails too, report it with {self._folder / 'worker.log'}."
            )
            failure = Conclusion(Judgement(Verdict.UNREACHABLE, reason), None, None, reusable=False)
            await self._store(progress.finish, scan_id, failure, self._classifiers, {}, "")

    async def _scan(self, scan_id: int, rescore: bool, rank: Rank) -> None:
        try:
            scan = await self._store(get_scan, scan_id)
        except InputError:  # It has just been deleted.
            return
        settings = scan.settings
        # The children count tokens, and a failure to download must not look like a bad page.
        async with self._tokenizer_lock:  # Or every running site would load its own.
            await asyncio.to_thread(tokenizer)
        self._batcher.warm(settings)
        tools = Tools(
            self._crawler,
            partial(self._extractors.extract, strict=settings.strict),
            partial(self._batcher.score, settings=settings, rank=rank),
            load_classifiers(self._folder),
        )
        stored = partial(self._store, progress.fetched, scan_id)
        earlier = Earlier(scan.pages, stored, scan.crawl, complete=rescore)
        async with aclosing(scan_site(scan.target, settings, tools, earlier)) as events:
            async for event in events:
                if isinstance(event, Conclusion):
                    how = (
                        self._classifiers,
                        reference(tools.classifiers).models,
                        self._batcher.description(settings),
                    )
                    await self._store(progress.finish, scan_id, event, *how)
                elif not await self._store(progress.record, scan_id, event):
                    return

    async def _check(self, check_id: int, text: str, settings: Settings) -> None:
        try:
            scores = await self._batcher.score(text, settings=settings, rank=(0, check_id))
            tokens = await asyncio.to_thread(count_tokens, text)
        except SitelensError as error:
            await self._store(texts.fail, check_id, str(error))
            self._leave_soon()
        else:
            await self._store(texts.answer, check_id, TextCheck(text, tokens, scores))

    def _leave_soon(self) -> None:
        """Exit once idle, so that the next try gets a new worker with the user's variables."""
        self._idle_seconds = 0

    async def _store(self, function: Callable[..., T], *arguments: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._store_thread, function, self._database, *arguments)

    def _is_idle(self) -> bool:
        return not progress.active_jobs(self._database) and not texts.waiting(self._database, 1)
