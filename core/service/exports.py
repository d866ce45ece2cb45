"""A job's results as files, written a batch of sites at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from sitelens.core.errors import InputError
from sitelens.core.export import rows, spreadsheets
from sitelens.core.export.blocklists import Blocklist, blocklist
from sitelens.core.export.spreadsheets import Value
from sitelens.core.intake.amounts import amount_columns, read_amount, shown_decimal_mark
from sitelens.core.records.list_summary import WITH_LLM_TEXT, Order, SiteFilter
from sitelens.core.records.lists import PackedSheet, Row, Sheet
from sitelens.core.records.scan import Job, Result, Visit
from sitelens.core.service.export_formats import FLAGGED, FORMATS, PAGES
from sitelens.core.service.jobs import get_job, job_source
from sitelens.core.service.list_totals import list_networks, list_totals, sites_of
from sitelens.core.service.preferences import open_store
from sitelens.core.service.results import listed_pages, pages_of, results_at
from sitelens.core.store import job_sites

if TYPE_CHECKING:
    from sitelens.core.service.job_sites import JobSites

T = TypeVar("T")
_BATCH = 2000
_NO_SHEET = Sheet([["url"]], 0, [None])


def export(
    job_id: int,
    format: str,
    out: BinaryIO,
    *,
    include_mixed: bool = False,
    language: str | None = None,
) -> list[str]:
    """Write a job's results so far in one of `FORMATS`. Returns any notes on the file.

    With `language`, a code such as `de`, only the sites in that language are written.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")
    job = get_job(job_id)
    language = language and _known_language(job, language)
    if FORMATS[format].group == FLAGGED:
        made = flagged_sites(
            sites_of(job.id), format, include_mixed=include_mixed, language=language
        )
        out.writelines(f"{line}\n".encode() for line in made.lines)
        return made.notes
    write = _write_pages if FORMATS[format].group == PAGES else _write_rows
    write(job, format, out, language)
    return []


def flagged_sites(
    sites: "JobSites", format: str, *, include_mixed: bool = False, language: str | None = None
) -> Blocklist:
    wanted = SiteFilter(verdicts=WITH_LLM_TEXT, language=language, order=Order.NAME)
    results = chain.from_iterable(map(sites.results, _batches(sites.positions(wanted))))
    # Google can't disavow a path, so a writer on a platform is disavowed page by page.
    pages: dict[str, list[str]] = {}
    for row in _sheet(sites.job) if format == "disavow" else ():
        if row.site and row.detail and "/" in row.site:
            pages.setdefault(row.site, []).append(row.detail)
    unfinished = sites.totals.unfinished
    return blocklist(results, format, pages, include_mixed=include_mixed, unfinished=unfinished)


def fits_a_workbook(job: Job) -> bool:
    return job.total < spreadsheets.MAX_XLSX_ROWS


def _known_language(job: Job, language: str) -> str:
    found = list_totals(job.id).languages
    if (code := language.strip().lower()) not in found:
        others = f"; its sites are in {', '.join(found)}" if found else ""
        raise InputError(f"No site of job {job.id} is in the language {language!r}{others}.")
    return code


def _write_rows(job: Job, format: str, out: BinaryIO, language: str | None) -> None:
    sheet = _sheet(job)
    start, width = sheet.start, len(sheet.names)
    above = 0 if start.header is None else start.header
    names = sheet.names if start.header is None else _padded(start.rows[above], width)
    if format == "xlsx":
        spreadsheets.check_fits_a_sheet(0 if language else job.total + 1)
    converters = {} if format == "csv" else _converters(sheet)
    body = (
        [*_padded(spreadsheets.converted(row.cells, converters), width), *added] if added else []
        for row, added in _rows_with_verdicts(job, sheet, language)
    )
    table = chain[Sequence[Value]](start.rows[:above], [rows.header(names)], body)
    if format == "csv":
        delimiter = start.delimiter.replace(" ", ",")
        # Where a file writes 10,5, its spreadsheet would read our 1.25 as a date or as text.
        mark = None if delimiter == "," else shown_decimal_mark(chain(*start.rows[:200]))
        spreadsheets.write_csv(table, out, delimiter, mark or ".")
    elif format == "xlsx":
        spreadsheets.write_xlsx(table, out, above)
    else:
        spreadsheets.write_parquet(filter(None, body), out, _parquet_columns(sheet, converters))


def _rows_with_verdicts(
    job: Job, sheet: PackedSheet, language: str | None
) -> Iterator[tuple[Row, list[Value]]]:
    """The rows under the header, and then any sites that they don't name. An empty row gets []."""
    networks = {m.site: network for network in list_networks(job.id) for m in network.members}
    store, written = open_store(), _Positions()

    def joined(batch: list[tuple[Row, Result | None]]) -> Iterator[tuple[Row, list[Value]]]:
        listed = _listed({r.scan_id: r for row, r in batch if r and row.detail}.values())
        for row, result in batch:
            if language and not (result and result.language == language):
                continue
            pages = listed.get(result.scan_id, []) if result else []
            filled = any(str(cell).strip() for cell in row.cells)
            yield row, rows.verdict_cells(row, result, pages, networks) if filled else []

    for batch in _batches(_body(sheet)):
        places = job_sites.positions_of(store, job.id, {row.site for row in batch if row.site})
        written.add(places)
        results = {places[at]: result for at, result in results_at(job.id, list(places)).items()}
        yield from joined([(row, results.get(row.site or "")) for row in batch])
    rest = (at for at in job_sites.positions(store, job.id) if at not in written)
    for found in _results(job, rest):
        yield from joined([(_own_row(result), result) for result in found])


class _Positions:
    """A set of small numbers in a byte each, where Python's own would take sixty."""

    def __init__(self) -> None:
        self._seen = bytearray()

    def add(self, positions: Iterable[int]) -> None:
        for position in positions:
            self._seen.extend(bytes(max(0, position + 1 - len(self._seen))))
            self._seen[position] = True

    def __contains__(self, position: int) -> bool:
        return position < len(self._seen) and bool(self._seen[position])


def _own_row(result: Result) -> Row:
    target = result.target
    page = target.url if target.url in (*target.listed, *target.pages) else ""
    return Row([target.url], target.site, page)


def _listed(results: Iterable[Result]) -> dict[int, list[Visit]]:
    results = list(results)
    found = listed_pages([result.scan_id for result in results if not result.target.pages])
    for scan_id, visit in pages_of([result.scan_id for result in results if result.target.pages]):
        found.setdefault(scan_id, []).append(visit)
    return found


def _converters(sheet: PackedSheet) -> dict[int, spreadsheets.Converter]:
    def plain_amount(mark: str, text: str) -> float | None:
        """A cell with a currency or a "K" says more than a number would."""
        return None if text.strip(" -.,0123456789") else read_amount(text, mark)[0]

    amounts: dict[int, spreadsheets.Converter] = {
        column.index: partial(plain_amount, column.decimal_mark)
        for column in amount_columns(sheet)
        if column.kind and column.index is not None and not column.doubtful
    }
    cells = (row.cells for row in sheet if row.site)
    return spreadsheets.column_converters(cells, amounts, typed=sheet.start.typed)


def _parquet_columns(
    sheet: PackedSheet, converters: dict[int, spreadsheets.Converter]
) -> list[tuple[str, type]]:
    kinds: dict[int, set[type]] = {}
    for row in (row for row in sheet if row.site):
        for index, value in enumerate(spreadsheets.converted(row.cells, converters)):
            if str(value).strip(" -"):
                kinds.setdefault(index, set()).add(float if type(value) is int else type(value))
    names = [str(name) for name in rows.header(sheet.names)[: len(sheet.names)]]
    own = [
        (
            name if names.index(name) == index else f"{name} (column {index + 1})",
            kinds[index].pop() if len(kinds.get(index, ())) == 1 else str,
        )
        for index, name in enumerate(names)
    ]
    return [*own, *rows.VERDICT_COLUMNS.items()]


def _write_pages(job: Job, format: str, out: BinaryIO, language: str | None) -> None:
    records = _page_records(job, language)
    if format == "pages-jsonl":
        out.writelines(f"{json.dumps(record)}\n".encode() for record in records)
        return
    scores = dict.fromkeys(job_sites.score_names(open_store(), job.id), float)
    columns = {**rows.PAGE_COLUMNS, **scores, **rows.LATER_PAGE_COLUMNS}
    table = (list(map((each | (each["scores"] or {})).get, columns)) for each in records)
    if format == "pages-csv":
        spreadsheets.write_csv(chain([list(columns)], table), out)
    else:
        spreadsheets.write_parquet(table, out, list(columns.items()))


def _page_records(job: Job, language: str | None) -> Iterator[dict[str, Any]]:
    written = _Positions()
    for results in _results(job, job_sites.positions(open_store(), job.id)):
        sites = {
            each.scan_id: each.site
            for each in results
            if each.scan_id not in written and language in (None, each.language)
        }
        written.add(sites)
        for scan_id, visit in pages_of(list(sites)):
            yield rows.page_record(sites[scan_id], visit)


def _results(job: Job, positions: Iterable[int]) -> Iterator[list[Result]]:
    for batch in _batches(positions):
        found = results_at(job.id, batch)
        yield [found[position] for position in batch if position in found]


def _sheet(job: Job) -> PackedSheet:
    return PackedSheet(job_source(job.id).file or _NO_SHEET.packed())


def _body(sheet: PackedSheet) -> Iterator[Row]:
    header = sheet.start.header
    return islice(sheet, 0 if header is None else header + 1, None)


def _padded(cells: Iterable[Value], width: int) -> list[Value]:
    cells = list(cells)
    return cells + [""] * (width - len(cells))


def _batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch
