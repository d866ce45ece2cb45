"""`python -m sitelens.core.worker`, which `WorkerProcess.start` runs."""

import asyncio
import logging
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from sitelens.core.errors import SitelensError
from sitelens.core.settings import home
from sitelens.core.worker.process import WorkerLock, WorkerProcess

if TYPE_CHECKING:
    from sitelens.core.worker.batches import MakeScorer

NICENESS = 15


def main(make_scorer: "MakeScorer | None" = None) -> NoReturn:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    process, status = WorkerProcess(home()), 1
    try:
        lock = WorkerLock(process)  # Before the slow imports, for whoever started us waits for it.
        _lower_priority()
        asyncio.new_event_loop().run_until_complete(_serve(process, lock, make_scorer))
        status = 0
    except SitelensError as error:
        process.set_status(str(error), fatal=True)
    except BaseException:
        logging.exception("The worker failed")
    # A thread in the middle of a download or a batch would hold up an ordinary exit.
    os._exit(status)


def _lower_priority() -> None:
    """The models keep every core busy, and the analyst's clicks must come first."""
    with suppress(AttributeError, OSError):  # Windows has neither, and macOS only the first.
        os.nice(NICENESS)
        # Linux shares time between sessions before it looks at a process's own niceness.
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text(str(NICENESS))


async def _serve(
    process: WorkerProcess, lock: WorkerLock, make_scorer: "MakeScorer | None"
) -> None:
    from sitelens.core.crawl.crawler import Crawler
    from sitelens.core.pipeline.scores import TextScorer
    from sitelens.core.store.database import Store
    from sitelens.core.worker.batches import Batcher
    from sitelens.core.worker.extractors import Extractors
    from sitelens.core.worker.loop import Worker

    store = Store(process.folder)
    # While one connection stays open, closing another doesn't fold the log into the database.
    with store.connected(), closing(Extractors()) as extractors:
        async with Crawler() as crawler:
            await Worker(store, lock, crawler, extractors, Batcher(make_scorer or TextScorer)).run()


if __name__ == "__main__":
    main()
