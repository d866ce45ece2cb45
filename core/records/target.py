"""What to scan."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

MAX_LISTED_PAGES = 10

# First folders that are a platform's own, and so name no writer.
_NOT_A_NAME = (
    r"(?!(?:[ipm]|about|amp|events|explore|hashtag|home|intent|login|marketplace|photos?|pin|reels?"
    r"|search|share|sharer|stories|t|tagged|tags?|topics?|watch|[^/]*\.php)(?:/|$))"
)
_NAME = rf"/{_NOT_A_NAME}[^/]+"
_HANDLE = r"/@[^/]+"
SHARED_PLATFORMS = {
    "bsky.app": r"/profile/[^/]+",
    "dev.to": _NAME,
    "discover.hubpages.com": _HANDLE,
    "facebook.com": rf"/groups/[^/]+|{_NAME}",
    "gist.github.com": _NAME,
    "github.com": _NAME,
    "gitlab.com": _NAME,
    "hackernoon.com": r"/u/[^/]+",
    "hubpages.com": _HANDLE,
    "instagram.com": _NAME,
    "issuu.com": _NAME,
    "linkedin.com": r"/(in|company)/[^/]+",
    "linktr.ee": _NAME,
    "medium.com": _NAME,
    "note.com": _NAME,
    "open.substack.com": r"/pub/[^/]+",
    "patreon.com": rf"/c/[^/]+|(?!/posts/){_NAME}",
    "pinterest.com": _NAME,
    "qiita.com": _NAME,
    "quora.com": r"/profile/[^/]+",
    "reddit.com": r"/(r|u|user)/[^/]+",
    "sites.google.com": r"/(view|site|[^/]+\.[^/]+)/[^/]+",
    "steemit.com": _HANDLE,
    "substack.com": _HANDLE,
    "t.me": rf"/s/[^/]+|{_NAME}",
    "telegra.ph": r"/[^/]+",
    "threads.com": _HANDLE,
    "threads.net": _HANDLE,
    "tiktok.com": _HANDLE,
    "tumblr.com": _NAME,
    "twitter.com": _NAME,
    "vocal.media": r"/authors/[^/]+",
    "write.as": _NAME,
    "x.com": _NAME,
    "youtube.com": r"/(@|c/|channel/|user/)[^/]+",
    "zenn.dev": _NAME,
}
"""Hosts that many unrelated writers share, with the part of a path that names one of them."""

_PLAIN_HOST = re.compile(r"https?://(?:www\.)?+([a-z0-9.-]*[a-z0-9])/")
# The same platforms, for a country or a phone: uk.linkedin.com, m.youtube.com.
_EDITION = re.compile(
    r"(?:[a-z]{2}(?:-[a-z]{2})?|m|mobile|new|old|web)\."
    r"((?:facebook|instagram|linkedin|pinterest|quora|reddit|tiktok|twitter|x|youtube)\.com)"
)

# Each subdomain of these is another writer, though the Public Suffix List doesn't say so.
_UNLISTED_PLATFORMS = frozenset(
    """beehiiv.com dreamwidth.org ghost.io hashnode.dev livejournal.com micro.blog neocities.org
    over-blog.com quora.com squarespace.com typepad.com weebly.com wordpress.com""".split()
)


@cache
def public_suffixes() -> PublicSuffixList:
    """The copy of the Public Suffix List that comes with the package. It is never downloaded."""
    return PublicSuffixList(accept_unknown=False)


def is_platform(host: str) -> bool:
    """Whether unrelated writers publish at this name or under it."""
    # The made-up label finds wildcard entries, such as `*.hosting.example`.
    if writer_pattern(host) or any(map(public_suffixes().is_public, (host, f"any-writer.{host}"))):
        return True
    return any(
        f".{name}".endswith(f".{host}") for name in (*_UNLISTED_PLATFORMS, *SHARED_PLATFORMS)
    )


def writer_pattern(host: str) -> str | None:
    """The part of a path that names a writer, if the host is one of `SHARED_PLATFORMS`."""
    edition = _EDITION.fullmatch(host)
    return SHARED_PLATFORMS.get(edition[1] if edition else host.removeprefix("www."))


def platform_scope(url: str) -> str:
    """The writer's own path if the URL is on a shared platform, or else the empty string."""
    parts = urlsplit(url)
    pattern = writer_pattern(parts.hostname or "")
    writer = re.match(pattern, parts.path) if pattern else None
    return writer[0] if writer else ""


@lru_cache(maxsize=1024)
def site_key(url: str, scope: str = "") -> str:
    """A site's one name: `example.com`, `127.0.0.1:8700` or `medium.com/@writer`.

    `www.` and the scheme make no difference. A port and a scope do.
    """
    if plain := _PLAIN_HOST.match(url):  # Nearly every address, and a list may hold millions.
        return plain[1] + scope.rstrip("/")
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".").removeprefix("www.")
    name = f"[{host}]" if ":" in host else host
    port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    return name + port + scope.rstrip("/")


@dataclass(frozen=True)
class Target:
    host: str
    """Lower case and ASCII, with any `www.` as it was given, and no port."""
    url: str
    """The address as given, made absolute."""
    scheme_given: bool = False
    scope: str = ""
    """A path such as `/@writer`, if only the pages under it are to be judged."""
    pages: tuple[str, ...] = ()
    """Hand-picked URLs to score, in place of a sample."""
    row: int | None = None
    """The row of the list that it came from, counted from 1."""
    listed: tuple[str, ...] = ()
    """The first `MAX_LISTED_PAGES` pages, other than front pages, that a list gave for the site.

    Each gets a label of its own, and none counts in the site's sample for being listed.
    """
    warc: str = ""
    """The folder of a WARC index, if its pages come from saved files and not from the web."""

    @property
    def site(self) -> str:
        return site_key(self.url, self.scope)
