"""Starting and stopping the process that talks to Ray. Nothing here imports Ray."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sitelens.core.errors import InputError, WorkerError, storage_errors
from sitelens.core.worker.process import WorkerProcess

if TYPE_CHECKING:
    from sitelens.core.worker.batches import MakeScorer

COMMAND = (sys.executable, "-P", "-m", "sitelens.core.cluster")
TICK_SECONDS = 0.1
STOP_SECONDS = 20


@dataclass(frozen=True)
class DriveJob:
    address: str
    job_id: int
    make_scorer: "MakeScorer"


@dataclass(frozen=True)
class IndexWarcs:
    address: str
    files: Sequence[Path]
    folder: Path


def require_ray() -> None:
    if not find_spec("ray"):
        raise InputError("Ray isn't installed; add it with pip install 'ray[data]>=2.61'.")


def run_on_ray(task: DriveJob | IndexWarcs, folder: Path, stop: threading.Event) -> None:
    """Wait for the task to end, or end it when `stop` is set. Raises `WorkerError` if it fails."""
    require_ray()
    log_path = folder / "worker.log"
    with storage_errors(folder), log_path.open("ab") as log:
        child = subprocess.Popen(
            COMMAND,
            cwd=folder,
            env=WorkerProcess(folder).environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            bufsize=0,
        )
    assert child.stdin and child.stdout
    with child.stdout:
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(pickle.dumps(task))
            while child.poll() is None and not stop.wait(TICK_SECONDS):
                pass
        finally:
            child.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
            child.kill()
        if child.wait() and not stop.is_set():
            reason = child.stdout.readline().decode(errors="replace").strip()
            raise WorkerError(reason or f"The Ray driver stopped early (its log is {log_path}).")
