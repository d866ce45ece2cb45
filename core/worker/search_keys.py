"""Handing a search engine's key to the worker, which keeps it only in memory.

The worker outlives the process that started it and inherits no keys. So a key lies for a moment in
a file that only the user can open, and whichever side is done with it first removes it.
"""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp

from sitelens.core.errors import InputError, storage_errors
from sitelens.core.store.database import Store
from sitelens.core.store.queries import engines_in_use
from sitelens.core.worker.process import START_SECONDS, WorkerProcess

Keys = dict[int, dict[str, str]]
"""An engine's variables, by the ID of the job that needs them."""


@contextmanager
def handing_over(
    store: Store, job_ids: Sequence[int], secrets: Mapping[str, str]
) -> Iterator[None]:
    """Start the jobs inside this. On leaving, the worker has their keys and the disk doesn't."""
    folder, keys = store.folder, _needed(store, job_ids, secrets)
    if not keys:
        yield
        return
    with storage_errors(folder):
        descriptor, name = mkstemp(prefix="handover-", dir=folder)
    draft, offered = Path(name), Path(f"{name}.json")
    try:
        with storage_errors(folder):
            with open(descriptor, "w", encoding="utf-8") as file:  # noqa: PTH123
                json.dump(keys, file)
            draft.replace(offered)
        yield
        deadline = time.monotonic() + START_SECONDS
        while offered.exists() and time.monotonic() < deadline and WorkerProcess(folder).alive():
            time.sleep(0.05)
    finally:
        draft.unlink(missing_ok=True)
        offered.unlink(missing_ok=True)


def _needed(store: Store, job_ids: Sequence[int], secrets: Mapping[str, str]) -> Keys:
    keys: Keys = {}
    for job_id, engine in engines_in_use(store).items():
        from sitelens.core.intake.search import engine_variables  # It brings httpx along.

        with suppress(InputError):  # The worker may have the key still, and says so if not.
            if job_id in job_ids:
                keys[job_id] = engine_variables(engine, secrets)
    return keys


def take_keys(folder: Path) -> Keys:
    keys: Keys = {}
    for path in folder.glob("handover-*.json"):
        with suppress(FileNotFoundError):
            content = path.read_bytes()
            path.unlink()
            keys |= {int(job_id): each for job_id, each in json.loads(content).items()}
    return keys
