"""What the crawler hands on."""

from dataclasses import dataclass
from enum import StrEnum

from sitelens.core.records.rejection import Rejection
from sitelens.core.records.verdict import Verdict


class Source(StrEnum):
    LIVE = "live"
    WAYBACK = "wayback"
    COMMONCRAWL = "commoncrawl"


@dataclass(frozen=True)
class Candidate:
    """A page that might be worth fetching."""

    url: str
    rejection: Rejection | None = None
    """Set if its address alone rules it out. Fetching it then returns this, with no request."""


@dataclass(frozen=True)
class Fetched:
    url: str
    """Where redirects ended. For an archived page, its address on the site."""
    body: bytes
    content_type: str
    rendered: bool = False
    """The body is what a browser made of the page."""


@dataclass(frozen=True)
class CrawlSummary:
    site: str
    """The site key after any move to another domain. The verdict belongs to it."""
    url: str
    """The front page, where it was found."""
    host: str
    found_by: tuple[str, ...] = ()
    """Some of `sitemap`, `feed`, `links`, `wayback`, `commoncrawl` and `list`."""
    urls_found: int = 0
    """Distinct addresses seen so far. A large site has more."""
    sitemap_dates: tuple[tuple[str, int], ...] = ()
    """Each day that the sitemaps give as a last change, in order, with its number of pages."""
    notes: tuple[str, ...] = ()
    """Sentences for the analyst: a move, a slow Crawl-delay, a limit that was reached."""
    incomplete: bool = False
    """A list of pages couldn't be had this time, so another try may find more."""
    stopped: tuple[Verdict, str] | None = None
    """What ended the crawl early, kept so that a rescore can say it too."""


class SiteUnavailable(Exception):
    """No more can be fetched from a site. The reason says why and what to do next."""

    def __init__(self, verdict: Verdict, reason: str) -> None:
        super().__init__(verdict, reason)
        self.verdict = verdict
        self.reason = reason

    def __str__(self) -> str:
        return self.reason
