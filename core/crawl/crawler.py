"""Opens sites for scanning."""

import ssl
from typing import Self

import httpx

from sitelens.core.crawl.archives.site import open_archived
from sitelens.core.crawl.browser import Browser
from sitelens.core.crawl.frontier import Skip
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.guard import Resolver, system_resolver
from sitelens.core.crawl.http.pacing import HostQueues
from sitelens.core.crawl.live import open_live
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.urls import normalise
from sitelens.core.records.fetch import SiteUnavailable, Source
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings


class Crawler:
    """Holds what all scans share: a queue for each host, and the browser."""

    def __init__(
        self, *, resolver: Resolver = system_resolver, tls: ssl.SSLContext | None = None
    ) -> None:
        self._resolver = resolver
        self._tls = tls or httpx.create_ssl_context()
        self._queues = HostQueues()
        self._browser = Browser()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._browser.close()

    async def open(self, target: Target, settings: Settings, *, skip: Skip) -> Site:
        """Find the site, or raise SiteUnavailable. The caller closes what this returns."""
        url = normalise(target.url)
        if url is None:
            raise SiteUnavailable(Verdict.UNREACHABLE, "That isn't a web address. Check it.")
        client = Client(settings, self._queues, self._resolver, self._tls)
        try:
            if settings.source == Source.LIVE:
                return await open_live(client, self._browser, target, url, skip)
            return await open_archived(client, target, url, skip)
        except BaseException:
            await client.close()
            raise
