"""Catching a running job at an exact point."""

import threading
import time

from sitelens import api
from sitelens.core.service.preferences import open_store


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def hold_after(site, served):
    """Make the site stall after so many posts, until the returned event is set."""
    go_on = threading.Event()

    def answer(html):
        if sum(path.startswith("/blog/") for path in site.paths) > served:
            go_on.wait(120)
        return html

    for path, html in site.routes.items():
        if path.startswith("/blog/"):
            site.routes[path] = lambda _, html=html: answer(html)
    return go_on


def running(job_id):
    """How many of a job's scans the worker has in hand."""
    with open_store().read_transaction() as db:
        query = "SELECT count(*) FROM scans WHERE job_id = ? AND state = 'running'"
        return db.execute(query, (job_id,)).fetchone()[0]


def visited(job_id):
    return sum(result.pages_visited for result in api.results(job_id))
