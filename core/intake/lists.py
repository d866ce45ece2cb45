"""A list in any usual form to the targets in it, with an account of every row left out."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sitelens.core.errors import InputError, StorageError
from sitelens.core.intake.collected import Collected, Skipped
from sitelens.core.intake.columns import Column, address_columns, likeliest_column, named_column
from sitelens.core.intake.lines import read_cell, read_entry
from sitelens.core.intake.non_sites import (
    is_app_row,
    is_unnamed_placement,
    kind_columns,
    why_no_site,
)
from sitelens.core.intake.tables import Table, TableRow
from sitelens.core.intake.targets import is_front_page, under_its_path
from sitelens.core.intake.uploads import check_size, read_tables
from sitelens.core.records.lists import APP, HIDDEN_PLACEMENT, PackedSheet, Row, Sheet
from sitelens.core.records.target import Target

ROWS_A_RUN = 2000


@dataclass(frozen=True)
class TargetList:
    targets: Sequence[Target]
    """One for each site, in the order of the list. A long list stays on disk: don't copy it."""
    skipped: Sequence[Skipped]
    column: str
    columns: tuple[str, ...]
    """Every column that holds addresses."""
    sheet: PackedSheet


def read_file(
    path: Path, *, column: str | None = None, exact_pages: bool = False, path_only: bool = False
) -> TargetList:
    try:
        check_size(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    return read_list(data, column=column, exact_pages=exact_pages, path_only=path_only)


def read_list(
    content: bytes | str,
    *,
    column: str | None = None,
    exact_pages: bool = False,
    path_only: bool = False,
) -> TargetList:
    """Read a file's bytes or pasted text.

    With `exact_pages`, each target holds its site's listed URLs. With `path_only`, each listed
    path is a site of its own.
    """
    tables = read_tables(content)
    columns = address_columns(tables)
    if not columns:
        raise _nothing_to_scan(tables)
    chosen = named_column(columns, column) if column else likeliest_column(columns)
    reader = _RowReader(chosen, exact_pages, path_only)
    try:
        sheet = PackedSheet.of(reader.runs())
    except sqlite3.OperationalError as error:
        raise StorageError(f"A long list needs room in the temporary folder ({error}).") from error
    targets, skipped = reader.collected.targets(), reader.collected.skipped()
    if not targets:
        last = skipped[-1]
        raise InputError(f"The list names no site to scan: {last.text[:60]!r} is {last.reason}.")
    return TargetList(targets, skipped, chosen.label, tuple(c.label for c in columns), sheet)


class _RowReader:
    """Takes each row's site from one column."""

    def __init__(self, column: Column, exact_pages: bool, path_only: bool) -> None:
        self.collected = Collected(exact_pages=exact_pages)
        self._column, self._exact_pages, self._path_only = column, exact_pages, path_only
        self._header = -1 if column.header is None else column.header
        self._kinds = kind_columns(column.table.sample.get(self._header, []))

    def runs(self) -> Iterator[Sheet]:
        table = self._column.table
        rows = (self._read(index, row) for index, row in enumerate(table.rows()))
        while run := list(islice(rows, ROWS_A_RUN + self._header)):
            cells, sites, details = map(list, zip(*run, strict=True))
            yield Sheet(
                cells,
                self._column.header,
                sites,
                table.delimiter,
                details,
                table.width,
                table.typed,
            )

    def _read(self, index: int, row: TableRow) -> Row:
        place = self._column.index
        cell = str(row.values[place]).strip() if place < len(row.values) else ""
        text = cell or " ".join(map(str, row.values)).strip()
        if not text or index == self._header:
            return Row(row.cells, None, "")
        found = self._targets(cell, row) if index > self._header else "above the column names"
        if isinstance(found, str):
            self.collected.skip(row.number, text, found)
            return Row(row.cells, None, found)
        named = [(target, target.site, self._page(target)) for target in found]
        repeats = [self.collected.add(*each) for each in named]
        if all(repeats):
            self.collected.skip(row.number, text, repeats[0] or "")
        return Row(row.cells, *named[0][1:])

    def _targets(self, cell: str, row: TableRow) -> list[Target] | str:
        if is_app_row(cell, [str(row.values[i]) for i in self._kinds if i < len(row.values)]):
            return APP
        # A sentence alone in its row is a footnote, whatever address it mentions.
        found = read_cell(cell, row.number, anywhere=row.values.count("") < len(row.values) - 1)
        if isinstance(found, str):
            return HIDDEN_PLACEMENT if is_unnamed_placement(cell, self._column.name) else found
        if self._path_only:
            found = [under_its_path(target) for target in found]
        refusals = [why_no_site(target, whole_site=not self._exact_pages) for target in found]
        sites = [target for target, refusal in zip(found, refusals, strict=True) if not refusal]
        return sites or refusals[0] or ""

    def _page(self, target: Target) -> str:
        """The target's address, unless it is only the front page of a site to be sampled."""
        return "" if is_front_page(target) and not self._exact_pages else target.url


def _nothing_to_scan(tables: list[Table]) -> InputError:
    rows = (row for table in tables for row in table.sample.values())
    first = next(filter(None, (str(cell).strip() for row in rows for cell in row)), None)
    if first is None:
        return InputError("The list is empty; give a domain or URL, such as example.com.")
    where = " on a visible sheet" if tables[0].typed else ""
    return InputError(f"No domain or URL was found{where}: {first[:60]!r} is {read_entry(first)}.")
