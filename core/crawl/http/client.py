"""The only way to the network: guarded, paced, bounded in time, and patient with failures."""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sitelens.core.crawl.actions import ACTION, changes_state
from sitelens.core.crawl.http.connections import Connections
from sitelens.core.crawl.http.guard import Resolver, is_public
from sitelens.core.crawl.http.outages import Contact, Outages
from sitelens.core.crawl.http.pacing import (
    MAX_WAIT,
    Queues,
    ServerQueue,
    SiteQueue,
    retry_after,
    server_key,
)
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.urls import host_of, normalise, origin_of
from sitelens.core.crawl.walls import bot_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import NO_ANSWER, NO_CONNECTION, SERVER_TROUBLE, Reason
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.target import site_key
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings

T = TypeVar("T")
MAX_PAGE_BYTES = 5 * 2**20
MAX_REDIRECTS = 10
MAX_OUTAGES = 5
MIN_BACK_OFF = 0.5
# A site that has failed this many requests running is down, and gets no more repeats.
HOPELESS = 3
SLOW_DOWN = (429, 503)
# A proxy answers with these when its own network is down.
GATEWAY_ERRORS = (502, 503, 504)

Check = Callable[[str], Awaitable[None]]
"""Sees each address before it is requested, redirects included, and may raise FetchError."""


@dataclass(frozen=True, kw_only=True)
class Terms:
    """How much one kind of request may take, and how hard it is tried."""

    limit: int = MAX_PAGE_BYTES
    error_limit: int = 2**17
    html_only: bool = False
    seconds: float | None = None
    """In place of the request_seconds setting."""
    attempts: int = 3
    back_off: float = 0.0
    """The least pause after a first failure. It doubles with each one."""
    pause_if_refused: float = 0.0
    """The least pause after a 429 that names none, or after a connection that wasn't accepted."""
    patience: float = MAX_WAIT
    """A longer wait than this ends the request."""
    optional: bool = False
    """The result doesn't depend on it, so its failure is neither recorded nor waited out."""


FILE = Terms()
PAGE = Terms(html_only=True)
PROBE = Terms(limit=0, error_limit=0, seconds=5.0, attempts=1, patience=5.0, optional=True)


class Traffic:
    """What the clients of all scans share."""

    def __init__(self, resolver: Resolver, tls: ssl.SSLContext) -> None:
        self.resolver = resolver
        self.tls = tls
        self.sites = Queues(SiteQueue)
        self.servers = Queues(ServerQueue)
        self.outages = Outages(self._probe)

    async def _probe(self, contact: Contact) -> None:
        # A new client looks the name up again, since it may be only DNS that is down.
        async with aclosing(Client(contact.settings, self)) as client:
            with suppress(FetchError, SiteUnavailable):
                await client.request(f"{origin_of(contact.url)}/robots.txt", PROBE)


class _FailedReply(FetchError):
    """A status that another try may put right."""

    def __init__(self, reply: Reply) -> None:
        reason = Reason.RATE_LIMITED if reply.status == 429 else Reason.SERVER_ERROR
        super().__init__(reason, f"the server answered with status {reply.status}")
        self.reply = reply
        self.asked = retry_after(reply.headers.get("retry-after", ""))
        self.is_servers_limit = False


class Client:
    """One site's client. Unless it is lent some, its connections and cookies are its own."""

    def __init__(
        self, settings: Settings, traffic: Traffic, lent: Connections | None = None
    ) -> None:
        self.settings = settings
        self.traffic = traffic
        self.failures: dict[str, FetchError] = {}
        """By address without its query: each request that passing trouble defeated."""
        self._connections = lent or Connections(settings, traffic.resolver, traffic.tls)
        self._is_lent = lent is not None
        self._delays: dict[str, float] = {}
        self._seconds_left = settings.site_seconds
        self._failed_running = 0
        self._is_locating = False
        self._site = ""
        self._is_open = True
        traffic.outages.scan_opened()

    async def aclose(self) -> None:
        try:
            if not self._is_lent:
                await self._connections.close()
        finally:
            if self._is_open:
                self._is_open = False
                self.traffic.outages.scan_closed()

    def belongs_to(self, url: str) -> None:
        """Name the site, if it is no longer at the address that was asked first."""
        self._site = site_key(url)

    def slow_down(self, url: str, delay: float) -> None:
        self._delays[site_key(url)] = max(delay, self._delays.get(site_key(url), 0.0))

    def delay(self, url: str) -> float:
        return max(self._delays.get(site_key(url), 0.0), self.settings.delay)

    async def is_private(self, url: str, seconds: float) -> bool:
        """It only looks the name up, so the guard doesn't count that host as met."""
        addresses = await _in_time(self._connections.guard.addresses, host_of(url), seconds)
        return not all(map(is_public, addresses))

    @contextmanager
    def on_the_clock(self) -> Iterator[None]:
        """Count this time toward the site's limit. Waiting behind other scans doesn't count."""
        now = self.traffic.outages.waking_time
        deadline = now() + self._seconds_left
        try:
            yield
        finally:
            self._seconds_left = min(self._seconds_left, deadline - now())

    def check_time(self) -> None:
        if self._seconds_left <= 0:
            raise SiteUnavailable(
                Verdict.UNREACHABLE,
                f"The crawl took longer than the limit of {self.settings.site_seconds:g} s.",
                (Remedy.MORE_TIME,),
            )

    async def get(
        self,
        url: str,
        terms: Terms = FILE,
        *,
        check: Check | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Follow redirects to the last reply, whatever its status."""
        route: list[str] = []
        has_new_cookie = False
        while True:
            if changes_state(url):
                raise FetchError(ACTION.reason, ACTION.detail)
            if check:
                await check(url)
            # A script's key for one origin is not for the next.
            is_first_origin = not route or origin_of(url) == origin_of(route[0])
            reply = await self.request(url, terms, headers if is_first_origin else None)
            if not reply.is_redirect:
                return reply
            route.append(url)
            has_new_cookie |= "set-cookie" in reply.headers
            url = _next_hop(reply, route, has_new_cookie)

    async def request(
        self, url: str, terms: Terms, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """One hop. This is where every failure that outlasts its retries is recorded."""
        name = url.partition("?")[0]
        attempt = partial(self._attempt, url, terms, headers or {})
        try:
            reply = await self._keep_trying(
                url, attempt, terms, lambda error: error.connected or not self._is_locating
            )
        except FetchError as error:
            if not terms.optional and (error.reason in SERVER_TROUBLE or error.may_pass):
                self.failures[name] = error
                self._failed_running += error.connected or not self._is_locating
            if isinstance(error, _FailedReply):
                return error.reply
            raise
        self._failed_running = 0
        self.failures.pop(url, None)
        if not terms.optional and (wall := bot_wall(reply)):
            self.failures[name] = wall
        return reply

    async def locate(self, url: str, each_address: Callable[[], Awaitable[T]], rounds: int) -> T:
        """Look for a site at several addresses, most of which will accept no connection.

        Such a failure moves on at once, and it is the whole round that is tried again.
        """
        self._is_locating = True
        try:
            found = await self._keep_trying(
                url, each_address, replace(FILE, attempts=rounds), lambda e: not e.connected
            )
        finally:
            self._is_locating = False
        self.failures.clear()
        return found

    async def _keep_trying(
        self,
        url: str,
        attempt: Callable[[], Awaitable[T]],
        terms: Terms,
        applies: Callable[[FetchError], bool],
    ) -> T:
        """Try again after growing pauses, and begin anew after an outage of our own."""
        for outages in range(MAX_OUTAGES + 1):
            started, seconds_left = time.monotonic(), self._seconds_left
            allowed = 1 if self._failed_running >= HOPELESS else terms.attempts
            spent = 0.0
            while True:
                try:
                    return await attempt()
                except FetchError as error:
                    failure = error
                if not applies(failure):
                    raise failure
                spent += self._back_off(url, failure, terms, spent, allowed)
                if spent >= allowed:
                    break
            may_be_ours = _is_silence(failure) and not terms.optional and outages < MAX_OUTAGES
            if not (may_be_ours and await self.traffic.outages.waited_out(started)):
                break
            self._seconds_left = seconds_left
        raise failure

    def _back_off(
        self, url: str, error: FetchError, terms: Terms, spent: float, allowed: int
    ) -> float:
        """Pause the site as the failure calls for, and return how many attempts it has used."""
        pause = max(terms.back_off, MIN_BACK_OFF, 2 * self.delay(url)) * 2**spent
        is_refusal = error.reason == Reason.RATE_LIMITED or not error.connected
        pause = max(pause, terms.pause_if_refused * is_refusal)
        if isinstance(error, _FailedReply):
            pause = pause if error.asked is None else error.asked
            # Its neighbours on the server may have used up the allowance, through no fault of its.
            cost = 0.5 if error.is_servers_limit else 1.0
        elif error.reason in NO_CONNECTION or error.may_pass:
            cost = 2.0 if error.reason == Reason.TIMEOUT else 1.0
        else:
            return allowed
        was_told = isinstance(error, _FailedReply) and error.reply.status in SLOW_DOWN
        if spent + cost < allowed or was_told or (is_refusal and terms.pause_if_refused):
            self.traffic.sites[site_key(url)].pause(pause)
        return cost

    async def _attempt(self, url: str, terms: Terms, headers: Mapping[str, str]) -> Reply:
        self.check_time()
        site, outages = site_key(url), self.traffic.outages
        self._site = self._site or site
        # Archives, and hosts that the site merely draws on, are never probed.
        is_listed = site == self._site and not self._is_lent
        try:
            reply, server = await self._send_in_turn(url, site, terms, headers)
        except FetchError as error:
            if is_listed and _is_silence(error):
                outages.unanswered(site, Contact(url, self.settings, "", error.looks_local))
            raise
        if is_listed:
            outages.answered(site, Contact(url, self.settings, server))
        return reply

    async def _send_in_turn(
        self, url: str, site: str, terms: Terms, headers: Mapping[str, str]
    ) -> tuple[Reply, str]:
        """The reply, and the server that sent it."""
        seconds = terms.seconds or self.settings.request_seconds
        patience = terms.patience + self.settings.delay
        host = host_of(url)
        async with self.traffic.sites[site].turn(self.delay(url), patience) as paused:
            self._seconds_left -= paused
            server_name = server_key(
                host, await _in_time(self._connections.guard.vet, host, seconds)
            )
            server = self.traffic.servers[server_name]
            await server.turn(site, patience)
            sent_at = time.monotonic()
            try:
                with self.on_the_clock():
                    async with asyncio.timeout(seconds):
                        reply = await self._connections.exchange(
                            url, headers, terms.limit, terms.error_limit, terms.html_only
                        )
            except TimeoutError as error:
                detail = f"no whole reply came within {seconds:g} s"
                raise FetchError(Reason.TIMEOUT, detail) from error
        if not reply.may_pass or bot_wall(reply):
            server.accepted()
            return reply, server_name
        failure = _FailedReply(reply)
        if reply.status in SLOW_DOWN:
            failure.is_servers_limit = server.is_shared
            is_limit = reply.status == 429
            server.objected(site, sent_at, self.settings.delay, failure.asked, is_limit=is_limit)
        raise failure


async def _in_time(look_up: Callable[[str], Awaitable[T]], host: str, seconds: float) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await look_up(host)
    except TimeoutError as error:
        detail = f"DNS gave no answer for {host} within {seconds:g} s"
        raise FetchError(Reason.TIMEOUT, detail, connected=False, looks_local=True) from error


def _is_silence(error: FetchError) -> bool:
    """Whether the failure is of a kind that an outage of our own would bring."""
    if isinstance(error, _FailedReply):
        return error.reply.status in GATEWAY_ERRORS and error.asked is None
    return error.reason in NO_ANSWER


def _next_hop(reply: Reply, route: list[str], has_new_cookie: bool) -> str:
    url = normalise(reply.headers["location"], reply.url)
    if url is None:
        raise FetchError(Reason.REDIRECT, "it redirects to something that isn't a web address")
    # A site may set a cookie, here or at its login host, and send us back to the same address.
    if route.count(url) > (2 if has_new_cookie else 0):
        raise FetchError(Reason.REDIRECT, "it redirects in a loop")
    if len(route) > MAX_REDIRECTS:
        raise FetchError(Reason.REDIRECT, f"it redirects more than {MAX_REDIRECTS} times")
    return url
