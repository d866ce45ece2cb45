"""The little that the crawler needs from a page: where it leads, and how much it says."""

import re
from collections.abc import Mapping

from lxml import etree

MAX_BYTES = 2 * 2**20
MAX_LINKS = 5000
FEED_TYPES = ("application/rss+xml", "application/atom+xml")
UNSEEN = ("script", "style", "noscript", "template", "title")
REFRESH = re.compile(r"\s*\d\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)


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
            if link and len(self.links) < MAX_LINKS:
                self.links.append(link)
        elif tag == "script":
            self.has_scripts = True
        elif tag == "base":
            self.base = self.base or attributes.get("href", "")
        elif tag == "link" and attributes.get("type") in FEED_TYPES:
            self.feeds.append(attributes.get("href", ""))
        elif tag == "meta" and attributes.get("http-equiv", "").lower() == "refresh":
            found = REFRESH.match(attributes.get("content", ""))
            # Inside <noscript> it leads to a plea for JavaScript, not to where the site has gone.
            self.refresh = found[1] if found and not self._unseen_depth else self.refresh

    def end(self, tag: str) -> None:
        self._unseen_depth -= tag in UNSEEN

    def data(self, text: str) -> None:
        if not self._unseen_depth:
            self.text_length += len(text.strip())

    def close(self) -> None:
        """lxml requires it."""
