"""Starts the dashboard."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

APP = Path(__file__).parents[2] / "app.py"


def open_dashboard(port: int | None) -> NoReturn:
    """Become the Streamlit server, which takes its options from `.streamlit/` beside the app."""
    # -P keeps the current folder off the import path, where a file named app.py might lie.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(APP)]
    if port is not None:
        command += ["--server.port", str(port)]
    if sys.platform == "win32":
        # There, execv splits arguments at spaces and returns the prompt while the server runs.
        # Ctrl-C reaches the server too, and this process only waits for it to stop.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)
