"""The one loop: sample a site's pages until enough pass, score them, and judge the site.

It yields what it learns and stores nothing. Pages count in their seeded order, so a scan repeats
exactly, however its work was overlapped and wherever it was stopped and resumed.
"""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import sqrt

from sitelens.core.classify.classifier import Classifiers
from sitelens.core.classify.judge import judge
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.crawl.site import Site
from sitelens.core.filter.urls import url_rejection
from sitelens.core.pipeline.conclusion import conclude
from sitelens.core.pipeline.sampler import Sampler, goals, is_settled
from sitelens.core.pipeline.scores import Scores
from sitelens.core.records.fetch import Candidate, CrawlSummary, Fetched, SiteUnavailable
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.scan import Conclusion, Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import (
    MIN_PAGES,
    ScoredPage,
)
from sitelens.core.settings import Settings

MAX_VISITS = 640
VISITS_BEFORE_GIVING_UP = 40  # A small site is read through, for the sake of its leaning.
# A run of dead links this long, and this many times the usual gap, says that the pages ran out.
DEAD_RUN, DEAD_RUN_GAPS = 20, 6
UNSCORABLE = Rejection(Reason.UNSCORABLE, "the models gave no usable score for this text")


@dataclass(frozen=True)
class Tools:
    crawler: Crawler
    extract: Callable[[Fetched], Awaitable[Page]]
    score: Callable[[str], "asyncio.Future[Scores]"]
    classifiers: Classifiers


@dataclass(frozen=True)
class Earlier:
    """What is stored of this scan already. It is replayed with no request."""

    visits: Sequence[Visit]
    fetched: Callable[[Visit], Awaitable[Fetched]]
    crawl: CrawlSummary | None
    complete: bool
    """A rescore: nothing more is to be fetched."""


async def scan_site(
    target: Target, settings: Settings, tools: Tools, earlier: Earlier
) -> AsyncGenerator[Visited | Conclusion, None]:
    """Yield each page as it arrives and again whenever it changes, and last of all the outcome."""
    source, sample = _Source(target, settings, tools, earlier), _Sample(tools.score)
    try:
        async with aclosing(source.visits()) as visits:
            for goal in [len(target.pages)] if target.pages else goals(settings.pages):
                while True:
                    while sample.passed < goal and (found := await anext(visits, None)):
                        yield found
                        await sample.add(found.visit)
                        for change in sample.changes():
                            yield change
                        source.passed = sample.passed
                    if not sample.unscored:
                        break
                    # A text that proves unscorable sends us back for another page.
                    await asyncio.wait(sample.unscored, return_when=asyncio.FIRST_COMPLETED)
                    for change in sample.changes():
                        yield change
                judgement = await asyncio.to_thread(
                    judge, sample.pages, tools.classifiers, settings.seed
                )
                if is_settled(judgement):
                    break
    finally:
        sample.drop_scores(keep=())
    yield conclude(judgement, sample.visits, source.crawl, source.stopped, target)


def enough_tried(passed: int, visited: int, remaining: int | None, dead_links: int = 0) -> bool:
    """Whether the visits or the pages are spent, or even luck would fall short of a verdict."""
    if visited >= MAX_VISITS:
        return True
    if passed >= MIN_PAGES:
        return dead_links >= max(DEAD_RUN, DEAD_RUN_GAPS * (visited - dead_links) / passed)
    if visited < VISITS_BEFORE_GIVING_UP:
        return False
    left = MAX_VISITS - visited if remaining is None else min(MAX_VISITS - visited, remaining)
    # At or above the 95% upper bound of a Poisson count, for every count under 15.
    best_rate = (passed + 2 * sqrt(passed) + 3) / visited
    return passed + best_rate * left < MIN_PAGES


class _Source:
    """A site's pages, read: first the stored ones, then new ones for as long as it is worth it."""

    def __init__(self, target: Target, settings: Settings, tools: Tools, earlier: Earlier) -> None:
        self._target, self._settings, self._tools, self._earlier = target, settings, tools, earlier
        self.crawl = earlier.crawl
        self.stopped: SiteUnavailable | None = None
        self.passed = 0
        self._dead_links = 0

    async def visits(self) -> AsyncGenerator[Visited, None]:
        for visit in self._earlier.visits:
            self._count_dead(visit)
            page = visit.page
            if visit.sha256 and page is None:
                page = await self._tools.extract(await self._earlier.fetched(visit))
                if page.needs_scripts and not visit.rendered and visit.rejection:
                    page = replace(page, rejection=visit.rejection)  # Why no browser ran it.
            yield Visited(replace(visit, page=page, rejection=_own_rejection(visit, page)))
        if self._earlier.complete:
            if self.crawl and self.crawl.stopped:
                self.stopped = SiteUnavailable(*self.crawl.stopped)
            return
        try:
            site = await self._tools.crawler.open(self._target, self._settings, skip=url_rejection)
            async with aclosing(site), aclosing(self._crawl(site)) as fresh:
                try:
                    async for visited in fresh:
                        yield visited
                finally:
                    self.crawl = site.summary
        except SiteUnavailable as stop:
            self.stopped = stop
            self.crawl = self.crawl and replace(self.crawl, stopped=(stop.verdict, stop.reason))

    async def _crawl(self, site: Site) -> AsyncGenerator[Visited, None]:
        stored = {visit.url: visit for visit in self._earlier.visits}
        position = len(self._earlier.visits)
        visited = sum(visit.fetched_at is not None for visit in self._earlier.visits)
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
                found = await self._visit(site, candidate, position)
                self._count_dead(found.visit)
                yield found
                position += 1
                visited += candidate.rejection is None

    def _count_dead(self, visit: Visit) -> None:
        if visit.fetched_at:
            dead = visit.rejection and visit.rejection.reason == Reason.HTTP_ERROR
            self._dead_links = self._dead_links + 1 if dead else 0

    async def _visit(self, site: Site, candidate: Candidate, position: int) -> Visited:
        visit = Visit(position=position, url=candidate.url, rejection=candidate.rejection)
        if visit.rejection:
            return Visited(visit)
        fetched = await site.fetch(candidate)
        visit = replace(visit, fetched_at=datetime.now(UTC))
        if isinstance(fetched, Rejection):
            return Visited(replace(visit, rejection=fetched), crawl=site.summary)
        page = await self._tools.extract(fetched)
        if page.needs_scripts:
            rendered = await site.render(fetched)
            if isinstance(rendered, Rejection):
                page = replace(page, rejection=rendered)
            else:
                fetched, page = rendered, await self._tools.extract(rendered)
        digest = hashlib.sha256(fetched.body).hexdigest()
        visit = replace(
            visit, sha256=digest, rendered=fetched.rendered, page=page, rejection=page.rejection
        )
        return Visited(visit, fetched, site.summary)


def _own_rejection(visit: Visit, page: Page | None) -> Rejection | None:
    """Why the page fails by itself, whatever the site's other pages hold."""
    return page.rejection if page else visit.rejection


class _Sample:
    """The pages so far. Each is scored while the crawl goes on, and again if its text changes."""

    def __init__(self, score: Callable[[str], "asyncio.Future[Scores]"]) -> None:
        self._score = score
        self._scores: dict[str, asyncio.Future[Scores]] = {}
        self._sampler = Sampler()
        self.visits: list[Visit] = []

    @property
    def passed(self) -> int:
        return sum(visit.rejection is None for visit in self.visits)

    @property
    def unscored(self) -> list["asyncio.Future[Scores]"]:
        return [self._scores[v.text] for v in self.visits if not v.rejection and not v.scores]

    async def add(self, visit: Visit) -> None:
        page = visit.page
        if visit.rejection or page is None:
            self.visits.append(replace(visit, page=None))  # Hundreds may come, of any size.
            return
        self.visits.append(visit)
        await asyncio.to_thread(self._sampler.add, visit.position, page)
        texts = list(self._sampler.texts.values())
        self.drop_scores(keep=texts)
        for text in texts:
            if text not in self._scores:
                self._scores[text] = self._score(text)

    def changes(self) -> Iterator[Visited]:
        """Bring each page up to date with its sifted text and scores, and yield those that move."""
        for position, sifted in self._sampler.sifted.items():
            before = self.visits[position]
            if isinstance(sifted, Rejection):
                after = replace(before, rejection=sifted, text="", scores=None)
            else:
                future = self._scores[sifted]
                scores = future.result() if future.done() else None
                rejection = UNSCORABLE if future.done() and scores is None else None
                after = replace(before, rejection=rejection, text=sifted, scores=scores)
            if after != before:
                self.visits[position] = after
                yield Visited(after)

    @property
    def pages(self) -> list[ScoredPage]:
        return [page for visit in self.visits if (page := visit.scored_page)]

    def drop_scores(self, keep: Sequence[str]) -> None:
        for text in self._scores.keys() - keep:
            self._scores.pop(text).cancel()
