"""What the scan loop sees of a site, wherever its pages come from."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import AbstractContextManager, contextmanager

from sitelens.core.crawl.frontier import Frontier, Skip
from sitelens.core.crawl.health import Health, unavailable
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.style_sheets import StyleSheets
from sitelens.core.crawl.urls import host_of, normalise, page_key, untracked
from sitelens.core.records.fetch import Candidate, CrawlSummary, Fetched, SiteUnavailable
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.target import site_key


class Site(ABC):
    """Use it from one task: take a candidate, fetch or remember it, and take the next."""

    def __init__(
        self, client: Client, url: str, scope: str, picked: tuple[str, ...], skip: Skip
    ) -> None:
        self._client = client
        self._url = url
        self._scope = scope
        self._picked = picked
        self._frontier = Frontier(url, scope, client.settings.seed, skip)
        self._health = Health(self._stop_for)
        self._sheets = StyleSheets(self._get_sheet)
        self._visited: set[str] = set()
        self._found_by: list[str] = []
        self._days: Counter[str] = Counter()
        self._incomplete = False
        self._sellers: tuple[str, ...] = ()
        self._capture_links: dict[str, str] = {}
        self.notes: list[str] = []

    @property
    def summary(self) -> CrawlSummary:
        return CrawlSummary(
            site=site_key(self._url, self._scope),
            url=self._url,
            host=host_of(self._url),
            found_by=tuple(dict.fromkeys(self._found_by)),
            urls_found=len(self._picked) or self._frontier.found,
            sitemap_dates=tuple(sorted(self._days.items())),
            notes=tuple(dict.fromkeys(self.notes + self._sheets.notes)),
            failures=len(self._client.failures),
            incomplete=self._incomplete,
            sellers=self._sellers,
            captures=dict(self._capture_links),
        )

    @property
    def remaining(self) -> int | None:
        """The most candidates that can still come, or None while more may be found."""
        return None if self._picked or self._may_find_more else len(self._frontier)

    async def candidates(self) -> AsyncGenerator[Candidate, None]:
        """Pages in seeded order. Each next one may cost requests to find."""
        if self._picked:
            self._found_by.append("list")
            for link in self._picked:
                url = normalise(link)
                unusable = None if url else Rejection(Reason.BAD_ADDRESS, "it isn't a web address")
                yield Candidate(untracked(url) if url else link, unusable)
        else:
            while True:
                with self._finding_pages():
                    await self._discover()
                while self._frontier.ruled_out:
                    yield self._frontier.ruled_out.popleft()
                if not self._frontier:
                    break
                url = self._frontier.pop()
                if page_key(url) not in self._visited:
                    yield Candidate(url)
        self._health.finish()

    async def fetch(self, candidate: Candidate) -> Fetched | Rejection:
        if candidate.rejection:
            return candidate.rejection
        try:
            reply = await self._get_page(candidate.url)
        except FetchError as error:
            self._health.failed(error)
            return error.rejection
        sheets = await self._sheets.of(reply)
        fetched = Fetched(reply.url, reply.body, reply.content_type, sheets=sheets)
        self.remember(fetched)
        return fetched

    def remember(self, fetched: Fetched) -> None:
        """Go on as if this page had just been fetched, so a resumed scan draws the same pages."""
        self._health.gave_page()
        self._visited.add(page_key(fetched.url))

    def on_the_clock(self) -> AbstractContextManager[None]:
        """Count other work, such as extraction, toward the site's time limit."""
        return self._client.on_the_clock()

    async def finish(self) -> None:  # noqa: B027
        """Fetch what the summary still lacks, once the last page is drawn. It never fails."""

    async def aclose(self) -> None:
        await self._client.aclose()

    @contextmanager
    def _finding_pages(self) -> Iterator[None]:
        """Whatever fails in here might have listed pages, so the sample may be lopsided."""
        before = dict(self._client.failures)
        try:
            yield
        finally:
            for url, error in self._client.failures.items():
                if before.get(url) is not error:
                    self._missed(f"Pages listed at {url[:200]} may be missing", error)

    def _missed(self, what: str, error: FetchError) -> None:
        if not self._incomplete:  # One example is enough.
            self.notes.append(f"{what}: {error.detail}.")
        self._incomplete = True

    def _stop_for(self, error: FetchError) -> SiteUnavailable:
        return unavailable(error)

    @abstractmethod
    async def render(self, fetched: Fetched) -> Fetched | Rejection:
        """The page as a browser shows it once its scripts have run."""

    @property
    @abstractmethod
    def _may_find_more(self) -> bool: ...

    @abstractmethod
    async def _discover(self) -> None:
        """Called before each draw. Leaves the frontier empty only if nothing more can be found."""

    @abstractmethod
    async def _get_page(self, url: str) -> Reply: ...

    @abstractmethod
    async def _get_sheet(self, url: str, page: Reply) -> Reply: ...
