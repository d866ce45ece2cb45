"""Running one scan with a process's crawler, extractors and models. It knows no store."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from pathlib import Path

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.errors import SitelensError
from sitelens.core.pipeline.scan import Tools, scan_site
from sitelens.core.pipeline.visits import Earlier
from sitelens.core.profiles.models import profile, profile_for, variants
from sitelens.core.profiles.tokens import tokenizer
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.scan import Conclusion, Interim, Provenance, Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import ENGLISH, Judgement, Verdict
from sitelens.core.settings import Settings
from sitelens.core.worker.batches import Batcher, Rank
from sitelens.core.worker.extractors import Extractors
from sitelens.core.worker.fingerprint import method_fingerprint

log = logging.getLogger(__name__)


async def _nothing_stored(visit: Visit) -> Fetched:
    raise LookupError(visit.url)


FRESH = Earlier((), _nothing_stored, None, complete=False)


class ScanRunner:
    def __init__(
        self, folder: Path, crawler: Crawler, extractors: Extractors, batcher: Batcher
    ) -> None:
        self.crawler, self.batcher = crawler, batcher
        self._folder, self._extractors = folder, extractors
        self._tokenizer_lock, self._has_tokenizer = asyncio.Lock(), False
        self.method = method_fingerprint(folder)

    def method_changed(self) -> bool:
        """Whether the classifiers have been replaced since this was last asked."""
        before, self.method = self.method, method_fingerprint(self._folder)
        return before != self.method

    def provenance(self, settings: Settings, judgement: Judgement) -> Provenance:
        language = judgement.language or ENGLISH
        added = (
            profile(variant.profile)
            for variant in variants().values()
            if variant.prefix
            and any(name.startswith(variant.prefix) for name in judgement.decisions)
        )
        models = {
            name: revision
            for each in (profile_for(language), *added)
            for name, revision in each.revisions.items()
        }
        return Provenance(self.method, models, self.batcher.description(settings, language))

    async def events(
        self, target: Target, settings: Settings, rank: Rank, earlier: Earlier = FRESH
    ) -> AsyncGenerator[Visited | Interim | Conclusion, None]:
        """A scan's events. A bug that this site meets concludes it as our own error.

        A `SitelensError` is raised, since every other site would meet it too.
        """
        try:
            tools = await self._tools(settings, rank)
            async with aclosing(scan_site(target, settings, tools, earlier)) as events:
                async for event in events:
                    yield event
        except SitelensError:
            raise
        except Exception as error:
            yield self.failure(target, error)

    def failure(self, target: Target, error: Exception) -> Conclusion:
        log.error("The scan of %s failed", target.site, exc_info=error)
        reason = (
            f"Sitelens itself failed ({type(error).__name__}), which says nothing of the site."
            " If it fails again, please report it with worker.log from the data folder."
        )
        judgement = Judgement(Verdict.ERROR, reason, remedies=(Remedy.TRY_AGAIN,))
        return Conclusion(judgement, None, None, reusable=False)

    async def _tools(self, settings: Settings, rank: Rank) -> Tools:
        # The extractors count tokens, and a failure to download must not look like a bad page.
        async with self._tokenizer_lock:  # Or every running site would load its own.
            if not self._has_tokenizer:
                await asyncio.to_thread(tokenizer)
                self._has_tokenizer = True
        if settings.depth == "full":  # A quick scan may never need the models.
            self.batcher.warm(settings)
        classifiers = load_classifiers(self._folder)
        return Tools(
            self.crawler,
            partial(self._extractors.extract, strict=settings.strict),
            partial(self.batcher.score, settings=settings, rank=rank),
            classifiers,
        )
