"""Readings on disk, so that no text is run through the same models twice."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from safetensors.numpy import load, save
from sqlite_utils import Database

from sitelens.core.profiles.models import Profile
from sitelens.core.records.reading import Reading, Window

_SCHEMA = """
pragma auto_vacuum = full;
pragma journal_mode = wal;
create table if not exists readings (
    tokens text, recipe text, precision text, reading blob, primary key (tokens, recipe, precision)
);
"""


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class ReadingCache:
    """Keyed by the tokens that were read, so that an edit past the token limit costs nothing."""

    path: Path
    profile: Profile
    window: Window

    def get(self, texts: Iterable[Sequence[int]], precision: str | None) -> list[Reading | None]:
        """Each text's reading in this precision, or in any if it is None."""
        query = """select reading from readings
            where tokens = ? and recipe = ? and precision = coalesce(?, precision)"""
        with self._open() as db:
            rows = [db.execute(query, [*self._key(text), precision]).fetchone() for text in texts]
        return [row and Reading(**load(row[0])) for row in rows]

    def put(self, readings: Iterable[tuple[Sequence[int], Reading]], precision: str) -> None:
        rows = [(*self._key(text), precision, save(vars(reading))) for text, reading in readings]
        with self._open() as db:
            db.conn.executemany("insert or replace into readings values (?, ?, ?, ?)", rows)

    def holds_any(self) -> bool:
        with self._open() as db:
            query = "select 1 from readings where recipe = ?"
            return bool(db.execute(query, [self._key(())[1]]).fetchone())

    def forget(self, texts: Iterable[Sequence[int]]) -> None:
        with self._open() as db:
            db.conn.executemany(
                "delete from readings where tokens = ? and recipe = ?", map(self._key, texts)
            )

    def _key(self, text: Sequence[int]) -> tuple[str, str]:
        revisions = self.profile.observer.revision, self.profile.performer.revision
        return _digest(list(text)), _digest((revisions, self.window.limits, self.window.layers))

    @contextmanager
    def _open(self) -> Iterator[Database]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(Database(self.path)) as db:
            db.executescript("pragma busy_timeout = 30000; pragma synchronous = normal;")
            if not db.table_names():
                db.executescript(_SCHEMA)
            with db.conn:
                yield db
