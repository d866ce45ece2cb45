"""The one loop: draw a site's pages, score them, and judge the site, until the answer is clear.

It yields what it learns and stores nothing. Pages count in their seeded order, so a scan repeats
exactly, however its work was overlapped and wherever it was stopped and resumed.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, replace

from sitelens.core.classify.classifier import Classifiers, classifier_for
from sitelens.core.classify.judge import judge, label_page
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.pipeline.conclusion import conclude
from sitelens.core.pipeline.sampler import Look, Sampler, looks
from sitelens.core.pipeline.scores import Scores
from sitelens.core.pipeline.visits import Earlier, Extract, Visitor
from sitelens.core.profiles.detectors import Cost
from sitelens.core.records.languages import language_name
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.scan import Conclusion, Interim, Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import ENGLISH, MIN_PAGES, Judgement, ScoredPage
from sitelens.core.settings import Settings

UNSCORABLE = Rejection(Reason.UNSCORABLE, "the models gave no usable score for this text")
# Two models are slower than the crawl, so after these pages the second waits for the first answer.
UNHURRIED_PAGES = 2

Event = Visited | Interim | Conclusion


@dataclass(frozen=True)
class Tools:
    crawler: Crawler
    extract: Extract
    score: Callable[[str, str, Cost], "asyncio.Future[Scores]"]
    """Takes a text, its language and the costliest detectors wanted."""
    classifiers: Classifiers


async def scan_site(
    target: Target, settings: Settings, tools: Tools, earlier: Earlier
) -> AsyncGenerator[Event, None]:
    """Yield each page as it arrives and whenever it changes, and last of all the conclusion."""
    visitor = Visitor(target, settings, tools.crawler, tools.extract, earlier)
    sample = _Sample(settings, tools)
    plan = looks(settings.depth, settings.pages)
    if target.pages:  # Each hand-picked page is wanted with its label.
        plan = [Look(len(target.pages), plan[-1].cost)]
    try:
        async with aclosing(visitor), aclosing(visitor.fresh()) as fresh:
            async for found in visitor.stored():
                await sample.add(found.visit)
                yield found
            for look in plan:
                # A resumed scan has been past the looks that it has more pages than.
                if look is not plan[-1] and sample.passed > look.pages:
                    continue
                async for event in sample.take(look, fresh, visitor):
                    yield event
                if look.cost < sample.cheapest:
                    continue
                judgement = await sample.judge()
                if judgement.settled:
                    break
            visited = {visit.url for visit in sample.visits}
            async for found in visitor.listed([url for url in target.listed if url not in visited]):
                await sample.add(found.visit)
                yield found
            await visitor.finish()
            crawl = visitor.crawl
        async for event in sample.label_listed(target.listed):
            yield event
    finally:
        sample.cancel_scoring()
    yield conclude(judgement, sample.visits, crawl, visitor.stopped, target, settings)


@dataclass(frozen=True)
class _Scoring:
    text: str
    cost: Cost
    scores: "asyncio.Future[Scores]"


class _Sample:
    """The pages so far, with their texts and scores kept in step."""

    def __init__(self, settings: Settings, tools: Tools) -> None:
        self._settings, self._tools = settings, tools
        self._sampler = Sampler(settings.since, self._gets_verdicts)
        self._scoring: dict[int, _Scoring] = {}
        self._answered_at = 0
        self.visits: list[Visit] = []

    @property
    def passed(self) -> int:
        return sum(not self._is_unscorable(position) for position in self._sampler.texts)

    @property
    def cheapest(self) -> Cost:
        """The cheapest detectors that say anything of this site."""
        classifier = classifier_for(self._sampler.language, self._tools.classifiers)
        return classifier.rule.cheapest if classifier else Cost.OBSERVER

    async def add(self, visit: Visit) -> None:
        if visit.rejection or visit.page is None:
            self.visits.append(replace(visit, page=None))  # Hundreds may come, of any size.
            return
        self.visits.append(visit)
        if not visit.listed:
            await asyncio.to_thread(self._sampler.add, visit.position, visit.page)

    async def take(
        self, look: Look, fresh: AsyncIterator[Visited], visitor: Visitor
    ) -> AsyncGenerator[Event, None]:
        """Draw pages until there are enough for this look, and wait for their scores."""
        while True:
            visitor.passed = self.passed
            if self.passed < look.pages and (found := await anext(fresh, None)):
                yield found
                await self.add(found.visit)
                # A full scan scores while it crawls, but one stray page mustn't fetch a model.
                sure = self._sampler.language == ENGLISH or self.passed >= MIN_PAGES
                if look.cost < Cost.PAIR or not sure:
                    continue
                hurried = not self._answered_at and self.passed > UNHURRIED_PAGES
                self._request(Cost.OBSERVER if hurried else look.cost)
            elif look.cost < self.cheapest:
                return
            elif pending := self._request(look.cost):
                # A text that proves unscorable sends us back for another page.
                when = asyncio.FIRST_COMPLETED if look.cost == Cost.PAIR else asyncio.ALL_COMPLETED
                await asyncio.wait(pending, return_when=when)
            else:
                break
            async for event in self._news(first_answers=look.cost == Cost.PAIR):
                yield event
        for change in self._changes():
            yield change

    async def label_listed(self, urls: tuple[str, ...]) -> AsyncGenerator[Visited, None]:
        """Give each page that a list named the detectors that a label needs."""
        cost = Cost.PAIR if self._settings.depth == "full" else Cost.OBSERVER
        for visit in self.visits:
            if visit.page is None or not (visit.listed or visit.url in urls):
                continue
            language = visit.page.language or ENGLISH
            if visit.listed and self._gets_verdicts(language):
                text = await asyncio.to_thread(self._sampler.own_text, visit.page)
                self._score(visit.position, text, language, cost)
            elif text := self._sampler.texts.get(visit.position, ""):
                self._score(visit.position, text, language, cost)
        if pending := self._pending():
            await asyncio.wait(pending)
        for change in self._changes():
            yield change

    async def judge(self) -> Judgement:
        classifiers, settings = self._tools.classifiers, self._settings
        judgement = await asyncio.to_thread(judge, self._scored(), classifiers, settings.seed)
        others = [
            f"{language_name(code)} ({count})"
            for code, count in self._sampler.languages.most_common()
            if code != self._sampler.language
        ]
        note = (
            f"The site is judged in {language_name(self._sampler.language)}. Pages in other "
            f"languages were set aside: {', '.join(others)}."
        )
        return replace(
            judgement,
            depth="quick" if settings.depth == "quick" else "full",
            notes=(*judgement.notes, *[note] * bool(others)),
        )

    def cancel_scoring(self) -> None:
        for scoring in self._scoring.values():
            scoring.scores.cancel()

    def _gets_verdicts(self, language: str) -> bool:
        classifier = classifier_for(language, self._tools.classifiers)
        return bool(classifier and classifier.gives_verdicts(language))

    def _request(self, cost: Cost) -> list["asyncio.Future[Scores]"]:
        """Have every sampled text scored, again if it has changed. Gives what is unfinished."""
        texts = self._sampler.texts
        for position in self._scoring.keys() - texts.keys():
            self._scoring.pop(position).scores.cancel()
        for position, text in texts.items():
            self._score(position, text, self._sampler.language, cost)
        return self._pending()

    def _score(self, position: int, text: str, language: str, cost: Cost) -> None:
        if known := self._scoring.get(position):
            if known.text == text and known.cost >= cost:
                return
            known.scores.cancel()
        self._scoring[position] = _Scoring(text, cost, self._tools.score(text, language, cost))

    def _pending(self) -> list["asyncio.Future[Scores]"]:
        return [each.scores for each in self._scoring.values() if not each.scores.done()]

    def _is_unscorable(self, position: int) -> bool:
        scoring = self._scoring.get(position)
        return bool(scoring and scoring.scores.done() and scoring.scores.result() is None)

    def _scored(self) -> list[ScoredPage]:
        return [
            replace(page, language=self._sampler.language)
            for position, scoring in sorted(self._scoring.items())
            if scoring.scores.done() and (page := self.visits[position].scored_page)
        ]

    async def _news(self, *, first_answers: bool) -> AsyncGenerator[Event, None]:
        for change in self._changes():
            yield change
        if first_answers and (pages := len(self._scored())) >= self._answered_at + MIN_PAGES:
            self._answered_at = pages
            yield Interim(await self.judge())
            self._request(Cost.PAIR)

    def _changes(self) -> Iterator[Visited]:
        """Bring each page up to date with its sifted text and scores, and yield those that move."""
        changed = []
        for position in sorted(self._sampler.sifted.keys() | self._scoring.keys()):
            before = self.visits[position]
            if (after := self._up_to_date(before)) != before:
                self.visits[position] = after
                changed.append(Visited(after))
        return iter(changed)

    def _up_to_date(self, visit: Visit) -> Visit:
        bare = replace(visit, rejection=None, text="", scores=None, label=None)
        if isinstance(sifted := self._sampler.sifted.get(visit.position), Rejection):
            return replace(bare, rejection=sifted)
        scoring = self._scoring[visit.position]
        if not scoring.scores.done():
            # Cheaper scores of the same text stand until the costlier ones come.
            return visit if visit.text == scoring.text else replace(bare, text=scoring.text)
        if (scores := scoring.scores.result()) is None:
            return replace(bare, text=scoring.text, rejection=UNSCORABLE)
        language = (visit.page and visit.page.language) or ENGLISH
        label = label_page(scores, language, self._tools.classifiers)
        return replace(bare, text=scoring.text, scores=scores, label=label)
