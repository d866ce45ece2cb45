"""Tells our own network's failures from the sites', and waits until the network is back.

A dead domain is no evidence, however many there are. The evidence is that sites which answered
a moment ago have stopped too. They are the only hosts asked, so no outsider is ever probed.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from sitelens.core.settings import Settings

MANY_SITES = 3
# With no site that ever answered to compare with, it takes this many that fail as if offline.
MANY_FROM_THE_START = 20
KEPT = 24
LONG_LIST = 10
QUIET_SECONDS = 1.0
FIRST_PROBE_GAP, LONGEST_PROBE_GAP = 2.0, 10.0
LONGEST_WAIT = 6 * 3600.0
# One or two servers can really die, and then the rest of the list must go on.
LONGEST_WAIT_IN_DOUBT = 120.0
BEAT_SECONDS = 1.0
SLEEP_SECONDS = 10.0
WAKING_SECONDS = 60.0


@dataclass(frozen=True)
class Contact:
    """How a site that is being scanned was reached, or failed to be."""

    url: str
    settings: Settings
    server: str = ""
    looks_local: bool = False


class Outages:
    def __init__(self, probe: Callable[[Contact], Awaitable[None]]) -> None:
        """`probe` makes one request, whose fate comes back to `answered` or `unanswered`."""
        self._probe = probe
        self._working: dict[str, Contact] = {}
        """The sites that answered last."""
        self._silent: dict[str, Contact] = {}
        """The sites that have failed since anything answered."""
        self._answer = asyncio.Event()
        self._answered_at = self._recovered_at = self._woke_at = self._idle_since = -math.inf
        self._gave_up = False
        self._inquiry: asyncio.Task[None] | None = None
        self._scans = 0
        self._heartbeat: asyncio.TimerHandle | None = None
        self._last_beat = (time.time(), time.monotonic())
        self._slept = 0.0
        self.is_waiting = False

    def scan_opened(self) -> None:
        self._scans += 1
        if self._heartbeat is None:
            if time.monotonic() - self._idle_since > QUIET_SECONDS:  # Another job's sites.
                self._working, self._silent, self._gave_up = {}, {}, False
            self._last_beat = (time.time(), time.monotonic())
            self._beat()

    def scan_closed(self) -> None:
        self._scans -= 1
        if not self._scans and self._heartbeat:
            self._heartbeat.cancel()
            self._heartbeat, self._idle_since = None, time.monotonic()
            if self._inquiry:
                self._inquiry.cancel()
                self._inquiry = None

    def waking_time(self) -> float:
        """A clock that stands still while the machine sleeps."""
        self._notice_sleep()
        return time.monotonic() - self._slept

    def answered(self, site: str, contact: Contact) -> None:
        now = time.monotonic()
        stopped = len(self._silent.keys() & self._working.keys())
        if self.is_waiting or (stopped >= MANY_SITES and now - self._answered_at > QUIET_SECONDS):
            self._recovered_at = now
        self._answered_at, self._gave_up = now, False
        self._silent.clear()
        _keep(self._working, site, contact)
        self._answer.set()

    def unanswered(self, site: str, contact: Contact) -> None:
        before = self._silent.get(site)
        # A site that never answered may be dead, but even "no such name" shows that DNS is back.
        is_first_sign = before and before.looks_local and not contact.looks_local
        if is_first_sign and self.is_waiting and site not in self._working:
            self._recovered_at = time.monotonic()
            self._silent.clear()
            self._answer.set()
        _keep(self._silent, site, contact, most=10 * KEPT)

    async def waited_out(self, started: float) -> bool:
        """Whether an outage of ours came after `started`. If one is under way, wait for its end."""
        self._notice_sleep()
        if self._recovered_at < started:
            if (self._inquiry is None or self._inquiry.done()) and self._is_suspicious:
                self._inquiry = asyncio.create_task(self._inquire())
            if self._inquiry:
                await asyncio.shield(self._inquiry)
        return self._recovered_at >= started

    @property
    def _is_suspicious(self) -> bool:
        # At the end of a long list, too few sites may be left for many to fail.
        return self._patience > 0 or (len(self._working) >= LONG_LIST and bool(self._silent))

    @property
    def _patience(self) -> float:
        """How long the evidence so far is worth waiting on."""
        if self._gave_up:
            return 0.0
        if len(self._silent) >= MANY_SITES and len(self._working) > 1:
            servers = {contact.server for contact in self._working.values()}
            return LONGEST_WAIT if len(servers) >= MANY_SITES else LONGEST_WAIT_IN_DOUBT
        if sum(contact.looks_local for contact in self._silent.values()) >= MANY_FROM_THE_START:
            return LONGEST_WAIT_IN_DOUBT
        # Wi-Fi takes a while to come back.
        return WAKING_SECONDS if time.monotonic() - self._woke_at < WAKING_SECONDS else 0.0

    async def _inquire(self) -> None:
        self._answer.clear()
        began, gap = self.waking_time(), FIRST_PROBE_GAP
        if await self._hears_answer(QUIET_SECONDS):
            return
        try:
            while not await self._probes_are_answered():
                if self.waking_time() - began > self._patience:
                    self._gave_up = self.is_waiting
                    return
                self.is_waiting = True
                if await self._hears_answer(gap):
                    return
                gap = min(1.5 * gap, LONGEST_PROBE_GAP)
        finally:
            self.is_waiting = False

    async def _hears_answer(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._answer.wait(), seconds)
        return self._answer.is_set()

    async def _probes_are_answered(self) -> bool:
        """Ask the sites that were asked longest ago, and stop at the first answer."""
        chosen = list(self._working.items())[:MANY_SITES]
        for site, contact in chosen:
            _keep(self._working, site, contact)
        if len(chosen) < MANY_SITES:
            chosen += list(self._silent.items())[:MANY_SITES]
        for contact in dict(reversed(chosen)).values():
            if not self._answer.is_set():
                await self._probe(contact)
        return self._answer.is_set()

    def _beat(self) -> None:
        self._notice_sleep()
        self._heartbeat = asyncio.get_running_loop().call_later(BEAT_SECONDS, self._beat)

    def _notice_sleep(self) -> None:
        """The monotonic clock runs during sleep on some systems only, and the wall clock on all."""
        wall, steady = self._last_beat
        self._last_beat = (time.time(), time.monotonic())
        if self._last_beat[0] - wall > SLEEP_SECONDS:
            self._slept += self._last_beat[1] - steady
            self._woke_at = self._recovered_at = self._last_beat[1]
            self._gave_up = False


def _keep(contacts: dict[str, Contact], site: str, contact: Contact, most: int = KEPT) -> None:
    """Put the site last, and drop the first if there are too many."""
    contacts.pop(site, None)
    contacts[site] = contact
    if len(contacts) > most:
        del contacts[next(iter(contacts))]
