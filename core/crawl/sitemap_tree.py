"""Walks a site's sitemaps a file at a time, taking turns among the branches of its indexes."""

import asyncio
import heapq
import re
from collections import deque
from collections.abc import Iterable
from typing import TypeAlias

from sitelens.core.crawl.http.client import Client, Terms
from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.sitemaps import MAX_SITEMAP_BYTES, Sitemap, parse_sitemap
from sitelens.core.crawl.urls import draw_order, normalise, on_origin, origin_of
from sitelens.core.records.rejection import Reason
from sitelens.core.records.target import site_key

# WordPress sends a whole sitemap with status 404 when it has no posts of the usual kind.
SITEMAP = Terms(limit=MAX_SITEMAP_BYTES, error_limit=MAX_SITEMAP_BYTES)
MAX_FILES = 60
MAX_DEPTH = 4
MAX_TIMEOUTS = 3
SELDOM_PROSE = re.compile(
    r"(?<![a-z])(tag|categor(y|ie)|taxonomie|author|user|product|collection|image|video"
    r"|attachment)s?(?![a-z])[^/]*$",
    re.IGNORECASE,
)

Branch: TypeAlias = "deque[str | Branch]"


class SitemapTree:
    def __init__(self, client: Client, robots: Robots, front: str) -> None:
        self._front = front
        self._client = client
        self._robots = robots
        self._root: Branch = deque()
        self._last_resort: Branch = deque()
        self._seen: set[str] = set()
        self._files = 0
        self._timeouts = 0

    @property
    def has_more(self) -> bool:
        return bool(self._root or self._last_resort) and self._may_fetch

    @property
    def _may_fetch(self) -> bool:
        return self._files < MAX_FILES and self._timeouts < MAX_TIMEOUTS

    def add(self, links: Iterable[str], base: str) -> None:
        self._root.extend(self._branch(links, base))

    async def next_file(self, *, any_kind: bool) -> tuple[str, Sitemap] | None:
        """The next file that lists pages. One of tags or products only if `any_kind`."""
        found = await self._descend(self._root, 0)
        return found or (await self._descend(self._last_resort, 0) if any_kind else None)

    def _branch(self, links: Iterable[str], base: str) -> Branch:
        seed = self._client.settings.seed
        branch: Branch = deque()
        for link in heapq.nsmallest(
            MAX_FILES,
            set(links),
            key=lambda to: (bool(SELDOM_PROSE.search(to)), draw_order(to, seed), to),
        ):
            if url := normalise(link, base):
                (self._last_resort if SELDOM_PROSE.search(url) else branch).append(url)
        return branch

    async def _descend(self, branch: Branch, depth: int) -> tuple[str, Sitemap] | None:
        while branch and self._may_fetch:
            child = branch.popleft()
            found = None
            if isinstance(child, str):
                url, sitemap = await self._fetch_here_or_there(child)
                found = (url, sitemap) if sitemap.pages else None
                child = self._branch(sitemap.children if depth < MAX_DEPTH else (), url)
            found = found or await self._descend(child, depth + 1)
            if child:
                branch.append(child)
            if found:
                return found
        return None

    async def _fetch_here_or_there(self, url: str) -> tuple[str, Sitemap]:
        """A site that has moved may still name its old host, so its own is asked first."""
        if site_key(url) != site_key(self._front):
            found_at, sitemap = await self._fetch(on_origin(url, origin_of(self._front)))
            if sitemap.pages or sitemap.children:
                return found_at, sitemap
        return await self._fetch(url)

    async def _fetch(self, url: str) -> tuple[str, Sitemap]:
        if url in self._seen:
            return url, Sitemap()
        self._files += 1
        route: set[str] = set()

        async def check(hop: str) -> None:
            if hop in self._seen:
                raise FetchError(Reason.DUPLICATE, "it was read already")
            route.add(hop)
            await self._robots.check(hop)

        try:
            reply = await self._client.get(url, SITEMAP, check=check)
            with self._client.on_the_clock():
                return reply.url, await asyncio.to_thread(parse_sitemap, reply.body)
        except FetchError as error:
            self._timeouts += error.reason == Reason.TIMEOUT
        finally:
            self._seen |= route
        return url, Sitemap()
