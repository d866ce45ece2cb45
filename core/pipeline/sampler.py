"""Which of a site's pages count, and how many are drawn: for scans and calibration alike."""

from collections.abc import Iterator

from sitelens.core.crawl.urls import normalise, page_key
from sitelens.core.filter.repeats import sift
from sitelens.core.filter.urls import url_rejection
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.verdict import EXTRA_PAGES_IF_UNCERTAIN, Judgement, Verdict

SAME_PAGE = Rejection(Reason.DUPLICATE, "by its canonical link, it is a page that was read already")


class Sampler:
    """Takes the pages that passed their own filters, in seeded order, and compares them.

    A later page can change an earlier one's text, by showing that part of it is boilerplate.
    """

    def __init__(self) -> None:
        self._first_by_name: dict[tuple[str, str], int] = {}
        self._proses: dict[int, str] = {}
        self.sifted: dict[int, str | Rejection] = {}
        """By position: the text to score, or why there is none."""

    @property
    def texts(self) -> dict[int, str]:
        return {at: text for at, text in self.sifted.items() if isinstance(text, str)}

    def add(self, position: int, page: Page) -> None:
        if self._first_by_name.setdefault(_name(page), position) != position:
            self.sifted[position] = SAME_PAGE
            return
        self._proses[position] = page.prose
        self.sifted.update(zip(self._proses, sift(list(self._proses.values())), strict=True))


def goals(pages: int) -> Iterator[int]:
    """The numbers of pages at which a site is judged, until `is_settled`."""
    yield from (pages, pages + EXTRA_PAGES_IF_UNCERTAIN)


def is_settled(judgement: Judgement) -> bool:
    return judgement.verdict != Verdict.UNCERTAIN


def _name(page: Page) -> tuple[str, str]:
    """Equal for two addresses of one page. Careless themes give every page one canonical link."""
    own = page.canonical if page.canonical and not url_rejection(page.canonical) else page.url
    return page_key(normalise(own) or own), page.title
