"""Removing scans and jobs with their pages, and giving the space back."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from sqlite3 import Connection

from sitelens.core.errors import DiskFull
from sitelens.core.store import jobs
from sitelens.core.store.database import AMONG, RESERVE_NAME, Store, dump, scan_row
from sitelens.core.store.queueing import close_if_finished, move_entries

SCANS_AT_ONCE = 50  # The worker can write between transactions, and the log stays small.
Forget = Callable[[list[str]], None]
"""Takes scored texts that are about to leave the store."""


def delete_scan(store: Store, scan_id: int, forget: Forget) -> None:
    """Every list that holds the scan loses that row, and a job of just this site goes with it."""
    with _room_to_delete(store):
        with store.write_transaction() as db:
            scan = scan_row(db, scan_id)
            if scan["state"] != "done" and scan["replaces_in"] == scan["job_id"]:
                move_entries(db, scan["job_id"], scan_id, scan["replaces"])
            holders = db.execute("SELECT job_id FROM entries WHERE scan_id = ?", (scan_id,))
            job_ids = [row["job_id"] for row in holders]
        _delete_scans(store, [scan_id], forget)
        with store.write_transaction() as db:
            db.execute(
                f"DELETE FROM jobs WHERE id {AMONG} AND kind = 'site'"
                " AND NOT EXISTS (SELECT 1 FROM entries WHERE job_id = jobs.id)"
                " AND NOT EXISTS (SELECT 1 FROM scans WHERE job_id = jobs.id)",
                (dump(job_ids),),
            )


def delete_job(store: Store, job_id: int, forget: Forget) -> None:
    """A scan that another job holds too passes to that job."""
    with _room_to_delete(store):
        jobs.cancel(store, job_id)
        with store.write_transaction() as db:
            heir = "SELECT min(job_id) FROM entries WHERE scan_id = scans.id AND job_id != :job"
            db.execute(
                f"UPDATE scans SET job_id = ({heir}),"
                " settings = coalesce(settings, (SELECT settings FROM jobs WHERE id = :job))"
                f" WHERE job_id = :job AND ({heir}) IS NOT NULL",
                {"job": job_id},
            )
            owned = db.execute("SELECT id FROM scans WHERE job_id = ?", (job_id,))
            ids = [row["id"] for row in owned]
        for start in range(0, len(ids), SCANS_AT_ONCE):
            _delete_scans(store, ids[start : start + SCANS_AT_ONCE], forget)
        with store.write_transaction() as db:
            db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))


def texts_only_in(db: Connection, scan_ids: Sequence[int]) -> list[str]:
    """The scored texts of these scans that no other scan has."""
    rows = db.execute(
        f"SELECT text FROM pages p WHERE scan_id {AMONG} AND text NOT NULL AND NOT EXISTS"
        f" (SELECT 1 FROM pages WHERE text_sha256 = p.text_sha256 AND +scan_id NOT {AMONG})",
        [dump(scan_ids)] * 2,
    )
    return list({zlib.decompress(text).decode() for (text,) in rows})


def disk_use(store: Store) -> int:
    total = 0
    for path in store.folder.rglob("*"):
        with suppress(FileNotFoundError):  # The write-ahead log comes and goes.
            total += path.stat().st_size if path.is_file() and path.name != RESERVE_NAME else 0
    return total


@contextmanager
def _room_to_delete(store: Store) -> Iterator[None]:
    store.release_reserve()
    try:
        yield
        _shrink(store)
    finally:
        with suppress(DiskFull):
            store.keep_reserve()


def _delete_scans(store: Store, ids: list[int], forget: Forget) -> None:
    with store.read_transaction() as db:
        copies = db.execute(f"SELECT id FROM scans WHERE completes {AMONG}", (dump(ids),))
        ids = ids + [row["id"] for row in copies]
        texts = texts_only_in(db, ids)
    try:
        _delete_rows(store, ids, texts, forget)
    except DiskFull:
        # The log must hold all that a transaction changes, so each page makes room for the next.
        _shrink(store)
        with store.read_transaction() as db:
            pages = db.execute(f"SELECT rowid FROM pages WHERE scan_id {AMONG}", (dump(ids),))
            page_ids = [row[0] for row in pages]
        for page_id in page_ids:
            with store.write_transaction() as db:
                db.execute("DELETE FROM pages WHERE rowid = ?", (page_id,))
            _shrink(store)
        _delete_rows(store, ids, texts, forget)


def _delete_rows(store: Store, ids: list[int], texts: list[str], forget: Forget) -> None:
    if texts:
        forget(texts)  # First, so that if it fails the scans are still there to delete again.
    with store.write_transaction() as db:
        owners = db.execute(f"DELETE FROM scans WHERE id {AMONG} RETURNING job_id", (dump(ids),))
        for job_id in {row["job_id"] for row in owners.fetchall()}:
            db.execute(
                "UPDATE jobs SET second_try_ahead = 0 WHERE id = ? AND state = 'cancelled'",
                (job_id,),
            )
            close_if_finished(db, job_id)


def _shrink(store: Store) -> None:
    with store.connected() as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
