"""Evidence that needs no detector."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date

from sitelens.core.records.page import Clue, Page, Signals
from sitelens.core.records.scan import Scan, Visit

ID_KINDS = {"adsense": "AdSense", "analytics": "Analytics", "affiliate": "Affiliate"}


@dataclass(frozen=True)
class Kind:
    """One of the counted clues in `Signals`, as the screens word it."""

    field: str
    title: str
    unit: str
    meaning: str


KINDS = (
    Kind(
        "hidden_text",
        "Hidden text",
        "word",
        "Prose that no visitor can see, which can mislead a detector or a search engine."
        " It was not scored.",
    ),
    Kind(
        "look_alikes",
        "Look-alike letters",
        "word",
        "Letters from another alphabet inside ordinary words, a known way to evade detectors."
        " The words were restored before scoring.",
    ),
    Kind(
        "invisible_marks",
        "Invisible characters",
        "word",
        "Characters that break up words without showing. They were removed before scoring.",
    ),
    Kind("ai_disclosure", "AI disclosure", "statement", "The site itself says that it uses AI."),
    Kind(
        "chatbot_links",
        "Links copied from a chatbot",
        "link",
        "A chatbot tags the links that it gives. A person may have used it only for research.",
    ),
    Kind(
        "raw_markdown",
        "Raw Markdown",
        "mark",
        "Formatting marks, as chatbots write them, published without being converted.",
    ),
)


@dataclass(frozen=True)
class Finding:
    kind: Kind
    visits: list[Visit]
    total: Clue
    """The count over all of those pages, with the example from the page that has most."""


def clues_on(page: Page) -> list[tuple[Kind, Clue]]:
    return [(kind, clue) for kind in KINDS if (clue := getattr(page.signals, kind.field))]


def findings(scan: Scan) -> list[Finding]:
    """The counted clues that any of the scan's pages has."""
    found = defaultdict(list)
    for visit in scan.pages:
        for kind, clue in clues_on(visit.page) if visit.page else ():
            found[kind].append((visit, clue))
    return [
        Finding(
            kind,
            [visit for visit, _ in pages],
            Clue(
                sum(clue.count for _, clue in pages),
                max((clue for _, clue in pages), key=lambda clue: clue.count).example,
            ),
        )
        for kind in KINDS
        if (pages := found[kind])
    ]


def absent(scan: Scan, found: list[Finding]) -> list[str]:
    """The kinds that were looked for in vain. Pages stored without a language never were."""
    if not any(visit.page and visit.page.language for visit in scan.pages):
        return []
    present = {finding.kind for finding in found}
    titles = (kind.title for kind in KINDS if kind not in present)
    return [title if title[1].isupper() else title[0].lower() + title[1:] for title in titles]


_MOST_POSTS_A_DAY = 5
_FEWEST_POSTS = 8
_SHARED_BYLINE = re.compile(r"\b(?:admin\w*|staff|team|editor\w*|desk|news\w*|reda\w+)\b", re.I)


@dataclass(frozen=True)
class BusyAuthor:
    name: str
    visits: list[Visit]
    days: int
    """From the first of those pages to the last."""
    estimated_posts: int
    """On the whole site, if the pages that were visited are typical of it."""

    @property
    def posts_a_day(self) -> int:
        return round(self.estimated_posts / self.days)


def busy_authors(scan: Scan) -> list[BusyAuthor]:
    """Bylines on more posts a day than one person writes."""
    drawn = [visit for visit in scan.pages if not visit.listed]
    scale = max(scan.crawl.urls_found / len(drawn), 1) if scan.crawl and drawn else 1
    found = []
    for name, visits in _pages_by(scan, lambda signals: filter(None, [signals.author])).items():
        posts = {
            visit.position: date.fromisoformat(visit.page.date)
            for visit in visits
            if visit.page and visit.page.date and not visit.rejection and not visit.listed
        }
        if len(posts) >= _FEWEST_POSTS and not _SHARED_BYLINE.search(name):
            days = (max(posts.values()) - min(posts.values())).days + 1
            if (estimate := round(scale * len(posts))) > _MOST_POSTS_A_DAY * days:
                dated = [visit for visit in visits if visit.position in posts]
                found.append(BusyAuthor(name, dated, days, estimate))
    return found


def chatbot_phrases(scan: Scan) -> dict[str, list[Visit]]:
    return _pages_by(scan, lambda signals: signals.chatbot_phrases)


def generators(scan: Scan) -> dict[str, list[Visit]]:
    return _pages_by(scan, lambda signals: filter(None, [signals.generator]))


def _pages_by(scan: Scan, clues: Callable[[Signals], Iterable[str]]) -> dict[str, list[Visit]]:
    found = defaultdict(list)
    for visit in scan.pages:
        for clue in clues(visit.page.signals) if visit.page else ():
            found[clue].append(visit)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))
