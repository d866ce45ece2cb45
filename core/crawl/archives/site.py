"""A site fetched from a web archive. The site itself is never contacted."""

from sitelens.core.crawl.archives.captures import (
    MAX_CAPTURES,
    RECENT_YEARS,
    Capture,
    is_public_name,
)
from sitelens.core.crawl.archives.commoncrawl import CommonCrawl
from sitelens.core.crawl.archives.wayback import Wayback
from sitelens.core.crawl.browser import no_browser
from sitelens.core.crawl.frontier import Skip
from sitelens.core.crawl.health import require_page
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.urls import host_of, page_key
from sitelens.core.crawl.walls import is_parked
from sitelens.core.records.fetch import Fetched, SiteUnavailable, Source
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Verdict


async def open_archived(client: Client, target: Target, url: str, skip: Skip) -> Site:
    if not await is_public_name(client.guard, host_of(url)):
        raise SiteUnavailable(
            Verdict.UNREACHABLE,
            f"{host_of(url)} isn't a public host name, so no archive was asked about it. "
            "Scan it with --source live.",
        )
    site = ArchivedSite(client, target, url, skip)
    if not target.pages:
        await site.fetch_index()
    return site


class ArchivedSite(Site):
    def __init__(self, client: Client, target: Target, url: str, skip: Skip) -> None:
        super().__init__(client, url, target.scope, target.pages, skip)
        wayback = client.settings.source == Source.WAYBACK
        self._archive = Wayback(client) if wayback else CommonCrawl(client)
        self._captures: dict[str, Capture] = {}
        self._older: list[str] = []

    async def fetch_index(self) -> None:
        try:
            found = await self._archive.captures(self._url, self._scope)
        except FetchError as error:
            raise self._stop_for(error) from error
        # Of several captures of one page, the newest is kept.
        found.sort(key=lambda each: each.timestamp)
        self._captures = {page_key(c.url): c for c in found if self._frontier.holds(c.url)}
        if not self._captures:
            raise self._stop_for(
                FetchError(Reason.NOT_ARCHIVED, "it holds no page from those dates")
            )
        stamps = sorted(each.timestamp for each in self._captures.values())
        # A domain can change hands, so its last years are used up before any earlier ones.
        since = f"{int(stamps[-1][:4]) - RECENT_YEARS:04}{stamps[-1][4:]}"
        self._older = [c.url for c in self._captures.values() if c.timestamp < since]
        await self._frontier.add_list(
            [c.url for c in self._captures.values() if c.timestamp >= since]
        )
        self._found_by.append(self._client.settings.source)
        first, last = (f"{at[:4]}-{at[4:6]}-{at[6:8]}" for at in (stamps[0], stamps[-1]))
        self.notes.append(f"The pages come from {self._archive.name}, saved {first} to {last}.")
        if len(found) >= MAX_CAPTURES:
            self.notes.append(
                f"The archive listed only the first {MAX_CAPTURES:,} addresses in alphabetical "
                "order, so the sample may miss parts of the site."
            )

    async def render(self, fetched: Fetched) -> Fetched | Rejection:
        return no_browser("an archived page can't be rendered. Use --source live").rejection

    @property
    def _may_find_more(self) -> bool:
        return bool(self._older)

    async def _discover(self) -> None:
        if not self._frontier:
            older, self._older = self._older, []
            await self._frontier.add_list(older)

    async def _get_page(self, url: str) -> Reply:
        found = self._captures.get(page_key(url))
        if self._picked:
            each = await self._archive.captures_of(url)
            found = max(each, key=lambda capture: capture.timestamp, default=None)
        if not found:
            raise FetchError(Reason.NOT_ARCHIVED, f"{self._archive.name} has no copy of it")
        page = require_page(await self._archive.page(found))
        if not self._picked and not self._frontier.holds(page.url):
            raise FetchError(Reason.OFF_SITE, f"it redirected to {page.url[:200]}")
        if is_parked(page):
            raise FetchError(Reason.PARKED, "the domain was parked when this copy was saved")
        return page

    def _stop_for(self, error: FetchError) -> SiteUnavailable:
        advice = {
            Reason.NOT_ARCHIVED: "Try the other archive, or another --before date.",
            Reason.PARKED: "Try an earlier --before date.",
            Reason.PRIVATE_ADDRESS: "Allow the archive's address with --allow-private CIDR.",
        }.get(error.reason, "Try again later, or try the other archive.")
        return SiteUnavailable(
            Verdict.UNREACHABLE,
            f"The site couldn't be read from {self._archive.name}: {error.detail}. {advice}",
        )
