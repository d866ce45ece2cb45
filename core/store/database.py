"""Connections, transactions, and records to and from columns."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter

from sitelens.core.errors import InputError, StorageError, storage_errors

T = TypeVar("T")
FILE_NAME = "sitelens.db"
FORMAT = 1  # How many migrations there are.
BUSY_SECONDS = 120


class Store:
    """The database in a data folder. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """A connection of the caller's own."""
        with storage_errors(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.folder / FILE_NAME, timeout=BUSY_SECONDS)) as db:
                self._upgrade(db)
                # With a write-ahead log, NORMAL survives any crash of ours and saves a sync a page.
                db.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")
                db.row_factory = sqlite3.Row
                try:
                    yield db
                except OverflowError:
                    raise InputError("There is no job or scan with so large a number.") from None

    @contextmanager
    def read_transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connected() as db, db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write_transaction(self) -> Iterator[sqlite3.Connection]:
        with self.connected() as db, db:
            # A transaction that starts with a query fails, rather than waits, if another writes.
            db.execute("BEGIN IMMEDIATE")
            yield db

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        if _format(connection) == FORMAT:
            return
        # These bring pandas along, which would double the time and memory of every command.
        from sqlite_utils import Database

        from sitelens.core.store.schema import migrations

        with FileLock(self.folder / "upgrade.lock"):
            if _format(connection) > FORMAT:
                raise StorageError(f"The data in {self.folder} needs a newer Sitelens; upgrade it.")
            (self.folder / FILE_NAME).chmod(0o600)  # A job's settings may hold a proxy's password.
            db = Database(connection, execute_plugins=False)
            db.execute("PRAGMA auto_vacuum = FULL")
            db.enable_wal()
            migrations.apply(db)
            db.execute(f"PRAGMA user_version = {len(migrations.applied(db))}")


def _format(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def dump(record: Any) -> str:
    return json.dumps(record, default=vars, separators=(",", ":"))


def parse(kind: type[T], text: str | bytes) -> T:
    return _adapter(kind).validate_json(text)  # type: ignore[arg-type]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
