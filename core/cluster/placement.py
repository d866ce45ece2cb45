"""Checking that a cluster's nodes run the same Sitelens, and asking Ray for scanners on them."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.actor import ActorHandle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sitelens.core.cluster.nodes import MAX_RESTARTS, Scanner, models_on
from sitelens.core.errors import WorkerError
from sitelens.core.settings import home
from sitelens.core.worker.batches import MakeScorer
from sitelens.core.worker.fingerprint import CODE_FOLDER, method_fingerprint
from sitelens.core.worker.loop import SITES_IN_FLIGHT

CORES_PER_SCANNER = 4  # One crawls, two extract, and one is its share of the models.
# So small that a lost node's scanners fit on any other, and yet none goes where there are no CPUs.
SCANNER_CPUS = 0.01


@dataclass(frozen=True)
class Scanners:
    actors: list[ActorHandle]
    models: list[ActorHandle]
    """Held here, so that they outlive any one scanner."""


def start_scanners(make_scorer: MakeScorer, folder: Path) -> Scanners:
    nodes = checked_nodes(folder)
    models = [models_on(node, make_scorer) for node in nodes]
    scanner = ray.remote(Scanner)
    actors = [
        scanner.options(
            num_cpus=SCANNER_CPUS,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True),
            max_concurrency=SITES_IN_FLIGHT,
            max_restarts=MAX_RESTARTS,
            max_task_retries=-1,
        ).remote(make_scorer)
        for node in nodes
        for _ in range(math.ceil(node["Resources"]["CPU"] / CORES_PER_SCANNER))
    ]
    return Scanners(actors, models)


def checked_nodes(folder: Path) -> list[dict[str, Any]]:
    """The nodes that can take work. One that would judge a site differently is refused."""
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not nodes:
        raise WorkerError("The Ray cluster has no node with a CPU to spare; start one and resume.")

    # Nested, so that Ray sends its code, and it can run where Sitelens is missing.
    @ray.remote(num_cpus=0)
    def describe() -> tuple[str, str] | None:
        try:
            from sitelens.core.cluster.placement import this_machine
        except ImportError:
            return None
        return this_machine()

    on_each = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes]
    answers = ray.get([describe.options(scheduling_strategy=on).remote() for on in on_each])
    for node, answer in zip(nodes, answers, strict=True):
        name = f"The Ray node {node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
        if answer is None or answer[0] != _version():
            raise WorkerError(f"{name} lacks this version of Sitelens; install it on every node.")
        if answer[1] != method_fingerprint(folder):
            raise other_classifiers(name)
    return nodes


def other_classifiers(node: str) -> WorkerError:
    return WorkerError(
        f"{node} has other classifiers than this machine; give every node the same files in the"
        " models folder of its data folder."
    )


def this_machine() -> tuple[str, str]:
    return _version(), method_fingerprint(home())


def _version() -> str:
    """Of the code itself, since two checkouts can share a version number."""
    files = sorted(CODE_FOLDER.rglob("*.py"), key=Path.as_posix)
    return hashlib.sha256("".join(path.read_text("utf-8") for path in files).encode()).hexdigest()
