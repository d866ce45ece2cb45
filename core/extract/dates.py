"""The day a page was published, or None.

Left to itself htmldate falls back on revision dates, upload folders and dates in the text, so it
is shown only what the page gives as its own date.
"""

import re
from collections.abc import Iterator

from htmldate import find_date
from lxml.html.builder import HEAD, HTML, META

from sitelens.core.extract.document import Document

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# 01/02/2024 is missing on purpose: it is two different days.
_WHOLE_DATE = re.compile(
    rf"(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|\b{_MONTH} {_DAY},? \d{{4}}"
    rf"|\b{_DAY} (?:of )?{_MONTH},? \d{{4}}",
    re.I,
)
_JSON_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{8,40})"')
_PUBLISHED = re.compile(r"publish|pub[-_.]?date|publication|issued|^(?:dc\.|dcterms\.)?date$")
_REVISED = re.compile(r"modif|updat|revis|edited|reviewed", re.I)
_BEFORE_TITLE, _AFTER_TITLE = 4, 10  # blocks
_LONGEST_DATELINE = 120


def publication_date(document: Document) -> str | None:
    for claim in _claims(document):
        if match := _WHOLE_DATE.search(claim):
            stated = HTML(HEAD(META(property="article:published_time", content=match[0])))
            if date := find_date(stated, original_date=True):
                return date
    return None


def _claims(document: Document) -> Iterator[str]:
    """Each text that may state the date of publication, the most reliable first."""
    about, page = document.about, document.layout
    yield from (value for name, value in about.tags.items() if _PUBLISHED.search(name))
    yield from _JSON_DATE.findall(about.linked_data)[:1]
    nearby = range(
        max(page.title - _BEFORE_TITLE, 0), min(page.title + _AFTER_TITLE, len(page.blocks))
    )
    for at in sorted(nearby, key=lambda at: abs(at - page.title - 1)):
        block = page.blocks[at]
        is_label = len(block.text) < _LONGEST_DATELINE and block.box.tag not in ("h1", "pre")
        if not is_label or page.foreign[at] or page.teaser[at]:
            continue
        if at and _REVISED.search(page.blocks[at - 1].text[-15:]):
            continue
        published = _REVISED.split(block.text)[0]
        if published == block.text and block.box.end - block.box.start == 1:
            for time in block.box.element.iter("time"):
                if not _REVISED.search(f"{time.get('class')} {time.get('itemprop')}"):
                    yield time.get("datetime", "")
        if not _is_sentence(published):
            yield published
    yield document.url


def _is_sentence(text: str) -> bool:
    """A date in a sentence is that of an event, unless the sentence is a credit."""
    return text.endswith((".", "!", "?")) and not re.match(
        r"posted|published|written|by ", text, re.I
    )
