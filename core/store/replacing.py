"""Putting a finished retry, rescan or completion in the place of the scan that it was made for.

Functions that delete a scan give back the scored texts that left the store with it.
"""

from sqlite3 import Connection, Row

from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.store.deletion import texts_only_in
from sitelens.core.store.queueing import move_entries

_RESULT_COLUMNS = """site, finished_at, verdict, reason, margin, decided_by, llm_share, share_low,
    share_high, deciles, depth, language, classifiers, retryable, may_pass, pages_visited,
    pages_scored, pages_dropped, settings, started_at"""


def take_place(db: Connection, new: Row) -> list[str]:
    """Put a finished scan in place of the one that it was to replace."""
    if not new["completes"] and new["replaces_in"] != new["job_id"]:
        _take_rows_in_lists(db, new)
        return []
    old = db.execute(
        "SELECT * FROM scans WHERE id = ?", (new["replaces"] or new["completes"],)
    ).fetchone()
    if old is None:
        return []
    if new["completes"]:
        return (
            _become(db, new["id"], old["id"]) if _is_better(new, old) else _discard(db, new["id"])
        )
    winner, loser = (new, old) if _is_better(new, old) else (old, new)
    move_entries(db, new["job_id"], loser["id"], winner["id"])
    listed = db.execute("SELECT 1 FROM entries WHERE scan_id = ?", (loser["id"],)).fetchone()
    return [] if listed else _discard(db, loser["id"])


def _take_rows_in_lists(db: Connection, new: Row) -> None:
    """Any list's row without a verdict takes it, even one that by now shows another failed try."""
    rows = db.execute(
        "SELECT DISTINCT s.id, verdict, view, e.job_id FROM scans s"
        " JOIN entries e ON scan_id = s.id JOIN jobs j ON j.id = e.job_id"
        " WHERE asked_site = :asked_site AND kind = 'list' "
        " AND (s.id = :replaces AND j.id = :replaces_in"
        " OR (retryable OR verdict = :no_verdict)"
        " AND (:replaces IN (s.id, replaces) OR j.id = :replaces_in))",
        dict(new, no_verdict=Verdict.NOT_ENOUGH_PROSE),
    ).fetchall()
    for old in rows:
        if _is_better(new, old):
            move_entries(db, old["job_id"], old["id"], new["id"])


def _is_better(new: Row, old: Row) -> bool:
    """A failure displaces no verdict, and no failure of another kind of scan."""
    return new["verdict"] in JUDGED or (old["verdict"] not in JUDGED and old["view"] == new["view"])


def _become(db: Connection, copy_id: int, scan_id: int) -> list[str]:
    """Give a scan its working copy's pages and result."""
    unused = texts_only_in(db, [scan_id])
    for table in ("pages", "evidence", "owner_ids"):
        db.execute(f"DELETE FROM {table} WHERE scan_id = ?", (scan_id,))
        db.execute(f"UPDATE {table} SET scan_id = ? WHERE scan_id = ?", (scan_id, copy_id))
    db.execute(
        f"UPDATE scans SET ({_RESULT_COLUMNS}) = (SELECT {_RESULT_COLUMNS} FROM scans WHERE id = ?)"
        " WHERE id = ?",
        (copy_id, scan_id),
    )
    return unused + _discard(db, copy_id)


def _discard(db: Connection, scan_id: int) -> list[str]:
    unused = texts_only_in(db, [scan_id])
    db.execute("DELETE FROM scans WHERE id = ?", (scan_id,))
    return unused
