"""A job's driver: it sends each site to its server's scanner, and alone stores the results."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, TypeVar

from ray.actor import ActorHandle

from sitelens.core.cluster.nodes import Order
from sitelens.core.cluster.placement import other_classifiers
from sitelens.core.crawl.http.guard import Resolver, literal_address, system_resolver
from sitelens.core.crawl.http.pacing import server_key
from sitelens.core.crawl.warc.index import look_up
from sitelens.core.errors import InputError, SitelensError
from sitelens.core.store import progress
from sitelens.core.store.database import Store
from sitelens.core.store.progress import Assignment
from sitelens.core.store.scans import get_scan
from sitelens.core.store.whole_scans import WholeScan, release_all, store_whole
from sitelens.core.worker.fingerprint import method_fingerprint
from sitelens.core.worker.loop import SITES_IN_FLIGHT

T = TypeVar("T")
TICK_SECONDS = 0.1
SENT_AHEAD = 2 * SITES_IN_FLIGHT  # To each scanner, so that an uneven share leaves none idle.


class Driver:
    def __init__(
        self,
        store: Store,
        job_id: int,
        scanners: Sequence[ActorHandle],
        resolver: Resolver = system_resolver,
    ) -> None:
        self._database, self._job_id = store, job_id
        self._scanners, self._resolver = scanners, resolver
        self._method = method_fingerprint(store.folder)
        self._store_thread = ThreadPoolExecutor(1)
        self._running: dict[int, asyncio.Task[WholeScan]] = {}

    async def run(self) -> None:
        """Return once the job is done, paused or cancelled."""
        await self._store(release_all, self._job_id)
        try:
            while self._job_id in await self._store(progress.active_jobs):
                room = SENT_AHEAD * len(self._scanners) - len(self._running)
                for work in await self._store(progress.claim, self._job_id, room):
                    self._running[work.scan_id] = asyncio.create_task(self._scan(work))
                if not await self._store_finished():
                    await asyncio.sleep(TICK_SECONDS)
            await self._store_finished()
        finally:
            for task in self._running.values():
                task.cancel()
            await asyncio.gather(*self._running.values(), return_exceptions=True)
            await self._store(release_all, self._job_id)

    async def _store_finished(self) -> int:
        """Whatever has finished is stored before any failure is raised."""
        ended = [scan_id for scan_id, task in self._running.items() if task.done()]
        tasks = {scan_id: self._running.pop(scan_id) for scan_id in ended}
        finished = [(key, task.result()) for key, task in tasks.items() if not task.exception()]
        if finished:
            await self._store(store_whole, finished)
        for task in tasks.values():
            task.result()
        return len(finished)

    async def _scan(self, work: Assignment) -> WholeScan:
        server = hashlib.sha256((await self._server(work)).encode()).digest()
        scanner = self._scanners[int.from_bytes(server) % len(self._scanners)]
        answer = await scanner.scan.remote(await self._order(work))
        if isinstance(answer, SitelensError):
            raise answer
        if answer.made.method != self._method:  # A node that joined after the job began.
            raise other_classifiers("A Ray node")
        return answer

    async def _server(self, work: Assignment) -> str:
        """Equal for scans that must be paced together. The node resolves and vets the name anew."""
        target = work.target
        if target.warc or work.rescore:
            return target.site
        if work.settings.source != "live":
            return work.settings.source
        if literal := literal_address(target.host):
            return server_key(target.host, [literal])
        addresses = []
        with suppress(OSError, UnicodeError):
            addresses = [ip_address(found) for found in await self._resolver(target.host)]
        return server_key(target.host, addresses)

    async def _order(self, work: Assignment) -> Order:
        saved = None
        if work.target.warc and not work.rescore:
            saved = await asyncio.to_thread(look_up, work.target, work.settings.seed)
        if work.has_pages or work.rescore:
            with suppress(InputError):  # It has just been deleted, and its result will be dropped.
                return Order(work, *await self._store(_stored_pages, work.scan_id), saved)
        return Order(work, saved=saved)

    async def _store(self, function: Callable[..., T], *arguments: Any) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._store_thread, function, self._database, *arguments)


def _stored_pages(store: Store, scan_id: int) -> tuple[Any, Any]:
    scan = get_scan(store, scan_id)
    bodies = [progress.fetched(store, scan_id, v) if v.sha256 else None for v in scan.pages]
    return tuple(zip(scan.pages, bodies, strict=True)), scan.crawl
