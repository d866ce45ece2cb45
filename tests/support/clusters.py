"""A real Ray cluster on loopback: a head that takes no work, and worker nodes that can be killed.

It runs in a process of its own, because Ray reads its variables when it is imported.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from huggingface_hub import constants

from sitelens.core.cluster.connection import HOME_VARIABLES, private_variables
from sitelens.core.worker import process

SUPPORT = Path(__file__).parent
# Run as a module's function, so that the nodes can import the stand-in scorer by its name.
CHEAP_WORKER = (sys.executable, "-c", "import cheap_worker as w; w.main(w.CheapScorer)")
QUICK_TO_NOTICE = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "500"}


class Cluster:
    def __init__(self, child, node_home):
        self._child, self.node_home = child, node_home
        self.address = self._answer()

    @property
    def processes(self):
        return psutil.Process(self._child.pid).children(recursive=True)

    def kill_node(self):
        print(file=self._child.stdin, flush=True)
        self._answer()

    def _answer(self):
        return next(line for line in self._child.stdout if line.startswith("ready ")).split()[1]


@contextmanager
def stand_in_scores():
    """For a worker that is started inside this, and for any node that it uses."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(SUPPORT), prepend=os.pathsep)
        patch.setattr(process, "COMMAND", CHEAP_WORKER)
        yield


@contextmanager
def ray_cluster(nodes=2, cores=1):
    """A worker that is started inside this can reach the cluster."""
    with TemporaryDirectory(prefix="sl") as scratch, pytest.MonkeyPatch.context() as patch:
        private = private_variables(Path(scratch))
        for name in private.keys() - set(HOME_VARIABLES):
            patch.setenv(name, private[name])
        node_home = Path(scratch, "data")
        on_nodes = {"SITELENS_HOME": str(node_home), "HF_HUB_CACHE": constants.HF_HUB_CACHE}
        with subprocess.Popen(
            [sys.executable, __file__, str(nodes), str(cores)],
            env=os.environ | private | QUICK_TO_NOTICE | on_nodes,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as child:
            try:
                yield Cluster(child, node_home)
            finally:
                child.stdin.close()
                child.wait(120)


def driver_of(home):
    """The Ray driver that this data folder's worker has started."""
    worker = psutil.Process(int((home / "worker.pid").read_text()))
    return next(each for each in worker.children() if "sitelens.core.cluster" in each.cmdline())


def _serve(nodes, cores):
    from ray.cluster_utils import Cluster

    head = {"num_cpus": 0, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    workers = [cluster.add_node(num_cpus=cores) for _ in range(nodes)]
    print("ready", cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(workers.pop(), allow_graceful=False)
        print("ready", cluster.address, flush=True)
    cluster.shutdown()


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
