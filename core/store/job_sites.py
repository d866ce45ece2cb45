"""Narrow queries over all of a job's sites, for lists too long to load as results."""

import json
from collections.abc import Iterable, Iterator
from sqlite3 import Connection, Cursor
from typing import Any

from sitelens.core.records.list_summary import Member, OwnerId
from sitelens.core.records.verdict import JUDGED, Verdict
from sitelens.core.store.database import AMONG, Store, dump, job_row

SITE_COLUMNS = (
    *("position", "scan_id", "site", "asked_site", "view"),
    *("state", "verdict", "margin", "llm_share", "share_low", "language", "pages_scored"),
)
_ROWS_A_BATCH = 50_000


def site_rows(store: Store, job_id: int) -> Iterator[list[tuple[Any, ...]]]:
    """`SITE_COLUMNS` for each of a job's targets in order, in batches."""
    with store.read_transaction() as db:
        job_row(db, job_id)
        rows = _tuples(db).execute(
            f"SELECT {', '.join(SITE_COLUMNS)} FROM entries e JOIN scans ON id = scan_id"
            " WHERE e.job_id = ? ORDER BY position",
            (job_id,),
        )
        while batch := rows.fetchmany(_ROWS_A_BATCH):
            yield batch


def source_details(store: Store, job_id: int) -> dict[str, Any]:
    """Without the uploaded file, which may be large."""
    with store.read_transaction() as db:
        row = db.execute("SELECT details FROM sources WHERE job_id = ?", (job_id,)).fetchone()
        return json.loads(row[0]) if row else {}


def review_verdicts(store: Store) -> list[tuple[str, str, str, str]]:
    """Of every review with a verdict: the site, the view, that verdict and the one it answered."""
    query = "SELECT site, view, verdict, machine_verdict FROM reviews WHERE verdict NOT NULL"
    with store.read_transaction() as db:
        return _tuples(db).execute(query).fetchall()


def positions(store: Store, job_id: int) -> Iterator[int]:
    with store.read_transaction() as db:
        rows = db.execute("SELECT position FROM entries WHERE job_id = ? ORDER BY 1", (job_id,))
        yield from (row[0] for row in rows)


def positions_of(store: Store, job_id: int, listed_sites: Iterable[str]) -> dict[int, str]:
    """Where in a job the sites are, by the names that they were listed under."""
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT position, asked_site FROM scans CROSS JOIN entries e ON scan_id = id"
            f" WHERE asked_site {AMONG} AND +e.job_id = ?",
            (dump(list(listed_sites)), job_id),
        )
        return dict(rows.fetchall())


def score_names(store: Store, job_id: int) -> list[str]:
    """Every detector that scored any of a job's pages."""
    with store.read_transaction() as db:
        rows = db.execute(
            "SELECT DISTINCT key FROM entries JOIN pages USING (scan_id), json_each(scores)"
            " WHERE job_id = ?",
            (job_id,),
        )
        return [row[0] for row in rows]


def owner_ids(store: Store, job_id: int, max_sellers: int) -> dict[Member, set[OwnerId]]:
    """The IDs of a job's sites. A site with over `max_sellers` lines in ads.txt has no sellers."""
    with store.read_transaction() as db:
        job_row(db, job_id)
        rows = _tuples(db).execute(
            "SELECT site, id, s.verdict, r.verdict, kind, value FROM entries e"
            " JOIN scans s ON id = e.scan_id LEFT JOIN reviews r USING (site, view)"
            " JOIN owner_ids o ON o.scan_id = id AND (kind < 'seller' OR kind > 'seller')"
            " WHERE e.job_id = :job UNION ALL"
            " SELECT site, id, s.verdict, r.verdict, kind, value FROM entries e"
            " CROSS JOIN scans s ON id = e.scan_id LEFT JOIN reviews r USING (site, view)"
            " CROSS JOIN owner_ids o ON o.scan_id = id AND kind = 'seller' WHERE e.job_id = :job"
            " AND (SELECT count(*) FROM owner_ids WHERE scan_id = id AND kind = 'seller') <= :most",
            {"job": job_id, "most": max_sellers},
        )
        members: dict[str, Member] = {}
        found: dict[Member, set[OwnerId]] = {}
        for site, scan_id, machine, reviewers, kind, value in rows:
            if site not in members:
                verdict = reviewers if reviewers in JUDGED else machine
                members[site] = Member(site, scan_id, verdict and Verdict(verdict))
            found.setdefault(members[site], set()).add(OwnerId(kind, value))
        return found


def _tuples(db: Connection) -> Cursor:
    cursor = db.cursor()
    cursor.row_factory = None
    return cursor
