"""A list in any usual form to the targets in it, with an account of every row left out."""

from dataclasses import dataclass, replace
from pathlib import Path

from sitelens.core.errors import InputError
from sitelens.core.intake.columns import Column, address_columns, likeliest_column, named_column
from sitelens.core.intake.lines import read_entry
from sitelens.core.intake.tables import Table, check_size, read_tables, text_table
from sitelens.core.intake.targets import under_its_path
from sitelens.core.records.lists import Sheet
from sitelens.core.records.target import Target


@dataclass(frozen=True)
class Skipped:
    row: int
    text: str
    reason: str


@dataclass(frozen=True)
class TargetList:
    targets: tuple[Target, ...]
    """One for each site, in the order of the list."""
    skipped: tuple[Skipped, ...]
    column: str
    columns: tuple[str, ...]
    """Every column that holds addresses."""
    sheet: Sheet


def read_file(
    path: Path, *, column: str | None = None, exact_pages: bool = False, path_only: bool = False
) -> TargetList:
    try:
        check_size(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    return read_list(data, column=column, exact_pages=exact_pages, path_only=path_only)


def read_pasted(text: str, *, exact_pages: bool = False) -> TargetList:
    return read_list(text, exact_pages=exact_pages)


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
    tables = [text_table(content)] if isinstance(content, str) else read_tables(content)
    columns = address_columns(tables)
    if not columns:
        raise _nothing_to_scan(tables)
    chosen = named_column(columns, column) if column else likeliest_column(columns)
    return _collect(chosen, columns, exact_pages, path_only)


def _collect(
    column: Column, columns: list[Column], exact_pages: bool, path_only: bool
) -> TargetList:
    table, header = column.table, -1 if column.header is None else column.header
    targets: dict[str, Target] = {}
    pages: dict[str, dict[str, int]] = {}
    sites: list[str | None] = [None] * len(table.rows)
    skipped = []
    for index, (number, row) in enumerate(zip(table.numbers, table.rows, strict=True)):
        cell = str(row[column.index]).strip() if column.index < len(row) else ""
        text = cell or " ".join(map(str, row)).strip()
        if not text or index == header:
            continue
        entry = read_entry(cell, number) if index > header else "above the column names"
        if isinstance(entry, str):
            skipped.append(Skipped(number, text, entry))
            continue
        entry = under_its_path(entry) if path_only else entry
        site = sites[index] = entry.site
        first = targets.setdefault(site, entry)
        if exact_pages:
            listed = pages.setdefault(site, {})
            if entry.url in listed:
                skipped.append(Skipped(number, text, f"the same page as row {listed[entry.url]}"))
            listed.setdefault(entry.url, number)
        elif first is not entry:
            skipped.append(Skipped(number, text, f"the same site as row {first.row}"))
    for site, listed in pages.items():
        targets[site] = replace(targets[site], pages=tuple(listed))
    rows = table.rows.copy()
    for index, line in table.annotated.items():
        rows[index] = [*rows[index], line]
    return TargetList(
        tuple(targets.values()),
        tuple(skipped),
        column.label,
        tuple(each.label for each in columns),
        Sheet(rows, column.header, sites, table.delimiter),
    )


def _nothing_to_scan(tables: list[Table]) -> InputError:
    cells = (str(cell).strip() for table in tables for row in table.rows for cell in row)
    first = next(filter(None, cells), None)
    if first is None:
        return InputError("The list is empty; give a domain or URL, such as example.com.")
    return InputError(f"No domain or URL was found: {first[:60]!r} is {read_entry(first)}.")
