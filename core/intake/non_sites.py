"""Rows that look like addresses but name no site to judge: apps, short links, platform posts."""

import re
from functools import cache

from sitelens.core.records.lists import APP, HIDDEN_PLACEMENT, PLATFORM_PAGE, SHORT_LINK, Cell
from sitelens.core.records.target import Target, public_suffixes, writer_pattern

_APP_NAME = re.compile(
    r"mobile ?app(?:lication|category)?\b.{0,3}:|.{1,99} - (?:iOS|Android|Roku|Xbox|PlayStation"
    r"|(?:Amazon Fire|Android|Apple|LG|Samsung|Vizio) TV|Generic CTV) \(",
    re.I,
)
_UNNAMED_PLACEMENT = re.compile(r"unknown|low volume inventory|source_url_hidden", re.I)
_AD_SERVER = re.compile(
    r"(?:.+\.)?(?:anonymous\.google(?:\.com)?|adsenseformobileapps\.com)"
    r"|.+\.(?:googlesyndication\.com|doubleclick\.net)"
)
_APP_STORES = frozenset(
    """play.google.com apps.apple.com itunes.apple.com apps.microsoft.com channelstore.roku.com
    chromewebstore.google.com galaxystore.samsung.com""".split()
)
_SHORTENERS = frozenset(
    """amzn.to bit.ly buff.ly cutt.ly dlvr.it fb.me goo.gl ift.tt is.gd lnkd.in ow.ly rb.gy
    rebrand.ly shorturl.at t.co t.ly tiny.cc tinyurl.com trib.al wp.me""".split()
)
# Anyone may put a page on these, and its address doesn't say who did.
_OPEN_HOSTS = re.compile(
    r"""(?:(?:docs|drive|groups|mail|maps|news|translate)\.)?google\.(?:com?\.)?[a-z]{2,3}
      | (?:web\.)?archive\.(?:org|today|ph|is) | pinterest\.(?:com?\.)?[a-z]{2} | youtu\.be
      | (?:bing|dailymotion|dropbox|imgur|pastebin|scribd|vimeo|open\.spotify)\.com
      | news\.ycombinator\.com | discord\.(?:com|gg) | slideshare\.net | justpaste\.it""",
    re.X,
)
_SITE_ENDINGS = ("com", "org", "net", "edu", "gov")
_RESERVED_ENDINGS = ("example", "invalid", "local", "localhost", "test", "internal", "onion")

_PLACEMENT_COLUMN = re.compile(r"placement|emplacement|inventory|bundle|\bapps?\b", re.I)
_KIND_COLUMN = re.compile(r"\b(?:type?|tipo|environment)\b", re.I)
_NO_WEB_PAGE = re.compile(
    r"\bapps?\b|applic|aplica|youtube|\bctv\b|connected tv|google products", re.I
)
_WEB_PAGE = re.compile(r"web|site|browser", re.I)


def kind_columns(names: list[Cell]) -> list[int]:
    """In a placement report, the columns that say whether a row is a site or an app."""
    if not any(_PLACEMENT_COLUMN.search(str(name)) for name in names):
        return []
    return [index for index, name in enumerate(names) if _KIND_COLUMN.search(str(name))]


def is_app_row(cell: str, kinds: list[str]) -> bool:
    return bool(_APP_NAME.match(cell)) or any(
        _NO_WEB_PAGE.search(kind) and not _WEB_PAGE.search(kind) for kind in kinds
    )


def is_unnamed_placement(cell: str, column: str) -> bool:
    """Whether an ad report's row stands for sites that it doesn't name."""
    return bool(_UNNAMED_PLACEMENT.fullmatch(cell) and _PLACEMENT_COLUMN.search(column))


def why_no_site(target: Target, *, whole_site: bool) -> str | None:
    """With `whole_site`, the target would stand for more than the page or path that it names."""
    host = target.host.removeprefix("www.")
    if _AD_SERVER.fullmatch(host):
        return HIDDEN_PLACEMENT
    if not target.url.split("/", 3)[3].partition("?")[0]:
        return APP if not target.scheme_given and _is_app_id(target.host) else None
    if host in _APP_STORES:
        return APP
    if host in _SHORTENERS:
        return SHORT_LINK
    if whole_site and not target.scope and (writer_pattern(host) or _OPEN_HOSTS.fullmatch(host)):
        return PLATFORM_PAGE
    return None


def has_known_ending(host: str) -> bool:
    """Tells example.com from the likes of "Mr.Smith" in a sentence."""
    ending = host.rpartition(".")[2]
    return not ending.isalpha() or ending in _RESERVED_ENDINGS or _is_top_level(ending)


@cache
def _is_top_level(label: str) -> bool:
    # Some countries, such as South Africa, are listed only by their second level.
    return len(label) == 2 or public_suffixes().is_public(label)


def _is_app_id(host: str) -> bool:
    """An app's ID is a domain written backwards: com.example.games, uk.co.example.news."""
    first, *rest = host.split(".")
    if not rest or rest[-1] in _SITE_ENDINGS or rest[-1] in _RESERVED_ENDINGS:
        return False
    if first not in ("com", "org", "net", "air") and not (len(first) == 2 and first.isalpha()):
        return False
    if rest[-1] == "android" or not has_known_ending(host):
        return True
    if first == "com":  # But com.au and com.example.co.uk read forwards.
        return len(rest) > 1 and not public_suffixes().is_public(".".join(rest[-2:]))
    backwards = first in ("org", "net") or rest[0] in ("co", "com")
    return backwards and len(rest) > 1 and len(rest[-1]) > 2
