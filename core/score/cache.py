"""Readings on disk, so that no text is run through the same models twice.

Everything here can be computed again, so a damaged file is replaced and old readings make room.
"""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load, save

from sitelens.core.profiles.models import Profile
from sitelens.core.records.reading import Probe, Reading, Window

# A scan's reading takes about 10 kB and one of calibration's about 35 kB.
MAX_BYTES = 2 * 10**9
# Making room takes a second, so it frees enough for many more readings.
SHARE_KEPT = 0.9
# A damaged schema gives plain errors, and a damaged header can make the file read-only.
_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_READONLY,
)

_SCHEMA = (
    """create table if not exists readings (
        tokens text, recipe text, precision text, reading blob,
        primary key (tokens, recipe, precision)
    )""",
    "create table limits (profile text, token_limit integer, primary key (profile, token_limit))",
    # A file from before `limits` existed holds only readings that were cut at one of these.
    """insert into limits select * from
        (values ('small', 128), ('small', 192), ('small', 256), ('falcon', 2048))
        where exists (select 1 from readings)""",
    "alter table readings add column probe text",
    "alter table readings add column checksum integer",
    "pragma user_version = 1",
)

Tokens = Sequence[int]
Result = TypeVar("Result")


@dataclass(frozen=True)
class ReadingCache:
    """Keyed by the tokens that were read, so that an edit past the token limit costs nothing."""

    path: Path
    profile: Profile
    window: Window

    def get(
        self, texts: Iterable[Tokens], precision: str | None, probe: Probe | None = None
    ) -> list[Reading | None]:
        """What is stored for each text, which may lack statistics or parts.

        With no precision, it is the newest in any. Parts of another probe than this are left out.
        """
        query = """select reading, checksum, probe from readings
            where tokens = ? and recipe = ? and precision = coalesce(?, precision)
            order by rowid desc"""
        keys, wanted = [(*self._key(text), precision) for text in texts], _probe_digest(probe)
        rows = _with_database(self.path, lambda db: [db.execute(query, k).fetchone() for k in keys])
        return [row and _decoded(row, wanted) for row in rows]

    def put(
        self, readings: Iterable[tuple[Tokens, Reading]], precision: str, probe: Probe | None = None
    ) -> None:
        """Without a probe, any parts in the readings are those that were stored before."""
        insert = """insert or replace into readings values (
            :tokens, :recipe, :precision, :reading,
            coalesce(:probe, (select probe from readings
                where tokens = :tokens and recipe = :recipe and precision = :precision)),
            :checksum
        )"""
        shared = {"precision": precision, "probe": _probe_digest(probe)}
        rows = [shared | self._columns(text, reading) for text, reading in readings]

        def write(db: sqlite3.Connection) -> None:
            limit = self.profile.name, self.window.limits[-1]
            db.execute("insert or ignore into limits values (?, ?)", limit)
            db.executemany(insert, rows)
            _make_room(db)

        _with_database(self.path, write)

    def _columns(self, text: Tokens, reading: Reading) -> dict[str, object]:
        arrays = {name: array for name, array in vars(reading).items() if array is not None}
        tokens, recipe = self._key(text)
        blob = save(arrays)
        return {"tokens": tokens, "recipe": recipe, "reading": blob, "checksum": zlib.crc32(blob)}

    def _key(self, text: Tokens) -> tuple[str, str]:
        revisions = tuple(model.revision for model in self.profile.models)
        return _digest(list(text)), _digest((revisions, self.window.limits, self.window.layers))


def limits_in_use(path: Path) -> list[tuple[str, int]]:
    """Each profile and token limit that texts were ever cut to, for finding all their readings."""
    if not path.exists():
        return []
    return _with_database(path, lambda db: db.execute("select * from limits").fetchall())


def forget(path: Path, texts: Iterable[Tokens]) -> None:
    """Remove these tokens' readings, whatever the layers and the precision."""
    keys = [(_digest(list(text)),) for text in texts]
    _with_database(path, lambda db: db.executemany("delete from readings where tokens = ?", keys))


def discard(path: Path) -> None:
    """Remove every reading. It works on a full disk too."""
    for ending in ("-wal", "-shm", ""):
        path.with_name(path.name + ending).unlink(missing_ok=True)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _probe_digest(probe: Probe | None) -> str | None:
    if probe is None:
        return None
    return hashlib.sha256(np.asarray(probe, np.float32).tobytes()).hexdigest()[:32]


def _decoded(row: tuple[object, object, object], wanted_probe: str | None) -> Reading | None:
    """None if it is damaged, which SQLite can't tell of a blob's contents."""
    blob, checksum, probe = row
    if not isinstance(blob, bytes) or checksum not in (None, zlib.crc32(blob)):
        return None
    try:
        reading = Reading(**load(blob))
    except (SafetensorError, TypeError):
        return None
    return reading if wanted_probe in (None, probe) else replace(reading, parts=None)


def _make_room(db: sqlite3.Connection) -> None:
    """Past the bound, the readings that were stored first go."""
    (size,) = db.execute(
        """select (page_count - freelist_count) * page_size
        from pragma_page_count, pragma_freelist_count, pragma_page_size"""
    ).fetchone()
    if size > MAX_BYTES:
        db.execute(
            """delete from readings where rowid in (select id from (
                select rowid as id, sum(length(reading)) over (order by rowid desc) as newer,
                    sum(length(reading)) over () as total
                from readings
            ) where newer > total * ?)""",
            [SHARE_KEPT * MAX_BYTES / size],
        )


def _with_database(path: Path, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Do the work in one transaction, and again in a new file if this one is damaged."""
    try:
        return _transact(path, work)
    except sqlite3.DatabaseError as error:
        # Python raises it without a code when a text column doesn't decode.
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGE:
            raise
    except UnicodeDecodeError:
        pass  # SQLite's message quoted a damaged schema.
    discard(path)
    return _transact(path, work)


def _transact(path: Path, work: Callable[[sqlite3.Connection], Result]) -> Result:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=30)) as db:
        db.execute("pragma synchronous = normal")
        if not _is_set_up(db):
            _set_up(db, path)
        with db:
            return work(db)


def _is_set_up(db: sqlite3.Connection) -> bool:
    return db.execute("pragma user_version").fetchone() != (0,)


def _set_up(db: sqlite3.Connection, path: Path) -> None:
    # Switching to WAL doesn't wait for another process that is doing the same.
    with FileLock(path.with_suffix(".lock")):
        if not _is_set_up(db):
            db.executescript("pragma auto_vacuum = full; pragma journal_mode = wal;")
            db.executescript(f"begin immediate; {'; '.join(_SCHEMA)}; commit;")
