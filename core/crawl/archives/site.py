"""A site fetched from a web archive. The site itself is never contacted."""

from sitelens.core.crawl.archives.captures import (
    ENOUGH_CAPTURES,
    MAX_CAPTURES,
    RECENT_YEARS,
    Capture,
    is_public_name,
)
from sitelens.core.crawl.archives.commoncrawl import CommonCrawl
from sitelens.core.crawl.archives.wayback import Wayback
from sitelens.core.crawl.browser import no_browser
from sitelens.core.crawl.frontier import Skip
from sitelens.core.crawl.health import require_saved_page
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.urls import host_of, page_key
from sitelens.core.records.fetch import Fetched, SiteUnavailable, Source
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Verdict


async def open_archived(client: Client, target: Target, url: str, skip: Skip) -> Site:
    if not await is_public_name(client, host_of(url)):
        raise SiteUnavailable(
            Verdict.UNREACHABLE,
            f"{host_of(url)} isn't a public host name, so no archive was asked about it.",
            (Remedy.SCAN_LIVE,),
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
        self._last_shown = ""
        """The timestamp of the page that was fetched last."""

    async def fetch_index(self) -> None:
        found: list[Capture] = []
        is_cut_short = False
        try:
            with self._finding_pages():
                async for more in self._archive.captures(self._url, self._scope):
                    found += more
                    is_cut_short |= len(more) >= MAX_CAPTURES
                    if len({each.url for each in found}) >= ENOUGH_CAPTURES:
                        break
        except FetchError as error:
            if not found:
                raise self._stop_for(error) from error
            self._missed("Older captures could not be listed", error)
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
        if is_cut_short:
            self.notes.append(
                f"The archive listed only the first {MAX_CAPTURES:,} addresses in alphabetical "
                "order, so the sample may miss parts of the site."
            )

    def remember(self, fetched: Fetched) -> None:
        super().remember(fetched)
        if found := self._captures.get(page_key(fetched.url)):
            self._capture_links.setdefault(fetched.url, self._archive.link(found))

    async def render(self, fetched: Fetched) -> Fetched | Rejection:
        return no_browser("an archived page can't be rendered").rejection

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
        reply, shown = await self._archive.page(found)
        page = require_saved_page(reply)
        if not self._picked and not self._frontier.holds(page.url):
            raise FetchError(Reason.OFF_SITE, f"it redirected to {page.url[:200]}")
        self._capture_links[page.url] = self._archive.link(shown)
        self._last_shown = shown.timestamp
        return page

    async def _get_sheet(self, url: str, page: Reply) -> Reply:
        return await self._archive.sheet(Capture(url, self._last_shown))

    def _stop_for(self, error: FetchError) -> SiteUnavailable:
        remedies: dict[Reason, tuple[Remedy, ...]] = {
            Reason.NOT_ARCHIVED: (Remedy.OTHER_ARCHIVE, Remedy.EARLIER_DATE),
            Reason.PARKED: (Remedy.EARLIER_DATE,),
            Reason.PRIVATE_ADDRESS: (Remedy.ALLOW_PRIVATE,),
        }
        return SiteUnavailable(
            Verdict.UNREACHABLE,
            f"The site couldn't be fetched from {self._archive.name}: {error.detail}.",
            remedies.get(error.reason, (Remedy.TRY_AGAIN, Remedy.OTHER_ARCHIVE)),
        )
