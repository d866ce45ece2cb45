"""A site's files that are not pages: its style sheets and its ads.txt."""

import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitelens.core.crawl.http.client import Client, Terms
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import MAX_BYTES
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import normalise, origin_of
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import Reason
from sitelens.core.records.target import site_key

SHEET = Terms(limit=2**20)
MAX_SHEETS = 30
MAX_SHEET_CHARACTERS = 4 * 2**20
NEW_ON_FIRST_PAGE, NEW_ON_LATER_PAGES = 8, 2
MAX_LINKED = 100
SHEET_MARKS = (b"stylesheet", b"@import")
LONGEST_TAG = 4000
IMPORT = re.compile(
    r"""@import\s*+(?:url\(\s*+)?["']?([^"')\s;]{1,2000}+)["']?\s*+\)?\s*+(?:all|screen)?\s*+;"""
)
# These come with the software, and hide nothing that the site's owner chose to hide.
STOCK_SHEET = re.compile(r"/wp-includes/|font-?awesome|/fonts?[/.]", re.IGNORECASE)
PLUGIN_SHEET = re.compile(r"/(plugins|modules|vendor|node_modules)/")

ADS = Terms(limit=2**18, error_limit=0, seconds=5.0, attempts=2, patience=5.0, optional=True)
MAX_SELLERS = 100
# The IAB's format: the exchange's domain, the seller's account there, and the relationship.
DIRECT_LINE = re.compile(
    r"^[ \t]*([\w.-]{1,100}\.\w{2,30})[ \t]*,[ \t]*([\w.:=-]{1,100})[ \t]*,[ \t]*direct\b",
    re.MULTILINE | re.ASCII,
)


def linked_sheets(page: Reply) -> list[str]:
    """The addresses of the sheets that style the page on a screen, in order."""
    lowered = page.body[:MAX_BYTES].lower()
    if (last := max(map(lowered.rfind, SHEET_MARKS))) < 0:
        return []
    # That is usually in the head, so most of the page needs no parsing.
    root = etree.fromstring(page.body[: last + LONGEST_TAG], etree.HTMLParser(encoding="utf-8"))
    base, links = "", []
    for element in root.iter("base", "link", "style") if root is not None else ():
        kinds = element.get("rel", "").lower().split()
        # A sheet that loads late is marked for print, or as a preload, until a script changes that.
        is_late = "onload" in element.attrib
        is_sheet = "stylesheet" in kinds or (is_late and element.get("as") == "style")
        is_for_print = element.get("media", "").strip().lower() == "print" and not is_late
        if element.tag == "base":
            base = base or element.get("href", "")
        elif element.tag == "style":
            links += IMPORT.findall(element.text or "")
        elif is_sheet and not is_for_print and "alternate" not in kinds:
            links.append(element.get("href", ""))
    return _own(links, normalise(base, page.url) or page.url, page.url)


def _own(links: list[str], base: str, page_url: str) -> list[str]:
    """Those on the site's host or under it. Other hosts aren't told what is being scanned."""
    urls = filter(None, (normalise(link, base) for link in links[:MAX_LINKED] if link))
    site = f".{site_key(page_url)}"
    own = (url for url in urls if f".{site_key(url)}".endswith(site))
    return [url for url in dict.fromkeys(own) if not STOCK_SHEET.search(url)]


class StyleSheets:
    """Fetches each of one site's sheets once. Extraction needs them to know what is hidden."""

    def __init__(self, get: Callable[[str], Awaitable[Reply]]) -> None:
        self._get = get
        self._texts: dict[str, str] = {}

    async def of(self, page: Reply) -> tuple[tuple[str, str], ...]:
        new = NEW_ON_LATER_PAGES if self._texts else NEW_ON_FIRST_PAGE
        most = min(len(self._texts) + new, MAX_SHEETS)
        linked = linked_sheets(page)
        imported: dict[str, list[str]] = {}
        for url in sorted(linked, key=lambda url: bool(PLUGIN_SHEET.search(url))):
            await self._fetch([url], most)
            # Imports stand at the top of a sheet.
            imported[url] = _own(IMPORT.findall(self._texts.get(url, ""), 0, 2**14), url, page.url)
            await self._fetch(imported[url], most)
        in_order = dict.fromkeys(each for url in linked for each in (*imported[url], url))
        return tuple((url, self._texts[url]) for url in in_order if self._texts.get(url))

    async def _fetch(self, urls: Iterable[str], most: int) -> None:
        for url in urls:
            is_full = sum(map(len, self._texts.values())) > MAX_SHEET_CHARACTERS
            if url in self._texts or len(self._texts) >= most or is_full:
                continue
            self._texts[url] = ""
            with suppress(FetchError):
                reply = await self._get(url)
                if reply.ok and not reply.is_html:
                    self._texts[url] = html_to_unicode(reply.content_type, reply.body)[1]


def parse_sellers(data: bytes) -> tuple[str, ...]:
    """The accounts that ads.txt names as the owner's own."""
    text = "\n".join(html_to_unicode(None, data)[1].lower().splitlines())
    sellers = (f"{domain}, {account}" for domain, account in DIRECT_LINE.findall(text))
    return tuple(dict.fromkeys(sellers))[:MAX_SELLERS]


async def fetch_sellers(client: Client, robots: Robots, front: str) -> tuple[str, ...]:
    async def check(hop: str) -> None:
        # A file that another host keeps is an ad manager's, and says nothing of the owner.
        if site_key(hop) != site_key(front):
            raise FetchError(Reason.OFF_SITE, "another host keeps it")
        await robots.check(hop)

    with suppress(FetchError, SiteUnavailable):
        reply = await client.get(f"{origin_of(front)}/ads.txt", ADS, check=check)
        if reply.ok:
            return parse_sellers(reply.body)
    return ()
