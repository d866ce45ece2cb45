"""A survey by search: ask an engine, and gather the distinct sites that it ranks."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from sitelens.core.errors import InputError, storage_errors
from sitelens.core.intake.search import ENGINES, Search, SearchError
from sitelens.core.intake.search import MAX_BYTES as MAX_BYTES
from sitelens.core.intake.search import STARTER_QUERIES as STARTER_QUERIES
from sitelens.core.intake.search import choose_engine as choose_engine
from sitelens.core.intake.search import read_queries as read_queries
from sitelens.core.intake.search import ready_engines as ready_engines
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.lists import Sheet, Survey
from sitelens.core.records.scan import JobSource
from sitelens.core.records.target import Target
from sitelens.core.settings import home

DEFAULT_QUERIES = 10
KEEP_ANSWERS_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Found:
    """What `api.submit` needs to scan a survey's sites."""

    targets: list[Target]
    name: str
    source: JobSource


def search(
    queries: Sequence[str],
    engine: str,
    secrets: Mapping[str, str],
    *,
    delay: float,
    progress: Callable[[int], object],
) -> Found:
    """Ask each query. Answers cost money, so a survey that is cut short keeps them for a day."""
    ranked: dict[str, list[str | None]] = {}
    targets: dict[str, Target] = {}
    sheet = Sheet([["query", "rank", "url"]], 0, [None])
    with httpx.Client() as client, storage_errors(home()):
        searching = Search(engine, secrets, client, delay)
        kept = _answers_folder()
        files = {q: kept / hashlib.sha256(f"{engine} {q}".encode()).hexdigest() for q in queries}
        for query, file in files.items():
            try:
                links = _answer(searching, query, file)
            except SearchError as error:
                kept_note = (
                    f"; run it again to go on from query {len(ranked) + 1}" if ranked else ""
                )
                raise SearchError(f"{str(error).rstrip('.')}{kept_note}.") from None
            found = [_target(link) for link in links]
            ranked[query] = [target.site if target else None for target in found]
            sheet.rows.extend([query, rank, link] for rank, link in enumerate(links, 1))
            sheet.sites.extend(ranked[query])
            for target in filter(None, found):
                targets.setdefault(target.site, target)
            progress(len(ranked))
        for file in files.values():
            file.unlink(missing_ok=True)
    if not targets:
        raise SearchError("The search found no web pages for these queries.")
    name = f"{ENGINES[engine].label} survey of {len(ranked):,} quer{'ies' if queries[1:] else 'y'}"
    source = JobSource({"survey": vars(Survey(engine, ranked))}, sheet.packed())
    return Found(list(targets.values()), name, source)


def _answers_folder() -> Path:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home() / "searches"
    folder.mkdir(exist_ok=True)
    for file in folder.iterdir():
        if time.time() - file.stat().st_mtime > KEEP_ANSWERS_SECONDS:
            file.unlink(missing_ok=True)
    return folder


def _answer(searching: Search, query: str, file: Path) -> list[str]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(file.read_bytes())
    links = searching.links(query)
    file.write_text(json.dumps(links))
    return links


def _target(link: str) -> Target | None:
    try:
        return parse_target(link)
    except InputError:
        return None
