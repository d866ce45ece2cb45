"""Rows to CSV, XLSX and Parquet, with every cell that a spreadsheet would run kept as text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import BinaryIO

from sitelens.core.errors import InputError
from sitelens.core.records.lists import Cell

Value = Cell | datetime | None
Rows = Iterable[Sequence[Value]]
Converter = Callable[[str], Value]

MAX_XLSX_ROWS = 1_048_576
_ROWS_A_GROUP = 20_000

# The second branch is for a spreadsheet that splits the file at another separator than ours.
_FORMULA = re.compile(
    r"""^(?=\s*[=+\-@＝＋－＠]|[\t\r])(?![+-]\d[\d.,]*%?\Z)
      | (?<=[,;\t\r\n])(?=[ "]*(?:=|[+\-@][^\s,;]{0,200}[(|]))""",
    re.X,
)
_MAY_BE_FORMULA = re.compile(r"[=+\-@＝＋－＠\t\r]")
# Only what comes back as it was written: not "007", "1.10", a 16-digit ID, or "1.234", which may
# be thousands.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,10})(?:\.(?:[0-9]?|[0-9]{3,4})[1-9])?")
_DATE = re.compile(r"(?:19|20)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?")


def write_csv(rows: Rows, out: BinaryIO, delimiter: str = ",", decimal_mark: str = ".") -> None:
    def written(cell: Value) -> Value:
        if isinstance(cell, str):
            return _FORMULA.sub("'", cell) if _MAY_BE_FORMULA.search(cell) else cell
        if isinstance(cell, float) and decimal_mark != ".":
            return f"{cell:.4f}".replace(".", decimal_mark)
        return cell

    # Without a byte-order mark, Excel reads UTF-8 as a local code page.
    text = io.TextIOWrapper(out, encoding="utf-8-sig", errors="replace", newline="")
    try:
        csv.writer(text, delimiter=delimiter).writerows(map(written, row) for row in rows)
    finally:
        text.detach()


def write_xlsx(rows: Rows, out: BinaryIO, header: int) -> None:
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    # If writing to `out` failed, XlsxWriter would leave its archive open and complain at exit.
    packed = io.BytesIO()
    book = xlsxwriter.Workbook(packed, {"constant_memory": True, "nan_inf_to_errors": True})
    sheet = book.add_worksheet("Sitelens")
    bold = book.add_format({"bold": True})
    day = book.add_format({"num_format": "yyyy-mm-dd"})
    moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
    sheet.freeze_panes(header + 1, 0)
    last_row = width = 0
    for last_row, row in enumerate(rows):
        check_fits_a_sheet(last_row + 1)
        width = max(width, len(row))
        for column, cell in enumerate(row):
            if isinstance(cell, datetime):
                shown = day if cell.hour == cell.minute == 0 else moment
                sheet.write_datetime(last_row, column, cell, shown)
            elif isinstance(cell, str) and cell:
                sheet.write_string(last_row, column, cell, bold if last_row == header else None)
            elif isinstance(cell, int | float):
                sheet.write(last_row, column, cell)
    sheet.set_column(0, width - 1, 24)
    sheet.autofilter(header, 0, last_row, width - 1)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # The OSError, which callers know how to word.
    out.write(packed.getbuffer())


def check_fits_a_sheet(rows: int) -> None:
    if rows > MAX_XLSX_ROWS:
        raise InputError(f"An Excel sheet holds {MAX_XLSX_ROWS:,} rows; export CSV or Parquet.")


def write_parquet(rows: Rows, out: BinaryIO, columns: Sequence[tuple[str, type]]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema((name, types.get(kind, pa.timestamp("s"))) for name, kind in columns)
    rows = iter(rows)
    with parquet.ParquetWriter(out, schema, compression="zstd") as writer:
        while group := list(islice(rows, _ROWS_A_GROUP)):
            arrays = [
                [_as(kind, cell) for cell in cells]
                for (_, kind), cells in zip(columns, zip(*group, strict=True), strict=True)
            ]
            writer.write_table(pa.table(arrays, schema=schema))


def _as(kind: type, cell: Value) -> Value:
    if cell is None or cell == "":
        return None
    if kind is str:
        return str(cell)
    # A row of totals may hold a count under a column of dates or of true and false.
    return cell if type(cell) is kind or (kind, type(cell)) == (float, int) else None


def column_converters(
    rows: Iterable[Sequence[Cell]], amounts: Mapping[int, Converter], *, typed: bool
) -> dict[int, Converter]:
    """How to turn each column's text into numbers or dates, so that it sorts and adds up.

    A column is converted only if all of it can be, since a spreadsheet's sum passes over text.
    """
    usual: list[Converter] = [_date] if typed else [_date, _number]
    possible: dict[int, list[Converter]] = {}
    for row in rows:
        for index, cell in enumerate(row):
            if isinstance(cell, str) and cell.strip(" -"):
                own = [amounts[index]] if index in amounts and not typed else usual
                possible[index] = [c for c in possible.get(index, own) if c(cell) is not None]
    return {index: converters[0] for index, converters in possible.items() if converters}


def converted(cells: Sequence[Cell], converters: Mapping[int, Converter]) -> list[Value]:
    values: list[Value] = list(cells)
    for index, convert in converters.items():
        if index < len(cells) and isinstance(cell := cells[index], str) and cell.strip(" -"):
            value = convert(cell)
            values[index] = cell if value is None else value
    return values


def _number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def _date(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _DATE.fullmatch(text) else None
    except ValueError:
        return None
