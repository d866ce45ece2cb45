"""One address, as a person or a tool writes it, to a target."""

import ipaddress
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

import idna

from sitelens.core.errors import InputError
from sitelens.core.intake.wrappers import wrapped_address
from sitelens.core.records.target import MAX_LISTED_PAGES, Target, platform_scope, writer_pattern

MAX_ADDRESS_LENGTH = 4096
MAX_HOST_LENGTH = 253
MAX_WRAPPINGS = 4

_DEFANGED = [
    (re.compile(r" ?[\[({](\.|dot)[\])}] ?", re.I), "."),
    (re.compile(r"\[(://|:)\]"), r"\1"),
    (re.compile(r"\bh(?:xx|\[tt\])p(s?)(?=:)", re.I), r"http\1"),
]
_ADDRESS = re.compile(
    r"""(?:(?P<scheme>[a-z][a-z0-9+-]*)://
        |//
        |(?:sc-domain|domain|site):  # Search Console, Google's disavow files, search boxes
        )?
        (?:\*?\.)?
        (?P<host>\[[0-9a-f:.]+\]|[^\s/?#:\[\]\\]+)
        (?::(?P<port>[0-9]{1,9}))?
        (?P<path>[/?][^#\x00-\x1f]*)?
        (?:\#.*)?""",
    re.I | re.X,
)
_LABELS = re.compile(r"(?:[a-z0-9_][a-z0-9_-]{0,62}\.)*(?:[a-z]{2,63}|xn--[a-z0-9-]{1,59})")
# Endings that are no top-level domain, so that a column of file names isn't taken for sites.
_FILE_NAME = re.compile(
    r"\.(aspx?|css|[ct]sv|docx?|exe|gif|html?|jpe?g|js|json|pdf|php|png|pptx?|svg|txt|webp|xlsx?"
    r"|xml)$"
)
_FRONT_PAGE = re.compile(r"/?(?:index\.\w+)?(?:\?(?:(?:utm_\w+|ref|\w*clid)=[^&]*&?)*)?")
_WRAPPING = " \t\r\n\x00\"'`<>“”‘’«»\xa0\u200b\u200e\u200f\u2060\u3000\ufeff"


class NotAnAddress(InputError):
    def __init__(self, text: str, reason: str = "not a domain or URL") -> None:
        shown = text if len(text) <= 60 else text[:59] + "…"
        super().__init__(f"Can't scan {shown!r}: it is {reason}.")
        self.reason = reason


def refang(text: str) -> str:
    """Undo the ways that security reports make an address unclickable."""
    for pattern, plain in _DEFANGED:
        text = pattern.sub(plain, text)
    return text


def parse_target(text: str, *, row: int | None = None) -> Target:
    """Read a domain, a URL or an IP address, with or without a port.

    A redirector's, an archive's or a translator's address stands for the address inside it.
    """
    target = _as_written(text, row)
    for _ in range(MAX_WRAPPINGS):
        if not (inner := wrapped_address(target.host, target.url)):
            break
        try:
            target = _as_written(inner, row)
        except InputError:
            raise NotAnAddress(text, "a redirect or a copy that names no site") from None
    return target


def _as_written(text: str, row: int | None) -> Target:
    address = text.strip(_WRAPPING)
    if not address:
        raise InputError("Give a domain or URL, such as example.com.")
    if len(address) > MAX_ADDRESS_LENGTH:
        raise NotAnAddress(text, f"over {MAX_ADDRESS_LENGTH:,} characters long")
    if not address.isascii():
        address = _plain_punctuation(address)
    if "[" in address or "(" in address or "{" in address or address[1:3].lower() == "xx":
        address = refang(address)
    parts = _ADDRESS.fullmatch(address)
    if not parts:
        if re.search(r"//[^/]*@", address):
            raise NotAnAddress(address.rpartition("@")[2], "an address with a password in it")
        raise NotAnAddress(text)
    scheme, port = (parts["scheme"] or "").lower(), parts["port"]
    if scheme not in ("", "http", "https"):
        raise NotAnAddress(text, "not an http or https address")
    if "@" in parts["host"]:
        raise NotAnAddress(text, "an email address or a login")
    if port and not 0 < int(port) < 65536:
        raise NotAnAddress(text, "on a port that doesn't exist")
    host = _ascii_host(parts["host"])
    # One word is a host only where a scheme or a port says so: http://localhost.
    if not host or not (scheme or port or "." in host or ":" in host):
        raise NotAnAddress(text)
    if not scheme and _FILE_NAME.search(host):
        raise NotAnAddress(text, "a file name")
    path = (parts["path"] or "").replace(" ", "%20").removeprefix("/")
    url = f"{scheme or 'https'}://{host}{f':{int(port)}' if port else ''}/{path}"
    scope = platform_scope(url) if path and writer_pattern(host) else ""
    return Target(host.strip("[]"), url, scheme_given=bool(scheme), scope=scope, row=row)


def under_its_path(target: Target) -> Target:
    """The same target, judged only by the pages under the path of its address."""
    return replace(target, scope=urlsplit(target.url).path.rstrip("/"))


def is_front_page(target: Target) -> bool:
    path = "/" + target.url.split("/", 3)[3]
    return bool(_FRONT_PAGE.fullmatch(path.removeprefix(target.scope)))


def with_their_pages(targets: Sequence[Target]) -> list[Target]:
    """Each target with the pages that any of them names on its site, so that one scan serves."""
    pages: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for target in targets:
        if not is_front_page(target):
            pages[target.site][target.url] = None
    listed = {site: tuple(urls)[:MAX_LISTED_PAGES] for site, urls in pages.items()}
    return [replace(t, listed=listed[t.site]) if t.site in listed else t for t in targets]


def _plain_punctuation(address: str) -> str:
    """Narrow an address typed in full width. In any other, the path must stay as it is."""
    return address if "/" in address else unicodedata.normalize("NFKC", address)


def _ascii_host(name: str) -> str | None:
    try:
        if name.startswith("["):
            return f"[{ipaddress.IPv6Address(name[1:-1])}]"
        name = unquote(name)  # Some exports write bücher.de as b%C3%BCcher.de.
        if not name.isascii():
            name = idna.encode(name, uts46=True).decode()
        host = name.lower().removesuffix(".")
        if len(host) <= MAX_HOST_LENGTH and _LABELS.fullmatch(host):
            return host
        return str(ipaddress.IPv4Address(host))
    except ValueError:
        return None
