"""One spelling for each address."""

import hashlib
import re
from functools import lru_cache
from ipaddress import IPv6Address
from urllib.parse import quote, unquote, urljoin, urlsplit

import idna

MAX_URL_LENGTH = 2000
DEFAULT_PORTS = {"http": 80, "https": 443}
HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# Most addresses need no change, and this finds that out in a tenth of the time.
PLAIN_URL = re.compile(rf"https?://{HOST_NAME.pattern}(?=/)(/[\w~-][\w.~-]*)*/?", re.ASCII)
INDEX_FILE = re.compile(r"/index\.(html?|php)$")
TRACKING = re.compile(
    r"(utm_\w*|mtm_\w*|pk_\w*|_hs\w+|_ga|_gl|(fb|g|d|ms|y|tt)clk?id|[gw]braid|srsltid|igshid"
    r"|mc_[ce]id|mkt_tok|ref_src|replytocom|phpsessid|jsessionid)(=|$)"
    r"|(ref|source|share)=\D",  # ?ref=123 may well name a page.
    re.IGNORECASE,
)


def normalise(link: str, base: str = "") -> str | None:
    """The link as an absolute ASCII web address, or None if it can't be one.

    Credentials and the fragment are dropped.
    """
    if len(link) > MAX_URL_LENGTH:
        return None
    if PLAIN_URL.fullmatch(link):
        return link
    try:
        parts = urlsplit(urljoin(base, link.strip()))
        if parts.scheme not in DEFAULT_PORTS or parts.port == 0:
            return None
        port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
        path = _without_dots(_quoted(parts.path))
        query = f"?{_quoted(parts.query)}" if parts.query else ""
        url = f"{parts.scheme}://{_ascii_host(parts.hostname or '')}{port}{path}{query}"
    except ValueError:
        return None
    return url if len(url) <= MAX_URL_LENGTH else None


def _ascii_host(host: str) -> str:
    if ":" in host:
        return f"[{IPv6Address(host.partition('%')[0])}]"
    name = (host if host.isascii() else idna.encode(host, uts46=True).decode()).removesuffix(".")
    if not HOST_NAME.fullmatch(name := name.lower()):
        raise ValueError(host)
    return name


def _quoted(text: str) -> str:
    return quote(text, safe="%/?:@!$&'()*+,;=")


def _without_dots(path: str) -> str:
    """Resolve `..` as the server will, so that it can't slip past robots.txt or a scope."""
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        dots = segment.lower().replace("%2e", ".")
        if dots == "..":
            del kept[-1:]
        elif dots != ".":
            kept.append(segment)
    return "/" + "/".join(kept)


def origin_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


@lru_cache(maxsize=1024)
def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def path_of(url: str) -> str:
    return urlsplit(url).path


def untracked(url: str) -> str:
    """The URL without the parameters that only say how the reader got there."""
    address, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair and not TRACKING.match(pair))
    return f"{address}?{kept}" if kept else address


def on_origin(url: str, origin: str) -> str:
    return origin + url.removeprefix(origin_of(url))


@lru_cache(maxsize=1024)  # It is asked for several times on each request.
def page_key(url: str) -> str:
    """What the spellings of one page on one site have in common."""
    parts = urlsplit(untracked(url))
    path = INDEX_FILE.sub("", unquote(parts.path, errors="backslashreplace")).rstrip("/")
    return f"{path}?{'&'.join(sorted(parts.query.split('&')))}"


def in_scope(url: str, scope: str) -> bool:
    return f"{unquote(path_of(url))}/".startswith(f"{unquote(scope).rstrip('/')}/")


def draw_order(url: str, seed: int) -> bytes:
    """The URL's place in the seeded order, whatever other URLs there are."""
    path = url.split("/", 3)[-1]
    return hashlib.blake2b(f"{seed} {path}".encode(errors="replace"), digest_size=8).digest()
