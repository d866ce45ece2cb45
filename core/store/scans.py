"""Loading scans, in brief for tables and in full for a site's page."""

import json
import zlib
from collections.abc import Iterator
from sqlite3 import Connection, Row
from typing import Any

from pydantic_core import from_json

from sitelens.core.errors import InputError
from sitelens.core.records.fetch import CrawlSummary
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Rejection
from sitelens.core.records.scan import Result, Review, Scan, SharedId, State, Visit
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Judgement, Verdict
from sitelens.core.settings import Settings
from sitelens.core.store.database import Store, moment, parse
from sitelens.core.store.jobs import job_row

_COLUMNS = """
    s.id, s.site, s.view, s.state, s.verdict, s.reason, s.margin, s.decided_by, s.llm_share,
    s.pages_visited, s.pages_scored, s.deciles, s.finished_at,
    r.verdict AS review_verdict, r.note, r.machine_verdict, r.at AS reviewed_at,
    (SELECT verdict FROM scans earlier
     WHERE (earlier.site, earlier.view) = (s.site, s.view) AND earlier.verdict NOT NULL
     AND s.verdict NOT NULL AND (earlier.started_at, earlier.id) < (s.started_at, s.id)
     ORDER BY earlier.started_at DESC, earlier.id DESC LIMIT 1) AS previous_verdict
"""
_REVIEWED = "LEFT JOIN reviews r USING (site, view)"
_SCANS = f"SELECT {_COLUMNS}, s.target, 0 AS reused FROM scans s {_REVIEWED}"


def list_results(
    store: Store, job_id: int | None = None, *, start: int = 0, limit: int = -1
) -> list[Result]:
    """A job's results, one for each target in order. With no job, every scan, newest first."""
    with store.read_transaction() as db:
        if job_id is None:
            rows = db.execute(f"{_SCANS} ORDER BY s.id DESC LIMIT ? OFFSET ?", (limit, start))
        else:
            job_row(db, job_id)
            rows = db.execute(
                f"SELECT {_COLUMNS}, e.target, e.reused FROM entries e"
                f" JOIN scans s ON s.id = e.scan_id {_REVIEWED}"
                " WHERE e.job_id = :job AND e.position >= (SELECT position FROM entries"
                "  WHERE job_id = :job ORDER BY position LIMIT 1 OFFSET :start)"
                " ORDER BY e.position LIMIT :limit",
                {"job": job_id, "start": start, "limit": limit},
            )
        return [Result(**_brief(row)) for row in rows]


def site_history(store: Store, site: str) -> list[Result]:
    """Every scan of a site, newest crawl first. A site that moved is found by either name."""
    with store.read_transaction() as db:
        rows = db.execute(
            f"{_SCANS} WHERE s.site = :site OR s.asked_site = :site"
            " ORDER BY s.started_at DESC NULLS FIRST, s.id DESC",
            {"site": site},
        )
        return [Result(**_brief(row)) for row in rows]


def get_scan(store: Store, scan_id: int) -> Scan:
    """One scan with its pages and all its evidence."""
    with store.read_transaction() as db:
        scan_row(db, scan_id)
        brief = db.execute(f"{_SCANS} WHERE s.id = ?", (scan_id,)).fetchone()
        more = db.execute(
            "SELECT job_id, started_at, settings, evidence.* FROM scans s"
            " JOIN jobs ON jobs.id = job_id LEFT JOIN evidence ON scan_id = s.id WHERE s.id = ?",
            (scan_id,),
        ).fetchone()
        pages = db.execute("SELECT * FROM pages WHERE scan_id = ? ORDER BY position", (scan_id,))
        return Scan(
            **_brief(brief),
            job_id=more["job_id"],
            settings=parse(Settings, more["settings"]),
            started_at=more["started_at"] and moment(more["started_at"]),
            pages=tuple(map(_visit, pages)),
            judgement=more["judgement"] and parse(Judgement, more["judgement"]),
            crawl=more["crawl"] and parse(CrawlSummary, more["crawl"]),
            models=json.loads(more["models"] or "{}"),
            scorer=more["scorer"] or "",
        )


def job_pages(store: Store, job_id: int) -> Iterator[tuple[int, Visit]]:
    """Each page of a job with its scan's ID, in order. For speed, `page` and `text` are empty."""
    with store.read_transaction() as db:
        job_row(db, job_id)
        rows = db.execute(
            "SELECT scan_id, p.position, url, fetched_at, sha256, rendered, left_out, rejection,"
            " scores, NULL AS page, NULL AS text FROM (SELECT scan_id, min(position) AS place"
            " FROM entries WHERE job_id = ? GROUP BY scan_id) JOIN pages p USING (scan_id)"
            " ORDER BY place, p.position",
            (job_id,),
        )
        for row in rows:
            yield row["scan_id"], _visit(row)


def shared_ids(store: Store, scan_id: int) -> list[SharedId]:
    """A scan's AdSense, analytics and affiliate IDs, each with the other sites that have it."""
    with store.read_transaction() as db:
        site = scan_row(db, scan_id)["site"]
        found = []
        for kind, value in db.execute(
            "SELECT kind, value FROM owner_ids WHERE scan_id = ?", (scan_id,)
        ).fetchall():
            others = db.execute(
                f"{_SCANS} WHERE s.id IN (SELECT max(id) FROM owner_ids JOIN scans ON id = scan_id"
                " WHERE value = ? AND kind = ? AND site != ? GROUP BY site) ORDER BY s.site",
                (value, kind, site),
            )
            found.append(SharedId(kind, value, tuple(Result(**_brief(row)) for row in others)))
        return found


def scan_row(db: Connection, scan_id: int) -> Row:
    row = db.execute("SELECT * FROM scans WHERE id = ?", (scan_id,)).fetchone()
    if row is None:
        raise InputError(f"There is no scan {scan_id}; it may have been deleted.")
    return row


def _brief(row: Row) -> dict[str, Any]:
    return {
        "scan_id": row["id"],
        "site": row["site"],
        "view": row["view"],
        "target": parse(Target, row["target"]),
        "state": State(row["state"]),
        "verdict": _verdict(row["verdict"]),
        "reason": row["reason"],
        "margin": row["margin"],
        "decided_by": row["decided_by"],
        "llm_share": row["llm_share"],
        "pages_visited": row["pages_visited"],
        "pages_scored": row["pages_scored"],
        "deciles": from_json(row["deciles"]),
        "finished_at": row["finished_at"] and moment(row["finished_at"]),
        "reused": bool(row["reused"]),
        "previous_verdict": _verdict(row["previous_verdict"]),
        "review": row["reviewed_at"] and _review(row),
    }


def _review(row: Row) -> Review:
    own, machine = _verdict(row["review_verdict"]), _verdict(row["machine_verdict"])
    return Review(own, row["note"], machine, moment(row["reviewed_at"]))


def _verdict(name: str | None) -> Verdict | None:
    return Verdict(name) if name else None


def _visit(row: Row) -> Visit:
    return Visit(
        position=row["position"],
        url=row["url"],
        fetched_at=row["fetched_at"] and moment(row["fetched_at"]),
        sha256=row["sha256"],
        rendered=bool(row["rendered"]),
        page=row["page"] and parse(Page, zlib.decompress(row["page"])),
        rejection=row["rejection"] and parse(Rejection, row["rejection"]),
        text=zlib.decompress(row["text"]).decode() if row["text"] else "",
        scores=row["scores"] and json.loads(row["scores"]),
        left_out=bool(row["left_out"]),
    )
