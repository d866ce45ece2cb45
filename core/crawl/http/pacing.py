"""One queue for each host, shared by every scan."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC
from email.utils import parsedate_to_datetime

from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.records.rejection import Reason

LONGEST_PAUSE = 24 * 3600.0
FORGET_AFTER = 3600.0


class HostQueue:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._last_reply = -math.inf
        self._not_before = time.monotonic()

    def pause(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + min(seconds, LONGEST_PAUSE))

    @property
    def is_stale(self) -> bool:
        return not self._lock.locked() and time.monotonic() > self._not_before + FORGET_AFTER

    @asynccontextmanager
    async def turn(self, delay: float, patience: float) -> AsyncIterator[float]:
        """Hold the host for one request. Yields the seconds spent pausing for it.

        The delay runs from the end of the last reply, so no lag can make a request early.
        """
        async with self._lock:
            wait = max(0.0, max(self._not_before, self._last_reply + delay) - time.monotonic())
            if wait > patience:
                raise FetchError(
                    Reason.RATE_LIMITED, f"the server asks for a wait of {wait:,.0f} s"
                )
            await asyncio.sleep(wait)
            try:
                yield wait
            finally:
                self._last_reply = time.monotonic()
                self.pause(delay)


class HostQueues:
    def __init__(self) -> None:
        self._queues: dict[str, HostQueue] = {}

    def __getitem__(self, host: str) -> HostQueue:
        if host not in self._queues:
            if len(self._queues) % 1000 == 0:
                self._queues = {name: q for name, q in self._queues.items() if not q.is_stale}
            self._queues[host] = HostQueue()
        return self._queues[host]


def http_time(header: str) -> float | None:
    try:
        moment = parsedate_to_datetime(header)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def retry_after(header: str) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    if header.isascii() and header.isdigit():
        return float(header)
    moment = http_time(header)
    return None if moment is None else max(0.0, moment - time.time())
