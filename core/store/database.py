"""Connections, transactions, and records to and from columns."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter

from sitelens.core.errors import InputError, StorageError, storage_errors
from sitelens.core.settings import home

T = TypeVar("T")
FILE_NAME = "sitelens.db"
FORMAT = 1  # How many migrations there are.
BUSY_SECONDS = 120


@contextmanager
def connected() -> Iterator[sqlite3.Connection]:
    """A connection of the caller's own, so any thread may call any function of the store."""
    with storage_errors(home()):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(home() / FILE_NAME, timeout=BUSY_SECONDS)) as connection:
            _upgrade(connection)
            # With a write-ahead log, NORMAL survives any crash of ours and saves a sync a page.
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")
            connection.row_factory = sqlite3.Row
            try:
                yield connection
            except OverflowError:
                raise InputError("There is no job or scan with so large a number.") from None


@contextmanager
def reading() -> Iterator[sqlite3.Connection]:
    with connected() as connection, connection:
        connection.execute("BEGIN")
        yield connection


@contextmanager
def writing() -> Iterator[sqlite3.Connection]:
    with connected() as connection, connection:
        # A transaction that starts by reading fails, rather than waits, if another one writes.
        connection.execute("BEGIN IMMEDIATE")
        yield connection


def _upgrade(connection: sqlite3.Connection) -> None:
    if _format(connection) == FORMAT:
        return
    # These bring pandas along, which would double the time and memory of every command.
    from sqlite_utils import Database

    from sitelens.core.store.schema import migrations

    with FileLock(home() / "upgrade.lock"):
        if _format(connection) > FORMAT:
            raise StorageError(f"The data in {home()} needs a newer Sitelens; upgrade it.")
        (home() / FILE_NAME).chmod(0o600)  # A job's settings may hold a proxy's password.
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
