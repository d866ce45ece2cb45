"""When the next request may go: one queue for each site, and one for each server.

Every scan shares them. A site's queue keeps the delay. A server's holds nothing back until the
server objects, because one address of a large CDN may stand for thousands of sites.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Generic, TypeVar

from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.records.rejection import Reason

MAX_WAIT = 120.0
LONGEST_PAUSE = 24 * 3600.0
FORGET_AFTER = 3600.0
FIRST_GAP = 0.1
LONGEST_GAP = 10.0
EASING = 0.97  # What each good reply leaves of a server's gap.


class _Queue:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._not_before = time.monotonic()

    def pause(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + min(seconds, LONGEST_PAUSE))

    @property
    def is_stale(self) -> bool:
        return not self._lock.locked() and time.monotonic() > self._not_before + FORGET_AFTER

    async def _wait(self, patience: float, not_before: float = 0.0) -> float:
        """Returns the seconds waited. Another scan may lengthen the pause meanwhile."""
        waited = 0.0
        while (wait := max(self._not_before, not_before) - time.monotonic()) > 0:
            if wait > patience:
                raise FetchError(
                    Reason.RATE_LIMITED, f"the server asks for a wait of {wait:,.0f} s"
                )
            await asyncio.sleep(wait)
            waited += wait
        return waited


class SiteQueue(_Queue):
    def __init__(self) -> None:
        super().__init__()
        self._last_reply = -math.inf

    @asynccontextmanager
    async def turn(self, delay: float, patience: float) -> AsyncIterator[float]:
        """Hold the site for one request. Yields the seconds spent pausing for it.

        The delay runs from the end of the last reply, so no lag can make a request early.
        """
        async with self._lock:
            waited = await self._wait(patience, self._last_reply + delay)
            was_sent = True
            try:
                yield waited
            except FetchError as error:
                was_sent = error.connected
                raise
            finally:
                if was_sent:
                    self._last_reply = time.monotonic()
                    self.pause(delay)


class ServerQueue(_Queue):
    def __init__(self) -> None:
        super().__init__()
        self._gap = 0.0
        self._slowed_at = -math.inf
        self._slowed_by = ""
        self._doubted_by = ""
        self._first_site = ""
        self.is_shared = False

    async def turn(self, site: str, patience: float) -> None:
        self._first_site = self._first_site or site
        self.is_shared |= site != self._first_site
        async with self._lock:
            await self._wait(patience)
            self.pause(self._gap if self.is_shared else 0.0)

    def accepted(self) -> None:
        self._gap *= EASING
        self._doubted_by = ""

    def objected(
        self, site: str, sent_at: float, delay: float, asked: float | None, *, is_limit: bool
    ) -> None:
        """A site on it answered 429 (`is_limit`) or 503, perhaps with a wait that it `asked` for.

        A bare 503 or a long wait may be that site's own maintenance, so it takes a second site.
        """
        is_slowed = self._gap > FIRST_GAP and site != self._slowed_by
        is_plain = (is_limit or is_slowed) if asked is None else asked <= MAX_WAIT
        if not is_plain and self._doubted_by in ("", site):
            self._doubted_by = site
            return
        # Requests that were already under way, or one site's repeats, say nothing of the new pace.
        if sent_at > self._slowed_at:
            doubled = self._gap if site == self._slowed_by else 2 * self._gap
            self._gap = min(max(doubled, delay, FIRST_GAP), LONGEST_GAP)
            self._slowed_at, self._slowed_by = time.monotonic(), site
        self.pause(max(asked or 0.0, self._gap if self.is_shared else 0.0))


Q = TypeVar("Q", bound=_Queue)


class Queues(Generic[Q]):
    """Queues by name, made on first use and forgotten once long idle."""

    def __init__(self, make: Callable[[], Q]) -> None:
        self._make = make
        self._queues: dict[str, Q] = {}

    def __getitem__(self, name: str) -> Q:
        if name not in self._queues:
            if len(self._queues) % 1000 == 0:
                self._queues = {key: q for key, q in self._queues.items() if not q.is_stale}
            self._queues[name] = self._make()
        return self._queues[name]


def server_key(host: str, addresses: Iterable[object]) -> str:
    """The same for hosts on one server, in whatever order DNS lists its addresses."""
    return min(map(str, addresses), default=host)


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
