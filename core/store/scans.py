"""Loading scans, in brief for tables and in full for a site's page."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from sqlite3 import Connection, Row
from typing import Any

from pydantic_core import from_json

from sitelens.core.records.fetch import CrawlSummary
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Rejection
from sitelens.core.records.scan import Result, Review, Scan, SharedId, State, Visit
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Judgement, PageLabel, Verdict
from sitelens.core.settings import Settings
from sitelens.core.store.database import AMONG, Store, dump, job_row, moment, parse, scan_row
from sitelens.core.store.queueing import OWN_SETTINGS

_COLUMNS = """
    s.id, s.site, s.view, s.verdict, s.reason, s.margin, s.decided_by, s.llm_share, s.share_low,
    s.share_high, s.pages_visited, s.pages_scored, s.deciles, s.started_at, s.finished_at,
    s.language, s.depth, s.rescore, s.retryable, s.pages_dropped,
    coalesce((SELECT state FROM jobs WHERE id = s.job_id AND s.state != 'done'
              AND state IN ('paused', 'cancelled', 'interrupted')), s.state) AS state,
    r.verdict AS review_verdict, r.note, r.machine_verdict, r.at AS reviewed_at, r.reviewer,
    (SELECT verdict FROM scans earlier
     WHERE (earlier.site, earlier.view) = (s.site, s.view) AND earlier.verdict NOT NULL
     AND s.verdict NOT NULL AND (earlier.started_at, earlier.id) < (s.started_at, s.id)
     ORDER BY earlier.started_at DESC, earlier.id DESC LIMIT 1) AS previous_verdict
"""
_REVIEWED = "LEFT JOIN reviews r USING (site, view)"
_SCANS = f"SELECT {_COLUMNS}, s.target, 0 AS reused, 0 AS awaits FROM scans s {_REVIEWED}"
_ENTRIES = (
    f"SELECT {_COLUMNS}, e.position, e.target, e.reused,"
    " s.may_pass AND (SELECT second_try_ahead AND state != 'cancelled' FROM jobs"
    " WHERE id = e.job_id) AS awaits"
    " FROM entries e"
    f" JOIN scans s ON s.id = e.scan_id {_REVIEWED}"
)
_NO_WORKING_COPY = "s.completes IS NULL"
_PAGE_COLUMNS = """
    position, p.url, final_url, fetched_at, sha256, rendered, rejection, scores, label, listed,
    title, date, p.language,
    EXISTS (SELECT 1 FROM left_out o WHERE (o.url, o.view) = (p.url, s.view)) AS left_out
"""
_OF_A_SCAN = "FROM pages p JOIN scans s ON s.id = scan_id WHERE scan_id = ? ORDER BY position"


def list_results(
    store: Store, job_id: int | None = None, *, start: int = 0, limit: int = -1
) -> list[Result]:
    """A job's results in order. With no job, every scan, newest crawl first."""
    with store.read_transaction() as db:
        if job_id is None:
            rows = db.execute(
                f"{_SCANS} WHERE {_NO_WORKING_COPY}"
                " ORDER BY coalesce(s.origin, s.id) DESC, s.id DESC LIMIT ? OFFSET ?",
                (limit, start),
            )
        else:
            job_row(db, job_id)
            rows = db.execute(
                f"{_ENTRIES} WHERE e.job_id = :job AND e.position >= (SELECT position FROM entries"
                "  WHERE job_id = :job ORDER BY position LIMIT 1 OFFSET :start)"
                " ORDER BY e.position LIMIT :limit",
                {"job": job_id, "start": start, "limit": limit},
            )
        return [Result(**_brief(row)) for row in rows]


def results_at(store: Store, job_id: int, positions: Sequence[int]) -> dict[int, Result]:
    with store.read_transaction() as db:
        rows = db.execute(
            f"{_ENTRIES} WHERE e.job_id = ? AND e.position {AMONG}", (job_id, dump(list(positions)))
        )
        return {row["position"]: Result(**_brief(row)) for row in rows}


def site_history(store: Store, site: str) -> list[Result]:
    with store.read_transaction() as db:
        rows = db.execute(
            f"{_SCANS} WHERE (s.site = :site OR s.asked_site = :site) AND {_NO_WORKING_COPY}"
            " ORDER BY coalesce(s.origin, s.id) DESC, s.id DESC",
            {"site": site},
        )
        return [Result(**_brief(row)) for row in rows]


def get_result(store: Store, scan_id: int) -> Result:
    with store.read_transaction() as db:
        return Result(**_brief_of(db, scan_id))


def get_scan(store: Store, scan_id: int) -> Scan:
    with store.read_transaction() as db:
        brief = _brief_of(db, scan_id)
        more = db.execute(
            f"SELECT job_id, {OWN_SETTINGS} AS settings, evidence.*,"
            " (SELECT max(id) FROM entries e JOIN jobs ON id = e.job_id"
            "  WHERE e.scan_id = s.id AND kind = 'list') AS list_id,"
            " (SELECT job_id FROM scans WHERE completes = s.id) AS completing"
            " FROM scans s LEFT JOIN evidence ON scan_id = s.id WHERE s.id = ?",
            (scan_id,),
        ).fetchone()
        pages = db.execute(f"SELECT {_PAGE_COLUMNS}, text, page {_OF_A_SCAN}", (scan_id,))
        return Scan(
            **brief,
            job_id=more["job_id"],
            settings=parse(Settings, more["settings"]),
            started_at=brief["fetched_at"],
            pages=tuple(_visit(row, row["page"], row["text"]) for row in pages),
            judgement=more["judgement"] and parse(Judgement, more["judgement"]),
            crawl=more["crawl"] and parse(CrawlSummary, more["crawl"]),
            models=json.loads(more["models"] or "{}"),
            scorer=more["scorer"] or "",
            list_id=more["list_id"],
            completing=more["completing"],
        )


def job_pages(store: Store, job_id: int) -> Iterator[tuple[int, Visit]]:
    with store.read_transaction() as db:
        job_row(db, job_id)
        scans = db.execute(
            "SELECT scan_id FROM entries WHERE job_id = ? GROUP BY scan_id ORDER BY min(position)",
            (job_id,),
        )
        yield from _brief_pages(db, (row["scan_id"] for row in scans))


def pages_of(store: Store, scan_ids: Iterable[int]) -> Iterator[tuple[int, Visit]]:
    with store.read_transaction() as db:
        yield from _brief_pages(db, scan_ids)


def listed_pages(store: Store, scan_ids: Iterable[int]) -> dict[int, list[Visit]]:
    listed = "listed OR p.url IN (SELECT value FROM json_each(s.target, '$.listed'))"
    query = f"SELECT {_PAGE_COLUMNS} {_OF_A_SCAN}".replace(" ORDER BY", f" AND ({listed}) ORDER BY")
    with store.read_transaction() as db:
        return {each: [_visit(row) for row in db.execute(query, (each,))] for each in scan_ids}


def shared_ids(store: Store, scan_id: int) -> list[SharedId]:
    with store.read_transaction() as db:
        site = scan_row(db, scan_id)["site"]
        found = []
        # A managed ads.txt has hundreds of sellers, which only a list's networks can weigh.
        for kind, value in db.execute(
            "SELECT kind, value FROM owner_ids WHERE scan_id = ? AND kind != 'seller'", (scan_id,)
        ).fetchall():
            others = db.execute(
                f"{_SCANS} WHERE s.id IN (SELECT first_value(id) OVER (PARTITION BY site"
                " ORDER BY verdict IS NULL, view != '', coalesce(origin, id) DESC, id DESC)"
                " FROM owner_ids JOIN scans ON id = scan_id"
                " WHERE value = ? AND kind = ? AND site != ? AND completes IS NULL)"
                " ORDER BY s.site",
                (value, kind, site),
            )
            found.append(SharedId(kind, value, tuple(Result(**_brief(row)) for row in others)))
        return found


def _brief_of(db: Connection, scan_id: int) -> dict[str, Any]:
    scan_row(db, scan_id)
    return _brief(db.execute(f"{_SCANS} WHERE s.id = ?", (scan_id,)).fetchone())


def _brief(row: Row) -> dict[str, Any]:
    interval = (row["share_low"], row["share_high"])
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
        "share_interval": None if None in interval else interval,
        "language": row["language"] or "",
        "depth": row["depth"],
        "pages_visited": row["pages_visited"],
        "pages_scored": row["pages_scored"],
        "pages_dropped": bool(row["pages_dropped"]),
        "deciles": from_json(row["deciles"]),
        "fetched_at": row["started_at"] and moment(row["started_at"]),
        "finished_at": row["finished_at"] and moment(row["finished_at"]),
        "reused": bool(row["reused"]),
        "rescored": bool(row["rescore"]),
        "retryable": bool(row["retryable"]),
        "awaits_second_try": bool(row["awaits"]),
        "previous_verdict": _verdict(row["previous_verdict"]),
        "review": row["reviewed_at"] and _review(row),
    }


def _review(row: Row) -> Review:
    own, machine = _verdict(row["review_verdict"]), _verdict(row["machine_verdict"])
    return Review(own, row["note"], machine, moment(row["reviewed_at"]), row["reviewer"])


def _verdict(name: str | None) -> Verdict | None:
    return Verdict(name) if name else None


def _brief_pages(db: Connection, scan_ids: Iterable[int]) -> Iterator[tuple[int, Visit]]:
    for scan_id in scan_ids:
        for row in db.execute(f"SELECT {_PAGE_COLUMNS} {_OF_A_SCAN}", (scan_id,)):
            yield scan_id, _visit(row)


def _visit(row: Row, packed_page: bytes | None = None, packed_text: bytes | None = None) -> Visit:
    page = None
    if packed_page:
        page = parse(Page, zlib.decompress(packed_page))
    elif row["title"] is not None:
        url = row["final_url"] or row["url"]
        page = Page(url=url, title=row["title"], date=row["date"], language=row["language"])
    return Visit(
        position=row["position"],
        url=row["url"],
        fetched_at=row["fetched_at"] and moment(row["fetched_at"]),
        sha256=row["sha256"],
        rendered=bool(row["rendered"]),
        page=page,
        rejection=row["rejection"] and parse(Rejection, row["rejection"]),
        text=zlib.decompress(packed_text).decode() if packed_text else "",
        scores=row["scores"] and json.loads(row["scores"]),
        left_out=bool(row["left_out"]),
        label=PageLabel(row["label"]) if row["label"] else None,
        listed=bool(row["listed"]),
    )
