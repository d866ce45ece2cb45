"""Three made-up sites to look at first, which are scanned like any others from a WARC file."""

import io
import json
import threading
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from html import escape
from pathlib import Path
from typing import Any

from sitelens.core.records.fetch import Fetched
from sitelens.core.service.jobs import list_jobs
from sitelens.core.service.preferences import load_settings
from sitelens.core.service.warcs import submit_uploads

NAME = "Demonstration sites"
PAGES = Path(__file__).with_name("demo_pages.json")
# Each site's runs of posts: their origin, which of that origin's pages, and the first one's date.
# The `.example` names are reserved, so no real site can be taken for one of these.
SITES = {
    "everyday-guides.example": [("llm", slice(0, 12), date(2025, 1, 13))],
    "changed-hands.example": [
        ("human", slice(4, 12), date(2020, 2, 3)),
        ("llm", slice(8, 14), date(2025, 3, 3)),
    ],
    "database-notes.example": [("human", slice(0, 12), date(2020, 9, 7))],
}
BETWEEN_POSTS = timedelta(weeks=6)
_one_at_a_time = threading.Lock()


def scan_demonstration_sites() -> int:
    """Queue an LLM site, a mixed one and a human one, and return the job's ID."""
    from sitelens.core.crawl.warc.writing import write_warc

    warc, now = io.BytesIO(), datetime.now(UTC)
    write_warc(warc, [(page, now) for page in _pages()], {})
    settings = load_settings(depth="full", since="", strict=False, keep_pages="all", ray="")
    with _one_at_a_time:  # A double click asks twice, from two threads.
        running = [job.id for job in list_jobs(1) if job.name == NAME and job.active]
        return running[0] if running else submit_uploads([(NAME, warc.getvalue())], settings).job_id


def _pages() -> Iterator[Fetched]:
    data = json.loads(PAGES.read_text(encoding="utf-8"))
    for host, runs in SITES.items():
        for origin, which, first_day in runs:
            posts = [post for post in data["pages"] if post["origin"] == origin][which]
            for number, post in enumerate(posts):
                html = _html(post, first_day + number * BETWEEN_POSTS, data["credit"][origin])
                url = f"https://{host}/posts/{post['name']}"
                yield Fetched(url, html.encode(), "text/html; charset=utf-8")


def _html(post: dict[str, Any], day: date, credit: str) -> str:
    title = escape(post["title"])
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in post["paragraphs"])
    return (
        f'<!doctype html><html lang="en"><head><title>{title}</title>'
        f'<meta property="article:published_time" content="{day}"></head><body>'
        f"<main><article><h1>{title}</h1>{body}</article></main>"
        f"<footer>{escape(credit)}</footer></body></html>"
    )
