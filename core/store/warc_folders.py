"""The folders that hold a WARC job's index and uploads. A job's source names its folder."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from sitelens.core.store.database import Store

WARC_FOLDER = "warcs"
_NAME = "json_extract(details, '$.warc')"


@contextmanager
def removed_with(store: Store, job_id: int) -> Iterator[None]:
    """Delete the job inside this. Its folder goes too, unless a rescore of it still names it."""
    with store.read_transaction() as db:
        row = db.execute(f"SELECT {_NAME} FROM sources WHERE job_id = ?", (job_id,)).fetchone()
    yield
    if row and (name := str(row[0] or "")).isalnum():  # Through the API, details can be anything.
        remove_if_unused(store, name)


def remove_if_unused(store: Store, name: str) -> None:
    with store.read_transaction() as db:
        is_needed = db.execute(f"SELECT 1 FROM sources WHERE {_NAME} = ?", (name,)).fetchone()
    if not is_needed:
        shutil.rmtree(store.folder / WARC_FOLDER / name, ignore_errors=True)
