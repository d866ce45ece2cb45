"""What a page says about itself: title, canonical address and schema.org types."""

import re
from dataclasses import dataclass
from urllib.parse import urljoin

from lxml import etree

from sitelens.core.extract.disguises import undisguise
from sitelens.core.extract.markup import Element
from sitelens.core.extract.outline import Outline

_SCHEMA_TYPE = re.compile(r'"@type"\s*:\s*(\[[^\]]{0,200}\]|"[^"]{0,80}")')
_ITEM_TYPES = etree.XPath("//@itemtype")
_LONGEST_TITLE = 300


@dataclass(frozen=True)
class Metadata:
    title: str
    canonical: str | None
    tags: dict[str, str]
    """The first value of each <meta> name."""
    linked_data: str
    schema_types: list[str]


def metadata(root: Element, page: Outline, url: str) -> Metadata:
    tags: dict[str, str] = {}
    scripts, canonical, title = [], None, ""
    for element in root.iter("meta", "script", "link", "title"):
        get = element.get
        if element.tag == "meta":
            if (name := get("property") or get("name") or get("itemprop")) and get("content"):
                tags.setdefault(name.lower(), get("content"))
        elif element.tag == "title":
            title = title or element.text or ""
        elif get("type") == "application/ld+json":
            scripts.append(element.text or "")
        elif get("rel") == "canonical" and get("href"):
            canonical = canonical or _absolute(url, get("href"))
    linked_data = "\n".join(scripts)
    types = [
        name for found in _SCHEMA_TYPE.findall(linked_data) for name in re.findall(r"\w+", found)
    ]
    types += [item.rstrip("/").rpartition("/")[2] for item in _ITEM_TYPES(root)]
    title = " ".join(undisguise((tags.get("og:title") or title)[:1000]).text.split())
    headings = [block.text for block in page.blocks if block.box.tag == "h1"]
    # The heading is the title without the site's name, unless it is the site's name.
    title = next((h for h in headings if title.startswith(h)), title or next(iter(headings), ""))
    return Metadata(title[:_LONGEST_TITLE], canonical, tags, linked_data, types)


def _absolute(url: str, href: str) -> str | None:
    try:
        found = urljoin(url, href.strip())
    except ValueError:
        return None
    return found if found.startswith(("http://", "https://")) else None
