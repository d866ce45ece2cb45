"""A site's pages, fetched and extracted: the stored ones, then new ones while it is worth it."""

import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import sqrt

from sitelens.core.crawl.crawler import Crawler
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.urls import normalise
from sitelens.core.filter.urls import url_rejection
from sitelens.core.records.fetch import Candidate, CrawlSummary, Fetched, SiteUnavailable
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason
from sitelens.core.records.scan import Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import FULL_SAMPLE, MIN_PAGES, Verdict
from sitelens.core.settings import Settings

MAX_VISITS = 640
VISITS_BEFORE_GIVING_UP = 40  # A small site is read through.
# A run of dead links this long, and this many times the usual gap, says that the pages ran out.
DEAD_RUN, DEAD_RUN_GAPS = 20, 6
MAX_SLOW_PAGES = 3

Extract = Callable[..., Awaitable[Page]]
"""Takes a fetched page, and a `clock` to enter while it works on it."""


@dataclass(frozen=True)
class Earlier:
    """What is stored of this scan already. It is replayed with no request."""

    visits: Sequence[Visit]
    fetched: Callable[[Visit], Awaitable[Fetched]]
    crawl: CrawlSummary | None
    complete: bool
    """A rescore: nothing more is to be fetched."""


def enough_tried(passed: int, visited: int, remaining: int | None, dead_links: int = 0) -> bool:
    """Whether the visits or the pages are spent, or even luck would fall short of a full sample."""
    if visited >= MAX_VISITS:
        return True
    if passed >= FULL_SAMPLE:
        return dead_links >= max(DEAD_RUN, DEAD_RUN_GAPS * (visited - dead_links) / passed)
    if visited < VISITS_BEFORE_GIVING_UP:
        return False
    left = MAX_VISITS - visited if remaining is None else min(MAX_VISITS - visited, remaining)
    # At or above the 95% upper bound of a Poisson count, for every count under 15.
    best_rate = (passed + 2 * sqrt(passed) + 3) / visited
    # Where the end is in sight, a few more pages can still make a verdict.
    wanted = MIN_PAGES if passed < MIN_PAGES and left < visited else FULL_SAMPLE
    return passed + best_rate * left < wanted


class Visitor:
    def __init__(
        self,
        target: Target,
        settings: Settings,
        crawler: Crawler,
        extract: Extract,
        earlier: Earlier,
    ) -> None:
        self._target, self._settings, self._earlier = target, settings, earlier
        self._crawler, self._extract = crawler, extract
        self._site: Site | None = None
        self._exits = AsyncExitStack()
        self._position = len(earlier.visits)
        self._dead_links = self._slow_pages = 0
        self.stopped: SiteUnavailable | None = None
        if earlier.complete and earlier.crawl and earlier.crawl.stopped:
            self.stopped = SiteUnavailable(*earlier.crawl.stopped)
        self.passed = 0
        """The caller keeps this up to date, since it decides which pages count."""

    @property
    def crawl(self) -> CrawlSummary | None:
        crawl = self._site.summary if self._site else self._earlier.crawl
        return replace(crawl, stopped=self.stopped.record) if crawl and self.stopped else crawl

    async def aclose(self) -> None:
        await self._exits.aclose()

    async def stored(self) -> AsyncGenerator[Visited, None]:
        for visit in self._earlier.visits:
            self._count(visit)
            page = visit.page
            if visit.sha256 and page is None:
                page = await self._extract(await self._earlier.fetched(visit))
                if page.needs_scripts and not visit.rendered and visit.rejection:
                    page = replace(page, rejection=visit.rejection)  # Why no browser ran it.
            # Only the page's own rejection stays, as the sample may come out otherwise.
            rejection = page.rejection if page else visit.rejection
            yield Visited(replace(visit, page=page, rejection=rejection))

    async def fresh(self) -> AsyncGenerator[Visited, None]:
        """New pages of the sample, in seeded order."""
        if self._earlier.complete:
            return
        stored = {visit.url: visit for visit in self._earlier.visits}
        visited = sum(visit.fetched_at is not None for visit in self._earlier.visits)
        try:
            site = await self._open()
            async with aclosing(site.candidates()) as candidates:
                async for candidate in candidates:
                    if known := stored.get(candidate.url):
                        if known.sha256:
                            site.remember(await self._earlier.fetched(known))
                        continue
                    if not self._target.pages and enough_tried(
                        self.passed, visited, site.remaining, self._dead_links
                    ):
                        return
                    found = await self._visit(site, candidate)
                    self._count(found.visit)
                    yield found
                    visited += candidate.rejection is None
                    if self._slow_pages >= MAX_SLOW_PAGES:
                        reason = "Its pages take too long to take apart."
                        raise SiteUnavailable(Verdict.NOT_ENOUGH_PROSE, reason)
        except SiteUnavailable as stop:
            self.stopped = stop

    async def listed(self, urls: Sequence[str]) -> AsyncGenerator[Visited, None]:
        """Pages that a list named. Trouble with them says nothing of the sample."""
        if self._earlier.complete or self.stopped or not urls:
            return
        with suppress(SiteUnavailable):
            site = await self._open()
            for url in urls:
                found = await self._visit(
                    site, Candidate(normalise(url) or url, url_rejection(url))
                )
                yield replace(found, visit=replace(found.visit, url=url, listed=True))

    async def finish(self) -> None:
        if self._site and not self.stopped:
            await self._site.finish()

    async def _open(self) -> Site:
        if self._site is None:
            site = await self._crawler.open(self._target, self._settings, skip=url_rejection)
            self._site = await self._exits.enter_async_context(aclosing(site))
        return self._site

    def _count(self, visit: Visit) -> None:
        if visit.fetched_at:
            reason = visit.rejection and visit.rejection.reason
            self._dead_links = self._dead_links + 1 if reason == Reason.HTTP_ERROR else 0
            self._slow_pages += reason == Reason.TOO_SLOW

    async def _visit(self, site: Site, candidate: Candidate) -> Visited:
        visit = Visit(position=self._position, url=candidate.url, rejection=candidate.rejection)
        found = Visited(visit) if visit.rejection else await self._fetch(site, candidate, visit)
        self._position += 1
        return found

    async def _fetch(self, site: Site, candidate: Candidate, visit: Visit) -> Visited:
        fetched = await site.fetch(candidate)
        visit = replace(visit, fetched_at=datetime.now(UTC))
        if not isinstance(fetched, Fetched):
            return Visited(replace(visit, rejection=fetched), crawl=site.summary)
        page = await self._extract(fetched, clock=site.on_the_clock)
        if page.needs_scripts:
            rendered = await site.render(fetched)
            if isinstance(rendered, Fetched):
                fetched, page = rendered, await self._extract(rendered, clock=site.on_the_clock)
            else:
                page = replace(page, rejection=rendered)
        digest = hashlib.sha256(fetched.body).hexdigest()
        visit = replace(
            visit, sha256=digest, rendered=fetched.rendered, page=page, rejection=page.rejection
        )
        return Visited(visit, fetched, site.summary)
