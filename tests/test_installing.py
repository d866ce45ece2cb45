"""What `./run` asks of pip on each kind of machine, and how the dashboard starts on Windows."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sitelens.core.cli import dashboard

ROOT = Path(__file__).parents[1]


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.mark.skipif(sys.platform == "win32", reason="./run is a shell script")
@pytest.mark.parametrize(
    ("system", "has_card", "torch_from", "attempts", "message"),
    [
        ("Linux", False, "--no-index", 1, "Installing into"),
        ("Linux", False, "+cpu", 2, "takes the CPU build"),
        ("Linux", False, "--index-url", 3, "takes the CPU build"),
        ("Linux", False, "nowhere", 3, "which is several GB"),
        ("Linux", True, "+cpu", 0, "Installing into"),
        ("Darwin", False, "+cpu", 0, "Installing into"),
    ],
)
def test_run_takes_the_cpu_torch_only_where_it_saves_a_download(
    tmp_path, system, has_card, torch_from, attempts, message
):
    checkout, tools, log = tmp_path / "a folder", tmp_path / "tools", tmp_path / "pip.log"
    write_script(checkout / ".venv/bin/sitelens", 'echo "ran $*"')
    write_script(
        checkout / ".venv/bin/pip",
        f'echo "$*" >> "{log}"; echo Downloading\n'
        f'case "$*" in *requirements.txt | *{torch_from}*) ;; *) exit 1 ;; esac',
    )
    write_script(tools / "uname", f"echo {system}")
    write_script(tools / "nvidia-smi", f"exit {int(not has_card)}")
    for name in ("run", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, checkout)

    environment = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"}
    first, second = (
        subprocess.run([checkout / "run", "jobs"], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "ran jobs\n"
    assert message in first.stderr and "Downloading" in first.stderr
    assert second.stderr == ""
    *for_torch, for_the_rest = log.read_text().splitlines()
    assert (len(for_torch), for_the_rest) == (attempts, "install -r requirements.txt")


def test_on_windows_the_dashboard_is_waited_for_and_gets_its_path_whole(tmp_path, monkeypatch):
    (tmp_path / "streamlit.py").write_text("import sys; sys.exit(7 + (' ' not in sys.argv[2]))")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(dashboard, "APP", tmp_path / "Program Files" / "app.py")
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.delattr(os, "execv")
    with pytest.raises(SystemExit) as stopped:
        dashboard.open_dashboard(None)
    assert stopped.value.code == 7
