"""A data folder that is full, damaged or read-only."""

import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from finished_jobs import finished_job

from sitelens import api
from sitelens.core.errors import StorageError
from sitelens.core.intake.lists import read_list
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.preferences import open_store

# In a namespace of its own, the mount is seen by nothing else and ends with the process.
ON_A_SMALL_DISK = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=24m none "$0" && "$@"']
FILL_AND_DELETE = """if True:
    import os, shutil, sys
    from contextlib import suppress
    from finished_jobs import finished_job
    from sitelens import api
    from sitelens.core.intake.lists import read_list
    from sitelens.core.service.preferences import open_store

    big, other = (finished_job(read_list(f"{n}.example"), ["mixed"], pages=20) for n in "ab")
    for position in range(20):  # Twice the reserve, so that no one transaction can remove it.
        with open_store().write_transaction() as db:
            db.execute("INSERT INTO bodies VALUES (?, ?)", (position, os.urandom(400_000)))
            db.execute(
                "UPDATE pages SET sha256 = ?1 WHERE scan_id = 1 AND position = ?1", (position,)
            )
    with suppress(OSError), open(f"{sys.argv[1]}/filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert shutil.disk_usage(sys.argv[1]).free == 0
    api.delete_job(big)
    assert [result.site for result in api.results()] == ["b.example"]
    assert shutil.disk_usage(sys.argv[1]).free > 7_000_000
    assert os.path.getsize(f"{sys.argv[1]}/home/reserve")
"""


def test_a_job_can_be_deleted_on_a_full_disk(tmp_path):
    if (
        not shutil.which("unshare")
        or subprocess.run([*ON_A_SMALL_DISK, tmp_path, "true"]).returncode
    ):
        pytest.skip("needs a mount namespace")
    support = str(Path(__file__).parents[1] / "support")
    paths = os.pathsep.join(filter(None, [support, os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [*ON_A_SMALL_DISK, tmp_path, sys.executable, "-P", "-c", FILL_AND_DELETE, tmp_path],
        env=os.environ | {"SITELENS_HOME": str(tmp_path / "home"), "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("start", [0, 4096])
def test_a_damaged_store_is_named_and_left_alone(home, start):
    finished_job(read_list("a.example"), [Verdict.MIXED])
    file = open_store().file
    damaged = file.read_bytes()[:start].ljust(file.stat().st_size, b"x")
    file.write_bytes(damaged)
    with pytest.raises(StorageError, match=r"sitelens\.db is damaged"):
        api.results()
    assert file.read_bytes() == damaged


def test_a_store_that_is_read_only_is_named(home):
    store = open_store()
    with pytest.raises(StorageError, match=r"sitelens\.db is read-only"), store.connected() as db:
        db.execute("PRAGMA query_only = ON")  # A file's permissions wouldn't stop root.
        db.execute("DELETE FROM jobs")


def test_an_sqlite_that_is_too_old_is_named_before_anything_is_written(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(StorageError, match=r"needs SQLite 3\.35 or newer"):
        api.jobs()
    assert not open_store().file.exists()
