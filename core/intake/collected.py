"""The distinct sites and the skipped rows of a list, kept on disk once there are many."""

import json
import sqlite3
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sitelens.core.records.target import MAX_LISTED_PAGES, Target

T = TypeVar("T")
_BATCH = 5000
_SCHEMA = """
    PRAGMA cache_size = -32000;
    PRAGMA journal_mode = OFF;
    CREATE TABLE sites (site TEXT UNIQUE, host, url, scheme_given, scope, row);
    CREATE TABLE pages (site, url, row, UNIQUE (site, url));
    CREATE TABLE skipped (row, text, reason);
"""


@dataclass(frozen=True)
class Skipped:
    row: int
    text: str
    reason: str


class Collected:
    """With `exact_pages` a site's pages are its sample. Without, the first few are `listed`."""

    def __init__(self, *, exact_pages: bool) -> None:
        self._exact_pages = exact_pages
        # A database with no name lives in memory until it outgrows its cache, and then in a
        # temporary file that SQLite removes.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        weakref.finalize(self, self._db.close)

    def add(self, target: Target, site: str, page: str) -> str | None:
        """Take in a row's site and its page, if it has one. Says why if the row adds nothing."""
        db = self._db
        values = (site, target.host, target.url, target.scheme_given, target.scope, target.row)
        new_site = db.execute("INSERT OR IGNORE INTO sites VALUES (?,?,?,?,?,?)", values).rowcount
        if page and (new_site or self._exact_pages or self._page_count(site) < MAX_LISTED_PAGES):
            added = db.execute(
                "INSERT OR IGNORE INTO pages VALUES (?,?,?)", (site, page, target.row)
            )
            if added.rowcount:
                return None
            earlier = db.execute("SELECT row FROM pages WHERE site = ? AND url = ?", (site, page))
            return f"the same page as row {earlier.fetchone()[0]}"
        if new_site:
            return None
        earlier = db.execute("SELECT row FROM sites WHERE site = ?", (site,))
        return f"the same site as row {earlier.fetchone()[0]}"

    def skip(self, row: int, text: str, reason: str) -> None:
        self._db.execute("INSERT INTO skipped VALUES (?, ?, ?)", (row, text, reason))

    def targets(self) -> Sequence[Target]:
        pages = "SELECT json_group_array(json_array(rowid, url)) FROM pages WHERE site = sites.site"
        return _Rows(self, "sites", f"host, url, scheme_given, scope, row, ({pages})", self._target)

    def skipped(self) -> Sequence[Skipped]:
        return _Rows(self, "skipped", "*", Skipped)

    def query(self, sql: str, *values: Any) -> list[Any]:
        return self._db.execute(sql, values).fetchall()

    def _page_count(self, site: str) -> int:
        return self.query("SELECT count(*) FROM pages WHERE site = ?", site)[0][0]

    def _target(self, host: str, url: str, given: int, scope: str, row: int, found: str) -> Target:
        urls = () if found == "[]" else tuple(page for _, page in sorted(json.loads(found)))
        pages, listed = (urls, ()) if self._exact_pages else ((), urls)
        return Target(host, url, bool(given), scope, pages, row, listed)


class _Rows(Sequence[T]):
    """A table as a sequence. Nothing is ever deleted from it, so row IDs count from 1."""

    def __init__(self, owner: Collected, table: str, columns: str, make: Callable[..., T]) -> None:
        self._owner, self._make = owner, make
        self._select = (
            f"SELECT {columns} FROM {table} WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
        )
        self._length = owner.query(f"SELECT count(*) FROM {table}")[0][0]

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        wanted = range(self._length)[index]
        if isinstance(wanted, int):
            return self._between(wanted, wanted + 1)[0]
        if wanted.step == 1:
            return self._between(wanted.start, wanted.stop)
        return [self[each] for each in wanted]

    def __iter__(self) -> Iterator[T]:
        for start in range(0, self._length, _BATCH):
            yield from self._between(start, start + _BATCH)

    def _between(self, start: int, stop: int) -> list[T]:
        return [self._make(*row) for row in self._owner.query(self._select, start, stop)]
