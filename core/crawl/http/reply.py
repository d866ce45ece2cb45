"""A server's answer, unpacked within a limit, or why one request came to nothing."""

import zlib
from dataclasses import dataclass

import brotli
import httpx

from sitelens.core.records.rejection import Reason, Rejection


class FetchError(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail

    @property
    def rejection(self) -> Rejection:
        return Rejection(self.reason, self.detail)


GZIP_MAGIC = b"\x1f\x8b"
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
MAX_LAYERS = 3
COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")


def unpack(data: bytes, encoding: str, limit: int) -> bytes:
    """At most `limit` bytes of what the data holds. Junk after the end is ignored."""
    try:
        if encoding in ("gzip", "x-gzip", "deflate"):
            return zlib.decompressobj(GZIP_OR_ZLIB).decompress(data, limit)
        if encoding == "br":
            return brotli.Decompressor().process(data, output_buffer_limit=limit)[:limit]
    except (zlib.error, brotli.error) as error:
        raise FetchError(Reason.BAD_ENCODING, f"the reply's {encoding} data is damaged") from error
    raise FetchError(Reason.BAD_ENCODING, f"the reply is packed as {encoding}, which we can't read")


def gunzip(data: bytes, limit: int) -> bytes:
    """Go by the magic bytes: a `.gz` file may be plain, and a plain name may be packed twice."""
    for _ in range(MAX_LAYERS):
        if data.startswith(GZIP_MAGIC):
            data = unpack(data, "gzip", limit)
    return data


HTML_TYPES = ("text/html", "application/xhtml+xml")


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: httpx.Headers
    body: bytes = b""
    truncated: bool = False
    """There was more than the limit, and the body is only the start."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308) and "location" in self.headers

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")[:200]

    @property
    def is_html(self) -> bool:
        return self.content_type.lower().startswith(HTML_TYPES)
