"""One thread runs the models, on batches drawn from every site in flight, most urgent first."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from sitelens.core.errors import ModelError, SitelensError, storage_errors
from sitelens.core.pipeline.scores import Scores, TextScorer
from sitelens.core.profiles.detectors import Cost
from sitelens.core.profiles.downloads import Progress
from sitelens.core.records.scan import TextCheck
from sitelens.core.records.verdict import ENGLISH
from sitelens.core.settings import Settings

T = TypeVar("T")
MakeScorer = Callable[[Settings, Path, Progress], TextScorer]
Rank = tuple[int, int]
"""A lane, whose texts never share a batch with another's, and a place in it."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Request:
    rank: Rank
    models: Settings
    language: str
    cost: Cost | None
    """None for a pasted text, whose language is not known yet."""
    text: str
    answer: "asyncio.Future[Any]"

    @property
    def kind(self) -> object:
        """Equal for requests that can share a batch."""
        return self.rank[0], self.models, self.language, self.cost


class Batcher:
    def __init__(self, make_scorer: MakeScorer, folder: Path, report_status: Progress) -> None:
        self._make_scorer, self._folder, self._report_status = make_scorer, folder, report_status
        self._loaded: tuple[Settings, TextScorer] | None = None
        self._words: TextScorer | None = None
        self._descriptions: dict[tuple[Settings, str], str] = {}
        self._requests: list[_Request] = []
        self._to_warm: Settings | None = None
        self._batch_size = 1
        self._wake = asyncio.Event()
        # Always the same thread, since each one that calls torch gets a thread pool of its own.
        self._model_thread = ThreadPoolExecutor(1)
        self._words_thread = ThreadPoolExecutor(1)

    @property
    def backlog(self) -> int:
        return len(self._requests)

    def score(
        self, text: str, language: str, cost: Cost, *, settings: Settings, rank: Rank
    ) -> "asyncio.Future[Scores]":
        """Queue a text. The lowest rank goes first, and a cancelled future is skipped."""
        if cost == Cost.WORDS:  # It needs no model, so it mustn't wait for one.
            return asyncio.wrap_future(self._words_thread.submit(self._by_words, text, language))
        return self._queue(rank, settings, language, cost, text)

    def check(self, text: str, *, settings: Settings, rank: Rank) -> "asyncio.Future[TextCheck]":
        return self._queue(rank, settings, ENGLISH, None, text)

    def warm(self, settings: Settings) -> None:
        """Load the models while the crawl looks for its first page."""
        if self._loaded is None:
            self._to_warm = _models(settings)
            self._wake.set()

    def description(self, settings: Settings, language: str) -> str:
        return self._descriptions.get((_models(settings), language), "")

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            if self._to_warm:
                with suppress(SitelensError):  # The first text meets it again, and reports it.
                    await self._with_models(self._to_warm, ENGLISH, lambda scorer: scorer.load())
                self._to_warm = None
            while batch := self._next_batch():
                await self._answer(batch)

    def _queue(
        self, rank: Rank, settings: Settings, language: str, cost: Cost | None, text: str
    ) -> "asyncio.Future[Any]":
        answer = asyncio.get_running_loop().create_future()
        self._requests.append(_Request(rank, _models(settings), language, cost, text, answer))
        self._wake.set()
        return answer

    def _next_batch(self) -> list[_Request]:
        waiting = sorted((r for r in self._requests if not r.answer.done()), key=lambda r: r.rank)
        batch = list(takewhile(lambda r: r.kind == waiting[0].kind, waiting[: self._batch_size]))
        self._requests = waiting[len(batch) :]
        return batch

    async def _answer(self, batch: list[_Request]) -> None:
        first, texts = batch[0], [request.text for request in batch]

        def work(scorer: TextScorer) -> list[Any]:
            if first.cost is None:
                return scorer.check(texts, pasted=True)
            return scorer.scores(texts, first.language, first.cost)

        try:
            found = await self._with_models(first.models, first.language, work)
        except SitelensError as error:
            for request in batch + self._requests:
                same = (request.models, request.language) == (first.models, first.language)
                if same and not request.answer.done():
                    request.answer.set_exception(error)
                    request.answer.exception()  # Or asyncio logs every one that nobody awaits.
            return
        for request, answer in zip(batch, found, strict=True):
            if not request.answer.done():
                request.answer.set_result(answer)

    def _by_words(self, text: str, language: str) -> Scores:
        self._words = self._words or self._make_scorer(Settings(), self._folder, lambda _: None)
        return self._words.scores([text], language, Cost.WORDS)[0]

    def _with_models(
        self, models: Settings, language: str, work: Callable[[TextScorer], T]
    ) -> "asyncio.Future[T]":
        return asyncio.wrap_future(self._model_thread.submit(self._run, models, language, work))

    def _run(self, models: Settings, language: str, work: Callable[[TextScorer], T]) -> T:
        try:
            with storage_errors(self._folder):
                if self._loaded is None or self._loaded[0] != models:
                    self._report_status("Loading the language models")
                    scorer = self._make_scorer(models, self._folder, self._report_status)
                    self._loaded = (models, scorer)
                scorer = self._loaded[1]
                done = work(scorer)
                description = self._descriptions[models, language] = scorer.description(language)
                self._batch_size = scorer.batch_size()
        except SitelensError:
            raise
        except Exception as error:
            log.exception("Scoring failed")
            raise ModelError(
                f"Scoring failed ({type(error).__name__}); worker.log in the data folder says more."
            ) from error
        self._report_status(f"Scoring with {description}")
        return done


def _models(settings: Settings) -> Settings:
    """The settings that scores depend on, so that jobs that agree on them share the models."""
    return Settings(profile=settings.profile, device=settings.device, precision=settings.precision)
