"""A job's results as files."""

import json
from dataclasses import dataclass
from typing import BinaryIO

from sitelens.core.errors import InputError
from sitelens.core.export import rows
from sitelens.core.export.blocklists import blocklist
from sitelens.core.export.spreadsheets import write_csv, write_xlsx
from sitelens.core.records.lists import PackedSheet, Sheet


@dataclass(frozen=True)
class Format:
    label: str
    ending: str
    """Of the file's name."""


FORMATS = {
    "csv": Format("Your rows with verdicts (CSV)", "verdicts.csv"),
    "xlsx": Format("Your rows with verdicts (Excel)", "verdicts.xlsx"),
    "pages-csv": Format("Page scores (CSV)", "pages.csv"),
    "pages-jsonl": Format("Page scores (JSON Lines)", "pages.jsonl"),
    "list": Format("Flagged sites (plain list)", "flagged.txt"),
    "hosts": Format("Flagged sites (hosts file)", "hosts.txt"),
    "ublacklist": Format("Flagged sites (uBlacklist)", "ublacklist.txt"),
    "ublock": Format("Flagged sites (uBlock Origin)", "ublock.txt"),
}


def export(job_id: int, format: str, out: BinaryIO) -> None:
    """Write a job's results so far in one of `FORMATS`."""
    # The command line reads FORMATS for its help, which mustn't wait for the store.
    from sitelens.core.service import jobs
    from sitelens.core.service import results as scans

    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")
    results = scans.list_results(job_id)
    if format in ("csv", "xlsx"):
        packed = jobs.job_source(job_id).file
        stored = PackedSheet(packed or rows.NO_SHEET.packed())
        cells, sites = [row.cells for row in stored], [row.site for row in stored]
        sheet = Sheet(cells, stored.start.header, sites, stored.start.delimiter)
        if format == "xlsx":
            write_xlsx(rows.with_verdicts(sheet, results), out, sheet.header or 0)
        else:
            comma = rows.uses_decimal_comma(sheet)
            table = rows.with_verdicts(sheet, results, decimal_comma=comma)
            write_csv(table, out, sheet.delimiter.replace(" ", ","))
    elif format == "pages-csv":
        # Sites with too few pages have scores but no deciles, so only the pages name them all.
        detectors = {
            name: None for _, page in scans.job_pages(job_id) for name in page.scores or ()
        }
        records = rows.page_records(results, scans.job_pages(job_id))
        write_csv(rows.page_rows(records, list(detectors)), out)
    elif format == "pages-jsonl":
        records = rows.page_records(results, scans.job_pages(job_id))
        out.writelines(f"{json.dumps(record)}\n".encode() for record in records)
    else:
        out.writelines(f"{line}\n".encode() for line in blocklist(results, format))
