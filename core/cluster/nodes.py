"""What runs on a cluster's nodes: scanners, and on each node one copy of the models."""

import asyncio
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, cast

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sitelens.core.crawl.crawler import Crawler
from sitelens.core.crawl.warc.index import SavedSite
from sitelens.core.errors import SitelensError
from sitelens.core.pipeline.scores import Scores, TextScorer
from sitelens.core.pipeline.visits import Earlier
from sitelens.core.profiles.detectors import Cost
from sitelens.core.profiles.downloads import Progress
from sitelens.core.records.fetch import CrawlSummary, Fetched
from sitelens.core.records.scan import Conclusion, Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import ENGLISH
from sitelens.core.settings import Settings, home
from sitelens.core.store.progress import Assignment
from sitelens.core.store.whole_scans import WholeScan
from sitelens.core.worker.batches import Batcher, MakeScorer
from sitelens.core.worker.extractors import Extractors
from sitelens.core.worker.loop import SITES_IN_FLIGHT
from sitelens.core.worker.runner import ScanRunner

MAX_RESTARTS = 20  # Of one actor. Past that the cause is no accident, and the job stops.


@dataclass(frozen=True)
class Order:
    """One scan with all that it needs, since a node can't see the store."""

    work: Assignment
    stored: tuple[tuple[Visit, Fetched | None], ...] = ()
    crawl: CrawlSummary | None = None
    saved: SavedSite | None = None


class Scanner:
    """The local worker's scan loop, with a crawler and extractors of its own."""

    def __init__(self, make_scorer: MakeScorer) -> None:
        logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
        self._make_scorer = cast(MakeScorer, partial(_NodeScorer, make_scorer))
        self._runner: ScanRunner | None = None
        self._saved: dict[Target, SavedSite] = {}
        self._places = count()

    async def scan(self, order: Order) -> WholeScan | SitelensError:
        """An error that every site would meet is returned, so that it arrives as it was raised."""
        work, runner = order.work, self._runner or self._start()
        pages = {visit.position: Visited(visit) for visit, _ in order.stored}
        bodies = {visit.position: body for visit, body in order.stored if body}

        async def stored_body(visit: Visit) -> Fetched:
            return bodies[visit.position]

        visits = [visit for visit, _ in order.stored]
        earlier = Earlier(visits, stored_body, order.crawl, complete=work.rescore)
        events = runner.events(work.target, work.settings, (1, next(self._places)), earlier)
        if order.saved:
            self._saved[work.target] = order.saved
        try:
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, Visited):
                        # Only the first news of a page brings its body.
                        before = pages.get(event.visit.position, event)
                        pages[event.visit.position] = Visited(
                            event.visit, event.fetched or before.fetched
                        )
                    elif isinstance(event, Conclusion):
                        conclusion = event
        except SitelensError as error:
            return error
        finally:
            self._saved.pop(work.target, None)
        made = runner.provenance(work.settings, conclusion.judgement)
        return await asyncio.to_thread(
            WholeScan.of, pages.values(), conclusion, made, work.settings
        )

    def _start(self) -> ScanRunner:
        """These belong to the actor's event loop, in which `__init__` doesn't run."""
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(SITES_IN_FLIGHT))
        folder = home()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        crawler = Crawler(look_up=lambda target, _: self._saved[target])
        batcher = Batcher(self._make_scorer, folder, lambda _: None)
        self._scoring = asyncio.create_task(batcher.run())
        self._runner = ScanRunner(folder, crawler, Extractors(), batcher)
        return self._runner


class Models:
    """A node's one scorer, which all of its scanners share."""

    def __init__(self, make_scorer: MakeScorer, cores: int) -> None:
        # Ray allows one thread for each core that is reserved. Torch is yet to be imported.
        os.environ["OMP_NUM_THREADS"] = str(cores)
        self._make_scorer = make_scorer
        self._loaded: tuple[Settings, TextScorer] | None = None

    def scores(
        self, settings: Settings, texts: Sequence[str], language: str, cost: Cost
    ) -> tuple[list[Scores], str, int]:
        """The scores, the scorer's description and its batch size. No texts only loads it."""
        if self._loaded is None or self._loaded[0] != settings:
            self._loaded = (settings, self._make_scorer(settings, home(), lambda _: None))
        scorer = self._loaded[1]
        if not texts:
            scorer.load()
        found = scorer.scores(texts, language, cost) if texts else []
        return found, scorer.description(language), scorer.batch_size()


def models_on(node: dict[str, Any], make_scorer: MakeScorer) -> ActorHandle:
    """The node's `Models`, started by whoever asks first."""
    resources = node["Resources"]
    return (
        ray.remote(Models)
        .options(
            name=f"models-{node['NodeID']}",
            get_if_exists=True,
            num_cpus=0,
            num_gpus=min(1, resources.get("GPU", 0)),
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            max_restarts=MAX_RESTARTS,
            max_task_retries=-1,
        )
        .remote(make_scorer, max(1, int(resources["CPU"])))
    )


class _NodeScorer:
    """Stands for a `TextScorer`, and hands what needs a model to the node that it runs on."""

    def __init__(
        self, make_scorer: MakeScorer, settings: Settings, folder: Path, progress: Progress
    ) -> None:
        here = ray.get_runtime_context().get_node_id()
        node = next(node for node in ray.nodes() if node["NodeID"] == here)
        self._models, self._settings = models_on(node, make_scorer), settings
        self._own = make_scorer(settings, folder, progress)
        self._description, self._batch_size = "", 1

    def description(self, language: str) -> str:
        return self._description

    def batch_size(self) -> int:
        return self._batch_size

    def load(self) -> None:
        self.scores([], ENGLISH, Cost.PAIR)

    def scores(self, texts: Sequence[str], language: str, cost: Cost) -> list[Scores]:
        if cost == Cost.WORDS:
            return self._own.scores(texts, language, cost)
        try:
            answer = ray.get(self._models.scores.remote(self._settings, texts, language, cost))
        except RayTaskError as error:
            raise error.cause from error
        found, self._description, self._batch_size = answer
        return found
