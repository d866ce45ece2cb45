"""Parses sitemaps, their indexes and feeds, however broken, a file at a time."""

import asyncio
import codecs
import heapq
import html
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from typing import TypeAlias

from lxml import etree

from sitelens.core.crawl.health import require_answer
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, gunzip
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import MAX_URL_LENGTH, draw_order, normalise
from sitelens.core.records.rejection import SERVER_TROUBLE, Reason

MAX_SITEMAP_BYTES = 50 * 2**20
MAX_ENTRIES = 50_000
MAX_ELEMENTS = 40 * MAX_ENTRIES
MAX_LINK_CHARACTERS = 250 * MAX_ENTRIES
MAX_NESTING = 50
MAX_GAP = 2**20  # Between elements. libxml2 would hold an endless comment whole.
CHUNK = 2**16

ROOT = re.compile(rb"<(?:\w{1,20}:)?(urlset|sitemapindex|rss|feed|RDF)[\s>]")
TEXT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*https?://")
TEXT_LINE = re.compile(rb"https?://[^\r\n]+")
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")


@dataclass
class Sitemap:
    """Its links are as the file spells them."""

    pages: list[str] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    days: Counter[str] = field(default_factory=Counter)
    """How many pages last changed on each day."""
    is_feed: bool = False


def parse_sitemap(data: bytes) -> Sitemap:
    """Anything that is no sitemap, such as an HTML error page, is an empty one."""
    try:
        data = gunzip(data, MAX_SITEMAP_BYTES)
    except FetchError:
        return Sitemap()
    if TEXT_START.match(data, 0, CHUNK):
        found = TEXT_LINE.finditer(data, 0, MAX_LINK_CHARACTERS)
        lines = (line[0] for line in islice(found, MAX_ENTRIES))
        short = (line for line in lines if len(line) <= MAX_URL_LENGTH)
        return Sitemap([line.decode(errors="replace").strip() for line in short])
    # Starting at the root element skips a byte-order mark, a PHP warning and any DTD.
    root = ROOT.search(data, 0, CHUNK)
    if not root:
        return Sitemap()
    collector = _Collector(Sitemap(is_feed=root[1] not in (b"urlset", b"sitemapindex")))
    parser = etree.XMLParser(
        target=collector, recover=True, resolve_entities=False, no_network=True
    )
    chunks = (data[at : at + CHUNK] for at in range(root.start(), len(data), CHUNK))
    with suppress(etree.XMLSyntaxError, _Full):
        for text in codecs.iterdecode(chunks, "utf-8", errors="replace"):
            # The parser meets no entity, so none can blow up and a bare & loses nothing.
            parser.feed(text.replace("&", "&amp;"))
            collector.gap += len(text)
            if collector.gap > MAX_GAP:
                break
        parser.close()
    return collector.sitemap


class _Full(Exception):
    """The file has gone past what a sitemap may hold."""


class _Collector:
    """An lxml parser target, so that no tree is built. Namespaces are ignored."""

    def __init__(self, sitemap: Sitemap) -> None:
        self.sitemap = sitemap
        self.gap = 0
        self._open = [""]
        self._characters = 0
        self._text = ""
        self._elements = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open.append(tag.rpartition("}")[2].rpartition(":")[2])
        self._text = ""
        self.gap = 0
        self._elements += 1
        if self._elements > MAX_ELEMENTS or len(self._open) > MAX_NESTING:
            raise _Full
        if self._open[-2:] == ["entry", "link"] and attributes.get("rel") in (None, "alternate"):
            # lxml hands a target its attributes with each & still escaped.
            self._add(self.sitemap.pages, attributes.get("href", "").replace("&#38;", "&"))

    def data(self, text: str) -> None:
        if len(self._text) <= 2 * MAX_URL_LENGTH:
            self._text += text

    def end(self, tag: str) -> None:
        match self._open[-2:]:
            case ["url", "loc"] | ["item", "link"]:
                self._add(self.sitemap.pages, self._text)
            case ["sitemap", "loc"]:
                self._add(self.sitemap.children, self._text)
            case ["url", "lastmod"] if len(self.sitemap.days) < MAX_ENTRIES:
                with suppress(ValueError):
                    self.sitemap.days[date.fromisoformat(self._text.strip()[:10]).isoformat()] += 1
        del self._open[-1:]

    def close(self) -> None:
        """lxml requires it."""

    def _add(self, links: list[str], text: str) -> None:
        link = ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
        if 0 < len(link) <= MAX_URL_LENGTH:
            links.append(link)
            self._characters += len(link)
        entries = len(self.sitemap.pages) + len(self.sitemap.children)
        if entries >= MAX_ENTRIES or self._characters > MAX_LINK_CHARACTERS:
            raise _Full


MAX_FILES = 60
MAX_DEPTH = 4
MAX_TIMEOUTS = 3
SELDOM_PROSE = re.compile(
    r"(?<![a-z])(tag|categor(y|ie)|taxonomie|author|user|product|collection|image|video"
    r"|attachment)s?(?![a-z])[^/]*$",
    re.IGNORECASE,
)

Branch: TypeAlias = "deque[str | Branch]"


class SitemapTree:
    def __init__(
        self, client: Client, robots: Robots, missed: Callable[[FetchError], None]
    ) -> None:
        self._missed = missed
        self._client = client
        self._robots = robots
        self._root: Branch = deque()
        self._last_resort: Branch = deque()
        self._seen: set[str] = set()
        self._files = 0
        self._timeouts = 0

    @property
    def has_more(self) -> bool:
        return bool(self._root or self._last_resort) and self._may_fetch

    @property
    def _may_fetch(self) -> bool:
        return self._files < MAX_FILES and self._timeouts < MAX_TIMEOUTS

    def add(self, links: Iterable[str], base: str) -> None:
        self._root.extend(self._branch(links, base))

    async def next_file(self, *, any_kind: bool) -> tuple[str, Sitemap] | None:
        """The next file that lists pages. One of tags or products only if `any_kind`."""
        found = await self._descend(self._root, 0)
        return found or (await self._descend(self._last_resort, 0) if any_kind else None)

    def _branch(self, links: Iterable[str], base: str) -> Branch:
        seed = self._client.settings.seed
        branch: Branch = deque()
        for link in heapq.nsmallest(
            MAX_FILES,
            set(links),
            key=lambda to: (bool(SELDOM_PROSE.search(to)), draw_order(to, seed), to),
        ):
            if url := normalise(link, base):
                (self._last_resort if SELDOM_PROSE.search(url) else branch).append(url)
        return branch

    async def _descend(self, branch: Branch, depth: int) -> tuple[str, Sitemap] | None:
        while branch and self._may_fetch:
            child = branch.popleft()
            found = None
            if isinstance(child, str):
                url, sitemap = await self._fetch(child)
                found = (url, sitemap) if sitemap.pages else None
                child = self._branch(sitemap.children if depth < MAX_DEPTH else (), url)
            found = found or await self._descend(child, depth + 1)
            if child:
                branch.append(child)
            if found:
                return found
        return None

    async def _fetch(self, url: str) -> tuple[str, Sitemap]:
        if url in self._seen:
            return url, Sitemap()
        self._files += 1
        route: set[str] = set()

        async def check(hop: str) -> None:
            if hop in self._seen:
                raise FetchError(Reason.DUPLICATE, "it was read already")
            route.add(hop)
            await self._robots.check(hop)

        try:
            reply = await self._client.get(url, limit=MAX_SITEMAP_BYTES, check=check)
            require_answer(reply)
            with self._client.on_the_clock():
                return reply.url, await asyncio.to_thread(parse_sitemap, reply.body)
        except FetchError as error:
            if error.reason in SERVER_TROUBLE:
                self._missed(error)
            self._timeouts += error.reason == Reason.TIMEOUT
        finally:
            self._seen |= route
        return url, Sitemap()
