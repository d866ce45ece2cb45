"""What to scan."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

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

    @property
    def site(self) -> str:
        return site_key(self.url, self.scope)
