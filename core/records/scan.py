"""Scans, the jobs that they belong to, and what analysts add to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from sitelens.core.records.fetch import CrawlSummary, Fetched
from sitelens.core.records.page import Page
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import ENGLISH, JUDGED, Judgement, PageLabel, ScoredPage, Verdict
from sitelens.core.settings import Settings


class State(StrEnum):
    """The state of a job or a scan. An unfinished scan takes the state of a job that stopped."""

    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    INTERRUPTED = "interrupted"
    """The worker stopped, and `Job.error` says why. Resuming carries on from the last page."""
    CANCELLED = "cancelled"
    DONE = "done"


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One sampled address and what became of it."""

    position: int
    """Its place in the seeded order, from 0."""
    url: str
    fetched_at: datetime | None = None
    """None if its address ruled it out, so that it was never asked for."""
    sha256: str | None = None
    """The digest of the HTML, if any came."""
    rendered: bool = False
    page: Page | None = None
    rejection: Rejection | None = None
    text: str = ""
    """What was scored: the page's prose without what the site repeats."""
    scores: dict[str, float] | None = None
    left_out: bool = False
    """An analyst left this address out, in this scan or another. The stored verdict counts it."""
    label: PageLabel | None = None
    listed: bool = False
    """A list named the page. It gets a label of its own, and is no part of the site's sample."""

    @property
    def scored_page(self) -> ScoredPage | None:
        if self.scores is None or self.page is None or self.listed:
            return None
        return ScoredPage(
            self.page.url, self.scores, self.page.date, self.text, self.page.language or ENGLISH
        )


@dataclass(frozen=True)
class Visited:
    """An event of a running scan: a page is new, or its text or scores have changed."""

    visit: Visit
    fetched: Fetched | None = None
    crawl: CrawlSummary | None = None


@dataclass(frozen=True)
class Interim:
    """An event of a running scan: the answer so far."""

    judgement: Judgement


@dataclass(frozen=True)
class Conclusion:
    """The last event of a scan."""

    judgement: Judgement
    crawl: CrawlSummary | None
    visits: int | None
    """How many of the stored pages it rests on, or None for them all."""
    reusable: bool
    """Nothing went wrong that another try might put right."""


@dataclass(frozen=True)
class Provenance:
    """What a result was made with."""

    method: str
    """The fingerprint of the code and the classifiers."""
    models: dict[str, str] = field(default_factory=dict)
    """The revision of each model, by name."""
    scorer: str = ""
    """The device, profiles and precision."""


@dataclass(frozen=True)
class Funnel:
    found: int
    """Addresses seen in sitemaps, links or archives."""
    visited: int
    """Of those, the ones that were asked for."""
    web_pages: int
    """Of those, the ones that answered with HTML."""
    passed: int
    """Of those, the ones that passed the filters."""
    scored: int
    dropped: dict[Reason, int]
    """Sampled addresses by the reason they were dropped for, commonest first."""

    @classmethod
    def of(cls, visits: Sequence[Visit], crawl: CrawlSummary | None) -> "Funnel":
        visits = [visit for visit in visits if not visit.listed]
        return cls(
            found=max(crawl.urls_found if crawl else 0, len(visits)),
            visited=sum(v.fetched_at is not None for v in visits),
            web_pages=sum(v.sha256 is not None for v in visits),
            passed=sum(v.rejection is None for v in visits),
            scored=sum(v.scores is not None for v in visits),
            dropped=dict(Counter(v.rejection.reason for v in visits if v.rejection).most_common()),
        )


@dataclass(frozen=True)
class Review:
    """An analyst's verdict or note. It belongs to one view of the site, and outlives any scan."""

    verdict: Verdict | None
    """The analyst's own verdict, or None for a note alone."""
    note: str
    machine_verdict: Verdict | None
    """The verdict that the analyst was looking at."""
    at: datetime
    reviewer: str = ""


@dataclass(frozen=True, kw_only=True)
class Result:
    """A scan in brief: one row of a table."""

    scan_id: int
    site: str
    """The site that the verdict belongs to. After a move it differs from `target.site`."""
    view: str
    """Empty for a random sample of the live site; otherwise it names the pages' kind."""
    target: Target
    state: State
    verdict: Verdict | None
    """None until the scan is done."""
    reason: str
    margin: float | None
    decided_by: str | None
    llm_share: float | None
    pages_visited: int
    pages_scored: int
    deciles: dict[str, list[float]]
    """By detector."""
    finished_at: datetime | None
    reused: bool
    """The job took this result from an earlier one."""
    previous_verdict: Verdict | None
    """The verdict of the scan before this one, of the same site and view."""
    review: Review | None
    language: str = ""
    """The ISO 639-1 code of the pages that were judged, if there were any."""
    depth: str = "full"
    """`quick` if the scan stopped as soon as its answer was clear."""
    share_interval: tuple[float, float] | None = None
    """The range that `llm_share` is likely to lie in."""
    fetched_at: datetime | None = None
    """When the crawl that brought its pages began."""
    rescored: bool = False
    """It was judged from an earlier scan's pages, without a visit to the site."""
    retryable: bool = False
    """A failure may have caused the result, so another try may give a better one."""
    awaits_second_try: bool = False
    """Its list will try it once more at the end."""
    pages_dropped: bool = False
    """The site was cleared and only its pages' scores were kept."""

    @property
    def can_be_completed(self) -> bool:
        return self.depth == "quick" and self.verdict is not None and self.pages_scored > 0

    @property
    def standing_verdict(self) -> Verdict | None:
        """The analyst's verdict on the writing where there is one, and otherwise the machine's."""
        own = self.review.verdict if self.review else None
        return own if own in JUDGED else self.verdict

    @property
    def review_action(self) -> str:
        """A review outlasts scans, so it may have confirmed a verdict that has since changed."""
        if self.review is None:
            return ""
        if self.review.verdict and self.review.verdict == self.verdict:
            return "confirmed"
        # To agree that a site was blocked says nothing of a later verdict on its writing.
        if self.review.verdict not in JUDGED:
            return "noted" if self.review.note else ""
        changed = self.review.verdict == self.review.machine_verdict
        return "confirmed earlier" if changed else "overturned"


@dataclass(frozen=True, kw_only=True)
class Scan(Result):
    """A scan with all its evidence. While it runs, this is what there is so far."""

    job_id: int
    settings: Settings
    started_at: datetime | None
    pages: tuple[Visit, ...]
    judgement: Judgement | None
    crawl: CrawlSummary | None
    models: dict[str, str]
    """The revision of each model, by name."""
    scorer: str
    """The device, profiles and precision."""
    list_id: int | None = None
    """The newest list that holds this scan."""
    completing: int | None = None
    """The job that is taking this scan to full depth."""

    @property
    def sample(self) -> list[Visit]:
        """The scored pages that the verdict rests on."""
        return [visit for visit in self.pages if visit.scores and not visit.listed]

    @property
    def listed_pages(self) -> dict[str, Visit | None]:
        """Each page that a list gave for the site, or None for one that wasn't reached."""
        named = self.target.listed
        found = {visit.url: visit for visit in self.pages if visit.listed or visit.url in named}
        return {**dict.fromkeys(named), **found}

    @property
    def funnel(self) -> Funnel:
        return Funnel.of(self.pages, self.crawl)

    @property
    def notes(self) -> list[str]:
        sources = filter(None, [self.judgement, self.crawl])
        return list(dict.fromkeys(note for source in sources for note in source.notes))


@dataclass(frozen=True, kw_only=True)
class Job:
    id: int
    name: str
    state: State
    error: str
    """Why it is interrupted, in a sentence."""
    settings: Settings
    created_at: datetime
    total: int
    done: int
    verdicts: dict[Verdict, int]
    """Targets that lead to the same site count once."""
    progress: float
    """From 0 to 1, counting the scored pages of unfinished sites too."""
    seconds_left: float | None
    is_list: bool = False
    """It has several targets, or came from a file or a search."""
    retryable: int = 0
    """How many of its scans a retry would repeat."""
    queries_left: int = 0
    """How many of a survey's queries are still to be asked."""

    @property
    def active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class JobSource:
    """Where a job's targets came from. The store keeps it and doesn't look inside."""

    details: dict[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold: a file's name and column, or a survey's queries and ranks."""
    file: bytes | None = None


@dataclass(frozen=True)
class SharedId:
    kind: str
    """`adsense`, `analytics`, `affiliate`, or `seller` for a direct line of ads.txt."""
    value: str
    others: tuple[Result, ...]
    """The latest scan of each other site that has it, of the live site if there is one."""


@dataclass(frozen=True)
class TextCheck:
    text: str
    tokens: int
    scores: dict[str, float] | None
    """None if the text can't be scored."""
    label: PageLabel | None = None
    language: str = ""
