"""A list's columns of spend, impressions, clicks or links, and numbers as exports write them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sitelens.core.records.list_summary import Cost
from sitelens.core.records.lists import NOT_SITES, Cell, PackedSheet, Row

ROW_COUNT = "Rows in the list"

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₱₴]|[A-Z]{3}|kr\.?|Fr\.|Rs\.?|Rp|zł|Kč|Ft|lei|円|元|원)"
_NUMBER = re.compile(
    rf"""(?P<bracket>\()?(?P<minus>-)?\ ?(?P<before>{_CURRENCY})?\ ?(?P<minus_inside>-)?
        (?P<digits>\d(?:[\d.,]|[ '’](?=\d{{3}}))*|[.,]\d+)(?P<exponent>[eE][+-]?\d{{1,2}})?
        \ ?(?P<scale>[kKMB]|Tsd\.|Mio\.)?\ ?(?P<after>{_CURRENCY})?(?(bracket)\))""",
    re.X,
)
_CURRENCY_IN_NAME = re.compile(rf"[(\[]({_CURRENCY})[)\]]")
_SCALES = {"k": 1e3, "K": 1e3, "Tsd.": 1e3, "M": 1e6, "Mio.": 1e6, "B": 1e9}
_NOTHING = re.compile(rf"{_CURRENCY}? ?[-–—]* ?{_CURRENCY}?|(?i:#?n/?a|null|none|nan)")
_WELL_FORMED = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d\d\d?)*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}

# In the order in which one is chosen by default.
_KINDS = {
    "spend": r"cost|spen[dt]|amount|price|paid(?! link)|revenue|kosten|ausgaben|preis"
    r"|co[uû]t|dépense|gasto|custo|費用|费用|비용",
    "impressions": r"\bimp(?:r|s\b)|einblendung|表示回数|展示|노출",
    "clicks": r"\b[ck]li(?:ck|c|que)s?\b|クリック|点击|클릭",
    "links": r"^(?:total |dofollow |paid |number of )?(?:back)?links(?: to target)?$"
    r"|^linking pages$|^(?:back)?link count$",
}
_NOT_ADDITIVE = re.compile(
    r"%|/|\b(?:avg|average|durchschn|moy|per|pro|par|por|rate|share|ratio|e?cp[acmv]|ctr"
    r"|roas|id|rank|position|rating|a?score|authority|dr|da|ur|code|status|year|date|sitelens)\b"
    r"|^#$|(?:trust|citation) ?flow|\bcost cent(?:er|re)|kostenstelle",
    re.I,
)


@dataclass(frozen=True)
class AmountColumn:
    name: str
    index: int | None
    """None for `ROW_COUNT`, where each row is one link or placement."""
    kind: str | None
    """One of `_KINDS`, if the name says so."""
    decimal_mark: str = "."
    doubtful: str = ""
    """A number such as 1,234, if nothing in the list shows which way to read it."""
    currency_index: int | None = None

    def read(self, cells: list[Cell]) -> tuple[float | None, str]:
        """A row's amount, or None if its cell holds something else, and its currency."""
        if self.index is None:
            return 1, ""
        amount, currency = read_amount(_at(cells, self.index), self.decimal_mark)
        if self.currency_index is not None:
            currency = str(_at(cells, self.currency_index)).strip(" -") or currency
        if not currency and (named := _CURRENCY_IN_NAME.search(self.name)):
            currency = named[1] if self.kind == "spend" else ""
        return (amount / 1e6 if amount and "micros" in self.name.lower() else amount), currency


def read_amount(cell: Cell, decimal_mark: str) -> tuple[float | None, str]:
    if not isinstance(cell, str):
        return (None if isinstance(cell, bool) else cell), ""
    text = _plain(cell)
    if not (parts := _NUMBER.fullmatch(text)):
        return (0 if _NOTHING.fullmatch(text) else None), ""
    digits = _digits(parts)
    # A number that can be read only one way is read that way, whatever the rest of its column does.
    marks = _possible_marks(digits)
    if not marks:
        return None, ""
    mark = decimal_mark if decimal_mark in marks else marks[0]
    digits = digits.replace("," if mark == "." else ".", "").replace(",", ".")
    amount = float(digits + (parts["exponent"] or "")) * _SCALES.get(parts["scale"], 1)
    negative = parts["bracket"] or parts["minus"] or parts["minus_inside"]
    return (-amount if negative else amount), parts["before"] or parts["after"] or ""


def amount_columns(sheet: PackedSheet) -> list[AmountColumn]:
    """The columns that can be added up, going by the first rows. The likeliest comes first."""
    start = sheet.start
    rows = [cells for cells, site in zip(start.rows, start.sites, strict=True) if site]
    names = sheet.names
    numeric = {
        index: cells
        for index in range(len(names))
        if _is_numeric(cells := [_at(row, index) for row in rows])
    }
    usual_mark = shown_decimal_mark(cell for row in rows for cell in row)
    # DV360 names a column of money "Revenue (Adv Currency)".
    about_currency = (i for i, name in enumerate(names) if re.search("(?i)currency|währung", name))
    currency = next((index for index in about_currency if index not in numeric), None)
    found = []
    for index, cells in numeric.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", names[index]).casefold()
        if _NOT_ADDITIVE.search(words):
            continue
        kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, words)), None)
        mark, doubtful = _column_mark(cells, kind, usual_mark)
        name = names[index] + (f" (column {index + 1})" if names.count(names[index]) > 1 else "")
        currency_index = currency if kind == "spend" else None
        found.append(AmountColumn(name, index, kind, mark, doubtful, currency_index))
    if len({site for site in start.sites if site}) < len(rows):
        has_pages = any(d for d, site in zip(start.details, start.sites, strict=False) if site)
        found.append(AmountColumn(ROW_COUNT, None, "links" if has_pages else None))
    return sorted(found, key=lambda column: [*_KINDS, None].index(column.kind))


def add_up(rows: Iterable[Row], column: AmountColumn) -> tuple[dict[str, float], Cost]:
    """Each listed site's amount, and the cost without its verdicts. Rows of totals don't count."""
    amounts: defaultdict[str, float] = defaultdict(float)
    currencies: Counter[str] = Counter()
    unreadable: Counter[str] = Counter()
    not_sites, whole = 0.0, True
    for row in rows:
        if not row.site and row.detail not in NOT_SITES:
            continue
        amount, currency = column.read(row.cells)
        if amount is None:
            unreadable[str(row.cells[column.index or 0])[:30]] += 1
        elif row.site:
            amounts[row.site] += amount
            currencies[currency] += 1
            whole = whole and amount == round(amount)
        else:
            not_sites += amount
    units = [unit for unit in currencies if unit]
    notes = []
    if units[1:]:
        notes.append(f"The column mixes {' and '.join(units[:5])}, which were added as they stand.")
    if unreadable:
        notes.append(
            f"Cells that hold no number, such as “{next(iter(unreadable))}”, count as nothing. "
            f"The list has {unreadable.total():,} of them."
        )
    if column.doubtful:
        notes.append(
            f"Nothing in the list shows its decimal mark, so “{column.doubtful}” was read as "
            "thousands. If that is wrong, upload the list as an Excel workbook."
        )
    unit, decimals = units[0] if len(units) == 1 else "", 0 if whole and not units else 2
    total = sum(amounts.values())
    cost = Cost(column.name, unit, decimals, total, {}, (), not_sites, tuple(notes))
    return amounts, cost


def _column_mark(cells: list[Cell], kind: str | None, usual: str | None) -> tuple[str, str]:
    """A column's decimal mark, and a number that shows the doubt if that had to be assumed."""
    if mark := shown_decimal_mark(cells):
        return mark, ""
    either_way = next((c for c in cells if isinstance(c, str) and re.search(r"\d[.,]\d", c)), "")
    groups_thousands = "," if "." in either_way else "."
    if kind not in ("spend", None):  # There are no fractions of a click.
        return groups_thousands, ""
    return (usual, "") if usual else (groups_thousands, either_way)


def shown_decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The mark shown by those numbers that can be read only one way."""
    # An IP address such as 185.199.108.153 looks like a number in thousands.
    texts = (cell for cell in cells if isinstance(cell, str) and cell.count(".") != 3)
    numbers = (_NUMBER.fullmatch(_plain(text).rstrip(" %")) for text in texts)
    possible = (_possible_marks(_digits(parts)) for parts in numbers if parts)
    votes = Counter(marks[0] for marks in possible if len(marks) == 1)
    return max(votes, key=votes.__getitem__, default=None)


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, form in _WELL_FORMED.items() if form.fullmatch(digits)]


def _is_numeric(cells: list[Cell]) -> bool:
    filled = [c for c in cells if not (isinstance(c, str) and _NOTHING.fullmatch(_plain(c)))]
    return 2 * sum(read_amount(cell, ".")[0] is not None for cell in filled) > len(filled)


def _digits(parts: re.Match[str]) -> str:
    return re.sub("[ '’]", "", parts["digits"])


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell[:100]).replace("−", "-")
    return re.sub(r"\s+", " ", text).strip().removeprefix("'")


def _at(cells: list[Cell], index: int) -> Cell:
    return cells[index] if index < len(cells) else ""
