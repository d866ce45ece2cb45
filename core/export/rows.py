"""What the exported tables hold: the analyst's rows with verdicts, and a row for each page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sitelens.core.records.lists import Cell, Sheet
from sitelens.core.records.scan import Result, Visit

VERDICT_COLUMNS = (
    "sitelens_site",
    "sitelens_verdict",
    "sitelens_review",
    "sitelens_review_verdict",
    "sitelens_review_note",
    "sitelens_margin",
    "sitelens_decided_by",
    "sitelens_llm_share",
    "sitelens_pages_scored",
    "sitelens_sample",
    "sitelens_reason",
    "sitelens_previous_verdict",
    "sitelens_scanned_utc",
)
NO_SHEET = Sheet([["url"]], 0, [None])
_DECIMAL_COMMA = re.compile(r"-?\d+,\d{1,2}")


def with_verdicts(
    sheet: Sheet, results: Sequence[Result], *, decimal_comma: bool = False
) -> Iterator[list[Cell]]:
    """The sheet's rows in order, under column names, and then any sites that it doesn't list."""
    added = {result.target.site: _verdict_cells(result, decimal_comma) for result in results}
    width = max(map(len, sheet.rows))
    if sheet.header is None:
        yield [*(f"column {number + 1}" for number in range(width)), *VERDICT_COLUMNS]
    for index, (row, site) in enumerate(zip(sheet.rows, sheet.sites, strict=True)):
        cells: Sequence[Cell] | None = added.get(site or "")
        if index == sheet.header:
            # An export that comes back must not show its stale verdicts under today's names.
            row = [f"earlier_{n}" if str(n).endswith(VERDICT_COLUMNS) else n for n in row]
            cells = VERDICT_COLUMNS
        yield [*row, *[""] * (width - len(row)), *cells] if cells else row
    listed = set(sheet.sites)
    for target in (result.target for result in results):
        if target.site not in listed:
            yield [target.url, *[""] * (width - 1), *added[target.site]]


def uses_decimal_comma(sheet: Sheet) -> bool:
    """Where a file writes 10,5, its spreadsheet would read our 1.25 as a date or as text."""
    cells = (str(cell) for row in sheet.rows[:200] for cell in row)
    return sheet.delimiter != "," and any(map(_DECIMAL_COMMA.fullmatch, cells))


def page_records(
    results: Sequence[Result], pages: Iterable[tuple[int, Visit]]
) -> Iterator[dict[str, Any]]:
    sites = {result.scan_id: result.site for result in results}
    for scan_id, visit in pages:
        yield {
            "site": sites.get(scan_id),
            "url": visit.url,
            "rejected": visit.rejection and visit.rejection.reason,
            "detail": visit.rejection and visit.rejection.detail,
            "left_out": visit.left_out,
            "scores": visit.scores,
        }


def page_rows(records: Iterable[dict[str, Any]], detectors: Sequence[str]) -> Iterator[list[Cell]]:
    names = ["site", "url", "rejected", "detail", "left_out"]
    yield [*names, *detectors]
    for record in records:
        cells = record | (record["scores"] or {})
        yield ["" if cells.get(name) is None else cells[name] for name in (*names, *detectors)]


def _verdict_cells(result: Result, decimal_comma: bool) -> list[Cell]:
    def number(value: float | None) -> Cell:
        if value is None:
            return ""
        return f"{value:.4f}".replace(".", ",") if decimal_comma else round(value, 4)

    review = result.review
    return [
        result.site,
        str(result.verdict or "not_scanned"),
        result.review_action,
        str(review.verdict or "") if review else "",
        review.note if review else "",
        number(result.margin),
        result.decided_by or "",
        number(result.llm_share),
        result.pages_scored,
        result.view or "random",
        result.reason,
        str(result.previous_verdict or ""),
        f"{result.finished_at:%Y-%m-%d %H:%M:%S}" if result.finished_at else "",
    ]
