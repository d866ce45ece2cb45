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
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from sitelens.core.errors import WorkerError, storage_errors

# With -P, no file in the current folder can be imported by mistake.
COMMAND = (sys.executable, "-P", "-m", "sitelens.core.worker")
START_SECONDS = 60
STOP_SECONDS = 5
STOPPED = "The worker was stopped before this was done."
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
    *("CC", "CXX", "TRITON_*", "TORCHINDUCTOR_*", "RAY_*", "PROGRAMFILES*", "PATHEXT", "COMSPEC"),
    *("MIMALLOC_*", "USERNAME"),
)


class WorkerProcess:
    """The worker of one data folder, which may or may not be running."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "worker.log"

    def alive(self) -> bool:
        with self.gate():
            return self._locked()

    def start(self, if_gone: Callable[[str], None] = lambda _: None) -> None:
        """Make sure that a worker is running. Call it after queueing the work.

        Before a new worker starts, `if_gone` is told why the last one stopped.
        """
        with self.gate():
            if not self._locked():
                if_gone(self.why_it_stopped())
                self._spawn()

    def stop(self) -> bool:
        """False if none was running."""
        with self.gate():
            if not self._locked():
                return False
            self._signal(signal.SIGTERM)
            try:
                freed = self.lock().acquire(timeout=STOP_SECONDS)
            except Timeout:
                self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))
                freed = self.lock().acquire(timeout=START_SECONDS)
            with freed:
                self.set_status(STOPPED, fatal=True)
        return True

    def environment(self) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("SITELENS_")
            and any(fnmatchcase(name.upper(), pattern) for pattern in INHERITED)
        }
        folders = {name: Path(kept[name]) for name in ("HF_HOME", "HF_HUB_CACHE") if kept.get(name)}
        folders["SITELENS_HOME"] = self.folder
        return kept | {name: str(path.expanduser().absolute()) for name, path in folders.items()}

    def set_status(self, text: str, *, fatal: bool = False) -> None:
        """Overwrite a file of fixed size in place, which works even when the disk is full."""
        line = (("!" if fatal else " ") + text).encode(errors="replace")
        with suppress(OSError):
            descriptor = os.open(self.folder / "worker.status", os.O_WRONLY | os.O_CREAT, 0o600)
            with os.fdopen(descriptor, "wb") as file:
                file.write(line[:STATUS_BYTES].ljust(STATUS_BYTES))

    def status(self) -> str:
        return self._status_line()[1:].strip() if self.alive() else ""

    def why_it_stopped(self) -> str:
        if (status := self._status_line()).startswith("!"):
            return status[1:].strip()
        return f"The worker stopped before it was done (its log is {self.log})."

    def lock(self) -> BaseFileLock:
        return FileLock(self.folder / "worker.lock", thread_local=False)

    @contextmanager
    def gate(self) -> Iterator[None]:
        """While this is held, no worker starts or retires."""
        with storage_errors(self.folder):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.folder / "gate.lock"):
                yield

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(int((self.folder / "worker.pid").read_text()), number)

    def _spawn(self) -> None:
        self.set_status("")
        with self.log.open("ab") as log:
            if log.tell() > MAX_LOG_BYTES:
                log.truncate(0)
            child = subprocess.Popen(
                COMMAND,
                cwd=self.folder,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_detached(),
            )
        threading.Thread(target=child.wait, daemon=True).start()
        deadline = time.monotonic() + START_SECONDS
        while not self._locked():
            if child.poll() is not None or time.monotonic() > deadline:
                child.kill()
                raise WorkerError(self.why_it_stopped())
            time.sleep(0.02)

    def _status_line(self) -> str:
        try:
            return (self.folder / "worker.status").read_text("utf-8", errors="replace")
        except OSError:
            return ""

    def _locked(self) -> bool:
        try:
            with self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True


def _detached() -> dict[str, Any]:
    """The worker is shared, so neither Ctrl-C nor closing the terminal that began it may end it."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


class WorkerLock:
    """The running worker's claim to be the only one."""

    def __init__(self, process: WorkerProcess) -> None:
        self._process, self._lock = process, process.lock()
        with storage_errors(process.folder):
            (process.folder / "worker.pid").write_text(str(os.getpid()))
            self._lock.acquire(timeout=START_SECONDS)
        self._file = Path(self._lock.lock_file).stat()

    def is_held(self) -> bool:
        """False once retired, or once someone has deleted the data folder."""
        try:
            here = Path(self._lock.lock_file).stat()
            return self._lock.is_locked and os.path.samestat(self._file, here)
        except OSError:
            return False

    def retire(self, idle: Callable[[], bool]) -> bool:
        """Give up the claim if there is still nothing to do."""
        with self._process.gate():
            if leaving := idle():
                self._lock.release()
        return leaving
