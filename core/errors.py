"""Errors whose message is one sentence for the user."""

import errno
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class SitelensError(Exception):
    """Something the user can put right. The message says what, and is shown as it is."""


class InputError(SitelensError):
    """A file, address, option or setting can't be used."""


class ModelError(SitelensError):
    """A language model or classifier can't be fetched, loaded or run."""


class StorageError(SitelensError):
    """The data folder can't be read or written."""


class DiskFull(StorageError):
    """There is no room left on the data folder's disk."""


class WorkerError(SitelensError):
    """The worker process stopped before its work was done."""


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    """Turn a full disk, or any other failure to use this file or folder, into one sentence."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            raise
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The rest only refines it.
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise StorageError(
                f"{path} is damaged; restore it from a backup, or move it away to start afresh."
            ) from error
        if code == sqlite3.SQLITE_FULL or _disk_is_full(error, path):
            raise DiskFull(
                f"The disk that holds {path} is full; free some space or delete old scans,"
                " and then resume any job."
            ) from error
        if code == sqlite3.SQLITE_READONLY:
            raise StorageError(f"{path} is read-only; change its permissions.") from error
        raise StorageError(
            f"Sitelens can't use {path} ({error}); check its permissions and free space,"
            " and then resume any job."
        ) from error


def _disk_is_full(error: Exception, path: Path) -> bool:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return True
    # SQLite reports some writes that found no room as plain I/O errors.
    folder = path if path.is_dir() else path.parent
    return folder.is_dir() and shutil.disk_usage(folder).free < 2**20
