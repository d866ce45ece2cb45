"""What analysts add. It belongs to a site or an address, so it outlives any scan."""

import time
from enum import Enum

from sitelens.core.errors import InputError
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.store.database import Store, scan_row


class Keep(Enum):
    """In place of a part of a review that is to stay as it is."""

    KEEP = "keep"


def review(
    store: Store, scan_id: int, verdict: Verdict | str | Keep | None, note: str | Keep, by: str
) -> None:
    """A review that is left with neither a verdict nor a note is removed."""
    with store.write_transaction() as db:
        scan = scan_row(db, scan_id)
        subject = scan["site"], scan["view"]
        removed = "DELETE FROM reviews WHERE site = ? AND view = ? RETURNING *"
        old = dict(db.execute(removed, subject).fetchone() or {"verdict": None, "note": ""})
        own = old["verdict"] if isinstance(verdict, Keep) else verdict or None
        note = old["note"] if isinstance(note, Keep) else note.strip()
        if own not in (*JUDGED, None, scan["verdict"], old["verdict"]):
            raise InputError(f"A review's verdict is one of {', '.join(JUDGED)}.")
        unchanged = own and own == old["verdict"]
        # A caller may repeat the verdict just to keep it while it changes the note.
        repeated = note != old["note"] and own != scan["verdict"]
        if unchanged and (isinstance(verdict, Keep) or repeated):
            # The verdict is still that of whoever gave it, about the scan that they saw.
            given = old["machine_verdict"], old["at"], old["reviewer"]
        else:
            reviewer = by.strip() or (old["reviewer"] if unchanged else "")
            given = scan["verdict"], time.time(), reviewer
        if own or note:
            db.execute(
                "INSERT INTO reviews VALUES (?, ?, ?, ?, ?, ?, ?)", (*subject, own, note, *given)
            )


def leave_out(store: Store, scan_id: int, position: int, left_out: bool) -> None:
    with store.write_transaction() as db:
        page = db.execute(
            "SELECT url, view FROM pages JOIN scans ON id = scan_id"
            " WHERE scan_id = ? AND position = ?",
            (scan_id, position),
        ).fetchone()
        if page is None:
            raise InputError(f"Scan {scan_id} has no page {position}.")
        db.execute("DELETE FROM left_out WHERE url = ? AND view = ?", tuple(page))
        if left_out:
            db.execute("INSERT INTO left_out VALUES (?, ?)", tuple(page))
