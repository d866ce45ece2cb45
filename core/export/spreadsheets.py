"""Rows to CSV and XLSX, with every cell that a spreadsheet would run kept as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import BinaryIO

from sitelens.core.records.lists import Cell

Rows = Iterable[Sequence[Cell]]

# The second branch is for a spreadsheet that splits the file at another separator than ours.
_FORMULA = re.compile(
    r"""^(?=\s*[=+\-@＝＋－＠]|[\t\r])(?![+-]\d[\d.,]*%?\Z)
      | (?<=[,;\t\r\n])(?=[ "]*(?:=|[+\-@][^\s,;]{0,200}[(|]))""",
    re.X,
)
# Only what reads one way everywhere: not "007", a 16-digit ID, or "1.234", which may be thousands.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,10})(?:\.(?:[0-9]{1,2}|[0-9]{4}))?")
_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?")


def write_csv(rows: Rows, out: BinaryIO, delimiter: str = ",") -> None:
    # Without a byte-order mark, Excel reads UTF-8 as a local code page.
    text = io.TextIOWrapper(out, encoding="utf-8-sig", errors="replace", newline="")
    try:
        csv.writer(text, delimiter=delimiter).writerows(
            [_FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )
    finally:
        text.detach()


def write_xlsx(rows: Rows, out: BinaryIO, header: int) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(out, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet("Sitelens")
        bold = book.add_format({"bold": True})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        sheet.freeze_panes(header + 1, 0)
        last_row = width = 0
        for last_row, row in enumerate(rows):
            width = max(width, len(row))
            for column, cell in enumerate(row):
                value = cell if last_row == header else _typed(cell)
                if isinstance(value, datetime):
                    shown = day if value.hour == value.minute == 0 else moment
                    sheet.write_datetime(last_row, column, value, shown)
                elif not isinstance(value, str):
                    sheet.write(last_row, column, value)
                elif value:
                    sheet.write_string(
                        last_row, column, value, bold if last_row == header else None
                    )
        sheet.set_column(0, width - 1, 24)
        sheet.autofilter(header, 0, last_row, width - 1)


def _typed(cell: Cell) -> Cell | datetime:
    """Numbers and dates as such, so that the columns sort."""
    if isinstance(cell, str):
        if _NUMBER.fullmatch(cell):
            return float(cell)
        if _DATE.fullmatch(cell):
            with suppress(ValueError):
                return datetime.fromisoformat(cell)
    return cell
