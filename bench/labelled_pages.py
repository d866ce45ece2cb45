"""WCXB's labelled pages, and the table that the extraction benchmarks print."""

import hashlib
import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from courlan import extract_domain

from sitelens.core.extract.page_type import TYPES
from sitelens.core.filter.language import language
from sitelens.core.records.page import Page

HTML = "text/html; charset=utf-8"


@dataclass(frozen=True)
class Labelled:
    url: str
    page_type: str
    text: str
    date: str | None

    @property
    def domain(self) -> str:
        return extract_domain(self.url) or self.url

    @property
    def held_out(self) -> bool:
        """A third of the hosts, never looked at while rules and settings were chosen."""
        host = self.url.split("/")[2].removeprefix("www.")
        return hashlib.sha256(host.encode()).digest()[0] % 3 == 0


def labelled_pages(path: Path) -> Iterator[tuple[Labelled, bytes]]:
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
        for row in map(json.loads, lines):
            label = Labelled(
                row["url"], row["page_type"], row["main_content"] or "", row["publish_date"]
            )
            yield label, row["html"].encode(errors="replace")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def f1(found: str, wanted: str) -> float:
    ours, theirs = Counter(words(found)), Counter(words(wanted))
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def print_table(
    labels: Sequence[Labelled], pages: Sequence[Page], baseline: Sequence[str] = ()
) -> None:
    columns = {
        "F1": [f1(page.text, label.text) for page, label in zip(pages, labels, strict=True)],
        "type right": [
            page.page_type == label.page_type for page, label in zip(pages, labels, strict=True)
        ],
        "pass": [not page.rejection for page in pages],
    }
    if baseline:
        columns["trafilatura"] = [
            f1(text, label.text) for text, label in zip(baseline, labels, strict=True)
        ]
    groups = {
        "all": [True] * len(labels),
        **{kind: [label.page_type == kind for label in labels] for kind in TYPES},
        "English articles, 300+ words": [
            label.page_type == "article"
            and len(words(label.text)) >= 300
            and language(label.text) == "en"
            for label in labels
        ],
        "listing, collection, product": [
            label.page_type in ("listing", "collection", "product") for label in labels
        ],
    }
    for part, sides in {"Tuning": [False], "Held out": [True], "Whole": [False, True]}.items():
        print(f"\n{part:30}{'pages':>6}" + "".join(f"{name:>13}" for name in columns))
        for name, members in groups.items():
            if rows := [
                at for at, label in enumerate(labels) if members[at] and label.held_out in sides
            ]:
                means = (fmean(column[at] for at in rows) for column in columns.values())
                print(f"{name:30}{len(rows):6}" + "".join(f"{mean:13.3f}" for mean in means))
    dates = [
        (page.date, label.date[:10])
        for page, label in zip(pages, labels, strict=True)
        if label.date
    ]
    right, missing = (
        sum(ours == theirs for ours, theirs in dates),
        sum(not ours for ours, _ in dates),
    )
    print(f"\nOf {len(dates)} labelled dates: {right} right, {missing} not given, the rest differ")
