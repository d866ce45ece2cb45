"""Which row holds a table's column names, and which column holds the sites."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from statistics import median_high

from sitelens.core.errors import InputError
from sitelens.core.intake.lines import is_address, read_cell
from sitelens.core.intake.tables import SAMPLE_ROWS, Table
from sitelens.core.records.lists import Cell
from sitelens.core.records.target import Target

MAX_ADDRESSES_IN_TITLES = 2
_LONE_NAME = re.compile(r"\"?[^\W\d][\w-]*( [\w-]+){0,2}\"?")
_NAMES_A_LINK = re.compile(r"url|page|seite|dom[aäií]i?n|host|site|link|referring", re.I)


class Likelihood(IntEnum):
    """How strongly a column's name says that it holds the sites to scan."""

    LINK_TARGET = 0
    """Where links lead, or something else that is no publisher: an IP address, an image."""
    UNNAMED = 1
    MENTIONED = 2
    SITE = 3
    """Below `ADDRESS`, because beside a "URL" a "Site" is often only a name."""
    ADDRESS = 4
    SOURCE = 5


_NAMES = {
    Likelihood.LINK_TARGET: r"target|destination|\bdest\b|\bto\b|\blinked\b|landing|redirect|anchor"
    r"|\bziel|cible|destino|\bdoel|\bip\b|e-?mail|image|\bmy\b|\bour\b",
    Likelihood.SOURCE: r"\bsource|\breferr|\bref\b|\bfrom\b|linking|backlink"
    r"|\borig[ie]|\bquell|verweis",
    Likelihood.ADDRESS: r"^(url|(root )?domain|domain name|host ?(name)?|web ?site|placement)s?$",
    Likelihood.SITE: r"^sites?$",
    Likelihood.MENTIONED: r"url|dom[aäií]i?n|host|site|placement|link|ad+ress|page|seite|blog"
    r"|publisher",
}


@dataclass(frozen=True)
class Column:
    label: str
    """Its name or its number, after its sheet's name if several sheets hold addresses."""
    name: str
    table: Table = field(repr=False)
    index: int
    header: int | None
    likelihood: Likelihood
    sample: dict[int, Target] = field(repr=False)
    """The addresses in some of its rows, by row."""


class AmbiguousColumn(InputError):
    def __init__(self, message: str, columns: list[Column]) -> None:
        super().__init__(message)
        self.columns = tuple(column.label for column in columns)


def address_columns(tables: list[Table]) -> list[Column]:
    samples = [(table, sample) for table in tables if (sample := _sample(table, False))] or [
        (table, sample) for table in tables if (sample := _sample(table, True))
    ]
    columns = []
    for table, sample in samples:
        header = _header(table, sample)
        names = [] if header is None else [" ".join(str(c).split()) for c in table.sample[header]]
        for index in sorted(sample):
            name = names[index] if index < len(names) else ""
            label = (
                name if names.count(name) == 1 and name else f"{name} column {index + 1}".strip()
            )
            if len(samples) > 1:
                label = f"{table.name}: {label}"
            found = {row: t for row, t in sample[index].items() if header is None or row > header}
            if found:
                columns.append(Column(label, name, table, index, header, likelihood(name), found))
    return columns


def named_column(columns: list[Column], wanted: str) -> Column:
    """The column with this label, or else with this number, counted from 1."""
    matches = [c for c in columns if c.label.casefold() == wanted.strip().casefold()]
    matches = matches or [c for c in columns if str(c.index + 1) == wanted.strip()]
    if not matches:
        labels = ", ".join(repr(column.label) for column in columns[:10])
        raise InputError(f"No column {wanted!r} holds addresses; these do: {labels}.")
    return matches[0]


def likeliest_column(columns: list[Column]) -> Column:
    """The column to scan. Raises AmbiguousColumn where a guess could scan the wrong sites."""
    most = max(len(column.sample) for column in columns)
    # A stray address in a column of notes doesn't compete, unless the column's name speaks for it.
    likely = [c for c in columns if 2 * len(c.sample) > most or c.likelihood > Likelihood.MENTIONED]
    likely = [c for c in likely if not _bare_ips(c)] or likely
    likely = [c for c in likely if not _says_where_found(c, likely)]
    top = max(column.likelihood for column in likely)
    likely = [column for column in likely if column.likelihood == top]
    # A backlink export repeats its owner's site down the target column.
    likely = [column for column in likely if not _one_site(column)] or likely
    best = max(likely, key=lambda c: (len(c.sample), sum(len(t.url) for t in c.sample.values())))
    # A name can mislead: a "Source" may be the tool that found the sites, and a "URL" the target.
    likely += [c for c in columns if c.likelihood < top and _is_rival(c, best, columns)]
    if not all(_same_sites(best, column) for column in likely):
        names = " or ".join(repr(column.label) for column in likely[:5])
        raise AmbiguousColumn(f"Choose the column that holds the sites to scan: {names}.", columns)
    if top is Likelihood.LINK_TARGET and (_one_site(best) or _has_source_name(best)):
        raise AmbiguousColumn(
            f"{best.label!r} looks like where links lead, not where they come from; "
            "choose that column by name to scan it anyway.",
            columns,
        )
    return best


def likelihood(name: Cell) -> Likelihood:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", unicodedata.normalize("NFKC", str(name)))
    words = spaced.casefold().strip(" #:*")
    return next(
        (level for level, pattern in _NAMES.items() if re.search(pattern, words)),
        Likelihood.UNNAMED,
    )


def _sample(table: Table, anywhere: bool) -> dict[int, dict[int, Target]]:
    """The addresses in the table's sample, by column and row."""
    sample: dict[int, dict[int, Target]] = {}
    for number, row in table.sample.items():
        for index, cell in enumerate(row):
            if isinstance(found := read_cell(cell, anywhere=anywhere), list):
                sample.setdefault(index, {})[number] = found[0]
    return sample


def _header(table: Table, sample: dict[int, dict[int, Target]]) -> int | None:
    """The row that best names the address columns, among titles, units and export details."""
    data = max(sample.values(), key=len)
    usual = median_high(_filled(table.sample[number]) for number in data)
    full = [number for number in data if 2 * _filled(table.sample[number]) > usual]
    # Export details above the names may hold an address of their own: "Report for,example.com".
    last = full[min(len(full) - 1, MAX_ADDRESSES_IN_TITLES)]
    ranked: list[tuple[bool, bool, int, int]] = []
    for number, row in islice(table.sample.items(), SAMPLE_ROWS):
        if number >= last or 2 * _filled(row) <= usual or any(map(is_address, row)):
            continue
        levels = {likelihood(row[index]) for index in sample if index < len(row)}
        named = bool(levels - {Likelihood.UNNAMED})
        plainly_named = any(level > Likelihood.MENTIONED for level in levels)
        if len(row) == 1:
            fits = number < full[0] and named and bool(_LONE_NAME.fullmatch(str(row[0])))
        elif number < full[0]:
            fits = named or not any(str(cell).strip().isdigit() for cell in row)
        else:
            fits = plainly_named and not any(was_plain for _, was_plain, _, _ in ranked)
        if fits:
            ranked.append((named, plainly_named, _filled(row), -number))
    return -max(ranked)[-1] if ranked else None


def _filled(row: list[Cell]) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _bare_ips(column: Column) -> bool:
    return all(t.host[-1].isdigit() and not t.scheme_given for t in column.sample.values())


def _site_count(column: Column) -> int:
    return len({target.site for target in column.sample.values()})


def _one_site(column: Column) -> bool:
    return len(column.sample) > 1 and _site_count(column) == 1


def _says_where_found(column: Column, columns: list[Column]) -> bool:
    """Beside a column of sites, a plain "Source" is the tool or the list that they came from."""
    if column.likelihood is not Likelihood.SOURCE or _NAMES_A_LINK.search(column.name):
        return False
    is_page = any(target.url.split("/", 3)[3] for target in column.sample.values())
    return any(
        Likelihood.MENTIONED <= other.likelihood < Likelihood.SOURCE
        and other.table is column.table
        and not _one_site(other)
        and _site_count(other) >= _site_count(column) + is_page
        for other in columns
    )


def _is_rival(column: Column, best: Column, columns: list[Column]) -> bool:
    """Whether a column with a lesser name may still be the one that was meant."""
    if column.likelihood is Likelihood.LINK_TARGET or column.table is not best.table:
        return False
    if _bare_ips(column) or _one_site(column):
        return False
    # A source is surely a link's only if some column says where the link leads.
    unsure = best.likelihood is Likelihood.SOURCE and not any(
        other.likelihood is Likelihood.LINK_TARGET and not _bare_ips(other) for other in columns
    )
    if unsure and column.likelihood > Likelihood.MENTIONED:
        return True
    return _site_count(column) >= 2 * _site_count(best)


def _has_source_name(column: Column) -> bool:
    names = [] if column.header is None else column.table.sample[column.header]
    return any(likelihood(name) is Likelihood.SOURCE for name in names)


def _same_sites(one: Column, other: Column) -> bool:
    """Whether two columns name the same sites, as a domain and a URL beside it do."""
    rows = one.sample.keys() & other.sample.keys() if one.table is other.table else ()
    hosts = [sorted((f".{c.sample[row].host}" for c in (one, other)), key=len) for row in rows]
    return bool(rows) and sum(long.endswith(short) for short, long in hosts) >= 0.9 * len(rows)
