"""WARC files as a source of pages, and as a way to keep a scan's pages."""
