"""The worker's side of the store: taking scans from the queue and recording what they find."""

import hashlib
import json
import time
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from sqlite3 import Connection
from typing import Any

from sitelens.core.records.fetch import CrawlSummary, Fetched
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.scan import Conclusion, Interim, Provenance, Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings
from sitelens.core.store.database import AMONG, Store, dump, parse
from sitelens.core.store.queueing import OWN_SETTINGS, close_if_finished
from sitelens.core.store.replacing import take_place

COMPRESSION = 3  # On HTML, zlib's default takes twice as long to save a tenth.
# The rest of a page's row is settled when it is fetched.
_CHANGING = (
    *("rejection", "scores", "label", "listed", "title", "date", "language"),
    *("text_sha256", "text", "page"),
)


@dataclass(frozen=True)
class Assignment:
    """A scan that has been taken from the queue."""

    scan_id: int
    target: Target
    settings: Settings
    rescore: bool
    has_pages: bool
    """Some are stored already, and are to be replayed."""


@dataclass(frozen=True)
class PackedVisit:
    """A page as it is stored. Packing is the costly part, and any process can do it."""

    row: dict[str, Any]
    bodies: list[tuple[str, bytes]]
    """Its HTML and its style sheets, compressed, each after its digest."""
    owner_ids: list[tuple[str, str]]


def recover(store: Store) -> None:
    """Put back what a dead worker was doing."""
    with store.write_transaction() as db:
        db.execute("UPDATE jobs SET state = 'queued', running_since = NULL WHERE state = 'running'")
        db.execute(
            "UPDATE scans SET state = 'queued' WHERE state = 'running'"
            " AND job_id IN (SELECT id FROM jobs WHERE state != 'done')"
        )


def active_jobs(store: Store) -> dict[int, int]:
    """The size of each job that should be running, by ID, smallest first."""
    with store.read_transaction() as db:
        active = "SELECT id, size FROM jobs WHERE state IN ('queued', 'running') ORDER BY size, id"
        return dict(db.execute(active))


def claim(store: Store, job_id: int, limit: int) -> list[Assignment]:
    """Start a job's next scans."""
    with store.write_transaction() as db:
        rows = db.execute(
            f"SELECT id, target, rescore, {OWN_SETTINGS} AS settings,"
            " EXISTS (SELECT 1 FROM pages WHERE scan_id = s.id) AS has_pages"
            " FROM scans s WHERE job_id = ? AND state = 'queued' ORDER BY id LIMIT ?",
            (job_id, limit),
        ).fetchall()
        db.executemany(
            "UPDATE scans SET state = 'running', started_at = coalesce(started_at, ?) WHERE id = ?",
            [(time.time(), row["id"]) for row in rows],
        )
        db.execute(
            "UPDATE jobs SET state = 'running', running_since = ?"
            " WHERE id = ? AND state = 'queued'",
            (time.time(), job_id),
        )
        close_if_finished(db, job_id)
    settings = {text: parse(Settings, text) for text in {row["settings"] for row in rows}}
    return [
        Assignment(scan_id, parse(Target, target), settings[own], bool(rescore), bool(has_pages))
        for scan_id, target, rescore, own, has_pages in rows
    ]


def release(store: Store, scan_ids: list[int]) -> None:
    """Put those of these scans that haven't finished back in the queue."""
    with store.write_transaction() as db:
        db.execute(
            f"UPDATE scans SET state = 'queued' WHERE id {AMONG} AND state = 'running'",
            [dump(scan_ids)],
        )


def fetched(store: Store, scan_id: int, visit: Visit) -> Fetched:
    """A stored page as it arrived. It is empty if the scan has been deleted meanwhile."""
    with store.read_transaction() as db:
        row = db.execute(
            "SELECT final_url, content_type, html,"
            " (SELECT html FROM bodies WHERE sha256 = sheets_sha256)"
            " FROM pages JOIN bodies USING (sha256) WHERE scan_id = ? AND position = ?",
            (scan_id, visit.position),
        ).fetchone()
    if row is None:
        return Fetched(visit.url, b"", "")
    url, content_type, html, sheets = row
    page = Fetched(url, zlib.decompress(html), content_type, visit.rendered)
    if not sheets:
        return page
    return replace(page, sheets=tuple(map(tuple, json.loads(zlib.decompress(sheets)))))


def record(store: Store, scan_id: int, event: Visited | Interim) -> bool:
    """Store a new or changed page, or the answer so far. False if the scan has been deleted."""
    packed = pack(event) if isinstance(event, Visited) else None
    with store.write_transaction() as db:
        if not is_unfinished(db, scan_id):
            return False
        if isinstance(event, Interim):
            _set_evidence(db, scan_id, "judgement", event.judgement)
        elif packed:
            store_visit(db, scan_id, packed)
            _record_crawl(db, scan_id, event.crawl)
    return True


def finish(store: Store, scan_id: int, conclusion: Conclusion, made: Provenance) -> list[str]:
    with store.write_transaction() as db:
        return store_conclusion(db, scan_id, conclusion, made)


def pack(visited: Visited) -> PackedVisit:
    visit, fetched, page = visited.visit, visited.fetched, visited.visit.page
    text = visit.text.encode()
    sheets_sha256, bodies = None, []
    if fetched and visit.sha256:
        bodies.append((visit.sha256, zlib.compress(fetched.body, COMPRESSION)))
        if fetched.sheets:
            bodies.append(_packed_sheets(fetched.sheets))
            sheets_sha256 = bodies[-1][0]
    row = {
        "position": visit.position,
        "url": visit.url,
        "fetched_at": visit.fetched_at and visit.fetched_at.timestamp(),
        "sha256": visit.sha256,
        "sheets_sha256": sheets_sha256,
        "final_url": fetched and fetched.url,
        "content_type": fetched and fetched.content_type,
        "rendered": visit.rendered,
        "rejection": visit.rejection and dump(visit.rejection),
        "scores": visit.scores and dump(visit.scores),
        "label": visit.label,
        "listed": visit.listed,
        "title": page and page.title,
        "date": page and page.date,
        "language": page and page.language,
        "text_sha256": hashlib.sha256(text).hexdigest() if text else None,
        "text": zlib.compress(text) if text else None,
        "page": page and zlib.compress(dump(page).encode()),
    }
    owner_ids = [
        (kind, value)
        for kind in ("adsense", "analytics", "affiliate")
        for value in (getattr(page.signals, f"{kind}_ids") if page else ())
    ]
    return PackedVisit(row, bodies, owner_ids)


def store_visit(db: Connection, scan_id: int, packed: PackedVisit) -> None:
    row = packed.row
    db.executemany("INSERT OR IGNORE INTO bodies VALUES (?, ?)", packed.bodies)
    db.execute(
        f"INSERT INTO pages (scan_id, {', '.join(row)}) VALUES (?{', ?' * len(row)})"
        f" ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in _CHANGING)}",
        [scan_id, *row.values()],
    )
    _record_owner_ids(db, scan_id, packed.owner_ids)


def store_conclusion(
    db: Connection, scan_id: int, conclusion: Conclusion, made: Provenance
) -> list[str]:
    """Finish a scan, unless it is finished or deleted. Gives the texts that left the store."""
    if not is_unfinished(db, scan_id):
        return []
    judgement, crawl = conclusion.judgement, conclusion.crawl
    # A rescore may settle on fewer pages than the scan that it copies.
    db.execute(
        "DELETE FROM pages WHERE scan_id = ? AND position >= ?", (scan_id, conclusion.visits)
    )
    _record_crawl(db, scan_id, crawl)
    _record_owner_ids(db, scan_id, [("seller", line) for line in (crawl.sellers if crawl else ())])
    db.execute(
        "INSERT INTO evidence (scan_id, judgement, models, scorer) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET"
        " (judgement, models, scorer) = (excluded.judgement, excluded.models, excluded.scorer)",
        (scan_id, dump(judgement), dump(made.models), made.scorer),
    )
    share_low, share_high = judgement.share_interval or (None, None)
    row = {
        "state": "done",
        "finished_at": time.time(),
        **{
            name: getattr(judgement, name)
            for name in ("verdict", "reason", "margin", "decided_by", "llm_share", "language")
        },
        "depth": judgement.depth,
        "share_low": share_low,
        "share_high": share_high,
        "deciles": dump({name: each.deciles for name, each in judgement.decisions.items()}),
        "classifiers": made.method if conclusion.reusable else None,
        "retryable": not conclusion.reusable,
        "may_pass": not conclusion.reusable and Remedy.TRY_AGAIN in judgement.remedies,
        **({"site": crawl.site} if crawl else {}),
    }
    scan = db.execute(
        f"UPDATE scans SET {', '.join(f'{name} = ?' for name in row)} WHERE id = ?"
        " RETURNING id, job_id, asked_site, view, verdict, replaces, replaces_in, completes",
        [*row.values(), scan_id],
    ).fetchone()
    unused = take_place(db, scan) if scan["replaces"] or scan["completes"] else []
    close_if_finished(db, scan["job_id"])
    return unused


@lru_cache(maxsize=16)  # A site's pages share their sheets.
def _packed_sheets(sheets: tuple[tuple[str, str], ...]) -> tuple[str, bytes]:
    data = dump(sheets).encode()
    return hashlib.sha256(data).hexdigest(), zlib.compress(data, COMPRESSION)


def is_unfinished(db: Connection, scan_id: int) -> bool:
    query = "SELECT 1 FROM scans WHERE id = ? AND state != 'done'"
    return bool(db.execute(query, (scan_id,)).fetchone())


def _set_evidence(db: Connection, scan_id: int, column: str, value: object) -> None:
    db.execute(
        f"INSERT INTO evidence (scan_id, {column}) VALUES (?, ?) ON CONFLICT DO UPDATE"
        f" SET {column} = excluded.{column} WHERE {column} IS NOT excluded.{column}",
        (scan_id, dump(value)),
    )


def _record_crawl(db: Connection, scan_id: int, crawl: CrawlSummary | None) -> None:
    if crawl:
        _set_evidence(db, scan_id, "crawl", crawl)
    db.execute(
        "UPDATE scans SET (pages_visited, pages_scored) = (SELECT count(fetched_at), count(scores)"
        " FROM pages WHERE scan_id = :id AND NOT listed) WHERE id = :id",
        {"id": scan_id},
    )


def _record_owner_ids(db: Connection, scan_id: int, found: list[tuple[str, str]]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO owner_ids VALUES (?, ?, ?)", [(scan_id, *each) for each in found]
    )
