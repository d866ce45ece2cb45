"""A file or pasted text to rows and cells, whatever it was saved as."""

import csv
import io
import re
import zipfile
import zlib
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from statistics import mode
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from sitelens.core.errors import InputError
from sitelens.core.files import decode
from sitelens.core.intake.lines import is_address, is_comment, is_rule, split_line
from sitelens.core.records.lists import Cell

MAX_BYTES = 100_000_000
MAX_ROWS = 250_000
MAX_COLUMNS = 500
MAX_CELLS = 10_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_ZIP_MEMBERS = 1000
SAMPLE_ROWS = 200

_DELIMITERS = "\t,;| "
_LIST_SUFFIXES = {"", ".csv", ".tsv", ".txt", ".xlsx", ".list", ".hosts"}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}
# Read as loose text, these would give up every address in them, whatever its part.
_MARKUP = re.compile(r"""\s*(?:\[\s*)?\{\s*"|\s*<(?:!doctype|html|\?xml)""", re.I)
_CELL_NAME = re.compile(rb"""<(?:\w+:)?c\b[^<>]*?\sr=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")

_UNNAMED_CELL = re.compile(rb"<(?:\w+:)?c(?:\s(?!r=|[^<>]*\sr=)[^<>]*)?>")
csv.field_size_limit(MAX_LINE_LENGTH)


@dataclass(frozen=True)
class Table:
    rows: list[list[Cell]]
    numbers: list[int]
    """Each row's number in the file. The entries of one line share it."""
    name: str = ""
    """The sheet, or the member of an archive."""
    delimiter: str = ","
    annotated: dict[int, str] = field(default_factory=dict)
    """By row, each line of a bare list that says more than its entries do."""


def read_tables(data: bytes) -> list[Table]:
    """Every table in a file: one for text, and one for each sheet or member of an archive."""
    check_size(len(data))
    try:
        return _archive_tables(data) if data.startswith(b"PK\x03\x04") else [_file_table(data)]
    except (zipfile.BadZipFile, zlib.error, EOFError, CalamineError) as error:
        raise InputError("The file is damaged or cut short; save or download it again.") from error


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The list is over the limit of {MAX_BYTES // 10**6} MB unpacked; split it."
        )


def text_table(text: str, name: str = "") -> Table:
    check_size(len(text))
    if _MARKUP.match(text):
        raise InputError("The list is JSON, XML or a web page; save it as CSV, XLSX or plain text.")
    _check_shape(max(text.count("\n"), text.count("\r")) - 1)  # A header doesn't count.
    lines = io.StringIO(text.replace("\0", ""), newline=None).readlines()
    if max(map(len, lines), default=0) > MAX_LINE_LENGTH:
        raise InputError(f"A line is over the limit of {MAX_LINE_LENGTH:,} characters; split it.")
    delimiter = _delimiter(lines)
    if delimiter is None:
        return _entries_table(lines, name)
    _check_shape(len(lines) - 1, cells=text.count(delimiter))
    rows = _split(lines, delimiter)
    _check_shape(len(rows) - 1, columns=max(map(len, rows)))
    return Table(rows, list(range(1, len(rows) + 1)), name, delimiter)


def _check_shape(rows: int, *, columns: int = 1, cells: int = 0) -> None:
    for count, limit, unit in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (max(cells, rows * columns), MAX_CELLS, "cells"),
    ]:
        if count > limit:
            raise InputError(f"The list is over the limit of {limit:,} {unit}; split or trim it.")


def _file_table(data: bytes, name: str = "") -> Table:
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"The file is {kind}; save the list as CSV, XLSX or plain text.")
    return text_table(decode(data), name)


def _entries_table(lines: list[str], name: str) -> Table:
    table = Table([], [], name)
    for number, line in enumerate(lines, 1):
        entries = split_line(line)
        if entries != [line.strip()] and _letters(line) > _letters("".join(entries)):
            table.annotated[len(table.rows)] = line.strip()
        for entry in entries:
            table.rows.append([entry])
            table.numbers.append(number)
        _check_shape(len(table.rows) - 1)
    return table


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _split(lines: list[str], delimiter: str) -> list[list[Cell]]:
    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    try:
        return list(csv.reader(lines, strict=True, **dialect))  # type: ignore[arg-type]
    except csv.Error:
        # A stray quote would swallow the rows after it, so read each line by itself.
        return [list(next(csv.reader([line.rstrip("\n")], **dialect))) for line in lines]


def _delimiter(lines: list[str]) -> str | None:
    """The separator that puts addresses in columns, or None if the text is a bare list."""
    filled = (line for line in lines if line.strip() and not is_comment(line.strip()))
    sample = list(islice(filled, SAMPLE_ROWS))
    if 2 * sum(is_rule(line.strip()) for line in sample) >= sum("." in line for line in sample):
        return None
    fits = {delimiter: _fit(_split(sample, delimiter), delimiter) for delimiter in _DELIMITERS}
    best = max(
        fits, key=lambda delimiter: (fits[delimiter][0] and delimiter != " ", fits[delimiter])
    )
    return best if fits[best][0] else None


def _fit(rows: list[list[Cell]], delimiter: str) -> tuple[int, int]:
    """How many rows have the usual width, and that width; zeros if they make no table."""
    addresses = [sum(map(is_address, row[:MAX_COLUMNS])) for row in rows]
    body = [(row, n) for row, n in zip(rows, addresses, strict=True) if n and len(row) > 1]
    if 2 * len(body) <= sum(map(bool, addresses)):
        return 0, 0
    width = mode(len(row) for row, _ in body)
    above = rows[: rows.index(body[0][0])]
    has_header = any(len(row) >= width for row in above) and delimiter != " "
    # Two addresses on every line may be a link's source and target, which must stay apart.
    pairs = len(body) > 1 and all(count == 2 for _, count in body)
    only_addresses = all(count == sum(map(bool, row)) for row, count in body)
    if has_header or pairs or (len(body) > 1 and not only_addresses and delimiter != " "):
        return sum(len(row) == width for row in rows), width
    return 0, 0


def _archive_tables(data: bytes, name: str = "") -> list[Table]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        # zipfile reads no more than a member declares, so this bounds what is unpacked.
        check_size(sum(member.file_size for member in members))
        if len(members) > MAX_ZIP_MEMBERS:
            raise InputError(f"The ZIP holds over {MAX_ZIP_MEMBERS:,} files; give just the list.")
        if any(
            m.flag_bits & 1 or m.compress_type not in (0, zipfile.ZIP_DEFLATED) for m in members
        ):
            raise InputError("The ZIP has a password or unusual compression; unpack it first.")
        if "xl/workbook.xml" in archive.namelist():
            _check_shape(0, cells=sum(_extent(archive.read(member)) for member in members))
            return _workbook_tables(data)
        lists = [member for member in members if _is_list(member)]
        if name or not lists or "mimetype" in archive.namelist():
            raise InputError("The file holds no CSV, XLSX or text list; save the list as one.")
        if len(lists) > 1:
            lists = [m for m in lists if not m.filename.lower().startswith("readme")] or lists
        if len(lists) > 1:
            names = ", ".join(member.filename for member in lists[:3])
            raise InputError(f"The ZIP holds {len(lists)} lists ({names}); give one at a time.")
        content = archive.read(lists[0])
    if content.startswith(b"PK\x03\x04"):
        return _archive_tables(content, lists[0].filename)
    return [_file_table(content, lists[0].filename)]


def _is_list(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    # macOS adds `._` twins and `.DS_Store` to the archives that it makes.
    return (
        not (member.is_dir() or path.name.startswith(".")) and path.suffix.lower() in _LIST_SUFFIXES
    )


def _extent(xml: bytes) -> int:
    """A sheet's area. Calamine allocates it all, so one far cell in a tiny file can fill memory."""
    cells = _CELL_NAME.findall(xml)
    letters = max({name for name, _ in cells}, key=lambda name: (len(name), name), default=b"")
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:9]))
    rows = max((int(number[:12]) for number in {number for _, number in cells}), default=0)
    if _UNNAMED_CELL.search(xml):  # Some writers leave each cell to follow the one before.
        pieces = re.split(rb"<(?:\w+:)?row\b", xml)
        columns += max(len(re.findall(rb"<(?:\w+:)?c\b", piece)) for piece in pieces)
        numbers = [int(number) for number in re.findall(rb"""row\b[^<>]*\sr=["'](\d{1,12})""", xml)]
        rows = max([rows, *numbers]) + len(pieces) - 1 - len(numbers)
    _check_shape(rows - 1, columns=columns)
    return rows * columns


def _workbook_tables(data: bytes) -> list[Table]:
    tables = []
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for title in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
            rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
            if rows and len(rows[0]) == 1:
                tables.append(_entries_table([str(row[0]) for row in rows], title))
            elif rows:
                tables.append(Table(rows, list(range(1, len(rows) + 1)), title))
    return tables


def _cell(value: object) -> Cell:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Cell) else str(value)
