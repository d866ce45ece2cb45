"""Clusters and WARC files. Each run uses a new data folder, and every server is on loopback.

    python bench/scale.py CORPUS cluster rate writer warc [--themes PAGES] [--stand-in]

cluster  a head and two nodes give the local worker's verdicts, also if a node or the driver dies
rate     sites a second on a local Ray, beside the local worker on the same cores
writer   the driver and its writer alone, with recorded results replayed; and the disk per page
warc     wget's WARC gives the live verdicts; time and memory for a file and for ten times it
"""

import argparse
import asyncio
import hashlib
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from serve_sites import serving

from sitelens import api
from sitelens.core.cluster.connection import connected
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.scan import Conclusion, JobSource, Provenance, State, Visited
from sitelens.core.service.preferences import data_folder, open_store
from sitelens.core.service.warcs import submit_warcs
from sitelens.core.settings import Settings
from sitelens.core.store import progress, queueing
from sitelens.core.store.whole_scans import WholeScan
from sitelens.core.worker.fingerprint import method_fingerprint

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from clusters import driver_of, ray_cluster, stand_in_scores
from warcs import wget

Rows = list[dict[str, str]]
Verdicts = dict[str, tuple[str, float | None]]


@contextmanager
def new_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            SITELENS_HOME=folder, SITELENS_ALLOW_PRIVATE="127.3.0.0/16", SITELENS_DELAY="0"
        )
        try:
            yield
        finally:
            api.stop_worker()


def served(options: argparse.Namespace, count: int, **more: object) -> Any:
    fixed = {"port": options.port, "llm_share": options.llm_share, "themes": options.themes}
    return serving(options.corpus, count=count, **fixed, **more)


def submit(rows: Rows, **settings: Any) -> int:
    return api.submit([row["url"] for row in rows], api.load_settings(**settings), rescan=True)


def verdicts(job_id: int) -> Verdicts:
    api.wait(job_id)
    # Texts are batched differently from run to run, which moves a score's last digits.
    return {r.site: (r.verdict, r.margin and round(r.margin, 2)) for r in api.results(job_id)}


def agreement(found: Verdicts, expected: Verdicts) -> str:
    same = sum(found.get(site, (None,))[0] == each[0] for site, each in expected.items())
    exact = sum(found.get(site) == each for site, each in expected.items())
    return f"{same} of {len(expected)} verdicts the same, {exact} with the same margin"


def until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.05)


def cluster(options: argparse.Namespace) -> None:
    with served(options, options.sites, latency=0.1) as rows:
        with new_home():
            expected = verdicts(submit(rows))
        print("local worker:", dict(Counter(str(verdict) for verdict, _ in expected.values())))
        with ray_cluster() as nodes:
            for mishap in (None, "driver", "node"):
                with new_home():
                    job_id = submit(rows, ray=nodes.address)
                    note = _kill(mishap, job_id, nodes) if mishap else "undisturbed"
                    found = agreement(verdicts(job_id), expected)
                    with open_store().read_transaction() as db:
                        (stored,) = db.execute("SELECT count(*) FROM scans").fetchone()
                    print(f"cluster, {note}: {found}; {stored} scans stored", flush=True)


def _kill(what: str, job_id: int, nodes: Any) -> str:
    until(lambda: 2 * (job := api.job(job_id)).done >= job.total or not job.active)
    done = api.job(job_id).done
    if what == "node":
        nodes.kill_node()
    else:
        driver_of(data_folder()).kill()
        until(lambda: api.job(job_id).state == State.INTERRUPTED)
        api.resume(job_id)
    return f"{what} killed after {done} sites"


def rate(options: argparse.Namespace) -> None:
    """Ray's start is a fixed cost, so the rate is also given from the first request on."""
    seconds = {}
    for name, address in (("local worker", ""), ("local Ray", "local")):
        with new_home(), served(options, options.sites, log=(log := data_folder() / "log")) as rows:
            began = time.monotonic()
            job_id = submit(rows, ray=address)
            until(lambda: log.exists() and log.stat().st_size)
            crawling = time.monotonic()
            api.wait(job_id)
            seconds[name] = (time.monotonic() - began, time.monotonic() - crawling)
        print(f"{name}: {len(rows)} sites in {seconds[name][0]:.1f} s", flush=True)
    whole, running = (local / ray for local, ray in zip(*seconds.values(), strict=True))
    print(f"Ray's rate is {whole:.0%} of the worker's in all, and {running:.0%} once started")


class Replayer:
    """A scanner that answers at once with a recorded scan, under digests of its own."""

    def __init__(self, recorded: list[WholeScan]) -> None:
        self._recorded = recorded

    async def scan(self, order: Any) -> WholeScan:
        number = order.work.scan_id
        scan, visits = self._recorded[number % len(self._recorded)], []

        def own(digest: str | None) -> str | None:
            return digest and hashlib.sha256(f"{number}{digest}".encode()).hexdigest()

        for visit in scan.visits:
            digests = {name: own(visit.row[name]) for name in visit.row if name.endswith("sha256")}
            bodies = [(own(digest), body) for digest, body in visit.bodies]
            visits.append(replace(visit, row=visit.row | digests, bodies=bodies))
        crawl = scan.conclusion.crawl and replace(
            scan.conclusion.crawl, site=order.work.target.site
        )
        return replace(scan, visits=visits, conclusion=replace(scan.conclusion, crawl=crawl))


def _record(job_id: int, settings: Settings) -> list[WholeScan]:
    api.wait(job_id)
    store, recorded, pages = open_store(), [], Counter[tuple[str, str]]()
    for scan in (api.get_scan(result.scan_id) for result in api.results(job_id)):
        visits = [
            Visited(visit, progress.fetched(store, scan.scan_id, visit) if visit.sha256 else None)
            for visit in scan.pages
        ]
        made = Provenance(method_fingerprint(store.folder), scan.models, scan.scorer)
        conclusion = Conclusion(scan.judgement, scan.crawl, len(visits), reusable=True)
        recorded.append(WholeScan.of(visits, conclusion, made, settings))
        pages[scan.verdict, "sites"] += 1
        pages[scan.verdict, "pages"] += scan.funnel.web_pages
    for dropped in (False, True):
        visits = [
            visit for scan in recorded if scan.pages_dropped == dropped for visit in scan.visits
        ]
        fetched = sum(visit.row["sha256"] is not None for visit in visits)
        size = sum(len(body) for visit in visits for _, body in visit.bodies[:1])
        size += sum(
            len(v) for visit in visits for v in visit.row.values() if isinstance(v, str | bytes)
        )
        print(f"a page that is {'not ' * dropped}kept: {size / max(1, fetched) / 1000:.1f} KB")
    print("recorded:", ", ".join(f"{n} {what} {v}" for (v, what), n in sorted(pages.items())))
    return recorded


def writer(options: argparse.Namespace) -> None:
    settings = Settings(keep_pages=options.keep_pages)
    with new_home(), served(options, 30) as rows:
        recorded = _record(submit(rows), settings)
    with new_home(), connected("local"):
        import ray

        from sitelens.core.cluster.driver import Driver

        async def resolver(host: str) -> list[str]:
            return []

        store, count = open_store(), options.replays
        targets = (parse_target(f"site-{n}.example") for n in range(count))
        job_id = queueing.create_job(store, targets, settings, "replay", JobSource(), None)
        scanners = [ray.remote(Replayer).options(num_cpus=0).remote(recorded)]
        ray.get(ray.remote(lambda: None).remote())
        memory: list[int] = []
        with store.kept_open(), _sampling(memory, [psutil.Process()], "uss"):
            began, cpu = time.monotonic(), time.process_time()
            asyncio.run(Driver(store, job_id, scanners, resolver).run())
            seconds, cpu = time.monotonic() - began, time.process_time() - cpu
        assert api.job(job_id).done == count
        fifths = [max(memory[len(memory) * n // 5 :][: len(memory) // 5 + 1]) for n in range(5)]
        print(
            f"{count:,} sites: {count / seconds:.0f} a second, {count / cpu:.0f} for each second of"
            f" the driver's processor time; {api.disk_use() / count / 1000:.1f} KB a site on disk;"
            f" peak MB in each fifth of the run: {[each >> 20 for each in fifths]}"
        )


@contextmanager
def _sampling(found: list[int], processes: list[psutil.Process], kind: str) -> Iterator[None]:
    stop = threading.Event()

    def sample() -> None:
        while not stop.wait(0.5):
            with suppress(psutil.Error):
                found.append(sum(getattr(each.memory_full_info(), kind) for each in processes))

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def warc(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with served(options, options.warc_sites) as rows, new_home():
            live = verdicts(submit(rows))
            saved = wget([row["url"] for row in rows], Path(scratch), whole_sites=True)
        with new_home():
            print("wget's WARC:", agreement(verdicts(submit_warcs([saved]).job_id), live))
        for copies in (1, 10):
            _time_warc(_multiplied(saved, copies))


def _multiplied(saved: Path, copies: int) -> Path:
    """The same pages under more hosts, so that every copy is more sites to judge."""
    from warcio.archiveiterator import ArchiveIterator
    from warcio.warcwriter import WARCWriter

    path = saved.with_name(f"{copies}.warc.gz")
    with path.open("wb") as out:
        for copy in range(copies):
            with saved.open("rb") as file:
                for record in ArchiveIterator(file):
                    if record.rec_type == "response":
                        _, _, host, rest = record.rec_headers["WARC-Target-URI"].split("/", 3)
                        name = f"{host.partition(':')[0]}.copy-{copy}.example"
                        record.rec_headers["WARC-Target-URI"] = f"http://{name}/{rest}"
                        WARCWriter(out, gzip=True).write_record(record)
    return path


def _time_warc(path: Path) -> None:
    with new_home():
        api.score_texts(["This text only sees to it that the models are loaded. " * 30])
        worker = psutil.Process(int((data_folder() / "worker.pid").read_text()))
        processes, memory = [psutil.Process(), worker], []
        with _sampling(memory, processes, "uss"):
            began = time.monotonic()
            queued = submit_warcs([path])
            indexed = time.monotonic() - began
            api.wait(queued.job_id)
            seconds = time.monotonic() - began
        print(
            f"{path.stat().st_size / 1e6:.0f} MB, {queued.sites} sites: {seconds:.1f} s, of which"
            f" {indexed:.1f} s to index; peak {max(memory, default=0) >> 20} MB with the worker",
            flush=True,
        )


def main() -> None:
    parts = {part.__name__: part for part in (cluster, rate, warc, writer)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--themes", type=Path, help="real pages, whose markup wraps the posts")
    parser.add_argument("--stand-in", action="store_true", help="score without the models")
    parser.add_argument("--sites", type=int, default=60)
    parser.add_argument("--warc-sites", type=int, default=12)
    parser.add_argument("--replays", type=int, default=100_000)
    parser.add_argument("--keep-pages", choices=["all", "uncleared"], default="uncleared")
    parser.add_argument("--llm-share", type=float, default=0.2)
    parser.add_argument("--port", type=int, default=8771)
    options = parser.parse_args()
    with stand_in_scores() if options.stand_in else nullcontext():
        for name in parts:  # The writer comes last, because it brings Ray into this process.
            if name in options.parts:
                parts[name](options)


if __name__ == "__main__":
    main()
