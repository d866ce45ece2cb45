"""Extraction in child processes, so that a page that hangs or crashes one costs only that page."""

import asyncio
import faulthandler
import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

from sitelens.core.errors import WorkerError
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection

CHILDREN = 2  # They take 150 MB each, and two extract far faster than the models score.
PAGE_SECONDS = 30.0
TOO_SLOW = Rejection(Reason.TOO_SLOW, "reading it crashed or ran past its time limit")
Extract = Callable[[Fetched, bool], Page]


def _extract(fetched: Fetched, strict: bool) -> Page:
    from sitelens.core.pipeline.page import extract_page  # Only the children need its libraries.

    return extract_page(
        fetched.url, fetched.body, fetched.content_type, sheets=fetched.sheets, strict=strict
    )


class Extractors:
    """Each child is a pool of its own, since one death breaks a whole `ProcessPoolExecutor`."""

    def __init__(self, extract: Extract = _extract, seconds: float = PAGE_SECONDS) -> None:
        self._extract, self._seconds = extract, seconds
        self._free = asyncio.Semaphore(CHILDREN)
        self._idle: list[ProcessPoolExecutor] = []

    async def extract(self, fetched: Fetched, *, strict: bool) -> Page:
        async with self._free:
            child = self._idle.pop() if self._idle else await self._start()
            try:
                page = await asyncio.wrap_future(
                    child.submit(_within, self._seconds, self._extract, fetched, strict)
                )
            except BaseException as error:
                child.shutdown(wait=False)
                if isinstance(error, BrokenExecutor):
                    return Page(url=fetched.url, rejection=TOO_SLOW)
                raise
            self._idle.append(child)
            return page

    def close(self) -> None:
        while self._idle:
            self._idle.pop().shutdown()

    async def _start(self) -> ProcessPoolExecutor:
        # A fork would carry the models and their threads along.
        child = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _die_with_parent)
        sample = Fetched("https://example.com/", b"<p>Load what extraction needs.</p>", "text/html")
        try:
            await asyncio.wrap_future(child.submit(self._extract, sample, False))
        except Exception as error:
            child.shutdown(wait=False)
            raise WorkerError(
                "The process that extracts pages won't start (see worker.log in the data folder);"
                " run `sitelens resume` to try again."
            ) from error
        return child


def _within(seconds: float, extract: Extract, fetched: Fetched, strict: bool) -> Page:
    # This watchdog needs no GIL, so it also ends a parser or a pattern that is stuck in C.
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return extract(fetched, strict)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
