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


class WorkerError(SitelensError):
    """The worker process stopped before its work was done."""


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    """Turn a full disk, or any other failure to use files in the folder, into one sentence."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            raise
        if _disk_is_full(error, folder):
            problem = f"The disk that holds {folder} is full; free some space"
        else:
            problem = f"Sitelens can't use {folder} ({error}); check its free space and permissions"
        raise StorageError(f"{problem}, and `sitelens resume` will carry on any job.") from error


def _disk_is_full(error: Exception, folder: Path) -> bool:
    # SQLite reports some writes that found no room as plain I/O errors.
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or (folder.is_dir() and shutil.disk_usage(folder).free < 2**20)
    )
