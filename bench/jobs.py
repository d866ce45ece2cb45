"""Jobs at full size, through the real worker and models. Each part uses a new data folder.

    python bench/jobs.py PATH/TO/serve-sites site batch hosts kills store

site    a 20-page site with the models loaded: time, and peak memory of all the processes
batch   pages a second of a list of new text, beside the scorer alone on the same texts
hosts   memory over a job of many hosts, whose sites repeat so that the score cache carries it
kills   the worker is killed at random moments: nothing may be lost, repeated or corrupt
store   loading a job's results, beside SQLite fetching the bare rows
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from statistics import median

import psutil

from sitelens import api
from sitelens.core.intake.targets import parse_target
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.records.scan import Conclusion, JobSource
from sitelens.core.records.verdict import Decision, Judgement, Verdict
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import home
from sitelens.core.store import jobs, progress
from sitelens.core.worker.batches import BATCH

WARM_UP = "This sentence is here only so that the models are loaded before any timing starts. " * 9


@contextmanager
def new_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SITELENS_HOME=folder, SITELENS_ALLOW_PRIVATE="127.1.0.0/16")
        try:
            yield
        finally:
            api.stop_worker()


@contextmanager
def served(options: argparse.Namespace, count: int, *more: str) -> Iterator[list[dict[str, str]]]:
    command = [sys.executable, options.server, f"--count={count}", f"--port={options.port}", *more]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield list(islice(csv.DictReader(server.stdout or ()), count))
        finally:
            server.terminate()


def repeating(options: argparse.Namespace) -> list[str]:
    with served(options, options.distinct) as sites:
        return [f"--site={site['site']}" for site in sites]


def worker() -> psutil.Process:
    return psutil.Process(int((home() / "worker.pid").read_text()))


def megabytes() -> float:
    """Resident in the worker, its children and this process, which stands for the command."""
    total = 0
    for process in (worker(), *worker().children(recursive=True), psutil.Process()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def watch(sites: Sequence[dict[str, str]]) -> tuple[int, float, list[tuple[float, float]]]:
    """Run a job. Gives its ID, its seconds, and samples of its progress with the memory in use."""
    began = time.perf_counter()
    job_id = api.submit([site["url"] for site in sites])
    samples = [(job.progress, megabytes()) for job in api.follow(job_id)]
    return job_id, time.perf_counter() - began, samples


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def site(options: argparse.Namespace) -> None:
    with new_home(), served(options, 3) as sites:
        print(f"Worker and models ready in {timed(lambda: api.score_texts(WARM_UP)):.1f} s")
        for one in sites:
            job_id, seconds, samples = watch([one])
            (result,) = api.results(job_id)
            print(
                f"{one['label']} site by {one['discovery']}: {result.verdict},"
                f" {result.pages_scored} pages in {seconds:.1f} s,"
                f" peak {max(used for _, used in samples):,.0f} MB"
            )


def batch(options: argparse.Namespace) -> None:
    with new_home(), served(options, options.batch) as sites:
        api.score_texts(WARM_UP)
        job_id, seconds, samples = watch(sites)
        scans = [api.get_scan(result.scan_id) for result in api.results(job_id)]
    texts = [visit.text for scan in scans for visit in scan.pages if visit.scores]
    with new_home():
        scoring = TextScorer(api.load_settings(), home())
        scoring.scores([WARM_UP])
        steps = [texts[start : start + 2 * BATCH] for start in range(0, len(texts), 2 * BATCH)]
        alone = timed(lambda: [scoring.scores(step) for step in steps])
    print(
        f"{len(texts)} pages of {len(sites)} sites: {len(texts) / seconds:.2f} a second in a job"
        f" and {len(texts) / alone:.2f} by the scorer alone, so {alone / seconds:.0%};"
        f" peak {max(used for _, used in samples):,.0f} MB"
    )


def hosts(options: argparse.Namespace) -> None:
    with new_home(), served(options, options.hosts, *repeating(options)) as sites:
        job_id, seconds, samples = watch(sites)
        print(f"{len(sites):,} hosts in {seconds:,.0f} s: {json.dumps(api.job(job_id).verdicts)}")
        fifths = [[used for at, used in samples if n / 5 <= at <= (n + 1) / 5] for n in range(5)]
        peaks = ", ".join(f"{max(fifth, default=0):,.0f}" for fifth in fifths)
        print(f"Peak MB in each fifth of the job: {peaks}. On disk: {api.disk_use() / 1e6:,.0f} MB")


def kills(options: argparse.Namespace) -> None:
    draw, names = random.Random(0), repeating(options)
    with new_home(), served(options, 8 * options.kills, *names, f"--log={home()}/log") as sites:
        job_id = api.submit([site["url"] for site in sites])
        pages: dict[str, float] = {}
        finished: dict[str, float] = {}
        for done in range(options.kills):
            if done % 4:  # Most kills come amid the work, and the rest as the worker starts.
                goal = 0.8 * done / options.kills
                next((job for job in api.follow(job_id) if job.progress > goal), None)
            time.sleep(draw.uniform(0, 3))
            if not api.job(job_id).active:
                print(f"The job ended after only {done} kills")
                break
            victim = worker()
            victim.kill()
            while api.job(job_id).active:
                time.sleep(0.01)
            _check_and_note(pages, finished)
            api.resume(job_id)
        job = api.wait(job_id)
        requests = map(json.loads, (home() / "log").read_text().splitlines())
        again = 0
        for request in requests:
            origin = f"{request['host']}:{options.port}"
            page = f"http://{origin}{request['path']}"
            again += request["time"] > min(pages.get(page, 1e18), finished.get(origin, 1e18))
        stored, ended = len(pages), len(finished)
        _check_and_note(pages, finished)
        print(
            f"{job.done} of {job.total} sites done. By the last kill {stored:,} pages and {ended}"
            f" sites were stored: none was lost, and {again} requests repeated any of them"
        )


def _check_and_note(pages: dict[str, float], finished: dict[str, float]) -> None:
    """Check that what was stored before is still there, and note when the rest was first seen."""
    with open_store().read_transaction() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        assert not db.execute("PRAGMA foreign_key_check").fetchall()
        urls = {url for (url,) in db.execute("SELECT url FROM pages WHERE fetched_at")}
        sites = {site for (site,) in db.execute("SELECT site FROM scans WHERE state = 'done'")}
    for seen, now in ((pages, urls), (finished, sites)):
        assert seen.keys() <= now
        seen.update(dict.fromkeys(now - seen.keys(), time.time()))


def store(options: argparse.Namespace) -> None:
    draw, detectors = random.Random(0), [n for n in api.reference().detectors if "falcon" not in n]
    targets = [parse_target(f"site-{n}.example") for n in range(options.stored)]
    with new_home(), open_store().connected() as db:
        began = time.perf_counter()
        job_id = jobs.create_job(
            open_store(), targets, api.load_settings(), "Made up", JobSource(), ""
        )
        print(f"{len(targets):,} sites queued in {time.perf_counter() - began:.2f} s")
        for scan_id, _ in progress.claim(open_store(), job_id, len(targets)):
            deciles = tuple(sorted(draw.random() for _ in range(9)))
            decisions = dict.fromkeys(detectors, Decision(deciles, -1.0, deciles, True))
            judgement = Judgement(Verdict.NO_LLM_SIGNAL, WARM_UP[:90], -1.0, decisions=decisions)
            progress.finish(
                open_store(), scan_id, Conclusion(judgement, None, None, True), "", {}, ""
            )
        reads: dict[str, Callable[[], object]] = {
            "bare rows": lambda: db.execute("SELECT * FROM scans").fetchall(),
            "results": lambda: api.results(job_id),
            "progress": lambda: api.job(job_id),
            "one scan": lambda: api.find_scan(targets[-1].url),
        }
        for name, read in reads.items():
            print(f"{name}: {median(timed(read) for _ in range(5)) * 1000:,.0f} ms")


PARTS = {part.__name__: part for part in (site, batch, hosts, kills, store)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("server", type=Path, help="the serve-sites script")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--port", type=int, default=8740)
    parser.add_argument("--batch", type=int, default=12, help="sites of new text")
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--distinct", type=int, default=5, help="sites that the hosts repeat")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--stored", type=int, default=10_000)
    arguments = parser.parse_args()
    # `batch` loads torch into this process, which would count in the others' memory.
    for name in sorted(arguments.parts, key=lambda name: name == "batch"):
        print(f"== {name}")
        PARTS[name](arguments)
