"""Writing a file so that a failure leaves the old one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sitelens.core.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Give a file to write to, which takes the place of `path` only once all of it is on disk."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device can't be replaced.
            with path.open("wb") as out:
                yield out
            return
        final = path.resolve()  # A link stays a link.
        partial = final.with_name(f".sitelens-{secrets.token_hex(6)}.partial")
        try:
            with partial.open("xb") as out:
                if final.exists():
                    final.open("ab").close()  # Renaming would get round a read-only file.
                    shutil.copymode(final, partial)
                yield out
                out.flush()
                os.fsync(out.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error
