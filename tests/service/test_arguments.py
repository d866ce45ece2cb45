import io

import numpy as np
import pytest
from finished_jobs import finished_job

from sitelens import api
from sitelens.core.intake.lists import read_list
from sitelens.core.records.verdict import Verdict

pytestmark = pytest.mark.usefixtures("home")


def test_numbers_from_a_data_frame_are_ids():
    finished_job(read_list("a.example"), [Verdict.MIXED], pages=2)
    scan_id = api.results_frame(np.int32(1)).scan_id[0]
    api.leave_out(scan_id, api.pages_frame(scan_id).position[1], np.True_)
    api.complete_scans(api.results_frame().scan_id)
    assert list(api.pages_frame(np.float64(scan_id)).left_out) == [False, True]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: api.get_scan("example.com"), "`scan_id` must be a whole number"),
        (lambda: api.job(None), "`job_id` must be a whole number"),
        (lambda: api.results(1, limit=2.5), "`limit` must be a whole number"),
        (lambda: api.find_scan(["example.com"]), "`site` must be text"),
        (lambda: api.scan(7), "`targets` must be text or a list"),
        (lambda: api.scan([float("nan")]), "A site is given as text"),
        (lambda: api.scan(b"example.com"), "A site is given as text"),
        (lambda: api.submit("example.com", {"pages": 30}), "`settings` must be a Settings"),
        (lambda: api.score_texts([None]), "must be a string"),
        (lambda: api.rejudge(1), "`scan` must be a Scan"),
        (lambda: api.review(1, note=5), "`note` must be text"),
        (lambda: api.complete_scans(["one"]), "`scan_ids` must be a whole number"),
        (lambda: api.export(1, "csv", "verdicts.csv"), "opened with"),
        (lambda: api.export(1, "csv", io.StringIO()), "opened with"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, words):
    with pytest.raises(api.SitelensError, match=words):
        call()
    assert api.jobs() == []


def test_a_site_is_found_by_any_of_its_addresses_and_no_results_still_have_columns():
    assert list(api.results_frame().standing_verdict) == []
    finished_job(read_list("a.example"), [Verdict.MIXED])
    assert [result.site for result in api.history("https://www.A.example/")] == ["a.example"]
