"""`python -m sitelens.core.cluster`, which `worker.ray_process` runs.

Ray gets a process of its own, because it reads its variables once and may end the process that it
is in. The task comes on standard input, and the process ends when that is closed.
"""

import asyncio
import logging
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress

from sitelens.core.cluster.connection import connected
from sitelens.core.errors import SitelensError
from sitelens.core.settings import home
from sitelens.core.worker.process import WorkerProcess
from sitelens.core.worker.ray_process import DriveJob, IndexWarcs


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    # Standard output carries only the reason for a failure, and Ray prints there.
    report = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    task = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # We may have inherited it ignored.
    threading.Thread(target=_stop_when_input_ends, daemon=True).start()
    status = 1
    try:
        with connected(task.address):
            try:
                _drive(task) if isinstance(task, DriveJob) else _index(task)
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # Let Ray shut down in peace.
        status = 0
    except SitelensError as error:
        logging.exception("The work on the cluster stopped")
        print(error, file=report, flush=True)
    except KeyboardInterrupt:
        pass
    except BaseException:
        logging.exception("The driver failed")
    os._exit(status)


def _stop_when_input_ends() -> None:
    with suppress(OSError):
        os.read(0, 1)
    signal.raise_signal(signal.SIGINT)


def _drive(task: DriveJob) -> None:
    from sitelens.core.cluster.driver import Driver
    from sitelens.core.cluster.placement import start_scanners
    from sitelens.core.store.database import Store

    store = Store(home())
    scanners = start_scanners(task.make_scorer, store.folder)
    nodes = len(scanners.models)
    WorkerProcess(store.folder).set_status(f"Scanning on {nodes} Ray node{'s' * (nodes != 1)}")
    with store.kept_open():
        asyncio.run(Driver(store, task.job_id, scanners.actors).run())


def _index(task: IndexWarcs) -> None:
    from sitelens.core.cluster.placement import checked_nodes
    from sitelens.core.cluster.warc_index import places_by_site
    from sitelens.core.crawl.warc.index import WarcIndex

    checked_nodes(home())
    WarcIndex(task.folder).build(places_by_site(task.files))


if __name__ == "__main__":
    main()
