"""Opens sites for scanning."""

import asyncio
import ssl
from functools import partial
from typing import Self

from sitelens.core.crawl.archives.site import open_archived
from sitelens.core.crawl.browser import Browser
from sitelens.core.crawl.frontier import Skip
from sitelens.core.crawl.http.client import Client, Traffic
from sitelens.core.crawl.http.connections import Connections, system_tls
from sitelens.core.crawl.http.guard import Resolver, system_resolver
from sitelens.core.crawl.live import LiveTools, open_live
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.urls import normalise
from sitelens.core.crawl.warc.index import LookUp, look_up
from sitelens.core.crawl.warc.site import open_saved
from sitelens.core.records.fetch import SiteUnavailable, Source
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings

ARCHIVE_IDLE_SECONDS = 300.0


class Crawler:
    """Holds what all scans share: the pacing, the archives' connections and the browser."""

    def __init__(
        self,
        *,
        resolver: Resolver = system_resolver,
        tls: ssl.SSLContext | None = None,
        look_up: LookUp = look_up,
    ) -> None:
        self._look_up = look_up
        self._traffic = Traffic(resolver, tls or system_tls())
        self._archives: dict[tuple[object, ...], Connections] = {}
        self._browser = Browser()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for connections in self._archives.values():
            await connections.close()
        await self._browser.close()

    @property
    def is_waiting(self) -> bool:
        """Our own network seems to be down, and scans are held until it is back."""
        return self._traffic.outages.is_waiting

    async def open(self, target: Target, settings: Settings, *, skip: Skip) -> Site:
        """Find the site, or raise SiteUnavailable. The caller closes what this returns."""
        url = normalise(target.url)
        if url is None:
            raise SiteUnavailable(Verdict.UNREACHABLE, "That isn't a web address. Check it.")
        archive_client = partial(self._archive_client, settings)
        is_live = settings.source == Source.LIVE
        client = Client(settings, self._traffic) if is_live else archive_client()
        try:
            if target.warc:
                saved = await asyncio.to_thread(self._look_up, target, settings.seed)
                return await open_saved(client, target, url, skip, saved)
            if is_live:
                tools = LiveTools(client, Robots(client), self._browser, archive_client)
                return await open_live(tools, target, url, skip)
            return await open_archived(client, target, url, skip)
        except BaseException:
            await client.aclose()
            raise

    def _archive_client(self, settings: Settings) -> Client:
        """The Wayback Machine refuses whoever keeps connecting anew, so scans share a connection.

        Only scans with the same rights do.
        """
        rights = (settings.allow_private, settings.proxy, *settings.archives)
        if rights not in self._archives:
            self._archives[rights] = Connections(
                settings, self._traffic.resolver, self._traffic.tls, ARCHIVE_IDLE_SECONDS
            )
        return Client(settings, self._traffic, self._archives[rights])
