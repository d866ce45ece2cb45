"""Which of a site's pages count, and how many are drawn: for scans and calibration alike."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from sitelens.core.crawl.urls import normalise, page_key
from sitelens.core.filter.repeats import sift
from sitelens.core.filter.urls import url_rejection
from sitelens.core.profiles.detectors import Cost
from sitelens.core.records.languages import language_name
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.verdict import ENGLISH

# Eight pages hold an LLM page on nineteen in twenty sites that are a third LLM-written.
FIRST_LOOK = 8
EXTRA_PAGES = 20
SAME_PAGE = Rejection(Reason.DUPLICATE, "by its canonical link, it is a page that was read already")


@dataclass(frozen=True)
class Look:
    """Draw up to this many pages, score them with the detectors of this cost, and judge."""

    pages: int
    cost: Cost


def looks(depth: str, pages: int) -> list[Look]:
    """The stopping rule: a scan takes these in turn, and ends at the first settled judgement."""
    if depth != "quick":
        return [Look(pages, Cost.PAIR), Look(pages + EXTRA_PAGES, Cost.PAIR)]
    first = min(FIRST_LOOK, pages)
    return [
        Look(first, Cost.WORDS),
        *(Look(count, Cost.OBSERVER) for count in (first, pages, pages + EXTRA_PAGES)),
    ]


class Sampler:
    """Takes the pages that passed their own filters, in seeded order, and compares them.

    A later page can change an earlier one's fate, by showing that part of it is boilerplate or
    that the site is mostly in another language.
    """

    def __init__(self, since: str = "", gets_verdicts: Callable[[str], bool] = bool) -> None:
        self._since, self._gets_verdicts = since, gets_verdicts
        self._first_by_name: dict[tuple[str, str], int] = {}
        self._pages: dict[int, tuple[str, str]] = {}
        self.languages: Counter[str] = Counter()
        self.language = ENGLISH
        """The one that the site is judged in."""
        self.sifted: dict[int, str | Rejection] = {}
        """By position: the text to score, or why there is none."""

    @property
    def texts(self) -> dict[int, str]:
        return {at: text for at, text in self.sifted.items() if isinstance(text, str)}

    def add(self, position: int, page: Page) -> None:
        if rejection := self._too_old(page):
            self.sifted[position] = rejection
            return
        if self._first_by_name.setdefault(_name(page), position) != position:
            self.sifted[position] = SAME_PAGE
            return
        self._pages[position] = (page.language or ENGLISH, page.prose)
        self.languages[self._pages[position][0]] += 1
        # Where two languages are about as common, the one that can get a verdict is of more use.
        self.language = max(
            self.languages, key=lambda code: self.languages[code] * (1 + self._gets_verdicts(code))
        )
        own = {}
        for at, (language, prose) in self._pages.items():
            if language == self.language:
                own[at] = prose
            else:
                self.sifted[at] = _in_another_language(language, self.language)
        self.sifted.update(zip(own, sift(list(own.values())), strict=True))

    def own_text(self, page: Page) -> str:
        """For a page outside the sample: its prose without what the sampled pages repeat."""
        sampled = [prose for at, (_, prose) in self._pages.items() if at in self.texts]
        text = sift([*sampled, page.prose])[-1]
        return text if isinstance(text, str) else page.prose

    def _too_old(self, page: Page) -> Rejection | None:
        if self._since and not page.date:
            return Rejection(
                Reason.UNDATED, f"it has no date, so it may be from before {self._since}"
            )
        if self._since and page.date and page.date < self._since:
            return Rejection(Reason.BEFORE_SINCE, f"it is from {page.date}, before {self._since}")
        return None


def _in_another_language(own: str, main: str) -> Rejection:
    detail = f"it is in {language_name(own)}, and the site is judged in {language_name(main)}"
    return Rejection(Reason.OTHER_LANGUAGE, detail)


def _name(page: Page) -> tuple[str, str]:
    """Equal for two addresses of one page. Careless themes give every page one canonical link."""
    own = page.canonical if page.canonical and not url_rejection(page.canonical) else page.url
    return page_key(normalise(own) or own), page.title
