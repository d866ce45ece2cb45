"""The only way to the network: guarded, paced, and bounded in bytes and time."""

import asyncio
import io
import ssl
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version

import httpcore
import httpx

from sitelens.core.crawl.http.guard import Guard, Resolver
from sitelens.core.crawl.http.pacing import HostQueues, retry_after
from sitelens.core.crawl.http.reply import COMPRESSIONS, MAX_LAYERS, FetchError, Reply, unpack
from sitelens.core.crawl.urls import host_of, normalise
from sitelens.core.crawl.walls import bot_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import Reason
from sitelens.core.records.target import site_key
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings

BOT_NAME = "Sitelens"
HEADERS = {
    "User-Agent": f"{BOT_NAME}/{version('sitelens')} (samples pages to measure LLM-written text)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Language": "en",
    "Accept-Encoding": "gzip, br",
}
MAX_PAGE_BYTES = 5 * 2**20
MAX_ERROR_BYTES = 2**17
MAX_REDIRECTS = 8
MAX_ATTEMPTS = 3
MAX_WAIT = 120.0
MIN_BACK_OFF = 0.5
CONNECT_SECONDS = 10.0
SLOW_DOWN = (429, 503)
NETWORK_ERRORS = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.ProxyError, OSError)

Check = Callable[[str], Awaitable[None]]
"""Sees each address before it is requested, redirects included, and may raise FetchError."""


class Client:
    """One site's client. Its connections are its own, so no job inherits another's rights."""

    def __init__(
        self, settings: Settings, queues: HostQueues, resolver: Resolver, tls: ssl.SSLContext
    ) -> None:
        self.settings = settings
        self.queues = queues
        self.guard = Guard(resolver, settings.allow_private, map(host_of, settings.archives))
        self._delays: dict[str, float] = {}
        self._seconds_left = settings.site_seconds
        self._pool = httpcore.AsyncConnectionPool(
            ssl_context=tls,
            proxy=_proxy(settings.proxy) if settings.proxy else None,
            # The user chose the proxy, so its own address needs no vetting.
            network_backend=None if settings.proxy else self.guard,
            max_connections=None,
            max_keepalive_connections=4,
            keepalive_expiry=4,  # Apache hangs up after 5 s.
        )

    async def close(self) -> None:
        await self._pool.aclose()

    def slow_down(self, url: str, delay: float) -> None:
        self._delays[site_key(url)] = max(delay, self.delay(url))

    def delay(self, url: str) -> float:
        return self._delays.get(site_key(url), self.settings.delay)

    @contextmanager
    def on_the_clock(self) -> Iterator[None]:
        """Count this time toward the site's limit. Waiting behind other scans doesn't count."""
        deadline = time.monotonic() + self._seconds_left
        try:
            yield
        finally:
            self._seconds_left = min(self._seconds_left, deadline - time.monotonic())

    def check_time(self) -> None:
        if self._seconds_left <= 0:
            raise SiteUnavailable(
                Verdict.UNREACHABLE,
                f"Reading the site took longer than the limit of {self.settings.site_seconds:g} s. "
                "Try again later, or raise the site_seconds setting.",
            )

    async def get(
        self,
        url: str,
        *,
        limit: int = MAX_PAGE_BYTES,
        html_only: bool = False,
        check: Check | None = None,
        headers: Mapping[str, str] | None = None,
        back_off: float = MIN_BACK_OFF,
        patience: float = MAX_WAIT,
    ) -> Reply:
        """Follow redirects, and ask again when told to slow down.

        The pause is Retry-After, or else doubles from `back_off`. One over `patience` is an error.
        """
        route: list[str] = []
        attempts = 0
        while True:
            if check:
                await check(url)
            reply = await self._request(url, limit, html_only, headers or {}, patience)
            if reply.is_redirect:
                route.append(url)
                url = _next_hop(reply, route)
            elif reply.status in SLOW_DOWN and not bot_wall(reply):
                pause = max(back_off, 2 * self.delay(url)) * 2**attempts
                asked = retry_after(reply.headers.get("retry-after", ""))
                self.queues[site_key(url)].pause(pause if asked is None else asked)
                attempts += 1
                if attempts == MAX_ATTEMPTS:
                    return reply
            else:
                return reply

    async def _request(
        self, url: str, limit: int, html_only: bool, headers: Mapping[str, str], patience: float
    ) -> Reply:
        self.check_time()
        seconds = self.settings.request_seconds
        try:
            async with asyncio.timeout(seconds):
                await self.guard.vet(host_of(url))
            queue = self.queues[site_key(url)]
            async with queue.turn(self.delay(url), patience + self.settings.delay) as paused:
                self._seconds_left -= paused
                with self.on_the_clock():
                    async with asyncio.timeout(seconds):
                        return await self._exchange(url, limit, html_only, headers)
        except TimeoutError as error:
            raise FetchError(Reason.TIMEOUT, f"no whole reply came within {seconds:g} s") from error
        except httpcore.TimeoutException as error:
            raise FetchError(
                Reason.TIMEOUT, "the server didn't accept a connection in time"
            ) from error
        except NETWORK_ERRORS as error:
            raise _network_failure(error) from error

    async def _exchange(
        self, url: str, limit: int, html_only: bool, headers: Mapping[str, str]
    ) -> Reply:
        async with self._pool.stream(
            "GET",
            url,
            headers=[("Host", url.split("/")[2]), *{**HEADERS, **headers}.items()],
            extensions={"timeout": {"connect": CONNECT_SECONDS}},
        ) as response:
            reply = Reply(url, response.status, httpx.Headers(response.headers))
            if reply.is_redirect or (reply.ok and html_only and not reply.is_html):
                return reply
            limit = limit if reply.ok else MAX_ERROR_BYTES
            received = io.BytesIO()
            async for chunk in response.stream:  # type: ignore[union-attr]
                received.write(chunk)
                if received.tell() > limit:
                    break
        return _decoded(reply, received.getvalue(), limit)


def _decoded(reply: Reply, body: bytes, limit: int) -> Reply:
    named = reply.headers.get_list("content-encoding", split_commas=True)
    # Like browsers, ignore what isn't a compression: servers send "none", "utf-8" and blanks.
    encodings = [name for name in map(str.lower, named) if name in COMPRESSIONS]
    if len(encodings) > MAX_LAYERS:
        raise FetchError(Reason.BAD_ENCODING, f"the reply is packed {len(encodings)} times over")
    truncated = len(body) > limit
    for encoding in reversed(encodings):
        body = unpack(body, encoding, limit + 1)
        truncated |= len(body) > limit
    return replace(reply, body=body, truncated=truncated)


def _next_hop(reply: Reply, route: list[str]) -> str:
    url = normalise(reply.headers["location"], reply.url)
    if url is None:
        raise FetchError(Reason.REDIRECT, "it redirects to something that isn't a web address")
    if url in route:
        raise FetchError(Reason.REDIRECT, "it redirects in a loop")
    if len(route) > MAX_REDIRECTS:
        raise FetchError(Reason.REDIRECT, f"it redirects more than {MAX_REDIRECTS} times")
    return url


def _network_failure(error: Exception) -> FetchError:
    cause = error.args[0] if error.args else None
    if isinstance(cause, ssl.SSLCertVerificationError):
        return FetchError(Reason.TLS, f"its TLS certificate is not valid ({cause.verify_message})")
    if isinstance(error, httpcore.ProxyError):
        return FetchError(Reason.CONNECTION, "the proxy refused the connection")
    if isinstance(error, httpcore.ConnectError):
        return FetchError(Reason.CONNECTION, "no connection could be made")
    return FetchError(Reason.CONNECTION, "the server hung up or sent a broken reply")


def _proxy(address: str) -> httpcore.Proxy:
    proxy = httpx.Proxy(address)
    return httpcore.Proxy(str(proxy.url), auth=proxy.raw_auth)
