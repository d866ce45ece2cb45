"""Parses sitemaps, their indexes and feeds, however broken."""

import codecs
import html
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import islice

from lxml import etree

from sitelens.core.crawl.http.reply import FetchError, gunzip
from sitelens.core.crawl.urls import MAX_URL_LENGTH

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
    changed: dict[str, str] = field(default_factory=dict)
    """By link: the day of its last change, where one is given."""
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
    with suppress(_Full):
        collector.close()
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
        self._link = self._spare_link = self._day = ""
        self._is_permalink = True

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._note_bare_link()
        self._open.append(tag.rpartition("}")[2].rpartition(":")[2])
        self._text = ""
        self.gap = 0
        self._elements += 1
        if self._elements > MAX_ELEMENTS or len(self._open) > MAX_NESTING:
            raise _Full
        match self._open[-2:]:
            case ["entry", "link"] if attributes.get("rel") in (None, "alternate"):
                # lxml hands a target its attributes with each & still escaped.
                self._link = self._link or attributes.get("href", "").replace("&#38;", "&")
            case ["item", "guid"]:
                self._is_permalink = attributes.get("isPermaLink", "").lower() != "false"

    def data(self, text: str) -> None:
        if len(self._text) <= 2 * MAX_URL_LENGTH:
            self._text += text

    def end(self, tag: str) -> None:
        self._note_bare_link()
        text, self._text = self._text.strip(), ""
        match self._open[-2:]:
            case ["url" | "sitemap", "loc"] | ["item", "link"] if text:
                if self._link and not self.sitemap.is_feed:  # The entry before was never closed.
                    self._end_entry()
                self._link = self._link or text
            case ["item" | "entry", "origLink"]:  # FeedBurner's own link only redirects to this.
                self._link = text
            case ["item", "guid"] | ["entry", "id"] if self._is_permalink and _is_link(text):
                self._spare_link = text
            case ["url", "lastmod"]:
                with suppress(ValueError):
                    self._day = date.fromisoformat(text[:10]).isoformat()
            case [_, "item" | "entry"] | ["urlset" | "sitemapindex", "url" | "sitemap" | "loc"]:
                self._end_entry()
        del self._open[-1:]

    def close(self) -> None:
        """A file that is cut short may end inside an entry."""
        if self._link:
            self._end_entry()

    def _note_bare_link(self) -> None:
        """Some generators write the address straight into its entry, with no <loc>."""
        is_entry = len(self._open) == 3 and not self.sitemap.is_feed
        if is_entry and _is_link(self._text.strip()):
            self._spare_link = self._text

    def _end_entry(self) -> None:
        text = self._link or self._spare_link
        link = ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
        day, self._link, self._spare_link, self._day = self._day, "", "", ""
        if not 0 < len(link) <= MAX_URL_LENGTH:
            return
        self._characters += len(link)
        if "sitemapindex" in self._open or "sitemap" in self._open or _names_sitemap(link):
            self.sitemap.children.append(link)
        else:
            self.sitemap.pages.append(link)
            if day:
                self.sitemap.days[day] += 1
                self.sitemap.changed[link] = day
        entries = len(self.sitemap.pages) + len(self.sitemap.children)
        if entries >= MAX_ENTRIES or self._characters > MAX_LINK_CHARACTERS:
            raise _Full


def _names_sitemap(link: str) -> bool:
    """Some indexes are written as if they listed pages."""
    return link.partition("?")[0].endswith((".xml", ".xml.gz")) and "sitemap" in link.lower()


def _is_link(text: str) -> bool:
    return text.startswith(("http://", "https://", "/"))
