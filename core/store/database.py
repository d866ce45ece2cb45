"""Connections, transactions, and records to and from columns."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter

from sitelens.core.errors import DiskFull, InputError, StorageError, storage_errors

T = TypeVar("T")
AMONG = "IN (SELECT value FROM json_each(?))"
"""A condition whose one parameter is a dumped list of any length."""
FILE_NAME = "sitelens.db"
FORMAT = 2  # How many migrations there are.
OLDEST_SQLITE = (3, 35)  # The first with RETURNING and DROP COLUMN.
BUSY_SECONDS = 600  # Retrying or deleting a million sites takes a long transaction.
MAX_IDLE_LOG_BYTES = 16 * 2**20
RESERVE_NAME, RESERVE_BYTES = "reserve", 4 * 2**20


class Store:
    """The database in a data folder. Any thread may use it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / FILE_NAME
        self._kept: sqlite3.Connection | None = None
        self._kept_lock = threading.Lock()

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Share one connection among all calls, since opening one costs more than most of them."""
        with self.connected() as self._kept:
            try:
                yield
            finally:
                with self._kept_lock:
                    self._kept = None

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """A connection that nobody else uses meanwhile."""
        try:
            if self._kept:
                with self._kept_lock, storage_errors(self.file):
                    yield self._kept
            else:
                with closing(self._open()) as db, storage_errors(self.file):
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

    def keep_reserve(self) -> None:
        """Set some disk space aside. Deleting takes room, and is needed most when none is left."""
        with storage_errors(self.file), (self.folder / RESERVE_NAME).open("ab") as reserve:
            # Zeros would take no room on a disk that compresses.
            reserve.write(os.urandom(max(0, RESERVE_BYTES - reserve.tell())))

    def release_reserve(self) -> None:
        with storage_errors(self.file):
            (self.folder / RESERVE_NAME).unlink(missing_ok=True)

    def _open(self) -> sqlite3.Connection:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise StorageError(
                f"Sitelens needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, and this"
                f" Python has {sqlite3.sqlite_version}; install a newer Python."
            )
        try:
            return self._connect()
        except DiskFull:  # Even a query needs a small file beside the database.
            self.release_reserve()
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        with storage_errors(self.file), ExitStack() as on_failure:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            db = sqlite3.connect(self.file, timeout=BUSY_SECONDS, check_same_thread=False)
            on_failure.callback(db.close)
            self._upgrade(db)
            # With a write-ahead log, NORMAL survives any crash of ours and saves a sync a page.
            db.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                f" PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES}"
            )
            db.row_factory = sqlite3.Row
            on_failure.pop_all()
        return db

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        if _format(connection) == FORMAT:
            return
        # These bring pandas along, which would double the time and memory of every command.
        from sqlite_utils import Database

        from sitelens.core.store.schema import migrations

        with FileLock(self.folder / "upgrade.lock"):
            if _format(connection) > FORMAT:
                raise StorageError(f"The data in {self.folder} needs a newer Sitelens; upgrade it.")
            self.file.chmod(0o600)  # A job's settings may hold a proxy's password.
            db = Database(connection, execute_plugins=False)
            db.execute("PRAGMA auto_vacuum = FULL")
            db.enable_wal()
            migrations.apply(db)
            db.execute(f"PRAGMA user_version = {len(migrations.applied(db))}")


def _format(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def job_row(db: sqlite3.Connection, job_id: int) -> sqlite3.Row:
    row = db.execute("SELECT * FROM jobs WHERE id = ?", (job_id,)).fetchone()
    if row is None:
        raise InputError(f"There is no job {job_id}; it may have been deleted.")
    return row


def scan_row(db: sqlite3.Connection, scan_id: int) -> sqlite3.Row:
    row = db.execute("SELECT * FROM scans WHERE id = ?", (scan_id,)).fetchone()
    if row is None:
        raise InputError(f"There is no scan {scan_id}; it may have been deleted.")
    return row


def dump(record: Any) -> str:
    return json.dumps(record, default=vars, separators=(",", ":"))


def parse(kind: type[T], text: str | bytes) -> T:
    return _adapter(kind).validate_json(text)  # type: ignore[arg-type]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
