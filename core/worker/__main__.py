"""`python -m sitelens.core.worker`, which `process.start` runs."""

import asyncio
import logging
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from sitelens.core.errors import SitelensError
from sitelens.core.worker.process import Life, set_status

if TYPE_CHECKING:
    from sitelens.core.worker.scorer import MakeScoring

NICENESS = 15


def main(make_scoring: "MakeScoring | None" = None) -> NoReturn:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    status = 1
    try:
        life = Life()  # Before the slow imports: whoever started us is waiting for it.
        _give_way()
        asyncio.new_event_loop().run_until_complete(_serve(life, make_scoring))
        status = 0
    except SitelensError as error:
        set_status(str(error), fatal=True)
    except BaseException:
        logging.exception("The worker failed")
    # A thread in the middle of a download or a batch would hold up an ordinary exit.
    os._exit(status)


def _give_way() -> None:
    """The models keep every core busy, and the analyst's clicks must come first."""
    with suppress(AttributeError, OSError):  # Windows has neither, and macOS only the first.
        os.nice(NICENESS)
        # Linux shares time between sessions before it looks at a process's own niceness.
        if os.getsid(0) == os.getpid():
            Path("/proc/self/autogroup").write_text(str(NICENESS))


async def _serve(life: Life, make_scoring: "MakeScoring | None") -> None:
    from sitelens.core.crawl.crawler import Crawler
    from sitelens.core.scoring import Scoring
    from sitelens.core.store.database import connected
    from sitelens.core.worker.loop import Worker
    from sitelens.core.worker.readers import Readers
    from sitelens.core.worker.scorer import Scorer

    # While one connection stays open, closing another doesn't fold the log into the database.
    with connected(), closing(Readers()) as readers:
        async with Crawler() as crawler:
            await Worker(life, crawler, readers, Scorer(make_scoring or Scoring)).run()


if __name__ == "__main__":
    main()
