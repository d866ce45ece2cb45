"""Starts the dashboard."""

import os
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
    os.execv(sys.executable, command)
