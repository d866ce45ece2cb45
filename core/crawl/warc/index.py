"""Where each site's pages lie in a set of WARC files. It is kept on disk, so any size will do."""

import gzip
import heapq
import io
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple
from uuid import uuid4

from sitelens.core.crawl.http.reply import Reply
from sitelens.core.crawl.urls import draw_order, host_of, in_scope, origin_of, page_key
from sitelens.core.crawl.warc.records import (
    CHUNK,
    DamagedRecord,
    is_packed_whole,
    saved_replies,
)
from sitelens.core.errors import InputError, storage_errors
from sitelens.core.records.target import Target, platform_scope, site_key

ENDINGS = (".warc", ".warc.gz", ".wacz")
MAX_NESTING = 3
MAX_GROWTH, LEAST_ROOM = 200, 2**30  # Web pages pack to a tenth of their size, or so.
MAX_DRAWN = 5000  # Of one site's pages. Its scan visits far fewer, even if most are tag pages.
MAX_SHEETS = 1000
FEW_SHEETS = 300  # In files with no more, a site is offered every host's sheets.
PAGE, SHEET, DAMAGE = "page", "sheet", "damage"


class Place(NamedTuple):
    """Where one page, style sheet or damaged record lies."""

    kind: str
    site: str
    """For a sheet, its host backwards, so that those under a site's host sort together."""
    page: str
    ok: bool
    saved_at: str
    url: str
    file: str
    offset: int


@dataclass(frozen=True)
class SavedSite:
    """All that a scan needs of the index."""

    places: dict[str, Place]
    """By `page_key`."""
    sheets: dict[str, Place]
    """By `sheet_key`."""
    pages: int
    """How many the files hold, which may be more than those in `places`."""
    damaged: int
    """Damaged records in all the files, since there is no telling whose they were."""


LookUp = Callable[[Target, int], SavedSite]
"""From a target and the seed."""


def seekable_parts(path: Path, folder: Path) -> list[Path]:
    """The file itself, or else the WARC files that it packs, copied into the folder."""
    with open_warc(path) as file:
        room = max(MAX_GROWTH * file.seek(0, io.SEEK_END), LEAST_ROOM)

    def copy(packed: IO[bytes] | gzip.GzipFile) -> Path:
        nonlocal room
        unpacked = folder / f"{uuid4().hex}.warc"
        with storage_errors(folder), unpacked.open("wb") as out:
            for chunk in _chunks(packed):
                if (room := room - out.write(chunk)) < 0:
                    raise InputError(
                        f"A file unpacks to over {MAX_GROWTH} times its size, which is the limit."
                    )
        return unpacked

    def parts(path: Path, depth: int) -> list[Path]:
        copies = [copy(packed) for packed in _packed_in(path)] if depth < MAX_NESTING else []
        return [part for each in copies for part in parts(each, depth + 1)] or [path]

    return parts(path, 0)


def _packed_in(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Nothing for a damaged WACZ, which is then searched for records."""
    with open_warc(path) as file:
        if file.read(2) == b"PK":
            with suppress(zipfile.BadZipFile, RuntimeError), zipfile.ZipFile(file) as archive:
                names = [name for name in archive.namelist() if name.lower().endswith(ENDINGS)]
                yield from [archive.open(name) for name in names]  # All of them or none.
        elif is_packed_whole(file):
            yield gzip.GzipFile(path)


def _chunks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    # What came before any damage is kept, and the record that it cuts short is counted.
    with file, suppress(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError):
        yield from iter(lambda: file.read(CHUNK), b"")


@contextmanager
def open_warc(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Can't open the WARC file {path}: {error.strerror}.") from error


def places_in(path: Path, progress: Callable[[int], object] = lambda _: None) -> Iterator[Place]:
    """A file's web pages and damaged records. `progress` is told each further number of bytes."""
    passed = 0
    with open_warc(path) as file:
        for offset, saved in saved_replies(file):
            progress(offset - passed)
            passed = offset
            if isinstance(saved, DamagedRecord):
                yield Place(DAMAGE, "", "", False, "", "", str(path), offset)
            elif saved and (filed := _filed_under(saved.reply)):
                ok, url = saved.reply.ok, saved.reply.url
                yield Place(*filed, ok, saved.saved_at, url, str(path), offset)
        progress(file.seek(0, io.SEEK_END) - passed)


def sheet_key(url: str) -> str:
    return site_key(url) + page_key(url)


def _filed_under(reply: Reply) -> tuple[str, str, str] | None:
    url = reply.url
    if reply.is_html and not 300 <= reply.status < 400:
        return PAGE, site_key(url, platform_scope(url)), page_key(url)
    if reply.ok and reply.content_type.lower().startswith("text/css"):
        return SHEET, _backwards(url), sheet_key(url)
    return None


def _backwards(url: str) -> str:
    return f".{site_key(url)}"[::-1]


class WarcIndex:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def build(self, places: Iterable[Place]) -> None:
        with self._connected(create=True) as db, db:
            # A half-built index is thrown away, so it needs no journal.
            db.execute("PRAGMA journal_mode = OFF")
            db.execute(f"CREATE TABLE places ({', '.join(Place._fields)})")
            db.executemany(f"INSERT INTO places VALUES ({', '.join('?' * 8)})", places)
            db.execute("CREATE INDEX places_by_page ON places (kind, site, page)")
            db.execute("CREATE TABLE damage AS SELECT count(*) FROM places WHERE kind = 'damage'")

    def counts(self) -> tuple[int, int, int]:
        """Sites, distinct pages and damaged records."""
        with self._connected() as db:
            return db.execute(
                "SELECT count(DISTINCT site), count(*), (SELECT * FROM damage)"
                " FROM (SELECT DISTINCT site, page FROM places WHERE kind = 'page')"
            ).fetchone()

    def targets(self) -> Iterator[Target]:
        with self._connected() as db:
            every_site = "SELECT max(url) FROM places WHERE kind = 'page' GROUP BY site"
            for (url,) in db.execute(every_site):
                scope = platform_scope(url)
                front = origin_of(url) + (scope or "/")
                yield Target(host_of(url), front, True, scope, warc=str(self.folder))

    def saved_site(self, target: Target, seed: int) -> SavedSite:
        """The best copy of each page that a scan with this seed may draw, or that it names."""
        named = {page_key(url) for url in (*target.pages, *target.listed)}
        places, pages = {}, 0

        def best_copies(rows: Iterable[Place]) -> Iterator[Place]:
            nonlocal pages
            for page, copies in groupby(rows, lambda place: place.page):
                best = max(copies)  # One that was served beats an error, and then the newest wins.
                if page in named:
                    places[page] = best
                if in_scope(best.url, target.scope):
                    pages += 1
                    yield best

        site = site_key(target.url, platform_scope(target.url))
        with self._connected() as db:
            rows = db.execute(
                "SELECT * FROM places WHERE kind = 'page' AND site = ? ORDER BY page", (site,)
            )
            drawn = heapq.nsmallest(
                MAX_DRAWN,
                best_copies(map(Place._make, rows)),
                key=lambda place: (not place.ok, draw_order(place.url, seed)),
            )
            sheets = {place.page: place for place in sorted(_sheets_for(db, target.url))}
            (damaged,) = db.execute("SELECT * FROM damage").fetchone()
        return SavedSite(places | {place.page: place for place in drawn}, sheets, pages, damaged)

    @contextmanager
    def _connected(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        file = self.folder / "index.db"
        if not create and not file.exists():
            raise InputError("The job's index of its WARC files is gone; scan the files again.")
        with storage_errors(self.folder), closing(sqlite3.connect(file)) as db:
            yield db


def _sheets_for(db: sqlite3.Connection, url: str) -> Iterator[Place]:
    every = "SELECT * FROM places WHERE kind = 'sheet'"
    (count,) = db.execute(f"SELECT count(*) FROM ({every} LIMIT {FEW_SHEETS + 1})").fetchone()
    own = f"{every} AND site BETWEEN :host AND :host || '~' ORDER BY site, page LIMIT {MAX_SHEETS}"
    rows = db.execute(every if count <= FEW_SHEETS else own, {"host": _backwards(url)})
    return map(Place._make, rows)


def look_up(target: Target, seed: int) -> SavedSite:
    return WarcIndex(Path(target.warc)).saved_site(target, seed)
