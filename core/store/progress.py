"""The worker's side of the store: taking scans from the queue and recording them page by page."""

import hashlib
import time
import zlib
from collections.abc import Mapping
from sqlite3 import Connection

from sitelens.core.records.fetch import CrawlSummary, Fetched
from sitelens.core.records.page import Signals
from sitelens.core.records.scan import Conclusion, Visit, Visited
from sitelens.core.store.database import Store, dump
from sitelens.core.store.jobs import close_if_finished


def recover(
    store: Store,
) -> None:
    """Put back what a dead worker was doing."""
    with store.write_transaction() as db:
        db.execute("UPDATE jobs SET state = 'queued', running_since = NULL WHERE state = 'running'")
        db.execute(
            "UPDATE scans SET state = 'queued' WHERE state = 'running'"
            " AND job_id IN (SELECT id FROM jobs WHERE state != 'done')"
        )


def active_jobs(
    store: Store,
) -> dict[int, int]:
    """The size of each job that should be running, by ID, smallest first."""
    with store.read_transaction() as db:
        active = "SELECT id, size FROM jobs WHERE state IN ('queued', 'running') ORDER BY size, id"
        return dict(db.execute(active))


def claim(store: Store, job_id: int, limit: int) -> list[tuple[int, bool]]:
    """Start a job's next scans. Gives each one's ID, and whether it is a rescore."""
    with store.write_transaction() as db:
        rows = db.execute(
            "UPDATE scans SET state = 'running', started_at = coalesce(started_at, :now)"
            " WHERE id IN (SELECT id FROM scans WHERE job_id = :job AND state = 'queued'"
            " ORDER BY id LIMIT :limit) RETURNING id, rescore",
            {"now": time.time(), "job": job_id, "limit": limit},
        ).fetchall()
        db.execute(
            "UPDATE jobs SET state = 'running', running_since = ?"
            " WHERE id = ? AND state = 'queued'",
            (time.time(), job_id),
        )
        close_if_finished(db, job_id)
    return sorted((row["id"], bool(row["rescore"])) for row in rows)


def release(store: Store, scan_id: int) -> None:
    with store.write_transaction() as db:
        db.execute(
            "UPDATE scans SET state = 'queued' WHERE id = ? AND state = 'running'", [scan_id]
        )


def fetched(store: Store, scan_id: int, visit: Visit) -> Fetched:
    with store.read_transaction() as db:
        url, content_type, html = db.execute(
            "SELECT final_url, content_type, html FROM pages JOIN bodies USING (sha256)"
            " WHERE scan_id = ? AND position = ?",
            (scan_id, visit.position),
        ).fetchone()
    return Fetched(url, zlib.decompress(html), content_type, visit.rendered)


def record(store: Store, scan_id: int, visited: Visited) -> bool:
    """Store a new or changed page. False if the scan has been deleted meanwhile."""
    visit, fetched = visited.visit, visited.fetched
    html = fetched and zlib.compress(fetched.body)
    text = visit.text.encode()
    row = {
        "scan_id": scan_id,
        "position": visit.position,
        "url": visit.url,
        "fetched_at": visit.fetched_at and visit.fetched_at.timestamp(),
        "sha256": visit.sha256,
        "final_url": fetched and fetched.url,
        "content_type": fetched and fetched.content_type,
        "rendered": visit.rendered,
        "rejection": visit.rejection and dump(visit.rejection),
        "scores": visit.scores and dump(visit.scores),
        "text_sha256": hashlib.sha256(text).hexdigest() if text else None,
        "text": zlib.compress(text) if text else None,
        "page": visit.page and zlib.compress(dump(visit.page).encode()),
    }
    changing = ("rejection", "scores", "text_sha256", "text", "page")
    with store.write_transaction() as db:
        if not _exists(db, scan_id):
            return False
        if html:
            db.execute("INSERT OR IGNORE INTO bodies VALUES (?, ?)", (visit.sha256, html))
        db.execute(
            f"INSERT INTO pages ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            f" ON CONFLICT DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in changing)}",
            list(row.values()),
        )
        if visit.page:
            _record_owner_ids(db, scan_id, visit.page.signals)
        _record_crawl(db, scan_id, visited.crawl)
    return True


def finish(
    store: Store,
    scan_id: int,
    conclusion: Conclusion,
    classifiers: str,
    models: Mapping[str, str],
    scorer: str,
) -> None:
    judgement = conclusion.judgement
    deciles = {name: decision.deciles for name, decision in judgement.decisions.items()}
    with store.write_transaction() as db:
        if not _exists(db, scan_id):
            return
        # A rescore may close_if_finished on fewer pages than the scan that it copies.
        db.execute(
            "DELETE FROM pages WHERE scan_id = ? AND position >= ?", (scan_id, conclusion.visits)
        )
        _record_crawl(db, scan_id, conclusion.crawl)
        db.execute(
            "UPDATE evidence SET judgement = ?, models = ?, scorer = ? WHERE scan_id = ?",
            (dump(judgement), dump(models), scorer, scan_id),
        )
        (job_id,) = db.execute(
            "UPDATE scans SET state = 'done', finished_at = :now, verdict = :verdict,"
            " reason = :reason, margin = :margin, decided_by = :decided_by, llm_share = :llm_share,"
            " deciles = :deciles, classifiers = :classifiers, site = coalesce(:site, site)"
            " WHERE id = :id RETURNING job_id",
            vars(judgement)
            | {
                "id": scan_id,
                "now": time.time(),
                "deciles": dump(deciles),
                "classifiers": classifiers if conclusion.reusable else None,
                "site": conclusion.crawl and conclusion.crawl.site,
            },
        ).fetchone()
        close_if_finished(db, job_id)


def _exists(db: Connection, scan_id: int) -> bool:
    return bool(db.execute("SELECT 1 FROM scans WHERE id = ?", (scan_id,)).fetchone())


def _record_crawl(db: Connection, scan_id: int, crawl: CrawlSummary | None) -> None:
    db.execute(
        "INSERT INTO evidence (scan_id, crawl) VALUES (?, ?)"
        " ON CONFLICT DO UPDATE SET crawl = excluded.crawl"
        " WHERE excluded.crawl != coalesce(crawl, '')",
        (scan_id, crawl and dump(crawl)),
    )
    db.execute(
        "UPDATE scans SET (pages_visited, pages_scored) ="
        " (SELECT count(fetched_at), count(scores) FROM pages WHERE scan_id = :id) WHERE id = :id",
        {"id": scan_id},
    )


def _record_owner_ids(db: Connection, scan_id: int, signals: Signals) -> None:
    kinds = {
        "adsense": signals.adsense_ids,
        "analytics": signals.analytics_ids,
        "affiliate": signals.affiliate_ids,
    }
    db.executemany(
        "INSERT OR IGNORE INTO owner_ids VALUES (?, ?, ?)",
        [(scan_id, kind, value) for kind, values in kinds.items() for value in values],
    )
