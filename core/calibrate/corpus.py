"""Labelled corpora, read through the same extraction and filters as a scan."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from sitelens.core.calibrate.sample import LabelledSite
from sitelens.core.errors import InputError
from sitelens.core.extract.disguises import undisguise
from sitelens.core.files import records
from sitelens.core.pipeline.page import extract_page
from sitelens.core.pipeline.sampler import Sampler
from sitelens.core.profiles.tokens import tokenizer
from sitelens.core.records.verdict import ScoredPage

# A corpus has no real addresses, and a made-up one must not rule a page out.
NEUTRAL_URL = "https://corpus.invalid/blog/post/"

Record = dict[str, Any]
Corpus = Sequence[tuple[LabelledSite, list[Record]]]


def read_corpus(paths: Sequence[Path]) -> Corpus:
    """Each site with its pages as they stand in the files."""
    sites: dict[str, tuple[LabelledSite, list[Record]]] = {}
    for path in paths:
        for place, record in records(path, "label"):
            site = _site(place, record)
            first, pages = sites.setdefault(site.name, (site, []))
            if first.label != site.label:
                raise InputError(
                    f"{place} labels {site.name} {site.label}, unlike its other pages."
                )
            pages.append(record)
    if not sites:
        raise InputError(f"{' and '.join(map(str, paths))} holds no pages.")
    return list(sites.values())


def with_prose(
    corpus: Corpus, pages: int, edit: Callable[[str], str] = str
) -> Iterator[LabelledSite]:
    """Each site with the first `pages` of a fixed shuffle that pass the filters, not yet scored."""
    tokenizer()  # Downloaded once here, not by each child.
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        yield from pool.map(partial(_sample, wanted=pages, edit=edit), corpus, chunksize=8)


def _site(place: str, record: Record) -> LabelledSite:
    label = record["label"].strip().lower()
    if label not in ("llm", "human"):
        raise InputError(f"{place} has the label {label!r}; a label is `llm` or `human`.")
    matched = "pair" in record
    owner, content = ("pair", "text") if matched else ("site", "html")
    if record.get(owner) in (None, "") or not isinstance(record.get(content), str):
        raise InputError(f"{place} needs both `{owner}` and `{content}`.")
    return LabelledSite(
        name=f"{record['pair']} ({label})" if matched else str(record["site"]),
        label=label,
        group=str(record.get("group") or record[owner]),
        set=str(record.get("set") or ""),
        kind=str(record.get("kind") or ""),
        generator=str(record.get("generator") or ""),
        sure=record.get("sure") is not False,
        matched=matched,
    )


class Draw:
    """A corpus site's pages in a fixed shuffle, extracted and sampled as a scan's are."""

    def __init__(
        self, site: LabelledSite, records: list[Record], edit: Callable[[str], str] = str
    ) -> None:
        self._edit, self._sampler = edit, Sampler()
        self._drawn: dict[int, ScoredPage] = {}
        # Matched texts are often shorter than the filters allow, and are kept whole.
        self._matched = tuple(
            ScoredPage("", {}, text=undisguise(r["text"]).text) for r in records if site.matched
        )
        shuffled = sorted(
            [] if site.matched else records,
            key=lambda r: hashlib.sha256(_bytes(r["html"])).digest(),
        )
        self._waiting = enumerate(shuffled)

    def up_to(self, wanted: int) -> tuple[ScoredPage, ...]:
        sampler = self._sampler
        while len(sampler.texts) < wanted and (entry := next(self._waiting, None)):
            position, record = entry
            html = _bytes(self._edit(record["html"]))
            page = extract_page(NEUTRAL_URL, html, "text/html; charset=utf-8")
            if not page.rejection:
                date = str(record.get("date") or "")[:10] or page.date
                self._drawn[position] = ScoredPage(str(record.get("path") or ""), {}, date)
                sampler.add(
                    position, replace(page, url=f"{NEUTRAL_URL}{position}/", canonical=None)
                )
        return self._matched or tuple(
            replace(self._drawn[position], text=text, language=sampler.language)
            for position, text in sorted(sampler.texts.items())
        )


def _sample(
    entry: tuple[LabelledSite, list[Record]], wanted: int, edit: Callable[[str], str]
) -> LabelledSite:
    return replace(entry[0], pages=Draw(*entry, edit).up_to(wanted))


def _bytes(html: str) -> bytes:
    return html.encode(errors="replace")
