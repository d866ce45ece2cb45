"""Starting the worker, and telling whether it lives.

The worker holds a file lock, which the system frees however it dies. Starting, probing and
retiring all happen behind a second lock, so that no job is queued just as the worker leaves.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from sitelens.core.errors import WorkerError, storage_errors
from sitelens.core.settings import home

# With -P, no file in the current folder can be imported by mistake.
COMMAND = (sys.executable, "-P", "-m", "sitelens.core.worker")
START_SECONDS = 60
STATUS_BYTES = 1024
MAX_LOG_BYTES = 1_000_000
# What Python, torch, Chromium and a model download need. No keys or tokens, and no SITELENS_*
# settings, which would outlive the job that they were meant for.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "TEMP", "TMP", "XDG_*"),
    *("SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PYTHON*", "*_LIBRARY_PATH"),
    *("CUDA_*", "NVIDIA_*", "PYTORCH_*", "TORCH_*", "OMP_*", "MKL_*", "OPENBLAS_*", "DNNL_*"),
    *("HF_HOME", "HF_ENDPOINT", "HF_HUB_*", "HF_XET_*", "TRANSFORMERS_OFFLINE", "*_PROXY"),
    *("SSL_CERT_*", "*_CA_BUNDLE", "PLAYWRIGHT_BROWSERS_PATH"),
)


class WorkerLock:
    """The running worker's claim to be the only one."""

    def __init__(self) -> None:
        self._lock = _worker_lock()
        with storage_errors(home()):
            (home() / "worker.pid").write_text(str(os.getpid()))
            self._lock.acquire(timeout=START_SECONDS)
        self._file = Path(self._lock.lock_file).stat()

    def is_held(self) -> bool:
        """False once someone has deleted the data folder, where another worker may then start."""
        try:
            return os.path.samestat(self._file, Path(self._lock.lock_file).stat())
        except OSError:
            return False

    def retire(self, idle: Callable[[], bool]) -> bool:
        with _gate():
            if leaving := idle():
                self._lock.release()
        return leaving


def alive() -> bool:
    with _gate():
        return _locked()


def start() -> None:
    """Make sure that a worker is running. Call it after queueing the work."""
    with _gate():
        if not _locked():
            _spawn()


def stop_worker() -> bool:
    """End the worker now, to free its memory. Its jobs can be resumed. False if none ran."""
    with _gate():
        if not _locked():
            return False
        with suppress(ProcessLookupError):
            os.kill(int((home() / "worker.pid").read_text()), signal.SIGTERM)
        with _worker_lock().acquire(timeout=START_SECONDS):
            set_status("The worker was stopped; run `sitelens resume` to carry on.", fatal=True)
    return True


def _spawn() -> None:
    set_status("")
    with (home() / "worker.log").open("ab") as log:
        if log.tell() > MAX_LOG_BYTES:
            log.truncate(0)
        child = subprocess.Popen(
            COMMAND,
            cwd=home(),
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=child.wait, daemon=True).start()
    deadline = time.monotonic() + START_SECONDS
    while not _locked():
        if child.poll() is not None or time.monotonic() > deadline:
            child.kill()
            raise WorkerError(why_it_stopped())
        time.sleep(0.02)


def environment() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SITELENS_")
        and any(fnmatchcase(name.upper(), pattern) for pattern in INHERITED)
    }
    folders = {name: Path(kept[name]) for name in ("HF_HOME", "HF_HUB_CACHE") if kept.get(name)}
    folders["SITELENS_HOME"] = home()
    return kept | {name: str(path.expanduser().absolute()) for name, path in folders.items()}


def set_status(text: str, *, fatal: bool = False) -> None:
    """Overwrite a file of fixed size in place, which works even when the disk is full."""
    line = (("!" if fatal else " ") + text).encode(errors="replace")
    with suppress(OSError):
        descriptor = os.open(home() / "worker.status", os.O_WRONLY | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb") as file:
            file.write(line[:STATUS_BYTES].ljust(STATUS_BYTES))


def worker_status() -> str:
    """What the worker is doing with the models (downloading, or on which device), if it runs."""
    return _status()[1:].strip() if alive() else ""


def why_it_stopped() -> str:
    """Why the worker is gone, as far as anyone knows."""
    if (status := _status()).startswith("!"):
        return status[1:].strip()
    return (
        f"The worker stopped before it was done (its log is {home() / 'worker.log'});"
        " run `sitelens resume` to carry on."
    )


def _status() -> str:
    try:
        return (home() / "worker.status").read_text("utf-8", errors="replace")
    except OSError:
        return ""


def _locked() -> bool:
    try:
        with _worker_lock().acquire(blocking=False):
            return False
    except Timeout:
        return True


def _worker_lock() -> BaseFileLock:
    return FileLock(home() / "worker.lock", thread_local=False)


@contextmanager
def _gate() -> Iterator[None]:
    with storage_errors(home()):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home() / "gate.lock"):
            yield
