"""What to scan."""

import re
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

MAX_LISTED_PAGES = 10

_FACEBOOK = r"/(groups/|(?!profile\.php))[^/]+"
_REDDIT = r"/(r|u|user)/[^/]+"
SHARED_PLATFORMS = {
    "dev.to": r"/[^/]+",
    "discover.hubpages.com": r"/@[^/]+",
    "facebook.com": _FACEBOOK,
    "github.com": r"/[^/]+",
    "gitlab.com": r"/[^/]+",
    "hackernoon.com": r"/u/[^/]+",
    "hubpages.com": r"/@[^/]+",
    "instagram.com": r"/[^/]+",
    "linkedin.com": r"/(in|company)/[^/]+",
    "m.facebook.com": _FACEBOOK,
    "medium.com": r"/(?!(?:p|m|tag|topic)(?:/|$))[^/]+",
    "note.com": r"/[^/]+",
    "old.reddit.com": _REDDIT,
    "open.substack.com": r"/pub/[^/]+",
    "reddit.com": _REDDIT,
    "sites.google.com": r"/(view|site|[^/]+\.[^/]+)/[^/]+",
    "steemit.com": r"/@[^/]+",
    "substack.com": r"/@[^/]+",
    "telegra.ph": r"/[^/]+",
    "tumblr.com": r"/[^/]+",
    "twitter.com": r"/[^/]+",
    "vocal.media": r"/authors/[^/]+",
    "write.as": r"/[^/]+",
    "x.com": r"/[^/]+",
    "youtube.com": r"/(@|c/|channel/|user/)[^/]+",
}
"""Hosts that many unrelated writers share, with the part of a path that names one of them."""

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
    return any(map(public_suffixes().is_public, (host, f"any-writer.{host}"))) or any(
        f".{name}".endswith(f".{host}") for name in (*_UNLISTED_PLATFORMS, *SHARED_PLATFORMS)
    )


def platform_scope(url: str) -> str:
    """The writer's own path if the URL is on a shared platform, or else the empty string."""
    parts = urlsplit(url)
    pattern = SHARED_PLATFORMS.get((parts.hostname or "").removeprefix("www."))
    writer = re.match(pattern, parts.path) if pattern else None
    return writer[0] if writer else ""


def site_key(url: str, scope: str = "") -> str:
    """A site's one name: `example.com`, `127.0.0.1:8700` or `medium.com/@writer`.

    `www.` and the scheme make no difference. A port and a scope do.
    """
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

    @property
    def site(self) -> str:
        return site_key(self.url, self.scope)
