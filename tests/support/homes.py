"""Data folders for tests, and the command line run against them."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from sitelens.core.service.jobs import stop_worker
from sitelens.core.worker import process

CHEAP_WORKER = (sys.executable, str(Path(__file__).with_name("cheap_worker.py")))


@contextmanager
def using_home(folder, *, cheap=False):
    """Work in this data folder, with loopback sites allowed and no delay, then stop its worker.

    With `cheap`, a worker that this process starts gives stand-in scores. Call `start_worker()`
    first if the jobs will come from another process, such as the dashboard.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SITELENS_HOME", str(folder))
        patch.setenv("SITELENS_ALLOW_PRIVATE", "127.0.0.1/32")
        patch.setenv("SITELENS_DELAY", "0")
        if cheap:
            patch.setattr(process, "COMMAND", CHEAP_WORKER)
        try:
            yield folder
        finally:
            stop_worker()


def sitelens(*arguments, **options):
    """Run the installed command. `.records` is its output as JSON, if `--json` was given."""
    command = [Path(sys.executable).with_name("sitelens"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    if "--json" in arguments:
        done.records = [json.loads(line) for line in done.stdout.splitlines()]
    return done
