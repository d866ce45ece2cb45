"""A data folder that the first release made, beside what that release printed from it.

It holds a scan, a list that reuses it, a rescore, a paused job, two reviews and a left-out page.
"""

import csv
import io
import json
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from sitelens import api
from sitelens.core.cli import main
from sitelens.core.service.list_totals import sites_of
from sitelens.core.service.preferences import open_store
from sitelens.core.store import progress, schema

SCAN, LIST, RESCORE, PAUSED = 1, 2, 3, 4


@pytest.fixture
def released(home):
    with zipfile.ZipFile(Path(__file__).with_name("released-data.zip")) as archive:
        archive.extractall(home.parent)
    return home.parent


def printed(*arguments):
    done = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    return [json.loads(line) for line in done.stdout.splitlines()]


def part_of(new, old):
    """`new` without the keys that `old` doesn't have."""
    if isinstance(old, dict):
        return {key: part_of(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [part_of(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_its_jobs_and_scans_print_as_they_did(released):
    old = json.loads((released / "printed.json").read_text())
    scans = [printed("review", scan["scan"])[0] for scan in old["scans"]]
    assert len(scans) == 4
    assert part_of({"jobs": printed("jobs"), "scans": scans}, old) == old


def test_its_scores_are_not_judged_by_classifiers_on_another_scale(released):
    said = CliRunner().invoke(main, ["review", str(SCAN)]).stdout
    assert "left out: 1. `sitelens rescore 1`" in said
    assert "Without them" not in said


def test_todays_error_rates_are_claimed_for_its_list_only_after_a_rescore(released):
    assert [result.margin is None for result in api.results(LIST)] == [False, True, True]
    assert sites_of(LIST).outdated == 1
    assert sites_of(api.wait(api.rescore(LIST)).id).outdated == 0


def test_an_upgrade_that_fails_halfway_changes_nothing(released, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(api.SitelensError):
        patch.setattr(schema, "_page_field", lambda *_: 1 / 0)
        api.jobs()
    assert len(api.jobs()) == 4


def test_its_list_exports_as_it_did(released):
    out = io.BytesIO()
    api.export(LIST, "csv", out)
    new, old = (
        [row for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig"))) if row["Site"]]
        for data in (out.getvalue(), (released / "verdicts.csv").read_bytes())
    )
    assert len(old) == 3
    assert part_of(new, old) == old


def test_its_settings_pages_reviews_and_left_out_pages_are_whole(released):
    assert (api.load_settings().pages, api.load_settings().profile) == (15, "small")
    scan = api.get_scan(SCAN)
    assert (scan.depth, scan.language, scan.settings.depth, scan.list_id) == (
        "full",
        "en",
        "full",
        2,
    )
    assert (scan.review_action, scan.review.reviewer) == ("confirmed", "")
    assert [visit.left_out for visit in scan.sample] == [True, *[False] * 14]
    assert progress.fetched(open_store(), SCAN, scan.sample[0]).body.startswith(b"<!doctype html>")
    brief = [(v.page.title, v.page.date) for _, v in api.job_pages(SCAN) if v.scores]
    assert brief == [(visit.page.title, visit.page.date) for visit in scan.sample]
    assert len(api.shared_ids(SCAN)[0].others) == 1
    assert scan.sample[1].page.title in api.report(SCAN)


def test_its_jobs_gain_what_is_known_of_new_ones_and_can_be_worked_on(released):
    assert [job.id for job in api.jobs(lists_only=True)] == [PAUSED, LIST]
    assert [result.retryable for result in api.results(LIST)] == [False, False, True]
    (rescored,) = api.results(RESCORE)
    assert (rescored.rescored, rescored.fetched_at) == (True, api.get_scan(SCAN).started_at)
    assert [result.state for result in api.results(PAUSED)] == ["paused", "paused"]
    assert api.wait(api.rescore(SCAN)).verdicts == {"llm_dominant": 1}
    for job in api.jobs():
        api.delete_job(job.id)
    with open_store().read_transaction() as db:
        assert db.execute("SELECT count(*) FROM bodies").fetchone()[0] == 0
