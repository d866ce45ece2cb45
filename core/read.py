"""One page, from bytes to prose or the reason that it has none."""

from sitelens.core.extract.furniture import content_blocks
from sitelens.core.extract.metadata import metadata
from sitelens.core.extract.outline import outline
from sitelens.core.extract.parse import Unreadable, decode, parse
from sitelens.core.extract.prose import authored_lines
from sitelens.core.filter import gopher
from sitelens.core.filter import text as filters
from sitelens.core.filter.limits import first_broken
from sitelens.core.filter.urls import url_rejection
from sitelens.core.records.page import Page
from sitelens.core.tokens import count_tokens


def read_page(url: str, body: bytes, content_type: str, *, strict: bool = False) -> Page:
    if rejection := url_rejection(url) or filters.content_type_rejection(content_type):
        return Page(url=url, rejection=rejection)
    try:
        root = parse(decode(body, content_type))
        page = outline(root)
    except Unreadable as error:
        return Page(url=url, rejection=error.rejection)
    about = metadata(root, page, url)
    blocks = content_blocks(page)
    text = "\n".join(block.text for block in blocks)
    prose = filters.sentence_lines(authored_lines(blocks, about.title))
    tokens = count_tokens(prose)
    measures = {"link_share": sum(block.linked for block in blocks) / max(len(text), 1)}
    rejection = (
        first_broken([filters.LINKS], measures)
        or filters.language_rejection(prose or text)
        or filters.length_rejection(text, tokens)
        or first_broken(gopher.LIMITS, gopher.measure(prose))
    )
    return Page(
        url=url,
        title=about.title,
        text=text,
        prose=prose,
        tokens=tokens,
        rejection=rejection,
        canonical=about.canonical,
        measures=measures,
    )
