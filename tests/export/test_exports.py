import csv
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from finished_jobs import finish, finished_job, queued_job
from python_calamine import CalamineWorkbook

from sitelens import api
from sitelens.core.cli import main
from sitelens.core.export.spreadsheets import write_csv, write_xlsx
from sitelens.core.intake.lists import read_file, read_list, read_pasted
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.reference import ErrorRate
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.job_summary import false_flag_warning, matching, results_table
from sitelens.core.service.detection import get_reference
from sitelens.core.service.exports import export

UPLOADS = Path(__file__).parents[1] / "uploads"
pytestmark = pytest.mark.usefixtures("home")
LLM, CLEAR = Verdict.LLM_DOMINANT, Verdict.NO_LLM_SIGNAL


def exported(job_id, format):
    out = io.BytesIO()
    export(job_id, format, out)
    return out.getvalue()


def csv_rows(data, delimiter=","):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=delimiter))


def xlsx_rows(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def rules(job_id, style):
    return [line for line in exported(job_id, style).decode().splitlines() if line[0] not in "#!"]


def test_every_row_comes_back_in_order_with_both_verdicts():
    listed = read_file(UPLOADS / "placement-report.csv")
    job_id = finished_job(listed, [LLM, CLEAR])
    api.review(api.results(job_id)[0].scan_id, CLEAR, "I know the writer")
    rows = csv_rows(exported(job_id, "csv"))
    assert [row[:4] for row in rows[:7]] == listed.sheet.start.rows[:7]
    assert rows[-1] == ["Total: Placements", "", "16,110", "43.26"]
    assert rows[2][5:9] == [
        f"sitelens_{n}" for n in ("verdict", "review", "review_verdict", "review_note")
    ]
    assert [row[5:9] for row in rows[3:7]] == [
        ["llm_dominant", "overturned", "no_llm_signal", "I know the writer"],
        [],
        ["no_llm_signal", "", "", ""],
        ["not_scanned", "", "", ""],
    ]


def test_each_row_of_a_site_gets_its_verdict_marked_as_hand_picked():
    job_id = finished_job(read_pasted("a.com/1\nwww.a.com/2", exact_pages=True), [LLM])
    header, *rows = csv_rows(exported(job_id, "csv"))
    records = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(r["column 1"], r["sitelens_verdict"], r["sitelens_sample"]) for r in records] == [
        ("a.com/1", "llm_dominant", "hand-picked"),
        ("www.a.com/2", "llm_dominant", "hand-picked"),
    ]


def test_a_job_without_a_file_is_exported_by_its_targets():
    job_id = queued_job(read_pasted("a.com").targets, name="a.com")
    finish(job_id, [LLM])
    assert csv_rows(exported(job_id, "csv"))[1][:3] == ["https://a.com/", "a.com", "llm_dominant"]


def test_a_european_file_keeps_its_separator_and_decimal_comma():
    job_id = finished_job(read_file(UPLOADS / "backlinks-semicolon.csv"), [LLM])
    header, first, *_ = csv_rows(exported(job_id, "csv"), ";")
    assert first[:2] == ["10,5", "Größe 0"]
    assert first[header.index("sitelens_margin")] == "1,2500"


def test_a_workbook_has_real_numbers_and_dates_but_keeps_codes_as_text():
    listed = read_pasted("Domain,N,Code,Day\na.com,31.20,007,2026-01-02")
    header, row = xlsx_rows(exported(finished_job(listed, [LLM]), "xlsx"))
    assert row[:4] == ["a.com", 31.2, "007", datetime(2026, 1, 2).date()]
    assert row[header.index("sitelens_margin")] == 1.25


@pytest.mark.parametrize(
    "cell", ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "{=1}", "<r>&</r>", "x;=1"]
)
def test_a_formula_stays_text(cell):
    as_csv, as_xlsx = io.BytesIO(), io.BytesIO()
    write_csv([[cell, "-1.5", "a, -b"]], as_csv)
    write_xlsx([["Note"], [cell]], as_xlsx, 0)
    [[safe, *harmless]] = csv_rows(as_csv.getvalue())
    assert safe.replace("'", "") == cell
    assert not any(part.strip().startswith(tuple("=+-@＝")) for part in safe.split(";"))
    assert harmless == ["-1.5", "a, -b"]
    assert xlsx_rows(as_xlsx.getvalue())[1] == [cell]
    assert b"<f" not in zipfile.ZipFile(as_xlsx).read("xl/worksheets/sheet1.xml")


def test_page_exports_agree_and_keep_rejected_pages():
    job_id = finished_job(read_pasted("a.com b.com"), [LLM, Verdict.NOT_ENOUGH_PROSE], pages=2)
    records = [json.loads(line) for line in exported(job_id, "pages-jsonl").splitlines()]
    header, *rows = csv_rows(exported(job_id, "pages-csv"))
    assert [(r["site"], r["rejected"]) for r in records] == [
        ("a.com", "too_short"),
        ("a.com", None),
        ("b.com", "too_short"),
        ("b.com", None),
    ]
    assert float(rows[3][header.index("style")]) == records[3]["scores"]["style"]


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("list", ["a.com", "ann.substack.com", "medium.com/%2A", "medium.com/@ann"]),
        ("hosts", [f"0.0.0.0 {w}{h}" for h in ("a.com", "ann.substack.com") for w in ("", "www.")]),
        (
            "ublacklist",
            ["*://*.a.com/*", "*://*.ann.substack.com/*"]
            + [f"*://*.medium.com/{w}{end}" for w in ("%2A", "@ann") for end in ("/*", "", "?*")],
        ),
        (
            "ublock",
            [
                f"||{s}^$doc"
                for s in ("a.com", "ann.substack.com", "medium.com/%2A", "medium.com/@ann")
            ],
        ),
    ],
)
def test_a_blocklist_never_blocks_a_whole_platform(style, expected):
    sites = "a.com ann.substack.com medium.com/@ann/post medium.com/*/x medium.com wordpress.com"
    sites += " open.substack.com/ old.reddit.com/ youtube.com/watch"
    job_id = queued_job([parse_target(site) for site in sites.split()])
    finish(job_id, [LLM] * 9)
    assert rules(job_id, style) == expected


@pytest.mark.parametrize("style", ["list", "hosts", "ublacklist", "ublock"])
def test_a_blocklist_follows_reviews_and_reads_back(style):
    verdicts = [LLM, LLM, Verdict.UNCERTAIN, Verdict.UNCERTAIN]
    job_id = finished_job(read_pasted("a.com b.com c.com d.com"), verdicts)
    _, overturned, promoted, _ = api.results(job_id)
    api.review(overturned.scan_id, CLEAR, "")
    api.review(promoted.scan_id, LLM, "")
    assert [t.site for t in read_list(exported(job_id, style)).targets] == ["a.com", "c.com"]


def test_the_table_puts_flags_first_and_says_what_changed():
    finished_job(read_pasted("c.com"), [CLEAR])
    verdicts = [Verdict.UNREACHABLE, CLEAR, LLM]
    results = api.results(finished_job(read_pasted("a.com b.com c.com d.com"), verdicts))
    table = results_table(results, get_reference())
    assert list(table["Site"]) == ["c.com", "b.com", "a.com", "d.com"]
    assert table["Remarks"].iloc[0] == "Changed from: No LLM signal found"
    assert [r.site for r in matching(results, [CLEAR, LLM], "CHANGED")] == ["c.com"]


def test_the_false_flag_allowance_comes_from_the_upper_bound():
    assert "up to 31 flagged by mistake" in false_flag_warning(1000, ErrorRate(1, 150, 0.0305))


def test_the_command_exports_the_latest_job_and_spares_existing_files(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["export", *map(str, arguments)])

    assert "no job" in run().stderr
    finished_job(read_pasted("a.com b.com"), [LLM, CLEAR])
    assert run("--format", "list").stdout == "a.com\n"
    assert run(7).exit_code == 2
    file = tmp_path / "sites.xlsx"
    file.write_text("my own work")
    assert (run("-o", file).exit_code, file.read_text()) == (2, "my own work")
    assert run("-o", file, "--overwrite").exit_code == 0
    assert xlsx_rows(file.read_bytes())[1][:3] == ["a.com", "a.com", "llm_dominant"]


def test_hand_picked_pages_block_their_site_only_once_confirmed():
    job_id = finished_job(read_pasted("a.com/1\na.com/2", exact_pages=True), [LLM])
    assert rules(job_id, "list") == []
    api.review(api.results(job_id)[0].scan_id, LLM)
    assert rules(job_id, "list") == ["a.com"]


def test_a_plain_list_comes_back_with_its_notes():
    job_id = finished_job(read_pasted("a.com  # bought in 2024\nb.com\nc.com"), [LLM])
    rows = csv_rows(exported(job_id, "csv"))
    assert [row[:2] for row in rows[1:3]] == [["a.com", "a.com  # bought in 2024"], ["b.com", ""]]


def test_an_export_that_is_screened_again_has_one_verdict_column():
    first = exported(finished_job(read_pasted("Domain,N\na.com,1"), [LLM]), "csv")
    header, row = csv_rows(exported(finished_job(read_list(first), [CLEAR]), "csv"))
    assert row[header.index("sitelens_verdict")] == CLEAR
    assert row[header.index("earlier_sitelens_verdict")] == LLM
