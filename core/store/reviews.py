"""What analysts add. None of it changes a stored verdict."""

import time

from sitelens.core.errors import InputError
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.store.database import Store
from sitelens.core.store.scans import scan_row


def review(
    store: Store, scan_id: int, verdict: Verdict | str | None = None, note: str = ""
) -> None:
    """Give a scan's site the analyst's verdict, a note or both. With neither, clear its review."""
    with store.write_transaction() as db:
        scan = scan_row(db, scan_id)
        if verdict and verdict not in (*JUDGED, scan["verdict"]):
            raise InputError(f"A review's verdict is one of {', '.join(JUDGED)}.")
        subject = scan["site"], scan["view"]
        db.execute("DELETE FROM reviews WHERE site = ? AND view = ?", subject)
        if verdict or note.strip():
            db.execute(
                "INSERT INTO reviews VALUES (?, ?, ?, ?, ?, ?)",
                (*subject, verdict or None, note.strip(), scan["verdict"], time.time()),
            )


def leave_out(store: Store, scan_id: int, position: int, left_out: bool = True) -> None:
    """Record that a page shouldn't count, or that it should after all."""
    with store.write_transaction() as db:
        changed = db.execute(
            "UPDATE pages SET left_out = ? WHERE scan_id = ? AND position = ?",
            (left_out, scan_id, position),
        )
        if not changed.rowcount:
            raise InputError(f"Scan {scan_id} has no page {position}.")
