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
        yield from pool.map(partial(_sample, wanted=pages, edit=edit), corpus)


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


def _sample(
    entry: tuple[LabelledSite, list[Record]], wanted: int, edit: Callable[[str], str] = str
) -> LabelledSite:
    site, records = entry
    if site.matched:
        # Matched texts are often shorter than the filters allow, and are kept whole.
        return replace(site, pages=tuple(ScoredPage("", {}, text=r["text"]) for r in records))
    sampler, drawn = Sampler(), {}
    shuffled = sorted(records, key=lambda r: hashlib.sha256(_bytes(r["html"])).digest())
    for position, record in enumerate(shuffled):
        html = _bytes(edit(record["html"]))
        page = extract_page(NEUTRAL_URL, html, "text/html; charset=utf-8")
        if page.rejection:
            continue
        date = str(record.get("date") or "")[:10] or page.date
        drawn[position] = ScoredPage(str(record.get("path") or ""), {}, date)
        sampler.add(position, replace(page, url=f"{NEUTRAL_URL}{position}/", canonical=None))
        if len(sampler.texts) >= wanted:
            break
    pages = (replace(drawn[position], text=text) for position, text in sampler.texts.items())
    return replace(site, pages=tuple(pages))


def _bytes(html: str) -> bytes:
    return html.encode(errors="replace")
