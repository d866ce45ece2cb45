"""The day a page was published, or None.

Date libraries fall back on revision dates, upload folders and dates in the text, and guess at
ambiguous ones. A wrong date is worse than none, so only what a page gives as its own counts.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from sitelens.core.extract.document import Document
from sitelens.core.extract.hints import hints_of, mask
from sitelens.core.extract.layout import Layout
from sitelens.core.extract.outline import Block

# The first letters of each month in English, Spanish, German, French and Portuguese.
_MONTHS = (
    "jan|jän|ene", "feb|fév|fev", "mar|mär", "apr|abr|avr", "may|mai", "jun|juin", "jul|juil",
    "aug|ago|aoû", "sep|set", "oct|okt|out", "nov", "dec|dic|dez|déc",
)  # fmt: skip
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})[a-zç]{{0,7}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_FORMATS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_YEAR}(?:[-/]|[.年년] ?)(?P<month>[01]?\d)(?:[-/]|[.月월] ?)(?P<day>[0-3]?\d)",
        rf"\b{_MONTH} {_DAY},? {_YEAR}",
        rf"\b{_DAY} (?:of |de )?{_MONTH},? (?:de )?{_YEAR}",
        rf"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        # 01/02/2024 is two different days, so one of the numbers must be too high for a month.
        rf"\b(?P<day>1[3-9]|[23]\d)[/-](?P<month>\d\d?)[/-]{_YEAR}",
        rf"\b(?P<month>\d\d?)[/-](?P<day>1[3-9]|[23]\d)[/-]{_YEAR}",
    )
]
_ANY_YEAR = re.compile(_YEAR)
_DIGIT_OR_AGO = re.compile(r"\d|\bago\b")
_EARLIEST = date(1995, 1, 1)
_JSON_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{8,40})"')
_PUBLISHED = re.compile(r"publish|pub[-_.]?date|publication|issued|^(?:dc\.|dcterms\.)?date$")
_REVISED = re.compile(
    r"modif|updat|revis|edited|reviewed|a[ck]?tuali[sz]|mise? à jour|更新|수정", re.I
)
_CREDIT = re.compile(r"(?:this post was )?(?:posted|published|submitted|written|by )", re.I)
_NAMED_AS_DATE = re.compile(r"publish|(?:post|entry|article)[-_]*date|posted", re.I)
_OF_OTHER_PAGES = mask("sidebar", "menu", "teaser")
_BEFORE_TITLE, _AFTER_TITLE = 4, 10  # blocks
_LONGEST_DATELINE = 120


def publication_date(document: Document) -> str | None:
    return next(filter(None, map(_day_in, _claims(document))), None)


def _day_in(text: str) -> str | None:
    if not _ANY_YEAR.search(text := text[:500]):
        return None
    matches = filter(None, (pattern.search(text) for pattern in _FORMATS))
    if not (match := min(matches, key=re.Match.start, default=None)):
        return None
    parts = match.groupdict()
    month = parts.get("month") or next(
        number
        for number, names in enumerate(_MONTHS, 1)
        if re.fullmatch(names, parts["name"], re.I)
    )
    try:
        day = date(int(parts["year"]), int(month), int(parts["day"]))
    except ValueError:
        return None
    # It is tomorrow already in some time zones.
    return day.isoformat() if _EARLIEST <= day <= date.today() + timedelta(days=1) else None


def _claims(document: Document) -> Iterator[str]:
    """Each text that may state the date of publication, the most reliable first."""
    about, page = document.about, document.layout
    yield from (value for name, value in about.tags.items() if _PUBLISHED.search(name))
    yield from _JSON_DATE.findall(about.linked_data)[:1]
    nearby = range(
        max(page.title - _BEFORE_TITLE, 0), min(page.title + _AFTER_TITLE, len(page.blocks))
    )
    for at in sorted(nearby, key=lambda at: abs(at - page.title - 1)):
        yield from _stated_in(page, at)
    yield document.url
    yield _date_away_from_title(page)


def _date_away_from_title(page: Layout) -> str:
    """Some themes put it under the article. It must be marked as the post's, or be the only one."""
    marked, timed = [], set()
    for at, block in enumerate(page.blocks):
        if len(block.text) >= _LONGEST_DATELINE or not _DIGIT_OR_AGO.search(block.text):
            continue
        day = next(filter(None, map(_day_in, _stated_in(page, at))), None)
        if not day or _is_about_another_page(page, block):
            continue
        times = list(block.box.element.iter("time"))
        names = " ".join([block.box.names, *(str(dict(time.attrib)) for time in times)])
        if _CREDIT.match(block.text) or _NAMED_AS_DATE.search(names):
            marked.append(day)
        elif times:
            timed.add(day)
    days = set(marked) or timed
    return days.pop() if len(days) == 1 else ""


def _is_about_another_page(page: Layout, block: Block) -> bool:
    return any(
        (box.tag == "li" and page.linked[box.start : box.end].any() and box.end - box.start < 4)
        or (hints_of(box) & _OF_OTHER_PAGES and not box.start <= page.title < box.end)
        for box in block.box.lineage()
    )


def _stated_in(page: Layout, at: int) -> Iterator[str]:
    """What one block says, if it is a dateline and not that of a revision."""
    block = page.blocks[at]
    is_label = len(block.text) < _LONGEST_DATELINE and block.box.tag not in ("h1", "pre")
    if not is_label or page.foreign[at] or page.teaser[at]:
        return
    if at and _REVISED.search(page.blocks[at - 1].text[-15:]):
        return
    published = _REVISED.split(block.text)[0]
    if published == block.text and block.box.end - block.box.start == 1:
        for time in block.box.element.iter("time"):
            names = f"{time.get('class')} {time.get('itemprop')}"
            if "published" in names or not _REVISED.search(names):
                yield time.get("datetime", "")
    # A date in a sentence is that of an event, unless the sentence is a credit.
    if not published.endswith((".", "!", "?", "。")) or _CREDIT.match(published):
        yield published
