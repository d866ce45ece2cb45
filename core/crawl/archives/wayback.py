"""The Wayback Machine: its index of captures, and the pages as they were."""

import asyncio
import json
from datetime import date, timedelta
from urllib.parse import urlencode

from sitelens.core.crawl.archives.captures import (
    ENOUGH_CAPTURES,
    MAX_CAPTURES,
    RECENT_YEARS,
    Capture,
    archive_failure,
    capture,
    is_public_name,
    last_day,
)
from sitelens.core.crawl.http.client import MAX_WAIT, Client
from sitelens.core.crawl.http.pacing import http_time
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.urls import host_of, normalise
from sitelens.core.records.rejection import NO_CONNECTION, Reason
from sitelens.core.records.target import site_key

NAME = "the Wayback Machine"
INDEX_DELAY = 2.5  # 24 queries a minute. The limit is 30.
REPLAY_DELAY = 0.1
BACK_OFF = 60.0
RECENT = timedelta(days=365 * RECENT_YEARS)
# A live scan can do without the archive, so it doesn't wait long for it.
OPTIONAL_SECONDS = 45.0
OPTIONAL_PATIENCE = 5.0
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


class Wayback:
    name = NAME

    def __init__(self, client: Client, patience: float = MAX_WAIT) -> None:
        self._client = client
        self._base = client.settings.wayback_url.rstrip("/")
        self._last_day = last_day(client.settings)
        self._patience = patience
        client.slow_down(self._base, REPLAY_DELAY)

    async def captures(self, url: str, scope: str) -> list[Capture]:
        recent = await self.recent_captures(url, scope)
        if len(recent) >= ENOUGH_CAPTURES:
            return recent
        return await self._query(_under(url, scope)) + recent

    async def recent_captures(self, url: str, scope: str) -> list[Capture]:
        # Rows come sorted by URL, so only a window of dates can make them recent.
        return await self._query({**_under(url, scope), "from": _stamp(self._last_day - RECENT)})

    async def captures_of(self, url: str) -> list[Capture]:
        return await self._query({"url": url, "limit": "-1", "collapse": "digest"})

    async def page(self, found: Capture) -> Reply:
        reply = await self._get(f"/web/{found.timestamp}id_/{found.url}")
        captured = http_time(reply.headers.get("memento-datetime", ""))
        if captured is None:
            # The archive's own notices lack the header, and some come with status 200.
            if reply.status == 429 or reply.status >= 500:
                raise archive_failure(NAME, reply)
            raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} has no copy that it may show")
        # It redirects to the nearest capture that it can show, which may be a later one.
        if date(1970, 1, 1) + timedelta(seconds=min(captured, 2**33)) > self._last_day:
            raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} has only a later copy")
        shown = normalise(reply.url.partition("id_/")[2]) or found.url
        return Reply(shown, reply.status, reply.headers, reply.body, reply.truncated)

    async def _query(self, terms: dict[str, str]) -> list[Capture]:
        query = {
            "filter": ["statuscode:200", "mimetype:text/html"],
            "collapse": "urlkey",
            "to": _stamp(self._last_day),
            "fl": "timestamp,original",
            "output": "json",
            "limit": MAX_CAPTURES,
            **terms,
        }
        index = self._client.queues[f"{self._base}/cdx"]
        async with index.turn(INDEX_DELAY, self._patience):
            try:
                reply = await self._get(f"/cdx/search/cdx?{urlencode(query, doseq=True)}")
            except FetchError as error:
                if error.reason in NO_CONNECTION or error.reason == Reason.NO_SUCH_HOST:
                    index.pause(BACK_OFF)  # So that a long list doesn't find this out site by site.
                raise
        cause = reply.headers.get("x-archive-wayback-runtime-error", "")
        if reply.status == 403 and (EXCLUDED in cause or EXCLUDED.encode() in reply.body):
            raise FetchError(Reason.NOT_ARCHIVED, f"the site is excluded from {NAME}")
        if not reply.ok:
            raise archive_failure(NAME, reply)
        return parse_index(reply.body)

    async def _get(self, path: str) -> Reply:
        async def check(hop: str) -> None:
            if site_key(hop) != site_key(self._base):
                raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} sent us out of the archive")

        return await self._client.get(
            self._base + path, check=check, back_off=BACK_OFF, patience=self._patience
        )


async def recent_addresses(client: Client, url: str, scope: str) -> list[str]:
    """Pages to try on a live site that has no sitemap. A private site's name is never sent."""
    if not await is_public_name(client.guard, host_of(url)):
        return []
    try:
        async with asyncio.timeout(OPTIONAL_SECONDS):
            found = await Wayback(client, OPTIONAL_PATIENCE).recent_captures(url, scope)
    except (FetchError, TimeoutError) as error:
        if isinstance(error, FetchError) and error.reason != Reason.RATE_LIMITED:
            raise
        raise FetchError(Reason.ARCHIVE, "it is too busy, or out of reach") from error
    return [each.url for each in found]


def _under(url: str, scope: str) -> dict[str, str]:
    return {"url": site_key(url, scope), "matchType": "prefix" if scope else "host"}


def _stamp(day: date) -> str:
    return f"{day:%Y%m%d}"
