"""What a scan would extract from pages that a user has saved."""

import asyncio
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from sitelens.core.errors import InputError
from sitelens.core.files import file_text, is_json_lines, records
from sitelens.core.profiles.tokens import tokenizer
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.page import Page
from sitelens.core.worker.extractors import Extractors, extract_fetched

PAGES_AHEAD = 16  # Enough to keep every child process busy.


def extract_files(paths: Sequence[Path], url: str, *, strict: bool) -> Iterator[tuple[str, Page]]:
    """Each page, after where it came from. `url` is for those that come without an address.

    Pages are extracted in child processes, under the same time limit as in a scan.
    """
    tokenizer()  # A failure to download it must not look like a bad page.
    extractors = Extractors(partial(extract_fetched, thorough=True))
    ahead: deque[tuple[str, asyncio.Task[Page]]] = deque()
    with closing(extractors), asyncio.Runner() as runner:
        loop = runner.get_loop()

        def finished(leaving: int) -> Iterator[tuple[str, Page]]:
            while len(ahead) > leaving:
                source, task = ahead.popleft()
                yield source, loop.run_until_complete(task)

        try:
            for source, address, html in chain.from_iterable(map(_pages_in, paths)):
                body = html.encode(errors="replace")
                fetched = Fetched(address or url, body, "text/html; charset=utf-8")
                ahead.append((source, loop.create_task(extractors.extract(fetched, strict=strict))))
                yield from finished(leaving=PAGES_AHEAD)
        except InputError:
            yield from finished(leaving=0)  # The pages before a bad line are still given.
            raise
        yield from finished(leaving=0)


def _pages_in(path: Path) -> Iterator[tuple[str, str, str]]:
    if is_json_lines(path):
        place = None
        for place, record in records(path, "html"):
            yield place, str(record.get("url") or ""), record["html"]
        if not place:
            raise InputError(f"{path} is empty.")
    else:
        yield str(path), "", file_text(path)
