import json
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from finished_jobs import finish, finished_job
from homes import using_home

from sitelens import api
from sitelens.core.cli import main
from sitelens.core.intake.lists import read_list
from sitelens.core.records.scan import JobSource
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import Settings
from sitelens.core.store.queueing import create_job

DOCS = Path(__file__).parents[2] / "docs"


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def test_the_real_models_tell_an_llm_blog_from_a_human_one(real_scans):
    llm, human = real_scans.records
    assert (llm["site"], llm["verdict"]) == (real_scans.llm.site, "llm_dominant")
    assert (human["site"], human["verdict"]) == (real_scans.human.site, "no_llm_signal")
    assert llm["margin"] > 0 > human["margin"]
    assert len(llm["deciles"][llm["decided_by"]]) == len(llm["deciles"]["binoculars"]) == 9
    assert sum(page["scores"] is not None for page in llm["pages"]) == llm["pages_scored"] == 8
    assert all((page["scores"] is None) == bool(page["rejected"]) for page in llm["pages"])
    assert "/private/drafts" not in real_scans.llm.paths + real_scans.human.paths


def test_a_pasted_texts_reading_leaves_with_the_worker(real_scans, tmp_path):
    shutil.copytree(real_scans.home, tmp_path / "home")
    with using_home(tmp_path / "home"):
        stored = api.get_scan(real_scans.records[0]["scan"]).sample[0].text
        pasted = f"{stored} These last words are my own."
        api.score_texts([pasted, stored, f"These first words are my own. {stored}"])
        assert api.surprise(pasted)
        api.stop_worker()
        assert api.surprise(stored)
        with pytest.raises(api.SitelensError, match="gone"):
            api.surprise(pasted)


def test_a_new_worker_removes_the_pasted_readings_that_a_killed_one_left(home):
    home.mkdir(exist_ok=True)
    (home / "pasted.db").write_bytes(b"left behind")
    api.score_texts(["A text that stand-in scores need no reading for."])
    assert not (home / "pasted.db").exists()


def test_deleting_a_real_scan_forgets_what_the_models_read(real_scans, home):
    shutil.copytree(real_scans.home, home)
    llm, human = (api.get_scan(record["scan"]) for record in real_scans.records)
    gone, kept = (next(visit.text for visit in scan.pages if visit.scores) for scan in (llm, human))
    before = api.disk_use()
    assert api.surprise(gone)
    assert run("delete", "--scan", llm.scan_id).exit_code == 0
    assert api.surprise(kept)
    with pytest.raises(api.SitelensError, match="gone"):
        api.surprise(gone)
    assert api.disk_use() < before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["scan"], "nothing to scan"),
        (["scan", "not a domain"], "not a domain"),
        (["scan", "example.com", "--delay", "soon"], "delay can't be 'soon'"),
        (["scan", "example.com", "--allow-private", "all"], "use a CIDR"),
        (["scan", "--file", "missing.csv"], "missing.csv"),
        (["resume", 9], "no job 9"),
        (["jobs", 9], "no job 9"),
        (["jobs", 10**30], "no job"),
        (["review", "example.com", "--confirm"], "no finished scan of example.com"),
        (["delete"], "Say what to delete"),
    ],
)
def test_bad_input_gets_one_line_and_queues_nothing(home, arguments, words):
    done = run(*arguments)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
    assert api.jobs() == []


def test_listing_steering_reviewing_and_deleting(home):
    job_id = finished_job(read_list("a.example\nb.example"), [Verdict.LLM_DOMINANT])
    assert "interrupted" in run("jobs").stdout
    assert "is paused" in run("pause", job_id).stderr
    assert "is cancelled" in run("cancel", job_id).stderr
    assert json.loads(run("jobs", "--json").stdout)["verdicts"] == {"llm_dominant": 1}

    run("review", "a.example", "--verdict", "no_llm_signal")
    reviewed = json.loads(run("review", "a.example", "--note", "Staff.", "--json").stdout)
    assert reviewed["verdict"] == "llm_dominant"
    assert reviewed["review"] == {"verdict": "no_llm_signal", "note": "Staff."}
    assert "overturned" in run("jobs", job_id).stdout
    assert "confirmed" in run("review", "a.example", "--confirm").stdout
    assert "Staff" not in run("review", "a.example", "--clear").stdout

    run("delete", "--job", job_id)
    assert run("jobs").stdout == ""


def test_a_scan_and_its_job_are_deleted_together_but_not_beside_a_wrong_job(home):
    target = read_list("a.example").targets
    job_id = create_job(open_store(), target, Settings(), "", JobSource(), None)
    finish(job_id, [Verdict.LLM_DOMINANT])
    assert run("delete", "--scan", 1, "--job", 9).exit_code == 2
    assert run("delete", "--scan", 1, "--job", job_id).exit_code == 0
    assert api.jobs() == []


def test_help_and_the_api_import_nothing_heavy():
    code = """if True:
        import sys, sitelens.core.cli
        assert not {"numpy", "pydantic", "httpx", "sqlite_utils"} & sys.modules.keys()
        import sitelens.api
        assert not {"torch", "streamlit", "pandas"} & sys.modules.keys()
    """
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


@pytest.mark.parametrize("name", main.commands)
def test_every_command_and_option_is_documented(name):
    manual = (DOCS / "commands.md").read_text()
    section = re.search(rf"^### `{name}\b.*?(?=^##)", manual, re.MULTILINE | re.DOTALL)
    settings = {setting.name for setting in fields(Settings)}
    assert section
    for option in main.commands[name].params:
        if isinstance(option, click.Option) and option.name not in settings:
            assert max(option.opts, key=len) in section[0]


def test_every_setting_is_documented_with_its_default():
    manual = (DOCS / "commands.md").read_text()
    table = manual.split("## Settings")[1].split("###")[0]
    rows = dict(re.findall(r"^\| `([a-z_]+)` \| (.*?) \|", table, re.M))
    defaults = {
        name: f"`{value:g}`" if isinstance(value, float) else f"`{value}`".lower()
        for name, value in vars(Settings()).items()
    }
    assert rows == {
        name: "none" if text in ("``", "`()`") else text for name, text in defaults.items()
    }


def test_every_function_of_the_api_is_documented():
    manual = (DOCS / "api.md").read_text()
    assert [name for name in api.__all__ if not re.search(rf"`{name}\b", manual)] == []


def test_a_jobs_sites_show_their_language_and_a_reviewers_verdict(home):
    job_id = finished_job(read_list("a.example b.example"), [Verdict.MIXED])
    finish(job_id, [Verdict.LLM_DOMINANT], language="de")
    run("review", "https://www.b.example/page", "--verdict", "mixed")
    (line,) = run("jobs", job_id, "--language", "DE").stdout.splitlines()
    assert "b.example" in line
    assert line.endswith("[in German]  [overturned by a review: mixed]")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_finds_no_room_gets_one_sentence(home):
    finished_job(read_list("a.example"), [Verdict.MIXED])
    command = [Path(sys.executable).with_name("sitelens"), "jobs"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "disk is full" in done.stderr
