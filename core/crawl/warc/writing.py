"""Pages written as a WARC file, so that the evidence outlives the site."""

import io
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import BinaryIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from sitelens.core.records.fetch import Fetched

HOW_IT_WAS_MADE = (
    "Each page is as it was fetched, with any compression undone, and style sheets are in UTF-8."
    " Sitelens keeps no HTTP header"
    " but Content-Type, so the status line and Content-Length were written afresh. A resource"
    " record holds a page as a browser showed it once its scripts had run."
)


def write_warc(
    out: BinaryIO, pages: Iterable[tuple[Fetched, datetime]], about: Mapping[str, str]
) -> int:
    """Write each page with the time it was fetched, gzipped by record. Returns how many."""
    writer = WARCWriter(out, gzip=True)
    fields = {"software": "Sitelens", **about, "description": HOW_IT_WAS_MADE}
    writer.write_record(writer.create_warcinfo_record("", fields))
    written, sheets_written = 0, set()
    for page, fetched_at in pages:
        _write(writer, page, fetched_at)
        written += 1
        # The sheets decide what text is hidden, so the same verdict can't be had without them.
        for url, text in page.sheets:
            if url not in sheets_written:
                sheets_written.add(url)
                _write(writer, Fetched(url, text.encode(), "text/css; charset=utf-8"), fetched_at)
    return written


def _write(writer: WARCWriter, page: Fetched, fetched_at: datetime) -> None:
    content_type = "".join(c for c in page.content_type if " " <= c <= "~") or "text/html"
    sent = [("Content-Type", content_type), ("Content-Length", str(len(page.body)))]
    record = writer.create_warc_record(
        page.url,
        "resource" if page.rendered else "response",
        payload=io.BytesIO(page.body),
        length=len(page.body),
        warc_content_type=content_type if page.rendered else "",
        warc_headers_dict={"WARC-Date": f"{fetched_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"},
        http_headers=None if page.rendered else StatusAndHeaders("200 OK", sent, "HTTP/1.1"),
    )
    writer.write_record(record)
