"""Asking a survey's queries, and queueing the sites that they find while the asking goes on."""

import threading
import time
from collections import deque
from dataclasses import replace

import httpx

from sitelens.core.errors import InputError
from sitelens.core.intake.search import ENGINES, EngineRefused, Search, SearchError
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.lists import Sheet, Survey
from sitelens.core.records.scan import JobSource
from sitelens.core.records.target import Target
from sitelens.core.store import jobs
from sitelens.core.store import queries as stored
from sitelens.core.store.database import Store
from sitelens.core.store.queries import TRIES, Query
from sitelens.core.worker.fingerprint import method_fingerprint
from sitelens.core.worker.search_keys import Keys

FAILURES_IN_A_ROW = 10  # By then it is the engine that fails, and not the queries.
PUBLISH_SECONDS = 5
POLL_SECONDS = 0.2


def run_survey(store: Store, job_id: int, keys: Keys, stop: threading.Event) -> None:
    """Does nothing for a job with no queries. Raises `SearchError` if some can't be asked now."""
    if not (engine := stored.engines_in_use(store).get(job_id)):
        return
    variable = ENGINES[engine].credential
    problem = f"Sitelens never stores {variable}, so resume this survey where it is set."
    while not stop.is_set():
        if variables := keys.pop(job_id, None):
            try:
                if not _Asking(store, job_id).ask_all(variables, stop):
                    keys.setdefault(job_id, variables)  # It is paused.
                return
            except SearchError as error:
                problem = f"{error} The answers so far are kept, and resuming asks the rest."
        # The sites that were found are scanned before the job stops.
        elif not stored.has_scans_left(store, job_id):
            raise SearchError(problem)
        stop.wait(POLL_SECONDS)


class _Asking:
    def __init__(self, store: Store, job_id: int) -> None:
        details = jobs.job_source(store, job_id).details
        self._store, self._job_id, self._details = store, job_id, details
        self._engine = details["survey"]["engine"]
        self._reuse = None if details["rescan"] else method_fingerprint(store.folder)
        self._queries = stored.open_queries(store, job_id)
        self._ranked: dict[int, list[str | None]] = {}
        self._sites: set[str] = set()
        for query in self._queries:
            self._new_targets(query)
        self._published_at = 0.0

    def ask_all(self, variables: dict[str, str], stop: threading.Event) -> bool:
        """False if it was stopped first."""
        finished = False
        try:
            with httpx.Client() as client:
                delay = jobs.job(self._store, self._job_id).settings.delay
                self._ask_waiting(Search(self._engine, variables, client, delay), stop)
            finished = not stop.is_set()
        finally:
            self._publish(final=finished)
        return finished

    def _ask_waiting(self, search: Search, stop: threading.Event) -> None:
        """A query that fails goes to the back of the line, and is skipped if it fails again."""
        unanswered = [q for q in self._queries if q.links is None and q.failures < TRIES]
        waiting = deque(sorted(unanswered, key=lambda query: query.failures))
        failures = 0
        while waiting and not stop.is_set():
            query = self._ask(search, waiting.popleft())
            if query.links is not None:
                failures = 0
            elif query.failures < TRIES:
                waiting.append(query)
                failures += 1
            if failures == FAILURES_IN_A_ROW or not (waiting or self._ranked):
                if not self._ranked:  # Nothing shows that the queries are to blame.
                    stored.forgive_failures(self._store, self._job_id)
                raise SearchError(query.error)

    def _ask(self, search: Search, query: Query) -> Query:
        try:
            query = replace(query, links=search.links(query.text))
        except EngineRefused:
            raise
        except SearchError as error:
            query = replace(query, failures=query.failures + 1, error=str(error))
        stored.record_query(self._store, self._job_id, query, self._new_targets(query), self._reuse)
        self._queries[query.position] = query
        if time.monotonic() - self._published_at > PUBLISH_SECONDS:
            self._publish(final=False)
        return query

    def _new_targets(self, query: Query) -> list[Target]:
        """Notes the site at each rank, and gives those that no earlier answer had."""
        if query.links is None:
            return []
        found, new = [_target(link) for link in query.links], []
        self._ranked[query.position] = [target.site if target else None for target in found]
        for target in filter(None, found):
            if target.site not in self._sites:
                self._sites.add(target.site)
                new.append(target)
        return new

    def _publish(self, *, final: bool) -> None:
        """Write the answers so far where the screens and exports look for them."""
        sheet, survey = Sheet([["query", "rank", "url"]], 0, [None]), Survey(self._engine, {})
        for query in self._queries:
            if query.links is not None:
                survey.ranked_sites[query.text] = self._ranked[query.position]
                sheet.rows.extend([query.text, *each] for each in enumerate(query.links, 1))
                sheet.sites.extend(self._ranked[query.position])
            elif query.failures == TRIES and self._ranked:
                survey.skipped[query.text] = query.error
        source = JobSource(self._details | {"survey": vars(survey)}, sheet.packed())
        stored.replace_source(self._store, self._job_id, source, final=final)
        self._published_at = time.monotonic()


def _target(link: str) -> Target | None:
    try:
        return parse_target(link)
    except InputError:
        return None
