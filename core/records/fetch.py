"""What the crawler hands on."""

from dataclasses import dataclass, field
from enum import StrEnum

from sitelens.core.records.rejection import Rejection
from sitelens.core.records.remedy import Remedy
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
    sheets: tuple[tuple[str, str], ...] = ()
    """The address and text of each of the site's own style sheets that it links to, in order."""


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
    failures: int = 0
    """How many addresses still failed after their retries, in a way that may pass."""
    incomplete: bool = False
    """One of them was wanted for its list of pages, so another try may find more."""
    stopped: tuple[Verdict, str] | tuple[Verdict, str, tuple[Remedy, ...]] | None = None
    """What ended the crawl early, kept so that a rescore can say it too."""
    sellers: tuple[str, ...] = ()
    """The DIRECT lines of ads.txt, each as `google.com, pub-123`."""
    captures: dict[str, str] = field(default_factory=dict)
    """For an archive: each page's URL, with the link to the capture that was fetched."""


class SiteUnavailable(Exception):
    """No more can be fetched from a site. The reason says why, and the remedies what to try."""

    def __init__(self, verdict: Verdict, reason: str, remedies: tuple[Remedy, ...] = ()) -> None:
        super().__init__(verdict, reason, remedies)
        self.verdict = verdict
        self.reason = reason
        self.remedies = remedies

    @property
    def record(self) -> tuple[Verdict, str, tuple[Remedy, ...]]:
        return self.verdict, self.reason, self.remedies

    def __str__(self) -> str:
        return self.reason
