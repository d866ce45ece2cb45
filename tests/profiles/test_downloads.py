"""Model downloads from a stand-in hub on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sitelens.core.profiles import downloads
from sitelens.core.profiles.models import Model

MODEL = Model("someone/model", "a" * 40, 48)
FILES = {"first.bin": b"1" * 24_000_000, "second.bin": b"2" * 24_000_000}
FETCH = f"""if True:
    from sitelens.core.profiles import downloads
    from sitelens.core.profiles.models import Model
    downloads.REPORT_SECONDS = 0
    downloads.fetch({MODEL!r}, {list(FILES)!r}, print)
"""


class Hub(BaseHTTPRequestHandler):
    """The first try at each file stalls near its end until `go_on` is set, and then breaks."""

    def do_HEAD(self):
        body = FILES[self.path.rpartition("/")[2]]
        self.send_response(200)
        self.send_header("X-Repo-Commit", MODEL.revision)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        if self.path in self.server.tried:
            self.wfile.write(body)
        else:
            self.server.tried.add(self.path)
            self.wfile.write(body[:22_000_000])
            self.server.go_on.wait(60)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.tried, server.go_on = set(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        environment = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
        }
        server.start_download = lambda: subprocess.Popen(
            [sys.executable, "-P", "-c", FETCH], env=environment, stdout=subprocess.PIPE, text=True
        )
        yield server
        server.go_on.set()
        server.shutdown()


def partial_files(folder, *, wait=False):
    deadline = time.monotonic() + (60 if wait else 0)
    while not (found := list(folder.rglob("*.incomplete"))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def test_a_killed_download_is_cleared_away_and_progress_only_rises(hub, tmp_path):
    with hub.start_download() as killed:
        assert partial_files(tmp_path, wait=True)
        downloads.remove_partial_files(MODEL)
        assert partial_files(tmp_path), "a download that still runs keeps its file"
        killed.kill()

    hub.go_on.set()
    with hub.start_download() as download:
        first, *steps = download.communicate()[0].splitlines()
    assert first == "Downloading someone/model (48 MB, first use only)"
    megabytes = [int(step.split()[2]) for step in steps]
    assert megabytes == sorted(set(megabytes))
    assert megabytes[0] < 24 and megabytes[-1] == 48
    assert not partial_files(tmp_path)
    assert downloads.cached(MODEL, list(FILES))
