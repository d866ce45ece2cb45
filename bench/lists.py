"""Processor time for intake, exports and the list screens, each beside a bare-library baseline.

python bench/lists.py [--sites 1000 10000] [--rows 100000]
"""

import argparse
import csv
import io
import os
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from streamlit.testing.v1 import AppTest

from sitelens.core.errors import InputError
from sitelens.core.exports import FORMATS, export
from sitelens.core.intake.lists import read_list
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.spreadsheets import write_xlsx
from sitelens.core.store.database import connected, reading

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from finished_jobs import finished_job

PAGES_PER_SITE = 20


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def report(name: str, size: int, work: Callable[[], object], baseline: float) -> None:
    taken = seconds(work)
    print(f"{name:<24}{size:>10,}{taken:>9.3f} s{taken / baseline:>8.1f}x", flush=True)


def backlinks(size: int) -> list[list[str]]:
    rows = [
        [
            f"Ten tips, part {n}",
            f"https://www.site-{n}.example.com/p/{n}",
            str(n % 90),
            "https://me.example/",
        ]
        for n in range(size)
    ]
    return [["Referring page title", "Referring page URL", "Domain rating", "Target URL"], *rows]


def as_csv(rows: list[list[str]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def intake(size: int) -> None:
    """The baseline is told the separator and the column, and only splits each URL."""
    rows, workbook = backlinks(size), io.BytesIO()
    text = as_csv(rows)
    write_xlsx(rows, workbook, 0)
    baseline = seconds(lambda: {urlsplit(row[1]).hostname for row in csv.reader(io.StringIO(text))})
    files = {
        "CSV": text.encode(),
        "UTF-16 CSV": text.encode("utf-16"),
        "XLSX": workbook.getvalue(),
        "plain list": "\n".join(row[1] for row in rows[1:]).encode(),
        "hosts file": "\n".join(f"0.0.0.0 site-{n}.example.com" for n in range(size)).encode(),
    }
    for name, data in files.items():
        assert len(read_list(data).targets) == size
        report(f"read {name}", size, partial(read_list, data), baseline)

    def preview() -> None:
        screen = _screen("screen_list")
        # A new text each time, or the screen would answer from its cache.
        screen.session_state["handed_list"] = ("list.csv", f"{text}{time.time()}".encode())
        assert screen.run().dataframe[0].value.shape[0] == size

    report("preview screen, CSV", size, preview, baseline)


def refusals() -> None:
    bomb = io.BytesIO()
    with (
        zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as zipped,
        zipped.open("a.csv", "w") as out,
    ):
        out.writelines(bytes(10**6) for _ in range(200))

    def refuse(data: bytes) -> None:
        with suppress(InputError):
            read_list(data)
            raise AssertionError("It was accepted.")

    for name, data in [
        ("a ZIP bomb", bomb.getvalue()),
        ("1,000,000 rows", b"example.com\n" * 10**6),
    ]:
        print(f"refuse {name:<27}{seconds(partial(refuse, data)):>9.3f} s")


def results(size: int) -> None:
    """The baseline dumps the job's table, of scans or of pages, straight into a CSV."""
    verdicts = [list(Verdict)[n % len(Verdict)] for n in range(size)]
    with connected():  # While one connection stays open, the others close without a checkpoint.
        job_id = finished_job(
            read_list(as_csv(backlinks(size)).encode()), verdicts, pages=PAGES_PER_SITE
        )

    def dump(table: str) -> None:
        with reading() as db:
            csv.writer(io.StringIO()).writerows(db.execute(f"SELECT * FROM {table}"))

    scans, pages = seconds(partial(dump, "scans")), seconds(partial(dump, "pages"))
    for name in FORMATS:
        baseline = pages if name.startswith("pages") else scans
        report(
            f"export {name}", size, lambda name=name: export(job_id, name, io.BytesIO()), baseline
        )

    def draw() -> None:
        screen = _screen("job")
        screen.query_params["job"] = str(job_id)
        assert screen.run().dataframe[0].value.shape[0] == size

    report("results screen", size, draw, scans)


def _screen(name: str) -> AppTest:
    return AppTest.from_string(
        f"from sitelens.pages import {name}; {name}.render()", default_timeout=300
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--rows", type=int, nargs="*", default=[1000, 10_000, 100_000])
    options = parser.parse_args()
    for measure, sizes in [(intake, options.rows), (results, options.sites)]:
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["SITELENS_HOME"] = folder
                measure(size)
    refusals()


if __name__ == "__main__":
    main()
