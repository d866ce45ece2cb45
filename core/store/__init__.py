"""Jobs, scans, pages and reviews, in one SQLite file that any number of processes share."""
