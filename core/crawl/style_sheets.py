"""The style sheets that pages link to. Extraction needs them to know what is hidden."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitelens.core.crawl.http.client import Client, Terms
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import MAX_BYTES
from sitelens.core.crawl.robots import ROBOTS, Robots
from sitelens.core.crawl.urls import host_of, normalise, origin_of
from sitelens.core.records.rejection import CLOSED_ADDRESS, Reason
from sitelens.core.records.target import site_key

MAX_SHEET_BYTES = 2**20
OWN_SHEET = Terms(limit=MAX_SHEET_BYTES)
# Old pages link to hosts that died years ago, so another host's silence is no failure of the site.
OTHER_HOST_SECONDS = 5.0
OTHER_SHEET = replace(
    OWN_SHEET, seconds=OTHER_HOST_SECONDS, attempts=2, patience=OTHER_HOST_SECONDS, optional=True
)
MAX_SHEETS = 30
MAX_SHEET_CHARACTERS = 4 * 2**20
NEW_ON_FIRST_PAGE, NEW_ON_LATER_PAGES = 8, 4
MAX_LINKED = 100
SHEET_MARKS = (b"stylesheet", b"@import")
LONGEST_TAG = 4000
IMPORTS_END = 2**14  # They stand at the top of a sheet.
IMPORT = re.compile(
    r"""@import\s*+(?:url\(\s*+)?["']?([^"')\s;]{1,2000}+)["']?\s*+\)?\s*+"""
    r"(?:(?:all|screen|layer(?:\([\w.-]*+\))?)\s*+){0,2}(?:;|\Z)",
    re.IGNORECASE,
)
# A site's owner can write no rules there, and most sites of a list would ask them.
FONT_HOSTS = ("fonts.googleapis.com", "fonts.bunny.net", "use.typekit.net", "use.fontawesome.com")
# These come with the software, so they are the last to be fetched.
STOCK_SHEET = re.compile(
    r"/(?:wp-includes|plugins|modules|vendor|node_modules)/|font-?awesome|/fonts?[/.]",
    re.IGNORECASE,
)

Sheets = tuple[tuple[str, str], ...]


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
    return _addresses(links, normalise(base, page.url) or page.url)


def _addresses(links: list[str], base: str) -> list[str]:
    urls = filter(None, (normalise(link, base) for link in links[:MAX_LINKED] if link))
    return [url for url in dict.fromkeys(urls) if host_of(url) not in FONT_HOSTS]


def _is_own(url: str, page: Reply) -> bool:
    return f".{site_key(url)}".endswith(f".{site_key(page.url)}")


class StyleSheets:
    """Gets each of one site's sheets once, up to the limits."""

    def __init__(self, get: Callable[[str, Reply], Awaitable[Reply]]) -> None:
        """`get` takes a sheet's address and the page that needs it."""
        self._get = get
        self._texts: dict[str, str] = {}
        self._imports: dict[str, list[str]] = {}
        self._withheld: list[str] = []

    @property
    def notes(self) -> list[str]:
        """A site can hide text from visitors with a sheet that it keeps from crawlers."""
        return [
            f"The style sheet {url[:200]} is closed to crawlers, so any text that only it hides "
            "was scored."
            for url in self._withheld[:1]
        ]

    async def of(self, page: Reply) -> Sheets:
        """The address and text of each, in the order in which they apply."""
        new = NEW_ON_LATER_PAGES if self._texts else NEW_ON_FIRST_PAGE
        most = min(len(self._texts) + new, MAX_SHEETS)
        linked = linked_sheets(page)

        def rank(url: str) -> tuple[bool, bool]:
            return bool(STOCK_SHEET.search(url)), not _is_own(url, page)

        while len(self._texts) < most and not self._is_full:
            wanted = [url for url in self._with_imports(linked, set()) if url not in self._texts]
            if not wanted:
                break
            await self._fetch(min(wanted, key=rank), page)
        in_order = self._with_imports(linked, set())
        return tuple((url, self._texts[url]) for url in in_order if self._texts.get(url))

    @property
    def _is_full(self) -> bool:
        return sum(map(len, self._texts.values())) > MAX_SHEET_CHARACTERS

    def _with_imports(self, urls: list[str], seen: set[str]) -> list[str]:
        found = []
        for url in urls:
            if url not in seen:
                seen.add(url)
                found += [*self._with_imports(self._imports.get(url, []), seen), url]
        return found

    async def _fetch(self, url: str, page: Reply) -> None:
        self._texts[url] = ""
        try:
            reply = await self._get(url, page)
        except FetchError as error:
            if error.reason == Reason.ROBOTS:
                self._withheld.append(url)
            return
        if reply.status in (401, 403):
            self._withheld.append(url)
        elif reply.ok and not reply.is_html:
            self._texts[url] = text = html_to_unicode(reply.content_type, reply.body)[1]
            self._imports[url] = _addresses(IMPORT.findall(text[:IMPORTS_END]), reply.url)


class SheetRequests:
    """Asks a live site, and the other hosts that keep its sheets."""

    def __init__(self, client: Client, robots: Robots) -> None:
        self._client, self._robots = client, robots
        self._others_robots = Robots(client, replace(OTHER_SHEET, limit=ROBOTS.limit))
        self._failed: dict[str, FetchError] = {}

    async def get(self, url: str, page: Reply) -> Reply:
        async def check(hop: str) -> None:
            await (self._robots.check(hop) if _is_own(hop, page) else self._check_other(hop, page))

        terms = OWN_SHEET if _is_own(url, page) else OTHER_SHEET
        return await self._client.get(url, terms, check=check)

    async def _check_other(self, url: str, page: Reply) -> None:
        """A host that has failed once is not waited for again."""
        if error := self._failed.get(origin_of(url)):
            raise error
        try:
            if await self._is_private(page.url) and not await self._is_private(url):
                raise FetchError(Reason.OFF_SITE, "a scan of a private site stays off the internet")
            await self._others_robots.check(url)
        except FetchError as error:
            if error.reason not in CLOSED_ADDRESS:
                self._failed[origin_of(url)] = error
            raise

    async def _is_private(self, url: str) -> bool:
        return await self._client.is_private(url, OTHER_HOST_SECONDS)
