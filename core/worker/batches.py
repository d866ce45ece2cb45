"""One thread runs the models, on batches drawn from every site in flight, most urgent first."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sitelens.core.errors import ModelError, SitelensError, storage_errors
from sitelens.core.pipeline.scores import Scores, TextScorer
from sitelens.core.settings import Settings, home
from sitelens.core.worker.process import set_status

BATCH = 8  # An urgent text waits for one batch at most.
MakeScorer = Callable[[Settings, Path, Callable[[str], None]], TextScorer]
Rank = tuple[int, int]
"""A lane, whose texts never share a batch with another's, and a place in it."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Request:
    rank: Rank
    models: Settings
    text: str
    answer: "asyncio.Future[Scores]"


class Batcher:
    def __init__(self, make_scorer: MakeScorer) -> None:
        self._make_scorer = make_scorer
        self._loaded: tuple[Settings, TextScorer] | None = None
        self._descriptions: dict[Settings, str] = {}
        self._requests: list[_Request] = []
        self._to_warm: Settings | None = None
        self._wake = asyncio.Event()
        # Always the same thread, since each one that calls torch gets a thread pool of its own.
        self._thread = ThreadPoolExecutor(1)

    @property
    def backlog(self) -> int:
        return len(self._requests)

    def score(self, text: str, *, settings: Settings, rank: Rank) -> "asyncio.Future[Scores]":
        """Queue a text. The lowest rank goes first, and a cancelled future is skipped."""
        answer = asyncio.get_running_loop().create_future()
        self._requests.append(_Request(rank, _models(settings), text, answer))
        self._wake.set()
        return answer

    def warm(self, settings: Settings) -> None:
        """Load the models while the crawl looks for its first page."""
        if self._loaded is None:
            self._to_warm = _models(settings)
            self._wake.set()

    def description(self, settings: Settings) -> str:
        return self._descriptions.get(_models(settings), "")

    async def run(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            if self._to_warm:
                with suppress(SitelensError):  # The first text meets it again, and reports it.
                    await self._in_thread(self._to_warm, [])
                self._to_warm = None
            while batch := self._next_batch():
                await self._answer(batch)

    def _next_batch(self) -> list[_Request]:
        waiting = sorted((r for r in self._requests if not r.answer.done()), key=lambda r: r.rank)
        size = 0
        for request in waiting[:BATCH]:
            if (request.models, request.rank[0]) != (waiting[0].models, waiting[0].rank[0]):
                break
            size += 1
        self._requests = waiting[size:]
        return waiting[:size]

    async def _answer(self, batch: list[_Request]) -> None:
        try:
            found = await self._in_thread(batch[0].models, [r.text for r in batch])
        except SitelensError as error:
            for request in batch + self._requests:
                if request.models == batch[0].models and not request.answer.done():
                    request.answer.set_exception(error)
                    request.answer.exception()  # Or asyncio logs every one that nobody awaits.
            return
        for request, scores in zip(batch, found, strict=True):
            if not request.answer.done():
                request.answer.set_result(scores)

    def _in_thread(self, models: Settings, texts: list[str]) -> "asyncio.Future[list[Scores]]":
        return asyncio.wrap_future(self._thread.submit(self._scores, models, texts))

    def _scores(self, models: Settings, texts: list[str]) -> list[Scores]:
        """With no texts, only load the models."""
        try:
            with storage_errors(home()):
                if self._loaded is None or self._loaded[0] != models:
                    set_status("Loading the language models")
                    self._loaded = (models, self._make_scorer(models, home(), set_status))
                scorer = self._loaded[1]
                if not texts:
                    scorer.load()
                found = scorer.scores(texts) if texts else []
                self._descriptions[models] = scorer.description
        except SitelensError:
            raise
        except Exception as error:
            log.exception("Scoring failed")
            raise ModelError(
                f"Scoring failed ({type(error).__name__}; see {home() / 'worker.log'});"
                " run `sitelens resume` to try again."
            ) from error
        set_status(f"Scoring with {scorer.description}")
        return found


def _models(settings: Settings) -> Settings:
    """The settings that scores depend on, so that jobs that agree on them share the models."""
    return Settings(profile=settings.profile, device=settings.device, precision=settings.precision)
