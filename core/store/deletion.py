"""Removing scans and jobs with their pages, and giving the space back."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress

from sitelens.core.errors import InputError
from sitelens.core.store import jobs
from sitelens.core.store.database import Store
from sitelens.core.store.scans import scan_row

SCANS_AT_ONCE = 50  # The worker can write between transactions, and the log stays small.
Forget = Callable[[list[str]], None]
"""Takes the scored texts that no stored page has any more."""


def delete_scan(store: Store, scan_id: int, forget: Forget) -> None:
    with store.read_transaction() as db:
        owner = scan_row(db, scan_id)["job_id"]
        reusing = "SELECT job_id FROM entries WHERE scan_id = ? AND job_id != ?"
        if other := db.execute(reusing, (scan_id, owner)).fetchone():
            raise InputError(f"Job {other[0]} reuses scan {scan_id}; delete that job first.")
    _delete_scans(store, [scan_id], forget)
    _shrink(store)


def delete_job(store: Store, job_id: int, forget: Forget) -> None:
    """Delete a job. A scan that another job reused passes to that job."""
    jobs.cancel(store, job_id)
    with store.write_transaction() as db:
        heir = "SELECT min(job_id) FROM entries WHERE scan_id = scans.id AND job_id != :job"
        db.execute(
            f"UPDATE scans SET job_id = ({heir}) WHERE job_id = :job AND ({heir}) IS NOT NULL",
            {"job": job_id},
        )
        ids = [row["id"] for row in db.execute("SELECT id FROM scans WHERE job_id = ?", (job_id,))]
    _delete_scans(store, ids, forget)
    with store.write_transaction() as db:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
    _shrink(store)


def delete_replaced(store: Store, ids: Sequence[int], forget: Forget) -> None:
    """Delete those of these scans that no job lists any more."""
    with store.read_transaction() as db:
        listed = "SELECT 1 FROM entries WHERE scan_id = ?"
        unlisted = [each for each in ids if not db.execute(listed, (each,)).fetchone()]
    _delete_scans(store, unlisted, forget)


def disk_use(
    store: Store,
) -> int:
    """Bytes in the data folder: the store and the cache of scores, but not the models."""
    total = 0
    for path in store.folder.rglob("*"):
        with suppress(FileNotFoundError):  # The write-ahead log comes and goes.
            total += path.stat().st_size if path.is_file() else 0
    return total


def _delete_scans(store: Store, ids: Sequence[int], forget: Forget) -> None:
    for start in range(0, len(ids), SCANS_AT_ONCE):
        _delete_batch(store, ids[start : start + SCANS_AT_ONCE], forget)


def _delete_batch(store: Store, ids: Sequence[int], forget: Forget) -> None:
    among = f"IN ({', '.join('?' * len(ids))})"
    with store.write_transaction() as db:
        db.execute("PRAGMA secure_delete = ON")
        texts = db.execute(
            f"SELECT DISTINCT text_sha256, text FROM pages WHERE scan_id {among} AND text NOT NULL",
            ids,
        ).fetchall()
        owners = db.execute(f"SELECT DISTINCT job_id FROM scans WHERE id {among}", ids).fetchall()
        db.execute(f"DELETE FROM scans WHERE id {among}", ids)
        for (job_id,) in owners:
            jobs.close_if_finished(db, job_id)
        unused = [
            zlib.decompress(text).decode()
            for digest, text in texts
            if not db.execute("SELECT 1 FROM pages WHERE text_sha256 = ?", (digest,)).fetchone()
        ]
    if unused:
        forget(unused)


def _shrink(
    store: Store,
) -> None:
    with store.connected() as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
