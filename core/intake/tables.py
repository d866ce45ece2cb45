"""Text to rows and cells. Rows are read afresh each time they are needed, and never all held."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from statistics import mode
from typing import Any, NamedTuple

from sitelens.core.errors import InputError
from sitelens.core.intake.lines import is_address, is_comment, read_cell, split_line
from sitelens.core.intake.rules import is_rule
from sitelens.core.records.lists import Cell

MAX_ROWS = 5_000_000
MAX_COLUMNS = 500
MAX_LINE_LENGTH = 1_000_000
SAMPLE_ROWS = 200
MAX_FRONT_MATTER_LINES = 30
MAX_LINES_OF_PASTED_PAIRS = 5

_DELIMITERS = "\t,;| "
# Read as loose text, these would give up every address in them, whatever its part.
_MARKUP = re.compile(r"""\s*(?:\[\s*)?\{\s*"|\s*<(?:!doctype|html|\?xml)""", re.I)
_DOTTED_NAME = re.compile(r"\w\.[^\W\d]{2}|\d\.\d+\.\d")
_ABOUT_THE_LIST = re.compile(r"[A-Za-z][\w -]{0,30}:\s")
csv.field_size_limit(MAX_LINE_LENGTH)


class TableRow(NamedTuple):
    number: int
    """In the file, from 1. The entries of one line share it."""
    cells: list[Cell]
    """As the analyst gets them back."""
    values: list[Cell]
    """What is searched for addresses: a link in place of its name, and none of a line's notes."""


@dataclass(frozen=True)
class Table:
    rows: Callable[[], Iterator[TableRow]]
    sample: dict[int, list[Cell]] = field(repr=False)
    """By index, the values of the first filled rows and of rows spread over the rest."""
    width: int
    name: str
    """The sheet, or the member of an archive."""
    delimiter: str
    typed: bool

    @classmethod
    def of(
        cls,
        rows: Callable[[], Iterator[TableRow]],
        name: str,
        delimiter: str = ",",
        *,
        typed: bool = False,
    ) -> "Table":
        """Go through the rows once, to check the limits and draw the sample."""
        first: dict[int, list[Cell]] = {}
        spread: dict[int, list[Cell]] = {}
        width = filled = 0
        step = 1
        for index, row in enumerate(rows()):
            if len(row.cells) > width or index > MAX_ROWS:
                width = max(width, len(row.cells))
                check_shape(index, width)
            if not any(row.values):
                continue
            if filled < SAMPLE_ROWS:
                first[index] = row.values
            elif (filled - SAMPLE_ROWS) % step == 0:
                spread[index] = row.values
                if len(spread) > SAMPLE_ROWS:
                    spread, step = dict(list(spread.items())[::2]), 2 * step
            filled += 1
        return cls(rows, first | spread, width, name, delimiter, typed)


def check_shape(rows: int, columns: int = 1) -> None:
    for count, limit, unit in [(rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")]:
        if count > limit:
            raise InputError(f"The list is over the limit of {limit:,} {unit}; split or trim it.")


def text_table(data: bytes, encoding: str, name: str = "") -> Table:
    lines = partial(_lines, data, encoding)
    if _MARKUP.match("".join(islice(lines(), SAMPLE_ROWS))):
        raise InputError("The list is JSON, XML or a web page; save it as CSV, XLSX or plain text.")
    check_shape(max(data.count(b"\n"), data.count(b"\r")) - 1)  # A header doesn't count.
    delimiter = _delimiter(lines)
    if delimiter is None:
        return Table.of(lambda: entry_rows(lines()), name)
    try:
        return Table.of(lambda: _numbered(_split(lines(), delimiter)), name, delimiter)
    except csv.Error:
        return Table.of(lambda: _numbered(_split_each(lines(), delimiter)), name, delimiter)


def entry_rows(lines: Iterable[str]) -> Iterator[TableRow]:
    """A list without columns, as a row for each entry."""
    for number, (line, about_the_list) in enumerate(_marking_details(lines), 1):
        if about_the_list:
            yield TableRow(number, [line], [f"# {line}"])
            continue
        entries = split_line(line)
        says_more = entries != [line] and _letters(line) > _letters("".join(entries))
        for entry in entries:
            yield TableRow(number, [entry, line] if says_more else [entry], [entry])
            says_more = False


def _marking_details(lines: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it describes the list, as a blocklist's name and home page do."""
    rest = map(str.strip, lines)
    opening = list(islice(rest, MAX_FRONT_MATTER_LINES))
    start = next((index for index, line in enumerate(opening) if line), 0)
    if opening[start : start + 1] == ["---"] and "---" in opening[start + 1 :]:
        end = opening.index("---", start + 1)
    else:
        end = next((index for index, line in enumerate(opening) if is_rule(line)), 0)
    for index, line in enumerate(opening):
        yield line, index < end and bool(_ABOUT_THE_LIST.match(line))
    for line in rest:
        yield line, False


def _lines(data: bytes, encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")
    while line := text.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(
                f"A line is over the limit of {MAX_LINE_LENGTH:,} characters; split it."
            )
        yield line.replace("\0", "")


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _numbered(rows: Iterable[list[Any]]) -> Iterator[TableRow]:
    return (TableRow(number, cells, cells) for number, cells in enumerate(rows, 1))


def _split(lines: Iterable[str], delimiter: str, strict: bool = True) -> Iterator[list[Any]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split_each(lines: Iterable[str], delimiter: str) -> Iterator[list[Any]]:
    """A stray quote would swallow the rows after it, so this reads each line by itself."""
    return (next(_split([line.rstrip("\n")], delimiter, strict=False)) for line in lines)


def _delimiter(lines: Callable[[], Iterator[str]]) -> str | None:
    """The separator that puts addresses in columns, or None if the text is a bare list."""
    filled = (line for line in lines() if line.strip() and not is_comment(line.strip()))
    sample = list(islice(filled, SAMPLE_ROWS))
    if not any(_DOTTED_NAME.search(line) for line in sample):
        # Every row may open with a mark that only looks like a comment's, as a hashtag does.
        sample = list(islice(filter(str.strip, lines()), SAMPLE_ROWS))
    rules = [line for line in sample if is_rule(line.strip())]
    dotted = [line for line in sample if "." in line and not _ABOUT_THE_LIST.match(line)]
    if rules and 2 * len(rules) >= len(dotted):
        return None
    tables = {delimiter: _split_sample(sample, delimiter) for delimiter in _DELIMITERS}
    # People put a space after a comma, and programs don't.
    by_hand = {", " in line for line in sample if "," in line} == {True}
    # Cells with remarks count only if no separator leaves bare addresses.
    for holds_address in (is_address, _opens_with_address):
        fits = {
            each: _fit(rows, each, holds_address, by_hand and each in ", ")
            for each, rows in tables.items()
        }
        best = max(fits, key=lambda each: (fits[each][0] and each != " ", fits[each]))
        if fits[best][0]:
            return best
    return None


def _split_sample(lines: list[str], delimiter: str) -> list[list[Cell]]:
    try:
        rows = list(_split(lines, delimiter))
    except csv.Error:
        rows = list(_split_each(lines, delimiter))
    return [row[: MAX_COLUMNS + 1] for row in rows]


def _opens_with_address(cell: Cell) -> bool:
    return isinstance(read_cell(cell), list)


def _fit(
    rows: list[list[Cell]], delimiter: str, holds_address: Callable[[Cell], bool], by_hand: bool
) -> tuple[int, int]:
    """How many rows have the usual width, and that width; zeros if they make no table."""
    with_addresses = [row for row in rows if any(map(holds_address, row))]
    body = [row for row in with_addresses if len(row) > 1]
    if 2 * len(body) <= len(with_addresses):
        return 0, 0
    width = mode(map(len, body))
    above = rows[: rows.index(body[0])]
    has_header = any(len(row) >= width and not any(map(_opens_with_address, row)) for row in above)
    if (has_header and delimiter != " ") or (
        len(body) > 1 and _has_columns(body, delimiter, by_hand)
    ):
        return sum(len(row) == width for row in rows), width
    return 0, 0


def _has_columns(rows: list[list[Cell]], delimiter: str, by_hand: bool) -> bool:
    """Whether unnamed rows are a table, and not just a list with several addresses to a line."""
    cells = [[read_cell(cell) for cell in row if cell] for row in rows]
    targets = [[found[0] for found in row if isinstance(found, list)] for row in cells]
    if all(len(row) == 2 for row in targets):
        # These may be links' sources and targets, which must stay apart.
        repeats = len(rows) - min(len({row[side].site for row in targets}) for side in (0, 1))
        pages = any(target.url.split("/", 3)[3] for row in targets for target in row)
        saved_by_a_program = pages or delimiter == "\t" or len(rows) > MAX_LINES_OF_PASTED_PAIRS
        if repeats > by_hand or (saved_by_a_program and not by_hand):
            return True
    return delimiter != " " and 4 * sum(map(len, targets)) < 3 * sum(map(len, cells))
