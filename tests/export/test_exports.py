import csv
import errno
import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from finished_jobs import finish, finished_job, queued_job
from pyarrow import parquet
from python_calamine import CalamineWorkbook
from sites import llm_articles

from sitelens import api
from sitelens.core.cli import main
from sitelens.core.errors import InputError
from sitelens.core.export.blocklists import STYLES
from sitelens.core.export.spreadsheets import write_csv, write_xlsx
from sitelens.core.intake.lists import read_file, read_list
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.lists import HIDDEN_PLACEMENT
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.exports import export
from sitelens.core.service.jobs import scan_again
from sitelens.core.service.preferences import open_store
from sitelens.core.store.database import dump

UPLOADS = Path(__file__).parents[1] / "uploads"
pytestmark = pytest.mark.usefixtures("home")
LLM, MIXED, CLEAR = Verdict.LLM_DOMINANT, Verdict.MIXED, Verdict.NO_LLM_SIGNAL


def exported(job_id, format, **options):
    out = io.BytesIO()
    export(job_id, format, out, **options)
    return out.getvalue()


def records(job_id, format="csv", **options):
    text = exported(job_id, format, **options).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def csv_rows(data, delimiter=","):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=delimiter))


def xlsx_rows(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


def rules(job_id, style, **options):
    lines = exported(job_id, style, **options).decode().splitlines()
    return [line for line in lines if line[0] not in "#!"]


def test_every_row_comes_back_in_order_with_both_verdicts():
    listed = read_file(UPLOADS / "placement-report.csv")
    job_id = finished_job(listed, [LLM, CLEAR])
    api.review(api.results(job_id)[0].scan_id, CLEAR, "I know the writer")
    rows = csv_rows(exported(job_id, "csv"))
    assert [row[:4] for row in rows[:7]] == listed.sheet.start.rows[:7]
    assert rows[-1][:6] == ["Total: Placements", "", "16,110", "43.26", "", "skipped"]
    assert rows[2][5:9] == [
        f"sitelens_{n}" for n in ("verdict", "review", "review_verdict", "review_note")
    ]
    assert [row[5:9] for row in rows[3:7]] == [
        ["llm_dominant", "overturned", "no_llm_signal", "I know the writer"],
        ["skipped", "", "", ""],
        ["no_llm_signal", "", "", ""],
        ["not_scanned", "", "", ""],
    ]


def test_each_row_of_a_site_gets_its_verdict_marked_as_hand_picked():
    job_id = finished_job(read_list("a.com/1\nwww.a.com/2", exact_pages=True), [LLM])
    rows = records(job_id)
    assert [(r["column 1"], r["sitelens_verdict"], r["sitelens_sample"]) for r in rows] == [
        ("a.com/1", "llm_dominant", "hand-picked"),
        ("www.a.com/2", "llm_dominant", "hand-picked"),
    ]


def test_a_job_without_a_file_is_exported_by_its_targets():
    job_id = queued_job(read_list("a.com").targets, name="a.com")
    finish(job_id, [LLM])
    assert csv_rows(exported(job_id, "csv"))[1][:3] == ["https://a.com/", "a.com", "llm_dominant"]


def test_a_european_file_keeps_its_separator_and_decimal_comma():
    job_id = finished_job(read_file(UPLOADS / "backlinks-semicolon.csv"), [LLM])
    header, first, *_ = csv_rows(exported(job_id, "csv"), ";")
    assert first[:2] == ["10,5", "Größe 0"]
    assert first[header.index("sitelens_margin")] == "1,2500"


def test_a_decimal_comma_shows_in_amounts_of_any_precision():
    job_id = finished_job(read_list("App/URL;Umsatz\na.com;2,567800"), [LLM])
    header, first = csv_rows(exported(job_id, "csv"), ";")
    assert first[header.index("sitelens_margin")] == "1,2500"


def test_a_total_under_a_column_of_another_type_does_not_stop_parquet():
    upload = io.BytesIO()
    rows = [["Domain", "Nofollow", "Seen"], ["a.com", True, "2026-01-02"], ["Total", 1, 1]]
    write_xlsx(rows, upload, 0)
    job_id = finished_job(read_list(upload.getvalue()), [LLM])
    table = parquet.read_table(io.BytesIO(exported(job_id, "parquet"))).to_pydict()
    assert (table["Nofollow"], table["Seen"]) == ([True, None], [datetime(2026, 1, 2), None])


def test_a_workbook_has_real_numbers_and_dates_but_keeps_codes_as_text():
    listed = read_list(
        'Domain,Cost,DR,Version,Code,Day\na.com,31.20,7,1.10,007,2026-01-02\nb.com,"1,234.50",8.5,1.1,,'
    )
    job_id = finished_job(listed, [LLM, CLEAR])
    api.review(api.results(job_id)[0].scan_id, note="1.10")
    header, first, second = xlsx_rows(exported(job_id, "xlsx"))
    assert first[:6] == ["a.com", 31.2, 7, "1.10", "007", datetime(2026, 1, 2).date()]
    assert second[:4] == ["b.com", 1234.5, 8.5, "1.1"]
    assert first[header.index("sitelens_margin")] == 1.25
    assert first[header.index("sitelens_review_note")] == "1.10"


def test_text_in_an_uploaded_workbook_stays_text():
    upload = io.BytesIO()
    write_xlsx([["Domain", "Cost", "Ref", "N"], ["a.com", "1.10", "12", 3]], upload, 0)
    job_id = finished_job(read_list(upload.getvalue()), [LLM])
    assert xlsx_rows(exported(job_id, "xlsx"))[1][:4] == ["a.com", "1.10", "12", 3]


def test_a_row_without_a_verdict_says_why():
    listed = read_list("Site,N\na.com,1\nb.com,2\nc.com,3\nann@d.com,4\n\nanonymous.google,5")
    job_id = finished_job(listed, [LLM, CLEAR])
    api.cancel(job_id)
    api.delete_scan(api.results(job_id)[1].scan_id)
    assert [(r["sitelens_verdict"], r["sitelens_reason"]) for r in records(job_id)[1:]] == [
        ("not_scanned", "Its scan was deleted, or left out of a rescore."),
        ("not_scanned", "The job was cancelled before this site was finished."),
        ("skipped", "The row was skipped: an email address or a login."),
        ("skipped", f"The row was skipped: {HIDDEN_PLACEMENT}."),
    ]


def test_a_site_flagged_on_a_second_try_reaches_the_lists_blocklist(blog):
    site = blog(llm_articles(16))
    job_id = finished_job(read_list(f"{site.url}\nb.com"), [Verdict.UNREACHABLE, CLEAR])
    scan_id = scan_again(api.results(job_id)[0].scan_id, job_id)
    api.wait(api.get_scan(scan_id).job_id)
    assert rules(job_id, "list") == [site.site]
    assert records(job_id)[0]["sitelens_verdict"] == LLM


def test_each_listed_page_has_its_own_label_beside_its_sites_verdict():
    urls = [f"https://a.com/{name}" for name in ("ai?utm_source=x", "own", "short", "lost", "")]
    job_id = finished_job(read_list("\n".join(urls)), [MIXED])
    short = dump(Rejection(Reason.TOO_SHORT, ""))
    pages = [("ai", "llm", None), ("own", "human", None), ("short", None, short)]
    with open_store().write_transaction() as db:
        db.executemany(
            "INSERT INTO pages (scan_id, position, url, label, rejection, listed, title, date)"
            " VALUES (1, ?, 'https://a.com/' || ?, ?, ?, 1, '=Title', '2026-01-02')",
            [(position, *page) for position, page in enumerate(pages)],
        )
    rows = records(job_id)
    assert {row["sitelens_verdict"] for row in rows} == {MIXED}
    assert [row["sitelens_page_label"] or row["sitelens_page_note"] for row in rows] == [
        *("llm", "human", Reason.TOO_SHORT.label, "Not reached", "")
    ]
    first = records(job_id, "pages-csv")[0]
    assert (first["label"], first["title"], first["date"]) == ("llm", "'=Title", "2026-01-02")


def test_parquet_has_the_same_rows_with_types():
    job_id = finished_job(read_file(UPLOADS / "placement-report.csv"), [LLM, CLEAR], pages=2)
    rows = parquet.read_table(io.BytesIO(exported(job_id, "parquet"))).to_pylist()
    verdicts = [LLM, "skipped", CLEAR, "not_scanned", "skipped", "skipped"]
    assert [row["sitelens_verdict"] for row in rows] == verdicts
    assert (rows[-1]["Impr."], rows[0]["sitelens_margin"]) == (16110, 1.25)
    pages = parquet.read_table(io.BytesIO(exported(job_id, "pages-parquet"))).to_pylist()
    assert [page["style"] is None for page in pages] == [True, False, True, False]


def test_exports_can_keep_to_one_language():
    job_id = queued_job(read_list("a.com b.de").targets)
    finish(job_id, [LLM], pages=1, language="en")
    finish(job_id, [LLM], pages=1, language="de")
    assert [row["sitelens_language"] for row in records(job_id)] == ["en", "de"]
    assert [row["sitelens_site"] for row in records(job_id, language="de")] == ["b.de"]
    assert [row["site"] for row in records(job_id, "pages-csv", language="de")] == ["b.de"]
    assert rules(job_id, "list", language="de") == ["b.de"]
    with pytest.raises(InputError, match="its sites are in"):
        exported(job_id, "csv", language="German")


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
    job_id = finished_job(read_list("a.com b.com"), [LLM, Verdict.NOT_ENOUGH_PROSE], pages=2)
    lines = [json.loads(line) for line in exported(job_id, "pages-jsonl").splitlines()]
    header, *rows = csv_rows(exported(job_id, "pages-csv"))
    assert [(r["site"], r["rejected"]) for r in lines] == [
        ("a.com", "too_short"),
        ("a.com", None),
        ("b.com", "too_short"),
        ("b.com", None),
    ]
    assert float(rows[3][header.index("style")]) == lines[3]["scores"]["style"]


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
    sites += " open.substack.com/ old.reddit.com/ youtube.com/watch github.io"
    job_id = queued_job([parse_target(site) for site in sites.split()])
    finish(job_id, [LLM] * 10)
    assert rules(job_id, style) == expected


@pytest.mark.parametrize("style", STYLES)
def test_a_blocklist_follows_reviews_and_reads_back(style):
    verdicts = [LLM, LLM, Verdict.UNCERTAIN, Verdict.UNCERTAIN]
    job_id = finished_job(read_list("a.com b.com c.com d.com"), verdicts)
    _, overturned, promoted, _ = api.results(job_id)
    api.review(overturned.scan_id, CLEAR, "")
    api.review(promoted.scan_id, LLM, "")
    assert [t.site for t in read_list(exported(job_id, style)).targets] == ["a.com", "c.com"]


@pytest.mark.parametrize("style", STYLES)
def test_a_mixed_site_is_blocked_only_once_confirmed_or_asked_for(style):
    job_id = finished_job(read_list("a.com b.com c.com"), [MIXED, MIXED, Verdict.ERROR])
    out = io.BytesIO()
    empty, left_out = export(job_id, style, out)
    assert "is empty" in empty and "confirmed: 2" in left_out
    # Every line of an exclusion list is taken for an address, so it can hold no comment.
    assert out.getvalue().decode()[2:].strip() == (empty if STYLES[style].comment else "")
    api.review(api.results(job_id)[1].scan_id, MIXED)
    for options, expected in [({}, ["b.com"]), ({"include_mixed": True}, ["a.com", "b.com"])]:
        assert [t.site for t in read_list(exported(job_id, style, **options)).targets] == expected


def test_a_disavow_file_has_domains_and_for_a_writer_on_a_platform_the_linking_pages():
    posts = [f"https://medium.com/@ann/post-{number}" for number in range(12)]
    listed = ["www.bücher.de/x", *posts, "medium.com/@bob", "wordpress.com"]
    job_id = finished_job(read_list("\n".join(listed)), [LLM] * 4)
    assert rules(job_id, "disavow") == [*posts, "domain:xn--bcher-kva.de"]
    assert b"# Left out, as a path can't be disavowed" in exported(job_id, "disavow")


def test_a_link_from_a_writers_front_page_is_disavowed():
    links = ["https://linktr.ee/ann", "https://telegra.ph/Best-Loans-01-02"]
    assert rules(finished_job(read_list("\n".join(links)), [LLM] * 2), "disavow") == links


def test_a_rule_spells_a_path_as_a_browser_does():
    job_id = finished_job(read_list("https://a.com/c++/zoë", path_only=True), [LLM])
    assert rules(job_id, "ublock") == ["||a.com/c++/zo%C3%AB^$doc"]


@pytest.mark.parametrize("style", ["google-ads", "dv360"])
def test_an_exclusion_list_holds_only_addresses_that_the_ad_platform_takes(style):
    listed = read_list(
        "www.a.com\nb.com/one/two\nc.com/one/two/three\nblogspot.com", path_only=True
    )
    out = io.BytesIO()
    notes = export(finished_job(listed, [LLM] * 4), style, out)
    assert out.getvalue() == b"a.com\nb.com/one/two\n"
    assert [note.split()[-1] for note in notes] == ["blogspot.com.", "c.com/one/two/three."]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch, name):
    class Full(io.FileIO):
        def write(self, data):
            super().write(data[:10])
            raise OSError(errno.ENOSPC, "No space left on device")

    finished_job(read_list("a.com b.com"), [LLM, CLEAR])
    (folder := tmp_path / "out").mkdir()
    (file := folder / name).write_text("last week's")
    opened = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(
            Path,
            "open",
            lambda path, *how, **more: (
                Full(path, "x") if how == ("xb",) else opened(path, *how, **more)
            ),
        )
        done = CliRunner().invoke(main, ["export", "-o", str(file), "--overwrite"])
    assert (done.exit_code, "No space left" in done.stderr) == (2, True)
    assert [(each.name, each.read_text()) for each in folder.iterdir()] == [(name, "last week's")]


def test_the_command_exports_the_latest_job_and_spares_existing_files(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["export", *map(str, arguments)])

    assert "no job" in run().stderr
    finished_job(read_list("a.com b.com"), [LLM, CLEAR])
    assert run("--format", "list").stdout == "a.com\n"
    assert run(7).exit_code == 2
    file = tmp_path / "sites.xlsx"
    file.write_text("my own work")
    assert (run("-o", file).exit_code, file.read_text()) == (2, "my own work")
    assert run("-o", file, "--overwrite").exit_code == 0
    assert xlsx_rows(file.read_bytes())[1][:3] == ["a.com", "a.com", "llm_dominant"]


def test_hand_picked_pages_block_their_site_only_once_confirmed():
    job_id = finished_job(read_list("a.com/1\na.com/2", exact_pages=True), [LLM])
    assert rules(job_id, "list") == []
    api.review(api.results(job_id)[0].scan_id, LLM)
    assert rules(job_id, "list") == ["a.com"]


def test_a_plain_list_comes_back_with_its_notes():
    job_id = finished_job(read_list("a.com  # bought in 2024\nb.com\nc.com"), [LLM])
    rows = csv_rows(exported(job_id, "csv"))
    assert [row[:2] for row in rows[1:3]] == [["a.com", "a.com  # bought in 2024"], ["b.com", ""]]


def test_an_export_that_is_screened_again_has_one_verdict_column():
    first = exported(finished_job(read_list("Domain,N\na.com,1"), [LLM]), "csv")
    header, row = csv_rows(exported(finished_job(read_list(first), [CLEAR]), "csv"))
    assert row[header.index("sitelens_verdict")] == CLEAR
    assert row[header.index("earlier_sitelens_verdict")] == LLM
