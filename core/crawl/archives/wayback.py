"""The Wayback Machine: its index of captures, and the pages as they were."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from urllib.parse import urlencode

from sitelens.core.crawl.archives.captures import (
    MAX_CAPTURES,
    RECENT_YEARS,
    Capture,
    archive_failure,
    capture,
    first_stamp,
    is_public_name,
    last_day,
)
from sitelens.core.crawl.http.client import Client, Terms
from sitelens.core.crawl.http.pacing import http_time
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.style_sheets import MAX_SHEET_BYTES
from sitelens.core.crawl.urls import host_of, normalise, path_of
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import NO_CONNECTION, Reason
from sitelens.core.records.target import site_key

NAME = "the Wayback Machine"
INDEX_DELAY = 2.5  # 24 queries a minute. The limit is 30.
REPLAY_DELAY = 0.1
# Pressing on after a 429 or a refused connection earns an hour's block.
REPLAY = Terms(attempts=4, back_off=2.0, pause_if_refused=60.0)
INDEX = replace(REPLAY, seconds=120.0, attempts=5)
RECENT = timedelta(days=365 * RECENT_YEARS)
# A live scan can do without the archive, so it doesn't try as long.
SPARE_INDEX = replace(INDEX, seconds=60.0, attempts=2, patience=20.0)
EXCLUDED = "AdministrativeAccessControlException"


def parse_index(data: bytes) -> list[Capture]:
    """Rows of strings under a row of field names. No match is `[]`, or nothing at all."""
    try:
        header, *rows = json.loads(data.strip() or b"[]") or [[]]
        records = [dict(zip(header, row, strict=True)) for row in rows if len(row) == len(header)]
    except (ValueError, TypeError, RecursionError) as error:
        raise FetchError(Reason.ARCHIVE, f"{NAME} sent an index that can't be read") from error
    found = (capture(record.get("original"), record.get("timestamp")) for record in records)
    return list(filter(None, found))[:MAX_CAPTURES]


def parse_pywb_index(data: bytes) -> list[Capture]:
    """One JSON object a line. A line that is cut short or odd is passed over."""
    found = []
    for line in data.splitlines()[:MAX_CAPTURES]:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            row = json.loads(line)
            found.append(capture(row["url"], row["timestamp"]))
    return list(filter(None, found))


class Wayback:
    """Or an archive of the user's own that pywb serves, which has the same pages another way."""

    name = NAME

    def __init__(self, client: Client, index_terms: Terms | None = None) -> None:
        self._client = client
        self._base = client.settings.wayback_url.rstrip("/")
        self._replay = f"{self._base}/web"
        self._is_pywb = False
        self._last_day = last_day(client.settings)
        self._index_terms = index_terms or INDEX
        client.slow_down(self._base, REPLAY_DELAY)

    async def captures(self, url: str, scope: str) -> AsyncIterator[list[Capture]]:
        """The last years' captures, and then those of all years."""
        yield await self.recent_captures(url, scope)
        if first_stamp(self._client.settings) < _stamp(self._last_day - RECENT):
            yield await self._query(_under(url, scope))

    async def recent_captures(self, url: str, scope: str) -> list[Capture]:
        # Rows come sorted by URL, so only a window of dates can make them recent.
        first = max(_stamp(self._last_day - RECENT), first_stamp(self._client.settings))
        return await self._query({**_under(url, scope), "from": first})

    async def captures_of(self, url: str) -> list[Capture]:
        return await self._query({"url": url})

    def link(self, found: Capture) -> str:
        return f"{self._replay}/{found.timestamp}/{found.url}"

    async def sheet(self, wanted: Capture) -> Reply:
        """The copy that was saved nearest to that time."""
        return (await self._replayed(wanted, replace(REPLAY, limit=MAX_SHEET_BYTES)))[0]

    async def page(self, found: Capture) -> tuple[Reply, Capture]:
        """The page, and which capture it is: the archive sends the nearest that it can show."""
        return await self._replayed(found, REPLAY)

    async def _replayed(self, found: Capture, terms: Terms) -> tuple[Reply, Capture]:
        reply = await self._get(f"{self._replay}/{found.timestamp}id_/{found.url}", terms)
        captured = http_time(reply.headers.get("memento-datetime", ""))
        if captured is None:
            # The archive's own notices lack the header, and some come with status 200.
            if reply.may_pass:
                raise archive_failure(NAME, reply)
            raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} has no copy that it may show")
        moment = datetime(1970, 1, 1) + timedelta(seconds=min(captured, 2**33))
        if moment.date() > self._last_day:
            raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} has only a later copy")
        shown = normalise(reply.url.partition("id_/")[2]) or found.url
        return replace(reply, url=shown), Capture(shown, f"{moment:%Y%m%d%H%M%S}")

    async def _query(self, terms: dict[str, str]) -> list[Capture]:
        shared = {"to": _stamp(self._last_day), "output": "json", "limit": MAX_CAPTURES, **terms}
        if since := first_stamp(self._client.settings):
            shared.setdefault("from", since)
        if not self._is_pywb:
            reply = await self._ask_wayback(shared)
            if reply.status != 404:
                return parse_index(self._index_body(reply))
            # pywb serves each collection under its name.
            self._is_pywb = True
            self._replay = self._base if path_of(self._base) else self._replay
        query = urlencode({**shared, "filter": ["=status:200", "=mime:text/html"]}, doseq=True)
        reply = await self._get(f"{self._replay}/cdx?{query}", self._index_terms)
        return parse_pywb_index(self._index_body(reply))

    async def _ask_wayback(self, terms: Mapping[str, object]) -> Reply:
        query = {
            **terms,
            "filter": ["statuscode:200", "mimetype:text/html"],
            "fl": "timestamp,original",
            # Of one page's captures, the last is wanted.
            **({"collapse": "urlkey"} if "matchType" in terms else {"limit": -1}),
        }
        url = f"{self._base}/cdx/search/cdx?{urlencode(query, doseq=True)}"
        index = self._client.traffic.sites[f"{self._base}/cdx"]
        async with index.turn(INDEX_DELAY, self._index_terms.patience):
            try:
                return await self._get(url, self._index_terms)
            except FetchError as error:
                if error.reason in NO_CONNECTION:  # So that a list doesn't find out site by site.
                    index.pause(self._index_terms.pause_if_refused)
                raise

    def _index_body(self, reply: Reply) -> bytes:
        cause = reply.headers.get("x-archive-wayback-runtime-error", "")
        if reply.status == 403 and (EXCLUDED in cause or EXCLUDED.encode() in reply.body):
            raise FetchError(Reason.NOT_ARCHIVED, f"the site is excluded from {NAME}")
        if not reply.ok:
            raise archive_failure(NAME, reply)
        return reply.body

    async def _get(self, url: str, terms: Terms) -> Reply:
        async def check(hop: str) -> None:
            if site_key(hop) != site_key(self._base):
                raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} sent us out of the archive")

        return await self._client.get(url, terms, check=check)


async def recent_addresses(client: Client, url: str, scope: str) -> list[str]:
    """Pages to try on a live site that lists too few. A private site's name is never sent."""
    if not await is_public_name(client, host_of(url)):
        return []
    try:
        found = await Wayback(client, SPARE_INDEX).recent_captures(url, scope)
    except SiteUnavailable as stop:
        raise FetchError(Reason.ARCHIVE, "it took too long") from stop
    except FetchError as error:
        if error.reason != Reason.NOT_ARCHIVED:
            raise
        return []
    return [each.url for each in found]


def _under(url: str, scope: str) -> dict[str, str]:
    return {"url": site_key(url, scope), "matchType": "prefix" if scope else "host"}


def _stamp(day: date) -> str:
    return f"{day:%Y%m%d}"
