"""What a scan would extract from pages that a user has saved."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sitelens.core.errors import InputError
from sitelens.core.files import file_text, is_json_lines, records
from sitelens.core.pipeline.page import extract_page
from sitelens.core.records.page import Page


def extract_files(paths: Sequence[Path], url: str, *, strict: bool) -> Iterator[tuple[str, Page]]:
    """Each page, after where it came from. `url` is for those that come without an address."""
    for path in paths:
        for source, address, html in _pages_in(path):
            body, kind = html.encode(errors="replace"), "text/html; charset=utf-8"
            yield source, extract_page(address or url, body, kind, strict=strict, thorough=True)


def _pages_in(path: Path) -> Iterator[tuple[str, str, str]]:
    if is_json_lines(path):
        place = None
        for place, record in records(path, "html"):
            yield place, str(record.get("url") or ""), record["html"]
        if not place:
            raise InputError(f"{path} is empty.")
    else:
        yield str(path), "", file_text(path)
