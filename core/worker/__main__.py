"""`python -m sitelens.core.worker`, which `WorkerProcess.start` runs."""

import asyncio
import logging
import os
from contextlib import closing
from typing import TYPE_CHECKING, NoReturn

from sitelens.core.errors import SitelensError
from sitelens.core.settings import home
from sitelens.core.worker.process import WorkerLock, WorkerProcess

if TYPE_CHECKING:
    from sitelens.core.worker.batches import MakeScorer


def main(make_scorer: "MakeScorer | None" = None) -> NoReturn:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    process, status = WorkerProcess(home()), 1
    try:
        lock = WorkerLock(process)  # Before the slow imports, for whoever started us waits for it.
        asyncio.new_event_loop().run_until_complete(_serve(process, lock, make_scorer))
        status = 0
    except SitelensError as error:
        process.set_status(str(error), fatal=True)
    except BaseException:
        logging.exception("The worker failed")
    # A thread in the middle of a download or a batch would hold up an ordinary exit.
    os._exit(status)


async def _serve(
    process: WorkerProcess, lock: WorkerLock, make_scorer: "MakeScorer | None"
) -> None:
    from sitelens.core.crawl.crawler import Crawler
    from sitelens.core.pipeline.scores import TextScorer
    from sitelens.core.store.database import Store
    from sitelens.core.worker.attendants import Attendants
    from sitelens.core.worker.batches import Batcher
    from sitelens.core.worker.extractors import Extractors
    from sitelens.core.worker.loop import Worker
    from sitelens.core.worker.runner import ScanRunner

    store = Store(process.folder)
    with store.kept_open(), closing(Extractors()) as extractors:
        async with Crawler() as crawler:
            batcher = Batcher(make_scorer or TextScorer, store.folder, process.set_status)
            runner = ScanRunner(store.folder, crawler, extractors, batcher)
            attendants = Attendants(store, make_scorer or TextScorer)
            await Worker(store, process, lock, runner, attendants).run()


if __name__ == "__main__":
    main()
