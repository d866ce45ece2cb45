"""What a scan would extract from pages that a user has saved."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from sitelens.core.errors import InputError
from sitelens.core.files import file_text, is_json_lines, records
from sitelens.core.profiles.tokens import tokenizer
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.page import Page
from sitelens.core.worker.extractors import Extractors, extract_fetched


def extract_files(paths: Sequence[Path], url: str, *, strict: bool) -> Iterator[tuple[str, Page]]:
    """Each page, after where it came from. `url` is for those that come without an address.

    Pages are extracted in a child process, under the same time limit as in a scan.
    """
    tokenizer()  # A failure to download it must not look like a bad page.
    extractors = Extractors(partial(extract_fetched, thorough=True))
    with closing(extractors), asyncio.Runner() as runner:
        for path in paths:
            for source, address, html in _pages_in(path):
                body = html.encode(errors="replace")
                fetched = Fetched(address or url, body, "text/html; charset=utf-8")
                yield source, runner.run(extractors.extract(fetched, strict=strict))


def _pages_in(path: Path) -> Iterator[tuple[str, str, str]]:
    if is_json_lines(path):
        place = None
        for place, record in records(path, "html"):
            yield place, str(record.get("url") or ""), record["html"]
        if not place:
            raise InputError(f"{path} is empty.")
    else:
        yield str(path), "", file_text(path)
