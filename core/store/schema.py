"""The store's format. To change it, add a migration and count it in `database.FORMAT`."""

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
