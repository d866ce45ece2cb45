"""A site fetched from its own server."""

import asyncio
import heapq
from collections import Counter, deque
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import islice

from sitelens.core.crawl.ads_txt import fetch_sellers
from sitelens.core.crawl.archives.wayback import recent_addresses
from sitelens.core.crawl.browser import Browser
from sitelens.core.crawl.frontier import MAX_WAITING, Skip
from sitelens.core.crawl.health import require_page
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import PageLinks, declared_language
from sitelens.core.crawl.locate import (
    Front,
    addresses_to_try,
    find_front,
    follow,
    front_address,
    has_moved,
    scope_after_move,
)
from sitelens.core.crawl.rendering import EMPTY_TEXT, Renderer
from sitelens.core.crawl.robots import FORBIDDEN, Robots, Rules, no_rules
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.sitemap_tree import SitemapTree
from sitelens.core.crawl.sitemaps import Sitemap
from sitelens.core.crawl.style_sheets import SheetRequests
from sitelens.core.crawl.urls import draw_order, normalise, on_origin, origin_of, page_key
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.rejection import TURNED_AWAY, Reason, Rejection
from sitelens.core.records.target import Target, platform_scope, site_key
from sitelens.core.records.verdict import ENGLISH

WORDPRESS_SITEMAPS = ("/sitemap_index.xml", "/wp-sitemap.xml")
RARER_LISTS = ("/sitemap.xml.gz", "/sitemap.txt", "/feed", "/rss.xml", "/atom.xml", "/feed.xml")
FILES_PER_ROUND = 10
DRAWS_PER_ROUND = 100
# Sitemaps that list this many pages are taken to be whole, and no links are followed.
TRUSTED_SITEMAP = 100
# With fewer than this, links are followed from the start.
SHORT_SITEMAP = 15
# Several hubs are fetched at once and another every few draws, so no one section fills the sample.
FIRST_HUBS = 4
DRAWS_PER_HUB = 5
MAX_DAYS = 5000
FEW_LINKS = 10
MAX_HOPS_ABROAD = 4
OLD_HOST_TRIES = 3


@dataclass(frozen=True)
class LiveTools:
    client: Client
    robots: Robots
    browser: Browser
    archive_client: Callable[[], Client]


async def open_live(tools: LiveTools, target: Target, url: str, skip: Skip) -> Site:
    if target.pages:
        return LiveSite(tools, target, Front(url, None), no_rules(), skip)
    addresses = addresses_to_try(front_address(url, target.scope), target.scheme_given)
    front = await find_front(tools.client, tools.robots, addresses)
    return LiveSite(tools, target, front, await tools.robots.rules(front.url), skip)


class LiveSite(Site):
    def __init__(
        self, tools: LiveTools, target: Target, front: Front, rules: Rules, skip: Skip
    ) -> None:
        client, robots = tools.client, tools.robots
        moved = has_moved(front.url, target)
        scope = scope_after_move(front.url, target.scope) if moved else target.scope
        super().__init__(client, front.url, scope, target.pages, self._rule_out)
        self._archive_client = tools.archive_client
        self._robots = robots
        self._rules = rules
        self._skip = skip
        self._front = front.page
        self._health.has_front = isinstance(front.page, Reply)
        self._given = target.url
        self._sitemaps = SitemapTree(client, robots, front.url)
        self._renderer = Renderer(tools.browser, client, robots)
        self._sheet_requests = SheetRequests(client, robots)
        self._in_hand: dict[str, Reply] = {}
        """By page key: pages that were fetched before they were drawn."""
        self._old_hosts: dict[str, bool] = {}
        """Other hosts that the sitemaps name, and whether their pages turned out to be here."""
        self._guesses: deque[str] = deque()
        self._follows_links = False
        self._draws = 0
        self._has_old_pages = False
        self._hubs_visited = 0
        if isinstance(front.page, Reply):
            self._in_hand[page_key(front.page.url)] = front.page
            self._frontier.language = declared_language(front.page.body) or ENGLISH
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

    async def finish(self) -> None:
        # On a shared platform the file is the platform's. A site that gave no page is left alone.
        if self._visited and not platform_scope(self._url) and not self._was_turned_away:
            self._sellers = await fetch_sellers(self._client, self._robots, self._url)

    @property
    def _was_turned_away(self) -> bool:
        return any(error.reason in TURNED_AWAY for error in self._client.failures.values())

    async def _get_sheet(self, url: str, page: Reply) -> Reply:
        return await self._sheet_requests.get(url, page)

    async def render(self, fetched: Fetched) -> Fetched | Rejection:
        try:
            body = await self._renderer.render(fetched.url, fetched.body, fetched.content_type)
        except FetchError as error:
            return error.rejection
        sheets = await self._sheets.of(Reply(fetched.url, 200, {}, body))  # Scripts link more.
        rendered = Fetched(
            fetched.url, body, "text/html; charset=utf-8", rendered=True, sheets=sheets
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
        if page := self._in_hand.get(page_key(url)):
            return page
        abroad: list[str] = []

        def is_here(hop: str) -> bool:
            return site_key(hop) == site_key(url) if self._picked else self._frontier.holds(hop)

        async def check(hop: str) -> None:
            if not is_here(hop):
                abroad.append(hop)
                if len(abroad) > MAX_HOPS_ABROAD:
                    raise _off_site(hop)
            elif page_key(hop) in self._visited:
                raise FetchError(Reason.DUPLICATE, "it leads to a page that was fetched already")
            await self._robots.check(hop)

        # A page may send us through a login host and back, so only the last hop counts.
        try:
            reply = await follow(self._client, url, check)
        except FetchError as error:
            if abroad and error.reason not in (Reason.BOT_WALL, Reason.DUPLICATE):
                raise _off_site(abroad[0]) from error
            raise
        if not is_here(reply.url):
            raise _off_site(reply.url)
        page = require_page(reply)
        was_redirected = page_key(page.url) != page_key(url)
        if was_redirected and not self._skip(url) and (no := self._skip(page.url)):
            raise FetchError(no.reason, f"after a redirect: {no.detail}")
        return page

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
        too_few = frontier.usable < (SHORT_SITEMAP if frontier else TRUSTED_SITEMAP)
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
        scope = self._scope.rstrip("/")
        is_wordpress = not isinstance(self._front, Reply) or b"/wp-" in self._front.body
        if not self._has_list:
            own = [f"{scope}/sitemap.xml"] if scope else []
            self._guesses.extend([*own, "/sitemap.xml", *WORDPRESS_SITEMAPS * is_wordpress])
            await self._guess()
        if not self._has_list:
            self._guesses.extend([*WORDPRESS_SITEMAPS, *(scope + path for path in RARER_LISTS)])

    @property
    def _has_list(self) -> bool:
        return bool(self._frontier.usable or self._has_old_pages)

    async def _guess(self) -> None:
        """Try the paths where a list may be, until one has pages."""
        while self._guesses and not self._frontier:
            self._sitemaps.add([self._guesses.popleft()], self._url)
            if await self._fetch_sitemaps() or self._has_old_pages:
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
            if new := await self._take_in(url, sitemap):
                added += new
                self._found_by.append("feed" if sitemap.is_feed else "sitemap")
                if not self._scope:
                    self._days = Counter(dict((self._days + sitemap.days).most_common(MAX_DAYS)))
        return added

    async def _take_in(self, url: str, sitemap: Sitemap) -> int:
        """Add a sitemap's pages, apart from those last changed too early, and count them."""
        since, pages = self._client.settings.since, sitemap.pages
        if since:
            # A day's grace, since the sitemap and the page may go by different time zones.
            cut = (date.fromisoformat(since) - timedelta(days=1)).isoformat()
            old = [link for link in pages if sitemap.changed.get(link, cut) < cut]
            pages = [link for link in pages if sitemap.changed.get(link, cut) >= cut]
            await asyncio.to_thread(self._frontier.leave_out, old, url)
            if old and not self._has_old_pages:
                self._has_old_pages = True
                self.notes.append(f"Pages that its sitemap dates before {since} were not fetched.")
        found = self._frontier.found
        added = await self._frontier.add_list(pages, url)
        if pages and not sitemap.is_feed and self._frontier.found == found:
            added = await self._frontier.add_list(await self._from_old_host(pages, url))
        return added

    async def _from_old_host(self, links: list[str], base: str) -> list[str]:
        """The links at this site's address, if they name another host and their pages are here."""
        host = site_key(normalise(links[0], base) or self._url)
        if host == site_key(self._url) or self._old_hosts.get(host) is False:
            return []
        origin, seed = origin_of(self._url), self._client.settings.seed
        first = heapq.nsmallest(MAX_WAITING, links, key=lambda link: draw_order(link, seed))
        urls = filter(None, (normalise(link, base) for link in first))
        moved = [on_origin(url, origin) for url in urls if site_key(url) == host]
        if host not in self._old_hosts:
            may_try = len(self._old_hosts) < OLD_HOST_TRIES
            self._old_hosts[host] = may_try and await self._has_any(moved)
            if self._old_hosts[host]:
                self.notes.append(f"Its sitemap names {host}, and the pages were found here.")
        return moved if self._old_hosts[host] else []

    async def _has_any(self, urls: list[str]) -> bool:
        articles = (url for url in urls if self._frontier.holds(url) and not self._skip(url))
        for url in islice(articles, OLD_HOST_TRIES):
            with suppress(FetchError):
                self._in_hand[page_key(url)] = await self._get_page(url)
                return True
        return False

    async def _start_on_links(self) -> None:
        self._follows_links = True
        if isinstance(self._front, Reply):
            parsed = await self._follow_links(self._front)
            self._sitemaps.add(parsed.feeds[:1], self._url)
            await self._fetch_sitemaps()
        self._frontier.add([self._given])
        if self._client.settings.ask_archive:
            await self._ask_archive()

    async def _ask_archive(self) -> None:
        async with aclosing(self._archive_client()) as client:
            try:
                known = await recent_addresses(client, self._url, self._scope)
            except FetchError as error:
                self._missed("The Wayback Machine added no addresses", error)
                return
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
                self._missed(f"Pages listed at {page.url[:200]} may be missing", error)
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


def _off_site(url: str) -> FetchError:
    return FetchError(Reason.OFF_SITE, f"it redirects to {url[:200]}")
