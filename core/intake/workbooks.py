"""An Excel workbook's visible sheets as tables, with the addresses behind their links."""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import cast

from lxml import etree
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sitelens.core.errors import InputError
from sitelens.core.intake.columns import Likelihood, likelihood
from sitelens.core.intake.lines import read_cell, read_entry
from sitelens.core.intake.tables import Table, TableRow, check_shape, entry_rows
from sitelens.core.records.lists import Cell
from sitelens.core.records.target import Target

MAX_CELLS = 25_000_000
MAX_UNPACKED_BYTES = 1_500_000_000
_PIECE_BYTES = 4_000_000

_CELL_NAME = re.compile(rb"""<(?:\w+:)?c\b[^<>]*?\sr=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")
_UNNAMED_CELL = re.compile(rb"<(?:\w+:)?c(?:\s(?!r=|[^<>]*\sr=)[^<>]*)?>")
_LINK_FORMULA = re.compile(
    _CELL_NAME.pattern
    + rb"""\s*<(?:\w+:)?f\b[^<>]*>=?HYPERLINK\(\s*(?:"|&quot;)([^<"]+?)(?:"|&quot;)\s*[,;)]""",
    re.I,
)
Links = dict[int, dict[int, str]]
"""By row and then by column, both from 0."""


def workbook_tables(data: bytes, archive: zipfile.ZipFile) -> list[Table]:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError("The workbook is too large once unpacked; save the list as CSV.")
    if sum(_area(archive, member) for member in members) > MAX_CELLS:
        raise InputError(f"The workbook is over the limit of {MAX_CELLS:,} cells; save it as CSV.")
    tables = []
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        for about in workbook.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible or about.typ != SheetTypeEnum.WorkSheet:
                continue
            sheet = workbook.get_sheet_by_name(
                about.name, load_merged_cells=False, load_hyperlinks=True
            )
            if sheet.end:
                links = _links(sheet, archive)
                read = _entries if sheet.end[1] == 0 and not links else _rows
                tables.append(Table.of(partial(read, sheet, links), about.name, typed=True))
    return tables


def _rows(sheet: CalamineSheet, links: Links) -> Iterator[TableRow]:
    # Calamine gives the empty rows above the first cell, but not the empty columns before it.
    before = sheet.start[1] if sheet.start else 0
    rows = cast(Iterator[list[object]], sheet.iter_rows(preserve_errors=True))
    for index, row in enumerate(rows):
        cells = values = [*[""] * before, *map(_cell, row)]
        if behind := links.get(index):
            values = [_linked(cell, behind.get(column)) for column, cell in enumerate(cells)]
        yield TableRow(index + 1, cells, values)


def _entries(sheet: CalamineSheet, links: Links) -> Iterator[TableRow]:
    return entry_rows(str(row.cells[0]) for row in _rows(sheet, links))


def _cell(value: object) -> Cell:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Cell) else str(value)


def _linked(cell: Cell, link: str | None) -> Cell:
    """The link, unless the cell names a column or another site: tools link those to themselves."""
    if not link or not isinstance(target := read_entry(link), Target):
        return cell
    if isinstance(shown := read_cell(cell), list):
        return link if shown[0].site == target.site else cell
    names_a_column = likelihood(cell) in (Likelihood.ADDRESS, Likelihood.SITE)
    return cell if names_a_column else link


def _links(sheet: CalamineSheet, archive: zipfile.ZipFile) -> Links:
    links: Links = {}
    last_row = sheet.end[0] if sheet.end else 0
    for link in sheet.hyperlinks:
        (top, column), (bottom, _) = link.range
        for row in range(top, min(bottom, last_row) + 1) if link.target else ():
            links.setdefault(row, {})[column] = link.target or ""
    # Calamine gives only the result of a formula, which for HYPERLINK is the name.
    for xml in _pieces(archive, _member_of(sheet.name, archive)):
        for letters, number, url in _LINK_FORMULA.findall(xml) if b"HYPERLINK" in xml else ():
            address = html.unescape(url.decode(errors="replace"))
            links.setdefault(int(number[:12]) - 1, {})[_column_number(letters) - 1] = address
    return links


def _member_of(sheet: str, archive: zipfile.ZipFile) -> str:
    def elements(member: str, tag: str) -> Iterator[etree._Element]:
        parser = etree.XMLParser(resolve_entities=False)
        return etree.fromstring(archive.read(member), parser).iter(f"{{*}}{tag}")

    listed = next(
        each for each in elements("xl/workbook.xml", "sheet") if each.get("name") == sheet
    )
    key = next(value for name, value in listed.items() if name.endswith("}id"))
    relations = elements("xl/_rels/workbook.xml.rels", "Relationship")
    path = next(each.get("Target") for each in relations if each.get("Id") == key)
    return posixpath.normpath(posixpath.join("/xl", path)).lstrip("/")


def _pieces(archive: zipfile.ZipFile, member: str | zipfile.ZipInfo) -> Iterator[bytes]:
    """A member's XML, a few megabytes of whole rows at a time."""
    with archive.open(member) as file:
        rest = b""
        while piece := file.read(_PIECE_BYTES):
            whole, end, rest = (rest + piece).rpartition(b"row>")
            if len(rest) > 4 * _PIECE_BYTES:  # A member without rows, such as the shared strings.
                whole, end, rest = rest.rpartition(b">")
            yield whole + end
        yield rest


def _area(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> int:
    """Calamine allocates a sheet's whole area, so one far cell in a tiny file can fill memory."""
    rows = columns = unnumbered_rows = unnamed_columns = 0
    for xml in _pieces(archive, member):
        cells = _CELL_NAME.findall(xml)
        columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
        rows = max([rows, *(int(number[:12]) for number in {number for _, number in cells})])
        if _UNNAMED_CELL.search(xml):  # Some writers leave each cell to follow the one before.
            lines = re.split(rb"<(?:\w+:)?row\b", xml)
            widths = (len(re.findall(rb"<(?:\w+:)?c\b", line)) for line in lines)
            unnamed_columns = max(unnamed_columns, *widths)
            numbers = re.findall(rb"""row\b[^<>]*\sr=["'](\d{1,12})""", xml)
            rows = max([rows, *map(int, numbers)])
            unnumbered_rows += len(lines) - 1 - len(numbers)
    check_shape(rows + unnumbered_rows - 1, columns + unnamed_columns)
    return (rows + unnumbered_rows) * (columns + unnamed_columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1][:9]))
