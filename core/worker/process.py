"""Starting the worker, and telling whether it lives.

The worker holds a file lock, which the system frees however it dies. Starting, probing and
retiring all happen behind a second lock, so that no job is queued just as the worker leaves.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from filelock import FileLock, Timeout

from sitelens.core.errors import WorkerError, storage_errors
from sitelens.core.settings import home

START_SECONDS = 60
STATUS_BYTES = 1024
# What Python, torch, Chromium and a model download need. No keys or tokens, and no SITELENS_*
# settings, which would outlive the job that they were meant for.
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "TEMP", "TMP", "XDG_*"),
    *("SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PYTHON*", "*_LIBRARY_PATH"),
    *("CUDA_*", "NVIDIA_*", "PYTORCH_*", "TORCH_*", "OMP_*", "MKL_*", "OPENBLAS_*", "DNNL_*"),
    *("HF_HOME", "HF_ENDPOINT", "HF_HUB_*", "HF_XET_*", "TRANSFORMERS_OFFLINE", "*_PROXY"),
    *("SSL_CERT_*", "*_CA_BUNDLE", "PLAYWRIGHT_BROWSERS_PATH"),
)


def life_lock() -> FileLock:
    return FileLock(home() / "worker.lock")


@contextmanager
def gate() -> Iterator[None]:
    with storage_errors(home()):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home() / "gate.lock"):
            yield


def alive() -> bool:
    with gate():
        return _locked()


def start() -> None:
    """Make sure that a worker is running. Call it after queueing the work."""
    with gate():
        if _locked():
            return
        set_status("")
        with (home() / "worker.log").open("wb") as log:
            child = subprocess.Popen(
                # -P and the folder: no file where the user happens to stand is imported.
                [sys.executable, "-P", "-m", "sitelens.core.worker"],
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
                raise WorkerError(last_words())
            time.sleep(0.02)


def environment() -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SITELENS_")
        and any(fnmatchcase(name.upper(), pattern) for pattern in INHERITED)
    }
    return kept | {"SITELENS_HOME": str(home().absolute())}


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


def last_words() -> str:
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
        with life_lock().acquire(blocking=False):
            return False
    except Timeout:
        return True
