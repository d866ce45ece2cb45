import shutil
from dataclasses import replace

import pytest

from sitelens.core.profiles.detectors import DETECTORS
from sitelens.core.worker import fingerprint
from sitelens.core.worker.fingerprint import method_fingerprint


@pytest.mark.parametrize(
    ("file", "matters"),
    [("extract/dates.py", True), ("filter/rules.py", True), ("report/wording.py", False)],
)
def test_only_code_that_can_change_a_result_changes_it(file, matters, tmp_path, monkeypatch):
    before = method_fingerprint(tmp_path)
    code = tmp_path / "core"
    shutil.copytree(fingerprint.CODE_FOLDER, code, ignore=shutil.ignore_patterns("__pycache__"))
    (code / file).write_text((code / file).read_text("utf-8") + "LIMIT = 2\n", "utf-8")
    monkeypatch.setattr(fingerprint, "CODE_FOLDER", code)
    assert (method_fingerprint(tmp_path) != before) == matters


def test_new_weights_and_a_detectors_new_version_change_it(tmp_path, monkeypatch):
    seen = [method_fingerprint(tmp_path)]
    (tmp_path / "models").mkdir()
    for weights in ("{}", "{ }"):
        (tmp_path / "models" / "own.json").write_text(weights)
        seen.append(method_fingerprint(tmp_path))
    monkeypatch.setattr(fingerprint, "DETECTORS", [replace(each, version=99) for each in DETECTORS])
    assert len({*seen, method_fingerprint(tmp_path)}) == 4
