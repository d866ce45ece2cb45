"""The records of a WARC file, each found again by its offset.

warcio parses a record, but it can't get past a damaged one, so the file is cut into records here.
"""

import base64
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from multidict import CIMultiDict
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeadersParserException

from sitelens.core.crawl.http.client import MAX_PAGE_BYTES
from sitelens.core.crawl.http.reply import GZIP_MAGIC, HTML_START, Reply, decoded
from sitelens.core.crawl.urls import normalise

CHUNK = 2**15
MAX_RECORD_BYTES = MAX_PAGE_BYTES + 2**17  # The rest of a longer record is passed over.
MAX_GAP = 64  # Between records. The standard asks for two line breaks.
GZIP = zlib.MAX_WBITS | 16
VERSION = rb"WARC/\d\.\d{1,2}\r?\n"
RECORD_START = re.compile(GZIP_MAGIC + b"\x08|" + VERSION)
HEADER = re.compile(VERSION + rb".*?\r?\n\r?\n", re.DOTALL)
LENGTH = re.compile(rb"^content-length:[ \t]*(\d{1,15})\s*$", re.IGNORECASE | re.MULTILINE)
DIGEST = re.compile(rb"^warc-block-digest:[ \t]*(sha1|sha256):(\S+)", re.IGNORECASE | re.MULTILINE)
UNPARSABLE = (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError, StopIteration)


class DamagedRecord(Exception):
    pass


@dataclass(frozen=True)
class SavedReply:
    reply: Reply
    """As it came from the server, so its body may still be chunked or compressed."""
    saved_at: str
    """ISO 8601, in UTC."""

    def unpacked(self) -> Reply:
        reply, body = self.reply, self.reply.body
        if "chunked" in reply.headers.get("transfer-encoding", "").lower():
            body = ChunkedDataReader(io.BytesIO(body)).read()
        # Some crawlers unpack the body and leave the header that says it is packed.
        if HTML_START.match(body, 0, 1024):
            return replace(reply, body=body, truncated=len(body) > MAX_PAGE_BYTES)
        return decoded(reply, body, MAX_PAGE_BYTES)


def saved_replies(file: BinaryIO) -> Iterator[tuple[int, SavedReply | DamagedRecord | None]]:
    """Each record's offset and what it holds, which is None for anything but a web reply."""
    end, offset = file.seek(0, io.SEEK_END), 0
    while offset < end:
        try:
            data, following = _cut(file, offset)
            yield offset, _parse(data)
        except DamagedRecord as damage:
            yield offset, damage
            following = _next_start(file, offset + 1, end)
        offset = following


def reply_at(file: BinaryIO, offset: int) -> SavedReply | None:
    return _parse(_cut(file, offset)[0])


def is_packed_whole(file: BinaryIO) -> bool:
    """Whether the file was gzipped in one piece, so that its records have no offsets."""
    try:
        start = zlib.decompressobj(GZIP).decompress(_bytes_at(file, 0, 2**20), 2**22)
        if start.startswith(GZIP_MAGIC):
            return True
        return start[_sizes(start)[1] :].lstrip().startswith(b"WARC/")
    except (zlib.error, DamagedRecord):
        return False


def _cut(file: BinaryIO, offset: int) -> tuple[bytes, int]:
    """The record at this offset, and the offset of the next."""
    start = _bytes_at(file, offset, CHUNK)
    if start.startswith(GZIP_MAGIC):
        data, unpacked, following = _gzip_member(file, offset)
        if not 0 <= unpacked - _sizes(data)[1] <= MAX_GAP:
            raise DamagedRecord
        return data, following
    header, size = _sizes(start)
    data = _bytes_at(file, offset, min(size, MAX_RECORD_BYTES))
    after = _bytes_at(file, offset + size, MAX_GAP)
    gap = len(after) - len(after.lstrip(b"\r\n"))
    # A record that was cut short runs on into the next, and may happen to end at a line break.
    runs_on = not b"WARC/".startswith(after[gap:][:5]) and re.search(VERSION, data[header:])
    if (
        not gap
        or runs_on
        or (len(data) == size and not _matches_digest(data[:header], data[header:]))
    ):
        raise DamagedRecord
    return data, offset + size + gap


def _gzip_member(file: BinaryIO, offset: int) -> tuple[bytes, int, int]:
    """The start of what it holds, the size of all that it holds, and the offset after it."""
    file.seek(offset)
    unpacker, data, size = zlib.decompressobj(GZIP), bytearray(), 0
    while not unpacker.eof:
        if not (packed := file.read(CHUNK)):
            raise DamagedRecord
        try:
            more = unpacker.decompress(packed)
        except zlib.error:
            raise DamagedRecord from None
        data += more[: MAX_RECORD_BYTES - len(data)]
        size += len(more)
    return bytes(data), size, file.tell() - len(unpacker.unused_data)


def _sizes(data: bytes) -> tuple[int, int]:
    """The bytes in a record's header, and in the header and block together."""
    header = HEADER.match(data, 0, CHUNK)
    if not header or not (length := LENGTH.search(header[0])):
        raise DamagedRecord
    return header.end(), header.end() + int(length[1])


def _matches_digest(header: bytes, block: bytes) -> bool:
    """A gzipped record has a checksum. A plain one has only this, if its writer gave one."""
    if not (stated := DIGEST.search(header)):
        return True
    digest = hashlib.new(stated[1].decode().lower(), block).digest()
    spellings = (base64.b16encode(digest), base64.b32encode(digest), base64.b64encode(digest))
    return stated[2].upper().rstrip(b"=") in {each.upper().rstrip(b"=") for each in spellings}


def _next_start(file: BinaryIO, offset: int, end: int) -> int:
    while offset < end:
        # The chunks overlap, so that no start is cut in two.
        for found in RECORD_START.finditer(_bytes_at(file, offset, CHUNK + 16)):
            at = offset + found.start()
            if not found[0].startswith(GZIP_MAGIC) or _unpacks_to_record(file, at):
                return at
        offset += CHUNK
    return end


def _unpacks_to_record(file: BinaryIO, offset: int) -> bool:
    try:
        return zlib.decompressobj(GZIP).decompress(_bytes_at(file, offset, 2048), 5) == b"WARC/"
    except zlib.error:
        return False


def _bytes_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def _parse(data: bytes) -> SavedReply | None:
    try:
        record = next(WARCIterator(io.BytesIO(data)))
    except (*UNPARSABLE, AttributeError):  # warcio fails so on a reply that names no address.
        raise DamagedRecord from None
    if record.rec_type not in ("response", "resource"):
        return None
    if not (url := normalise(record.rec_headers.get_header("WARC-Target-URI", ""))):
        return None
    status, headers = "200", [("content-type", record.content_type or "")]
    if record.rec_type == "response":
        if not record.http_headers:
            return None
        status, headers = record.http_headers.get_statuscode(), record.http_headers.headers
    if not re.fullmatch(r"[0-9]{3}", status):
        raise DamagedRecord
    reply = Reply(url, int(status), CIMultiDict(headers), record.raw_stream.read())
    return SavedReply(reply, record.rec_headers.get_header("WARC-Date", "")[:30])
