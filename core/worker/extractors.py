"""Extraction in child processes, so that a page that hangs or crashes one costs only that page."""

import asyncio
import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext

import psutil

from sitelens.core.errors import WorkerError
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection

PAGE_SECONDS = 10.0  # of processor time; an ordinary page takes a thirtieth of a second
_WALL_FACTOR = 6  # A busy machine makes a page wait, which is not the page's fault.
_MOST_SPARES = 3
_PATIENCE = 1.0  # seconds that other pages wait behind a slow one
_MOST_CHILDREN, _MEMORY_PER_CHILD = 8, 2**30  # Each takes about a tenth of that.
TOO_SLOW = Rejection(Reason.TOO_SLOW, "extracting it crashed or ran past its time limit")
_SAMPLE = Fetched("", b"<p>This loads what the extraction needs.</p>", "text/html")
Clock = Callable[[], AbstractContextManager[object]]
Extract = Callable[[Fetched, bool], Page]


def child_count() -> int:
    """The models need most of the cores, since scoring a page costs far more than extracting it."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    by_memory = psutil.virtual_memory().total // _MEMORY_PER_CHILD
    return max(1, min(max(2, cores // 4), cores, by_memory, _MOST_CHILDREN))


def extract_fetched(fetched: Fetched, strict: bool, thorough: bool = False) -> Page:
    from sitelens.core.pipeline.page import extract_page  # Only the children need its libraries.

    url, body, kind = fetched.url, fetched.body, fetched.content_type
    return extract_page(url, body, kind, sheets=fetched.sheets, strict=strict, thorough=thorough)


class Extractors:
    """Each child is a pool of its own, since one death breaks a whole `ProcessPoolExecutor`.

    Children start when they are first needed. A slow page gives up its turn to the pages behind it,
    which get a spare child, so that a few hostile sites can't hold up the others.
    """

    def __init__(self, extract: Extract = extract_fetched, seconds: float = PAGE_SECONDS) -> None:
        self._extract, self._seconds = extract, seconds
        self._size = child_count()
        self._turns = asyncio.Semaphore(self._size)
        self._spares = _MOST_SPARES
        self._idle: list[ProcessPoolExecutor] = []

    async def extract(self, fetched: Fetched, *, strict: bool, clock: Clock = nullcontext) -> Page:
        """`clock` is entered while the page is worked on, and not while it waits for its turn."""
        async with AsyncExitStack() as turn:
            await turn.enter_async_context(self._turns)
            child = self._idle.pop() if self._idle else await self._start()
            try:
                work = child.submit(_within, self._seconds, self._extract, fetched, strict)
                with clock():
                    page = await self._result(asyncio.wrap_future(work), turn)
            except BaseException as error:
                child.shutdown(wait=False)
                if isinstance(error, BrokenExecutor):
                    return Page(url=fetched.url, rejection=TOO_SLOW)
                raise
            self._idle.append(child)
            if len(self._idle) > self._size:
                self._idle.pop(0).shutdown(wait=False)
            return page

    def close(self) -> None:
        while self._idle:
            self._idle.pop().shutdown()

    async def _result(self, page: "asyncio.Future[Page]", turn: AsyncExitStack) -> Page:
        try:
            await asyncio.wait([page], timeout=_PATIENCE)
        except asyncio.CancelledError:
            page.cancel()
            raise
        if page.done() or not self._spares:
            return await page
        self._spares -= 1
        try:
            await turn.aclose()
            return await page
        finally:
            self._spares += 1

    async def _start(self) -> ProcessPoolExecutor:
        # A fork would carry the models and their threads along.
        child = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_child)
        try:
            await asyncio.wrap_future(child.submit(self._extract, _SAMPLE, False))
        except Exception as error:
            child.shutdown(wait=False)
            raise WorkerError(f"The process that extracts pages won't start: {error}") from error
        return child


def _within(seconds: float, extract: Extract, fetched: Fetched, strict: bool) -> Page:
    # Neither watchdog needs the GIL, so they also end a parser or a pattern that is stuck in C.
    faulthandler.dump_traceback_later(_WALL_FACTOR * seconds, exit=True)
    _limit_processor_time(seconds)
    try:
        return extract(fetched, strict)
    finally:
        _limit_processor_time(0)
        faulthandler.cancel_dump_traceback_later()


def _limit_processor_time(seconds: float) -> None:
    """The timer's signal has no handler, so it ends the process. Windows has no such timer."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _prepare_child() -> None:
    """It works on one thread, leaves Ctrl-C to its parent, and exits when that does."""
    os.environ |= {"TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
