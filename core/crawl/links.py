"""The little that the crawler needs from a page: where it leads, and how much it says."""

import re
from collections.abc import Mapping

from lxml import etree

MAX_BYTES = 2 * 2**20
MAX_LINKS = 5000
FEED_TYPES = ("application/rss+xml", "application/atom+xml")
UNSEEN = ("script", "style", "noscript", "template", "title")
# From the HTML standard: any delay, then an optional separator, `url=` and quote.
REFRESH = re.compile(
    r"""\s*[\d.]+(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)
LANGUAGE = re.compile(rb"""<html\b[^>]{0,1000}?\slang\s*=\s*["']?([a-z]{2})\b""", re.IGNORECASE)
# Frameworks put these on a link that stands for a button.
ACTION_ATTRIBUTES = ("data-method", "data-turbo-method", "data-confirm", "hx-post", "hx-delete")


def refresh_target(content: str) -> str:
    """Where a meta refresh or a Refresh header leads, if anywhere."""
    found = REFRESH.match(content[:4000])
    return (found[1] or found[2] or found[3] or "").strip() if found else ""


def declared_language(html: bytes) -> str:
    found = LANGUAGE.search(html, 0, 2**14)
    return found[1].decode().lower() if found else ""


def _is_action(link: str, attributes: Mapping[str, str]) -> bool:
    """Shops and forums mark their buttons nofollow, and pass what to do in the query."""
    if "?" in link and "nofollow" in attributes.get("rel", "").lower():
        return True
    return any(name in attributes for name in ACTION_ATTRIBUTES)


class PageLinks:
    """An lxml parser target, so that no tree is built. Links are as the page spells them."""

    def __init__(self, html: bytes) -> None:
        self.base = ""
        self.links: list[str] = []
        self.feeds: list[str] = []
        self.refresh = ""
        self.has_scripts = False
        self.text_length = 0
        self._unseen_depth = 0
        if html:
            etree.fromstring(html[:MAX_BYTES], etree.HTMLParser(target=self, encoding="utf-8"))

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._unseen_depth += tag in UNSEEN
        if tag in ("a", "area", "frame"):
            link = attributes.get("href") or attributes.get("src")
            if link and len(self.links) < MAX_LINKS and not _is_action(link, attributes):
                self.links.append(link)
        elif tag == "script":
            self.has_scripts = True
        elif tag == "base":
            self.base = self.base or attributes.get("href", "")
        elif tag == "link" and attributes.get("type") in FEED_TYPES:
            self.feeds.append(attributes.get("href", ""))
        elif tag == "meta" and attributes.get("http-equiv", "").strip().lower() == "refresh":
            # Inside <noscript> it leads to a plea for JavaScript, not to where the site has gone.
            link = "" if self._unseen_depth else refresh_target(attributes.get("content", ""))
            self.refresh = self.refresh or link

    def end(self, tag: str) -> None:
        self._unseen_depth -= tag in UNSEEN

    def data(self, text: str) -> None:
        if not self._unseen_depth:
            self.text_length += len(text.strip())

    def close(self) -> None:
        """lxml requires it."""
