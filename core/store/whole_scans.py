"""Scans that ran elsewhere, stored whole and many at a time, and scans that keep no pages."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import Any, Self

from sitelens.core.records.scan import Conclusion, Provenance, Visited
from sitelens.core.records.verdict import Verdict
from sitelens.core.settings import Settings
from sitelens.core.store import progress
from sitelens.core.store.database import Store, dump
from sitelens.core.store.deletion import texts_only_in
from sitelens.core.store.progress import PackedVisit

_NO_CONTENT = {"sheets_sha256": None, "text_sha256": None, "text": None}


@dataclass(frozen=True)
class WholeScan:
    visits: list[PackedVisit]
    conclusion: Conclusion
    made: Provenance
    pages_dropped: bool

    @classmethod
    def of(
        cls, pages: Iterable[Visited], conclusion: Conclusion, made: Provenance, settings: Settings
    ) -> Self:
        """From the last state of each page."""
        if not drops_pages(settings, conclusion):
            return cls([progress.pack(page) for page in pages], conclusion, made, False)
        return cls([_light(progress.pack(Visited(p.visit))) for p in pages], conclusion, made, True)


def drops_pages(settings: Settings, conclusion: Conclusion) -> bool:
    cleared = conclusion.judgement.verdict == Verdict.NO_LLM_SIGNAL
    return cleared and settings.keep_pages == "uncleared"


def store_whole(store: Store, scans: Iterable[tuple[int, WholeScan]]) -> list[str]:
    """One transaction, so a scan is stored with all its pages or not at all, and never twice.

    Gives the texts that are no longer stored.
    """
    unused = []
    with store.write_transaction() as db:
        for scan_id, scan in scans:
            if not progress.is_unfinished(db, scan_id):
                continue
            if scan.pages_dropped:
                _drop_pages(db, scan_id)
            for visit in scan.visits:
                progress.store_visit(db, scan_id, visit)
            unused += progress.store_conclusion(db, scan_id, scan.conclusion, scan.made)
    return unused


def finish_without_pages(
    store: Store, scan_id: int, conclusion: Conclusion, made: Provenance
) -> list[str]:
    """Finish a scan that was stored page by page, keeping only each page's address and scores."""
    with store.write_transaction() as db:
        unused = texts_only_in(db, [scan_id])
        _drop_pages(db, scan_id)
        return unused + progress.store_conclusion(db, scan_id, conclusion, made)


def release_all(store: Store, job_id: int) -> None:
    """Put back in the queue whatever an earlier driver of this job had taken."""
    with store.write_transaction() as db:
        db.execute(
            "UPDATE scans SET state = 'queued' WHERE job_id = ? AND state = 'running'", (job_id,)
        )


def _drop_pages(db: Connection, scan_id: int) -> None:
    """Deleting the rows is what frees their bodies, so they are put back light."""
    rows = db.execute("DELETE FROM pages WHERE scan_id = ? RETURNING *", (scan_id,)).fetchall()
    for row in map(dict, rows):
        del row["scan_id"]
        progress.store_visit(db, scan_id, _light(PackedVisit(row, [], [])))
    db.execute("UPDATE scans SET pages_dropped = 1 WHERE id = ?", (scan_id,))


def _light(visit: PackedVisit) -> PackedVisit:
    # An empty digest still says that a web page came, which the funnel counts.
    row: dict[str, Any] = visit.row | _NO_CONTENT | {"sha256": visit.row["sha256"] and ""}
    if row["page"]:
        page = json.loads(zlib.decompress(row["page"])) | {"text": "", "prose": "", "measures": {}}
        row["page"] = zlib.compress(dump(page).encode())
    return replace(visit, row=row, bodies=[])
