"""One page, from bytes to prose or the reason that it has none."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sitelens.core.extract.dates import publication_date
from sitelens.core.extract.document import Document, MainText, main_text, open_document, type_of
from sitelens.core.extract.markup import Unreadable
from sitelens.core.extract.perceptron import Perceptron, shipped
from sitelens.core.extract.prose import authored_lines, shape, without_link_lines
from sitelens.core.extract.signals import signals
from sitelens.core.filter import gopher, rules
from sitelens.core.filter.language import language, token_count
from sitelens.core.filter.rules import first_broken
from sitelens.core.filter.urls import url_rejection
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection

_ENOUGH_TO_TELL = 200  # characters of prose, to tell its language by
_NEEDS_SCRIPTS = Rejection(Reason.NEEDS_SCRIPTS, "the page is empty until its scripts run")


@dataclass(frozen=True)
class Models:
    page_types: Perceptron
    main_text: Perceptron


@contextmanager
def _without_collection() -> Iterator[None]:
    """A page makes many thousands of objects, which the garbage collector would keep revisiting."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
def extract_page(
    url: str,
    body: bytes,
    content_type: str,
    *,
    sheets: Iterable[tuple[str, str]] = (),
    strict: bool = False,
    thorough: bool = False,
    models: Models | None = None,
) -> Page:
    """Whatever the bytes hold, the result is a page; a bad one carries its rejection.

    `url` may be empty. A page that its address or type rules out is extracted only if `thorough`.
    """
    rejection = (url_rejection(url) if url else None) or rules.content_type_rejection(content_type)
    if rejection and not thorough:
        return Page(url=url, rejection=rejection)
    models = models or Models(shipped("page_types"), shipped("main_text"))
    try:
        document = open_document(url, body, content_type, sheets)
        page, main = _extract(document, models, thorough)
    except Unreadable as error:
        return Page(url=url, rejection=error.rejection)
    except Exception as error:  # The web is odder than any test, and must cost only this page.
        detail = f"the page could not be read ({type(error).__name__})"
        return Page(url=url, rejection=Rejection(Reason.UNREADABLE, detail))
    if rejection or page.rejection:
        return replace(page, rejection=rejection or page.rejection)
    return _filter(page, main, strict)


def _extract(document: Document, models: Models, thorough: bool) -> tuple[Page, MainText]:
    kind = type_of(document, models.page_types)
    needs_scripts = document.needs_scripts
    doubt = kind.chance_of(rules.NOT_PROSE)
    rejection = _NEEDS_SCRIPTS if needs_scripts else rules.type_rejection(kind.name, doubt)
    is_wanted = thorough or not rejection
    main = main_text(document, kind, models.main_text) if is_wanted else MainText([], [])
    page = Page(
        url=document.url,
        title=document.about.title,
        page_type=kind.name,
        confidence=round(kind.confidence, 3),
        quality=round(main.quality, 3),
        used_fallback=main.used_fallback,
        date=publication_date(document),
        text=main.text,
        rejection=rejection,
        canonical=document.about.canonical,
        needs_scripts=needs_scripts,
        signals=signals(document, main.blocks),
    )
    return page, main


def _filter(page: Page, main: MainText, strict: bool) -> Page:
    blocks = main.own_blocks
    measures = shape(blocks)
    if first_broken([rules.LINKS], measures):
        blocks = without_link_lines(blocks)
        measures = shape(blocks)
    measures["teaser_share"] = main.teaser_share
    prose = rules.sentence_lines(authored_lines(blocks, page.title))
    code = language(prose if len(prose) > _ENOUGH_TO_TELL else page.text)
    tokens = token_count(prose, code)
    limits = (rules.TEASERS, rules.LINKS, *(rules.STRICT_LIMITS if strict else ()))
    rejection = first_broken(limits, measures) or rules.length_rejection(page.text, tokens, code)
    if not rejection:
        measures |= gopher.measure(prose, code)
        rejection = first_broken(gopher.limits(code), measures)
    return replace(
        page, language=code, prose=prose, tokens=tokens, measures=measures, rejection=rejection
    )
