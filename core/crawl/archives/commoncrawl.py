"""Common Crawl: its monthly indexes, and the WARC records that they point to."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from urllib.parse import urlencode

from multidict import CIMultiDict

from sitelens.core.crawl.archives.captures import (
    MAX_CAPTURES,
    Capture,
    archive_failure,
    capture,
    first_stamp,
    last_day,
)
from sitelens.core.crawl.http.client import MAX_PAGE_BYTES, SLOW_DOWN, Client, Terms
from sitelens.core.crawl.http.reply import FetchError, Reply, gunzip
from sitelens.core.crawl.urls import normalise
from sitelens.core.crawl.warc.records import MAX_RECORD_BYTES
from sitelens.core.records.rejection import Reason
from sitelens.core.records.target import site_key

NAME = "Common Crawl"
DELAY = 1.0
TERMS = Terms(back_off=10.0, pause_if_refused=60.0, seconds=60.0)
# Counted back from the newest crawl. The steps grow, to reach a site that closed years ago.
CRAWLS_TRIED = (0, 1, 2, 4, 8, 16, 32, 64)
FILENAME = re.compile(r"[\w=-][\w.=-]{0,200}(/[\w=-][\w.=-]{0,200}){0,20}", re.ASCII)
CONTENT_TYPE = re.compile(rb"^content-type:[ \t]*([ -~]*)", re.IGNORECASE | re.MULTILINE)
UNREADABLE = (ValueError, TypeError, KeyError, OverflowError, RecursionError)


def parse_crawls(data: bytes, last: str) -> list[str]:
    """The index address of each crawl that had begun by the ISO date `last`, newest first."""
    try:
        begun = [crawl["cdx-api"] for crawl in json.loads(data) if crawl["from"][:10] <= last]
    except UNREADABLE as error:
        raise FetchError(
            Reason.ARCHIVE, f"{NAME} sent a list of crawls that can't be read"
        ) from error
    return [url for index in begun if isinstance(index, str) and (url := normalise(index))]


def parse_index(data: bytes) -> list[Capture]:
    """One JSON object a line. A line that is cut short or odd is passed over."""
    found = []
    for line in data.split(b"\n", MAX_CAPTURES)[:MAX_CAPTURES]:
        with suppress(*UNREADABLE):
            row = json.loads(line)
            name, offset, length = row["filename"], int(row["offset"]), int(row["length"])
            sane = FILENAME.fullmatch(name) and offset >= 0 and 0 < length <= MAX_RECORD_BYTES
            if sane and (page := capture(row["url"], row["timestamp"])):
                found.append(replace(page, record=(name, offset, length)))
    return found


def parse_record(url: str, data: bytes) -> Reply:
    """WARC headers, HTTP headers, then a body that the crawler has already unpacked."""
    record = gunzip(data, MAX_RECORD_BYTES)
    parts = record.split(b"\r\n\r\n", 2)
    if len(parts) < 3 or not record.startswith(b"WARC/"):
        raise FetchError(Reason.ARCHIVE, f"{NAME} sent a record that can't be read")
    warc, http, body = parts
    kind = CONTENT_TYPE.search(http)
    return Reply(
        url,
        200,
        CIMultiDict({"content-type": kind[1].decode() if kind else "text/html"}),
        body.removesuffix(b"\r\n\r\n"),
        truncated=b"\nwarc-truncated:" in warc.lower() or len(body) > MAX_PAGE_BYTES,
    )


class CommonCrawl:
    name = NAME

    def __init__(self, client: Client) -> None:
        self._client = client
        self._index = client.settings.commoncrawl_index_url.rstrip("/")
        self._data = client.settings.commoncrawl_data_url.rstrip("/")
        self._last_day = last_day(client.settings)
        self._crawls: list[str] = []

    def captures(self, url: str, scope: str) -> AsyncIterator[list[Capture]]:
        return self._search(site_key(url, scope) + ("*" if scope else "/*"))

    async def captures_of(self, url: str) -> list[Capture]:
        async with aclosing(self._search(url)) as crawls:
            async for found in crawls:
                if found:
                    return found
        return []

    def link(self, found: Capture) -> str:
        """Common Crawl shows no pages, so this is the capture's entry in its index."""
        terms = {"url": found.url, "from": found.timestamp, "to": found.timestamp, "output": "json"}
        return f"{found.index}?{urlencode(terms)}"

    async def page(self, found: Capture) -> tuple[Reply, Capture]:
        name, offset, length = found.record
        part = {"Range": f"bytes={offset}-{offset + length - 1}"}
        reply = await self._get(f"{self._data}/{name}", replace(TERMS, limit=length), part)
        if reply.status != 206:  # 200 would be the start of a gigabyte of other sites' pages.
            raise archive_failure(NAME, reply)
        return parse_record(found.url, reply.body), found

    async def sheet(self, wanted: Capture) -> Reply:
        """Its crawler seldom saves one, and looking for each would cost up to eight queries."""
        raise FetchError(Reason.NOT_ARCHIVED, f"{NAME} isn't asked for style sheets")

    async def _search(self, pattern: str) -> AsyncGenerator[list[Capture], None]:
        """Each crawl's captures, newest first. One crawl's failure is raised after the others."""
        terms = {"url": pattern, "output": "json", "limit": MAX_CAPTURES}
        query = urlencode({**terms, "filter": ["=status:200", "=mime:text/html"]}, doseq=True)
        first, last = first_stamp(self._client.settings), f"{self._last_day:%Y%m%d}"
        failure = None
        for index in await self._indexes():
            reply = await self._get(f"{index}?{query}", TERMS)
            if reply.ok:
                found = parse_index(reply.body)
                yield [replace(c, index=index) for c in found if first <= c.timestamp[:8] <= last]
            elif reply.status != 404:  # That only means no captures.
                failure = archive_failure(NAME, reply)
            if reply.status in SLOW_DOWN:  # Pressing on after that earns a day's ban.
                break
        if failure:
            raise failure

    async def _indexes(self) -> list[str]:
        if not self._crawls:
            reply = await self._get(f"{self._index}/collinfo.json", TERMS)
            if not reply.ok:
                raise archive_failure(NAME, reply)
            self._crawls = parse_crawls(reply.body, self._last_day.isoformat())
        return [self._crawls[step] for step in CRAWLS_TRIED if step < len(self._crawls)]

    async def _get(self, url: str, terms: Terms, headers: dict[str, str] | None = None) -> Reply:
        self._client.slow_down(url, DELAY)
        return await self._client.get(url, terms, headers=headers)
