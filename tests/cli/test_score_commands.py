import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner

from sitelens.core.cli import main
from sitelens.core.errors import ModelError
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.score.pair import Pair
from sitelens.core.settings import Settings

TEXT = (
    "The café by the station closes at four, so we ate our sandwiches on the platform and waited."
)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SITELENS_HOME", str(tmp_path))


def test_a_text_scores_the_same_however_it_was_saved_and_is_read_only_once(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_bytes(f"{TEXT}\r\n".encode("utf-16"))
    (tmp_path / "b.jsonl").write_text(f'{json.dumps({"text": TEXT})}\n\n{{"text": ""}}\n')
    result = CliRunner().invoke(main, ["score", "--json", *map(str, sorted(tmp_path.iterdir()))])
    first, second, empty = map(json.loads, result.stdout.splitlines())
    assert first["scores"] == second["scores"]
    assert {"binoculars", "fast_detect_gpt", "log_p", "log_rank", "lrr", "entropy", "style"} <= set(
        first["scores"]
    )
    assert (empty["tokens"], empty["scores"]) == (0, None)

    monkeypatch.delattr(Pair, "load")
    scoring = TextScorer(Settings(), tmp_path)
    assert scoring.scores([TEXT]) == [first["scores"]]
    assert len(scoring.surprise(TEXT)) == second["tokens"]
    scoring.forget([TEXT])
    with pytest.raises(ModelError):
        scoring.surprise(TEXT)


def test_doctor_runs_its_self_test():
    result = CliRunner().invoke(main, ["doctor", "--profile", "small"])
    assert (result.exit_code, "self-test    passed" in result.stdout) == (0, True)


def test_a_model_that_wont_download_gets_one_sentence(tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    (tmp_path / "a.txt").write_text(TEXT)
    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        done = subprocess.run(
            [Path(sys.executable).with_name("sitelens"), "score", tmp_path / "a.txt"],
            env=os.environ
            | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        hub.shutdown()
    assert done.returncode == 2
    assert "could not be downloaded" in done.stderr
    assert "Traceback" not in done.stderr
