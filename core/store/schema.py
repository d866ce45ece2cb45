"""The store's format. To change it, add a migration and count it in `database.FORMAT`."""

import json
import zlib

from sqlite_utils import Database, Migrations

migrations = Migrations("sitelens")


@migrations()
def m001_first_format(db: Database) -> None:
    # IDs appear in bookmarks, so AUTOINCREMENT keeps a deleted one from being given out again.
    # Wide columns come last or live in their own table, so that lists needn't page through them.
    db.executescript("""
        CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL,
            state TEXT NOT NULL,
            error TEXT NOT NULL DEFAULT '',
            size INTEGER NOT NULL,
            created_at REAL NOT NULL,
            running_since REAL,
            settings TEXT NOT NULL
        );
        CREATE INDEX jobs_by_state ON jobs (state);
        CREATE TABLE sources (
            job_id INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
            details TEXT NOT NULL,
            file BLOB
        );
        CREATE TABLE scans (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            job_id INTEGER NOT NULL REFERENCES jobs,
            site TEXT NOT NULL,
            asked_site TEXT NOT NULL,
            view TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'queued',
            rescore INTEGER NOT NULL DEFAULT 0,
            request TEXT NOT NULL,
            classifiers TEXT,
            started_at REAL,
            finished_at REAL,
            verdict TEXT,
            margin REAL,
            decided_by TEXT,
            llm_share REAL,
            pages_visited INTEGER NOT NULL DEFAULT 0,
            pages_scored INTEGER NOT NULL DEFAULT 0,
            reason TEXT NOT NULL DEFAULT '',
            target TEXT NOT NULL,
            deciles TEXT NOT NULL DEFAULT '{}'
        );
        CREATE INDEX scans_by_job ON scans (job_id, state);
        CREATE INDEX scans_by_site ON scans (site, view, started_at);
        CREATE INDEX scans_by_asked_site ON scans (asked_site);
        CREATE INDEX scans_by_request ON scans (request);
        CREATE TABLE entries (
            job_id INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
            position INTEGER NOT NULL,
            scan_id INTEGER NOT NULL REFERENCES scans ON DELETE CASCADE,
            reused INTEGER NOT NULL,
            target TEXT NOT NULL,
            PRIMARY KEY (job_id, position)
        ) WITHOUT ROWID;
        CREATE INDEX entries_by_scan ON entries (scan_id);
        CREATE TABLE evidence (
            scan_id INTEGER PRIMARY KEY REFERENCES scans ON DELETE CASCADE,
            crawl TEXT,
            judgement TEXT,
            models TEXT,
            scorer TEXT
        );
        CREATE TABLE pages (
            scan_id INTEGER NOT NULL REFERENCES scans ON DELETE CASCADE,
            position INTEGER NOT NULL,
            url TEXT NOT NULL,
            fetched_at REAL,
            sha256 TEXT,
            final_url TEXT,
            content_type TEXT,
            rendered INTEGER NOT NULL DEFAULT 0,
            left_out INTEGER NOT NULL DEFAULT 0,
            rejection TEXT,
            scores TEXT,
            text_sha256 TEXT,
            text BLOB,
            page BLOB,
            PRIMARY KEY (scan_id, position)
        );
        CREATE INDEX pages_by_body ON pages (sha256);
        CREATE INDEX pages_by_text ON pages (text_sha256);
        CREATE TABLE bodies (sha256 TEXT PRIMARY KEY, html BLOB NOT NULL);
        CREATE TRIGGER drop_unused_body AFTER DELETE ON pages BEGIN
            DELETE FROM bodies WHERE sha256 = old.sha256
            AND NOT EXISTS (SELECT 1 FROM pages WHERE sha256 = old.sha256);
        END;
        CREATE TABLE owner_ids (
            scan_id INTEGER NOT NULL REFERENCES scans ON DELETE CASCADE,
            kind TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (scan_id, kind, value)
        ) WITHOUT ROWID;
        CREATE INDEX owner_ids_by_value ON owner_ids (value, kind);
        CREATE TABLE reviews (
            site TEXT NOT NULL,
            view TEXT NOT NULL,
            verdict TEXT,
            note TEXT NOT NULL,
            machine_verdict TEXT,
            at REAL NOT NULL,
            PRIMARY KEY (site, view)
        );
        CREATE TABLE checks (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            settings TEXT NOT NULL,
            text TEXT NOT NULL,
            answer TEXT,
            error TEXT
        );
    """)


@migrations()
def m002_labels_depths_and_retries(db: Database) -> None:
    db.conn.create_function("page_field", 2, _page_field)
    db.executescript("""
        -- `site`, `list`, or `completion` for one that takes quick scans to full depth.
        ALTER TABLE jobs ADD COLUMN kind TEXT NOT NULL DEFAULT 'site';
        -- A digest of all that was asked, by which a double click is known.
        ALTER TABLE jobs ADD COLUMN request TEXT;
        ALTER TABLE jobs ADD COLUMN second_try_ahead INTEGER NOT NULL DEFAULT 0;
        UPDATE jobs SET settings = json_set(settings, '$.depth', 'full');
        UPDATE jobs SET kind = 'list' WHERE size > 1
            OR id IN (SELECT job_id FROM sources WHERE file NOT NULL OR details != '{}');

        ALTER TABLE scans ADD COLUMN depth TEXT NOT NULL DEFAULT 'full';
        ALTER TABLE scans ADD COLUMN language TEXT;
        ALTER TABLE scans ADD COLUMN share_low REAL;
        ALTER TABLE scans ADD COLUMN share_high REAL;
        ALTER TABLE scans ADD COLUMN retryable INTEGER NOT NULL DEFAULT 0;
        -- Its trouble may pass by itself, so a list tries it again unasked.
        ALTER TABLE scans ADD COLUMN may_pass INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE scans ADD COLUMN pages_dropped INTEGER NOT NULL DEFAULT 0;
        -- For a rescore, the scan that fetched its pages.
        ALTER TABLE scans ADD COLUMN origin INTEGER;
        -- Once finished, it takes the row of the scan `replaces` in the job `replaces_in`.
        ALTER TABLE scans ADD COLUMN replaces INTEGER;
        ALTER TABLE scans ADD COLUMN replaces_in INTEGER;
        -- It is a working copy, which becomes this quick scan's full version once finished.
        ALTER TABLE scans ADD COLUMN completes INTEGER;
        -- Its own settings, where they aren't its job's.
        ALTER TABLE scans ADD COLUMN settings TEXT;
        UPDATE scans SET language = 'en' WHERE pages_scored;
        UPDATE scans SET retryable = 1 WHERE state = 'done' AND classifiers IS NULL;
        UPDATE scans SET origin = (SELECT min(id) FROM scans first WHERE
            (first.asked_site, first.started_at) = (scans.asked_site, scans.started_at)
        ) WHERE rescore;
        CREATE INDEX scans_by_crawl ON scans (coalesce(origin, id));
        CREATE INDEX scans_by_completed ON scans (completes) WHERE completes NOT NULL;

        ALTER TABLE pages ADD COLUMN label TEXT;
        ALTER TABLE pages ADD COLUMN listed INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE pages ADD COLUMN title TEXT;
        ALTER TABLE pages ADD COLUMN date TEXT;
        ALTER TABLE pages ADD COLUMN language TEXT;
        UPDATE pages SET title = page_field(page, 'title'), date = page_field(page, 'date'),
            language = iif(scores IS NULL, NULL, 'en') WHERE page NOT NULL;

        -- The page's linked style sheets, which are kept among the bodies as one JSON list.
        ALTER TABLE pages ADD COLUMN sheets_sha256 TEXT;
        CREATE INDEX pages_by_sheets ON pages (sheets_sha256) WHERE sheets_sha256 NOT NULL;
        CREATE TRIGGER drop_unused_sheets AFTER DELETE ON pages WHEN old.sheets_sha256 NOT NULL
        BEGIN
            DELETE FROM bodies WHERE sha256 = old.sheets_sha256
            AND NOT EXISTS (SELECT 1 FROM pages WHERE sheets_sha256 = old.sheets_sha256);
        END;

        CREATE TABLE left_out (url TEXT, view TEXT, PRIMARY KEY (url, view)) WITHOUT ROWID;
        INSERT OR IGNORE INTO left_out
            SELECT url, view FROM pages JOIN scans ON id = scan_id WHERE pages.left_out;
        ALTER TABLE pages DROP COLUMN left_out;

        ALTER TABLE reviews ADD COLUMN reviewer TEXT NOT NULL DEFAULT '';

        CREATE TABLE queries (
            job_id INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
            position INTEGER NOT NULL,
            query TEXT NOT NULL,
            links TEXT,
            failures INTEGER NOT NULL DEFAULT 0,
            error TEXT NOT NULL DEFAULT '',
            PRIMARY KEY (job_id, position)
        );
    """)


def _page_field(page: bytes, name: str) -> str | None:
    return json.loads(zlib.decompress(page))[name]
