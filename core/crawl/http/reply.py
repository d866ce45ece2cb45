"""A server's answer, unpacked within a limit, or why one request came to nothing."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import brotli
import zstandard

from sitelens.core.records.rejection import Reason, Rejection

GZIP_MAGIC = b"\x1f\x8b"
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
RAW_DEFLATE = -zlib.MAX_WBITS
MAX_LAYERS = 3
COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")
HTML_TYPES = ("text/html", "application/xhtml+xml")
# The two patterns are from the WHATWG's MIME Sniffing standard, section 7.
UNKNOWN_TYPE = re.compile(r"[^/]*$|unknown/unknown|application/unknown|\*/\*", re.IGNORECASE)
HTML_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?"
    rb"<(!--|(!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p"
    rb"|meta|article|main)[\s>])",
    re.IGNORECASE,
)


class FetchError(Exception):
    def __init__(
        self, reason: Reason, detail: str, *, connected: bool = True, looks_local: bool = False
    ) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.connected = connected
        """False if the request was never sent, for want of an address or a connection."""
        self.looks_local = looks_local
        """It is how a machine without a network fails. A dead site can fail that way too."""

    @property
    def may_pass(self) -> bool:
        """Whatever its reason says, another try may well succeed."""
        return self.looks_local

    @property
    def rejection(self) -> Rejection:
        return Rejection(self.reason, self.detail)


class _Damaged(FetchError):
    def __init__(self, encoding: str) -> None:
        super().__init__(Reason.BAD_ENCODING, f"the reply's {encoding} data is damaged")

    @property
    def may_pass(self) -> bool:
        return True


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: Mapping[str, str]
    """Case makes no difference to a name. Of a repeated header, it gives the first."""
    body: bytes = b""
    truncated: bool = False
    """There was more than the limit, and the body is only the start."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def may_pass(self) -> bool:
        """Its status is that of a failure which another try may put right."""
        return self.status in (408, 425, 429) or self.status >= 500

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308) and "location" in self.headers

    @property
    def states_type(self) -> bool:
        return not UNKNOWN_TYPE.match(self.headers.get("content-type", ""))

    @property
    def content_type(self) -> str:
        if not self.states_type and HTML_START.match(self.body, 0, 1024):
            return "text/html"
        # Stray bytes arrive as lone surrogates, which can't be stored or shown.
        return self.headers.get("content-type", "")[:200].encode(errors="replace").decode()

    @property
    def is_html(self) -> bool:
        return self.content_type.lower().startswith(HTML_TYPES)


def decoded(reply: Reply, body: bytes, limit: int) -> Reply:
    """The reply with its body, unpacked as its headers say."""
    headers = (value for name, value in reply.headers.items() if name.lower() == "content-encoding")
    named = map(str.strip, ",".join(headers).lower().split(","))
    # Like browsers, ignore what isn't a compression: servers send "none", "utf-8" and blanks.
    encodings = [name for name in named if name in COMPRESSIONS]
    if len(encodings) > MAX_LAYERS:
        raise FetchError(Reason.BAD_ENCODING, f"the reply is packed {len(encodings)} times over")
    truncated = len(body) > limit
    for encoding in reversed(encodings):
        body = unpack(body, encoding, limit + 1)
        truncated |= len(body) > limit
    return replace(reply, body=body, truncated=truncated)


def unpack(data: bytes, encoding: str, limit: int) -> bytes:
    """At most `limit` bytes of what the data holds."""
    try:
        if encoding in ("gzip", "x-gzip", "deflate"):
            return _inflate(data, limit, may_be_raw=encoding == "deflate")
        if encoding == "br":
            return brotli.Decompressor().process(data, output_buffer_limit=limit)[:limit]
        if encoding == "zstd":
            frames = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
            return frames.read(limit)
    except (zlib.error, brotli.error, zstandard.ZstdError) as error:
        raise _Damaged(encoding) from error
    raise FetchError(Reason.BAD_ENCODING, f"the reply is packed as {encoding}, which we can't read")


def _inflate(data: bytes, limit: int, *, may_be_raw: bool) -> bytes:
    try:
        return zlib.decompressobj(GZIP_OR_ZLIB).decompress(data, limit)
    except zlib.error:
        if not may_be_raw:
            raise
    # Some servers leave out the zlib wrapper that RFC 9110 asks for, and browsers accept that.
    return zlib.decompressobj(RAW_DEFLATE).decompress(data, limit)


def gunzip(data: bytes, limit: int) -> bytes:
    """Go by the magic bytes: a `.gz` file may be plain, and a plain name may be packed twice."""
    for _ in range(MAX_LAYERS):
        if data.startswith(GZIP_MAGIC):
            data = unpack(data, "gzip", limit)
    return data
