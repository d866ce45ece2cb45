"""A site whose pages come from WARC files. No request is made."""

import asyncio
from contextlib import suppress
from pathlib import Path

from sitelens.core.crawl.browser import no_browser
from sitelens.core.crawl.frontier import Skip
from sitelens.core.crawl.health import Health, require_saved_page
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import declared_language
from sitelens.core.crawl.site import Site
from sitelens.core.crawl.urls import page_key
from sitelens.core.crawl.warc.index import Place, SavedSite, open_warc, sheet_key
from sitelens.core.crawl.warc.records import DamagedRecord, reply_at
from sitelens.core.errors import InputError
from sitelens.core.records.fetch import Fetched, SiteUnavailable
from sitelens.core.records.rejection import TURNED_AWAY, Reason, Rejection
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Verdict


async def open_saved(
    client: Client, target: Target, url: str, skip: Skip, saved: SavedSite
) -> Site:
    if not saved.places:
        reason = "The WARC files hold no page of this site."
        raise SiteUnavailable(Verdict.UNREACHABLE, reason, (Remedy.SCAN_LIVE,))
    site = WarcSite(client, target, url, skip, saved)
    await site.list_pages()
    return site


class WarcSite(Site):
    def __init__(
        self, client: Client, target: Target, url: str, skip: Skip, saved: SavedSite
    ) -> None:
        super().__init__(client, url, target.scope, target.pages, skip)
        self._saved = saved
        self._health = _PatientHealth(self._stop_for)

    async def list_pages(self) -> None:
        places = self._saved.places.values()
        # Error pages are drawn only when there is nothing else, to tell what the crawler met.
        served = [place for place in places if place.ok] or places
        with suppress(FetchError):
            front = await self._get_page(self._url)
            self._frontier.language = declared_language(front.body) or self._frontier.language
        await self._frontier.add_list([place.url for place in served])
        self._frontier.found += max(0, self._saved.pages - len(places))
        self._found_by.append("warc")
        days = sorted({place.saved_at[:10] for place in served} - {""})
        when = f", saved {' to '.join(dict.fromkeys([days[0], days[-1]]))}" if days else ""
        self.notes.append(
            f"The pages come from WARC files{when}. The live site may differ, and the verdict"
            " covers only the part of it that was saved."
        )
        if damaged := self._saved.damaged:
            self.notes.append(f"Damaged records skipped in those files: {damaged:,}.")

    async def _get_sheet(self, url: str, page: Reply) -> Reply:
        return await _load(self._saved.sheets.get(sheet_key(url)))

    async def render(self, fetched: Fetched) -> Fetched | Rejection:
        return no_browser("the scripts of a saved page can't be run").rejection

    @property
    def _may_find_more(self) -> bool:
        return False

    async def _discover(self) -> None:
        """Every page was listed at the start."""

    async def _get_page(self, url: str) -> Reply:
        return require_saved_page(await _load(self._saved.places.get(page_key(url))))

    def _stop_for(self, error: FetchError) -> SiteUnavailable:
        is_blocked = error.reason in TURNED_AWAY | {Reason.REFUSED}
        return SiteUnavailable(
            Verdict.BLOCKED if is_blocked else Verdict.UNREACHABLE,
            f"The WARC files hold no usable page of this site: {error.detail}.",
            (Remedy.SCAN_LIVE,),
        )


class _PatientHealth(Health):
    def failed(self, error: FetchError) -> None:
        """No run of bad pages ends the scan, since looking at the next one troubles nobody."""
        self.note(error)


async def _load(place: Place | None) -> Reply:
    if place is None:
        raise FetchError(Reason.NOT_ARCHIVED, "the WARC files have no copy of it")
    return await asyncio.to_thread(_reply_in, place)


def _reply_in(place: Place) -> Reply:
    """A missing or changed file stops the job, because it says nothing about the site."""
    with open_warc(Path(place.file)) as file:
        try:
            saved = reply_at(file, place.offset)
        except DamagedRecord:
            saved = None
    if not saved or saved.reply.url != place.url:
        raise InputError(f"{place.file} has changed since the job began; scan it again.")
    return saved.unpacked()
