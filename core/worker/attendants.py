"""What a job may need besides the worker's own scans: its queries asked, or a Ray driver.

Each runs in a thread of its own for as long as the job is active.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sitelens.core.errors import InputError, SitelensError
from sitelens.core.settings import Settings
from sitelens.core.store import jobs
from sitelens.core.store.database import Store, job_row, parse
from sitelens.core.worker.batches import MakeScorer
from sitelens.core.worker.ray_process import DriveJob, run_on_ray
from sitelens.core.worker.search_keys import Keys, take_keys
from sitelens.core.worker.surveys import run_survey

Work = Callable[[threading.Event], None]
"""It ends early once the event is set."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Attended:
    threads: list[threading.Thread]
    stop: threading.Event
    on_ray: bool


class Attendants:
    def __init__(self, store: Store, make_scorer: MakeScorer) -> None:
        self._store, self._make_scorer = store, make_scorer
        self._jobs: dict[int, _Attended] = {}
        self._keys: Keys = {}

    def tend(self, active: dict[int, int]) -> dict[int, int]:
        """Start and stop what the active jobs need. Gives those whose scans run in this process."""
        self._keys |= take_keys(self._store.folder)
        for job_id, attended in list(self._jobs.items()):
            if job_id not in active:
                attended.stop.set()
            if attended.stop.is_set() and not any(map(threading.Thread.is_alive, attended.threads)):
                del self._jobs[job_id]
        for job_id in active.keys() - self._jobs.keys():
            self._attend(job_id)
        local = {job_id for job_id, attended in self._jobs.items() if not attended.on_ray}
        return {job_id: size for job_id, size in active.items() if job_id in local}

    def _attend(self, job_id: int) -> None:
        try:
            with self._store.read_transaction() as db:
                address = parse(Settings, job_row(db, job_id)["settings"]).ray
        except InputError:  # It has just been deleted.
            return
        needed: list[Work] = [partial(run_survey, self._store, job_id, self._keys)]
        if address:
            needed.append(partial(self._drive, DriveJob(address, job_id, self._make_scorer)))
        stop = threading.Event()
        threads = [
            threading.Thread(target=self._run, args=(job_id, work, stop), daemon=True)
            for work in needed
        ]
        self._jobs[job_id] = _Attended(threads, stop, bool(address))
        for thread in threads:
            thread.start()

    def _drive(self, task: DriveJob, stop: threading.Event) -> None:
        run_on_ray(task, self._store.folder, stop)
        stop.set()  # So that a job that has been set going again already gets a new driver.

    def _run(self, job_id: int, work: Work, stop: threading.Event) -> None:
        try:
            work(stop)
        except Exception as error:
            log.exception("Job %d is interrupted", job_id)
            ours = f"Sitelens itself failed ({type(error).__name__}); see worker.log."
            if not stop.is_set():
                reason = str(error) if isinstance(error, SitelensError) else ours
                jobs.interrupt(self._store, job_id, reason)
                stop.set()
