"""Decompression that stops at a limit. httpx's own would unpack a bomb whole."""

import zlib

import brotli

from sitelens.core.crawl.failure import FetchError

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
        raise FetchError("bad_encoding", f"the reply's {encoding} data is damaged") from error
    raise FetchError("bad_encoding", f"the reply is packed as {encoding}, which we can't read")


def gunzip(data: bytes, limit: int) -> bytes:
    """Go by the magic bytes: a `.gz` file may be plain, and a plain name may be packed twice."""
    for _ in range(MAX_LAYERS):
        if data.startswith(GZIP_MAGIC):
            data = unpack(data, "gzip", limit)
    return data
