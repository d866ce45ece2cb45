"""The pages known and not yet visited, in an order that the seed fixes."""

import asyncio
import heapq
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from sitelens.core.crawl.actions import ACTION, changes_state
from sitelens.core.crawl.urls import (
    draw_order,
    in_scope,
    normalise,
    on_origin,
    origin_of,
    page_key,
    untracked,
)
from sitelens.core.records.fetch import Candidate
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.target import site_key
from sitelens.core.records.verdict import ENGLISH

Skip = Callable[[str], Rejection | None]

MAX_TAKEN = 700  # From one list. A scan visits fewer, so the rest could never be drawn.
# Most scans draw under ten pages, so only this many of a list are checked until more are wanted.
FIRST_TAKEN = 120
MAX_WAITING = 5 * MAX_TAKEN
MAX_KNOWN = 20_000
MAX_REPORTED = 100
MAX_HUBS = 60
# Links that differ only in their numbers may be an endless calendar. Each further tier of them
# waits for all other pages.
TIER = 25
MAX_ALIKE = 100
ROOTED = re.compile(r"/|\w+:")
NUMBERS = re.compile(r"\d+|(?<==)[^&]*")
# What looks like a translation from the site's main language comes after every tier.
LANGUAGE_FOLDER = re.compile(
    r"/([a-z]{2}(?=[-_][A-Z]{2})|de|en|es|fr|ja|ko|nl|pl|pt|ru|sv|tr|zh)([-_][A-Za-z]{2,4})?[/?]"
)
NO_HUB = re.compile(
    r"\.(?!html?\b|php\b|aspx?\b)\w{2,5}\?|[?&][sq]="
    r"|\b(log-?(in|out)|sign-?(in|up)|register|account|admin|cart|checkout|search|feed|privacy"
    r"|terms|legal|cookies?|disclaimer|imprint|contact)\b",
    re.IGNORECASE,
)


Ordered = list[tuple[bytes, str]]
"""Links with their places in the seeded order."""


@dataclass
class _Unchecked:
    """The end of a long list."""

    links: Ordered
    base: str
    tier: int = 0


class Frontier:
    def __init__(self, front: str, scope: str, seed: int, skip: Skip) -> None:
        self._origin = origin_of(front)
        self._site = site_key(front)
        self._scope = scope
        self._seed = seed
        self._skip = skip
        # These hold hashes, since a hostile site's addresses are long.
        self._known: set[int] = set()
        self._met: set[int] = set()
        self._alike: Counter[int] = Counter()
        self._pages: list[tuple[int, bytes, str]] = []
        self._reported = 0
        self._hubs = 0
        self.ruled_out: deque[Candidate] = deque()
        self.hubs: list[tuple[int, int, str]] = []
        """Tag and index pages: not to be scored, but their links lead to pages that are."""
        self._waiting: list[_Unchecked] = []
        self._drawn = 0
        self.language = ENGLISH
        self.found = 0
        self.usable = 0

    def __len__(self) -> int:
        """The most pages that can still be drawn."""
        return len(self._pages) + sum(len(rest.links) for rest in self._waiting)

    def holds(self, url: str) -> bool:
        return site_key(url) == self._site and in_scope(url, self._scope)

    def address(self, link: str, base: str = "") -> str | None:
        """How to ask this site for the link, or None if it leads elsewhere."""
        url = normalise(link, base)
        if not url or not self.holds(url):
            return None
        # Old lists say http:// or www. where the site no longer does. This saves a redirect.
        return untracked(on_origin(url, self._origin))

    def add(self, links: Iterable[str], base: str = "", *, followed: bool = False) -> int:
        """Take in a list's links, or a page's if `followed`. Returns how many new pages it gave."""
        before = self.usable
        unique = self._unmet(set(links), base) if followed else set(links)
        ordered = sorted((draw_order(link, self._seed), link) for link in unique)
        if followed:
            self._take(ordered, base, MAX_TAKEN, followed=True)
        elif rest := self._take(ordered, base, FIRST_TAKEN):
            self.found += len(rest)
            self._waiting.append(_Unchecked(rest[:MAX_WAITING], base))
        return self.usable - before

    def leave_out(self, links: Iterable[str], base: str) -> None:
        """Never draw these, even if a page links to them."""
        for link in islice(links, max(0, MAX_KNOWN // 2 - len(self._known))):
            if url := self.address(link, base):
                self._known.add(hash(page_key(url)))

    async def add_list(self, links: list[str], base: str = "") -> int:
        """A long list takes a while, and other sites shouldn't wait for it."""
        return await asyncio.to_thread(self.add, links, base) if links else 0

    def put_off(self) -> None:
        """Draw the pages known so far after any that are found later."""
        self._pages = [(tier + MAX_ALIKE, place, url) for tier, place, url in self._pages]
        for rest in self._waiting:
            rest.tier += MAX_ALIKE

    def pop(self) -> str:
        self._drawn += 1
        url = heapq.heappop(self._pages)[2]
        if self._drawn >= FIRST_TAKEN or not self._pages:
            while self._waiting:
                rest = self._waiting.pop()
                untaken = self._take(rest.links, rest.base, MAX_TAKEN - FIRST_TAKEN, rest.tier)
                self.found -= len(rest.links) - len(untaken)
        return url

    def pop_hub(self) -> str:
        return heapq.heappop(self.hubs)[2]

    def _unmet(self, links: set[str], base: str) -> set[str]:
        """Every page repeats the site's menus. A link that means the same on each is met once."""
        origin = origin_of(base)
        unmet = {link for link in links if hash((origin, link)) not in self._met}
        if len(self._met) < MAX_KNOWN:
            self._met.update(hash((origin, link)) for link in unmet if ROOTED.match(link))
        return unmet

    def _take(
        self, ordered: Ordered, base: str, wanted: int, tier: int = 0, *, followed: bool = False
    ) -> Ordered:
        """Admit links until `wanted` are pages in the main language, and return the rest."""
        before, taken = self.usable, 0
        for position, (place, link) in enumerate(ordered):
            is_full = self.usable - before >= MAX_TAKEN or (
                followed and len(self._known) >= MAX_KNOWN
            )
            if taken >= wanted or is_full:
                return ordered[position:]
            url = self.address(link, base)
            if url and hash(key := page_key(url)) not in self._known:
                usable = self.usable
                folder = LANGUAGE_FOLDER.match(key)
                is_translation = folder is not None and folder[1] != self.language
                self._admit(url, key, tier + MAX_ALIKE * is_translation, place, followed)
                taken += 0 if is_translation else self.usable - usable
        return []

    def _admit(self, url: str, key: str, tier: int, place: bytes, followed: bool) -> None:
        if followed:
            shape = hash(NUMBERS.sub("0", key))
            if self._alike[shape] >= MAX_ALIKE:
                return
            tier += self._alike[shape] // TIER
            self._alike[shape] += 1
        self.found += 1
        rejection = ACTION if changes_state(url) else self._skip(url)
        if not rejection or len(self._known) < MAX_KNOWN:
            self._known.add(hash(key))
        if not rejection:
            self.usable += 1
            heapq.heappush(self._pages, (tier, place, url))
            return
        if self._reported < MAX_REPORTED:
            self._reported += 1
            self.ruled_out.append(Candidate(url, rejection))
        if self._hubs < MAX_HUBS and rejection.reason == Reason.URL and not NO_HUB.search(key):
            self._hubs += 1
            heapq.heappush(self.hubs, (tier, self._hubs, url))
