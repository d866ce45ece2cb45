"""A site fetched from its own server."""

from collections import Counter, deque
from dataclasses import replace
from functools import partial

from sitelens.core.crawl.archives.wayback import recent_addresses
from sitelens.core.crawl.browser import EMPTY_TEXT, Browser, Renderer
from sitelens.core.crawl.frontier import Skip
from sitelens.core.crawl.health import require_page
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import PageLinks
from sitelens.core.crawl.locate import (
    Front,
    addresses_to_try,
    find_front,
    front_address,
    has_moved,
    scope_after_move,
)
from sitelens.core.crawl.robots import FORBIDDEN, Robots, Rules, no_rules
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.sitemaps import SitemapTree
from sitelens.core.crawl.urls import normalise, page_key
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.target import Target, site_key
from sitelens.core.records.verdict import MIN_PAGES

USUAL_SITEMAPS = ("/sitemap.xml", "/sitemap_index.xml", "/wp-sitemap.xml")
RARER_LISTS = ("/sitemap.xml.gz", "/sitemap.txt", "/feed", "/rss.xml", "/atom.xml", "/feed.xml")
FILES_PER_ROUND = 10
DRAWS_PER_ROUND = 100
# Sitemaps that list this many pages are taken to be whole, and no links are followed.
TRUSTED_SITEMAP = 100
# Several hubs are fetched at once and another every few draws, so no one section fills the sample.
FIRST_HUBS = 4
DRAWS_PER_HUB = 5
MAX_DAYS = 5000
FEW_LINKS = 10


async def open_live(client: Client, browser: Browser, target: Target, url: str, skip: Skip) -> Site:
    robots = Robots(client)
    if target.pages:
        return LiveSite(client, robots, browser, target, Front(url, None), no_rules(), skip)
    addresses = addresses_to_try(front_address(url, target.scope), target.scheme_given)
    front = await find_front(client, robots, addresses)
    return LiveSite(client, robots, browser, target, front, await robots.rules(front.url), skip)


class LiveSite(Site):
    def __init__(
        self,
        client: Client,
        robots: Robots,
        browser: Browser,
        target: Target,
        front: Front,
        rules: Rules,
        skip: Skip,
    ) -> None:
        moved = has_moved(front.url, target)
        scope = scope_after_move(front.url, target.scope) if moved else target.scope
        super().__init__(client, front.url, scope, target.pages, self._rule_out)
        self._robots = robots
        self._rules = rules
        self._skip = skip
        self._front = front.page
        self._health.has_front = isinstance(front.page, Reply)
        self._given = target.url
        self._sitemaps = SitemapTree(
            client, robots, partial(self._missed, "A sitemap could not be read")
        )
        self._renderer = Renderer(browser, client, robots)
        self._guesses: deque[str] = deque()
        self._follows_links = False
        self._draws = 0
        self._hubs_visited = 0
        if moved:
            self.notes.append(
                f"{target.site} leads to {self.summary.site}, so the verdict is for that site."
            )
        if rules.delay > client.settings.delay:
            self.notes.append(f"robots.txt asks for {rules.delay:g} s between requests.")

    def remember(self, fetched: Fetched) -> None:
        super().remember(fetched)
        if self._follows_links:
            self._add_links(fetched.url, PageLinks(fetched.body))

    async def render(self, fetched: Fetched) -> Fetched | Rejection:
        try:
            body = await self._renderer.render(fetched.url, fetched.body, fetched.content_type)
        except FetchError as error:
            return error.rejection
        rendered = replace(
            fetched, body=body, content_type="text/html; charset=utf-8", rendered=True
        )
        self.remember(rendered)
        return rendered

    def _rule_out(self, url: str) -> Rejection | None:
        rejection = self._skip(url)
        if self._rules.allow(url):
            return rejection
        if not rejection:
            self._health.note(FetchError(FORBIDDEN.reason, "robots.txt forbids its pages"))
        return FORBIDDEN

    async def _get_page(self, url: str) -> Reply:
        if isinstance(self._front, Reply) and page_key(url) == page_key(self._front.url):
            return self._front

        async def check(hop: str) -> None:
            if site_key(hop) != site_key(url) or not (self._picked or self._frontier.holds(hop)):
                raise FetchError(Reason.OFF_SITE, f"it redirects to {hop[:200]}")
            if page_key(hop) in self._visited:
                raise FetchError(Reason.DUPLICATE, "it leads to a page that was read already")
            if page_key(hop) != page_key(url) and not self._skip(url) and (no := self._skip(hop)):
                raise FetchError(no.reason, f"after a redirect: {no.detail}")
            await self._robots.check(hop)

        return require_page(await self._client.get(url, html_only=True, check=check))

    @property
    def _may_find_more(self) -> bool:
        small = self._frontier.usable < TRUSTED_SITEMAP
        return small or self._follows_links or self._sitemaps.has_more

    async def _discover(self) -> None:
        frontier = self._frontier
        if self._draws == 0:
            await self._find_sitemaps()
        elif not frontier or self._draws % DRAWS_PER_ROUND == 0:
            await self._fetch_sitemaps()
        too_few = frontier.usable < (MIN_PAGES if frontier else TRUSTED_SITEMAP)
        stale = self._health.only_dead_links
        if (too_few or stale) and not self._follows_links:
            if stale:
                frontier.put_off()
            await self._start_on_links()
        while self._follows_links and frontier.hubs and self._wants_hub:
            await self._visit_hub(frontier.pop_hub())
        if not frontier:
            await self._guess()
        self._draws += 1

    async def _find_sitemaps(self) -> None:
        if isinstance(self._front, FetchError):
            self._health.note(self._front)
        self._sitemaps.add(self._rules.sitemaps, self._url)
        await self._fetch_sitemaps()
        if not self._frontier.usable:
            own = [f"{self._scope.rstrip('/')}/sitemap.xml"] if self._scope else []
            self._guesses.extend([*own, *USUAL_SITEMAPS])
            await self._guess()
        if not self._frontier.usable:
            self._guesses.extend(self._scope.rstrip("/") + path for path in RARER_LISTS)

    async def _guess(self) -> None:
        """Try the paths where a list may be, until one has pages."""
        while self._guesses and not self._frontier:
            self._sitemaps.add([self._guesses.popleft()], self._url)
            if await self._fetch_sitemaps():
                self._guesses.clear()

    async def _fetch_sitemaps(self) -> int:
        """Fetch one round of files, and return how many pages they added."""
        added = files = 0
        # On a shared platform, one writer's pages may be in none of the thousands of files.
        while files < FILES_PER_ROUND or not (self._frontier or self._scope):
            found = await self._sitemaps.next_file(any_kind=not self._frontier)
            if not found:
                break
            url, sitemap = found
            files += 1
            if new := await self._frontier.add_list(sitemap.pages, url):
                added += new
                self._found_by.append("feed" if sitemap.is_feed else "sitemap")
                if not self._scope:
                    self._days = Counter(dict((self._days + sitemap.days).most_common(MAX_DAYS)))
        return added

    async def _start_on_links(self) -> None:
        self._follows_links = True
        has_sitemap = "sitemap" in self._found_by
        if isinstance(self._front, Reply):
            parsed = await self._follow_links(self._front)
            self._sitemaps.add(parsed.feeds[:1], self._url)
            await self._fetch_sitemaps()
        self._frontier.add([self._given])
        if not has_sitemap and isinstance(self._front, Reply):
            try:
                known = await recent_addresses(self._client, self._url, self._scope)
            except FetchError as error:
                self._missed("The Wayback Machine added no addresses", error)
            else:
                if await self._frontier.add_list(known):
                    self._found_by.append("wayback")

    async def _follow_links(self, page: Reply) -> PageLinks:
        """Take the links of a page that is not scored, with a browser if it needs one."""
        parsed = PageLinks(page.body)
        self._add_links(page.url, parsed)
        is_empty = parsed.text_length < EMPTY_TEXT and len(parsed.links) < FEW_LINKS
        if is_empty and parsed.has_scripts:
            try:
                body = await self._renderer.render(page.url, page.body, page.content_type)
            except FetchError as error:
                self._health.note(error)
            else:
                self._add_links(page.url, PageLinks(body))
        return parsed

    @property
    def _wants_hub(self) -> bool:
        return not self._frontier or self._hubs_visited < FIRST_HUBS + self._draws // DRAWS_PER_HUB

    async def _visit_hub(self, url: str) -> None:
        if page_key(url) == page_key(self._url):
            return
        self._hubs_visited += 1
        try:
            reply = await self._get_page(url)
        except FetchError as error:
            self._health.failed(error)
        else:
            self._visited.add(page_key(reply.url))
            self._health.answered()
            await self._follow_links(reply)

    def _add_links(self, url: str, parsed: PageLinks) -> None:
        base = normalise(parsed.base, url) or url
        if self._frontier.add([*parsed.links, parsed.refresh], base, followed=True):
            self._found_by.append("links")
