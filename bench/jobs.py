"""Jobs at full size, through the real worker and models. Each part uses a new data folder.

    python bench/jobs.py CORPUS site batch hosts kills store

site    a 20-page site with the models loaded: time to the first answer and the end, and peak memory
batch   pages a second of a list at full depth, beside the scorer alone on the same texts
hosts   memory over a list of many hosts
kills   the worker is killed at random moments: nothing may be lost, repeated or corrupt
store   queueing, storing and loading a long list, beside SQLite fetching the bare rows
"""

import argparse
import hashlib
import json
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil
from serve_sites import serving

from sitelens import api
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.page import Page
from sitelens.core.records.scan import Conclusion, JobSource, Provenance, Visit, Visited
from sitelens.core.records.target import Target
from sitelens.core.records.verdict import Decision, Judgement, Verdict
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import home
from sitelens.core.store import progress, queueing
from sitelens.core.store.database import Store

WARM_UP = "This sentence is here only so that the models are loaded before any timing starts. " * 9


@contextmanager
def new_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(SITELENS_HOME=folder, SITELENS_ALLOW_PRIVATE="127.0.0.0/8")
        try:
            yield
        finally:
            api.stop_worker()


def served(
    options: argparse.Namespace, count: int, **more: object
) -> AbstractContextManager[list[dict[str, str]]]:
    return serving(options.corpus, count=count, port=options.port, **more)


def worker() -> psutil.Process:
    return psutil.Process(int((home() / "worker.pid").read_text()))


def megabytes() -> float:
    """Resident in the worker, its children and this process, which stands for the command."""
    total = 0
    for process in (worker(), *worker().children(recursive=True), psutil.Process()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 1e6


def watch(
    sites: Sequence[dict[str, str]], **settings: str
) -> tuple[int, float, list[tuple[float, float]]]:
    """Run a job. Gives its ID, its seconds, and samples of its progress with the memory in use."""
    began = time.perf_counter()
    job_id = api.submit([site["url"] for site in sites], api.load_settings(**settings))
    samples = [(job.progress, megabytes()) for job in api.follow(job_id)]
    return job_id, time.perf_counter() - began, samples


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def site(options: argparse.Namespace) -> None:
    with new_home(), served(options, 3, latency=0.1) as sites:
        print(f"Worker and models ready in {timed(lambda: api.score_texts(WARM_UP)):.1f} s")
        for one in sites:
            began = time.perf_counter()
            (queued,) = api.results(api.submit(one["url"]))
            while api.get_scan(queued.scan_id).judgement is None:
                time.sleep(0.1)
            first = time.perf_counter() - began
            used = [megabytes() for _ in api.follow(api.get_scan(queued.scan_id).job_id)]
            seconds, result = time.perf_counter() - began, api.get_scan(queued.scan_id)
            print(
                f"{one['label']} site by {one['discovery']}: {result.verdict},"
                f" {result.pages_scored} pages in {seconds:.1f} s,"
                f" first answer in {first:.1f} s, peak {max(used):,.0f} MB"
            )


def batch(options: argparse.Namespace) -> None:
    with new_home(), served(options, options.batch) as sites:
        api.score_texts(WARM_UP)
        job_id, seconds, samples = watch(sites, depth="full")
        scans = [api.get_scan(result.scan_id) for result in api.results(job_id)]
    texts = [visit.text for scan in scans for visit in scan.pages if visit.scores]
    with new_home():
        scoring = TextScorer(api.load_settings(), home())
        scoring.scores([WARM_UP])
        size = 2 * scoring.batch_size()
        steps = [texts[start : start + size] for start in range(0, len(texts), size)]
        alone = timed(lambda: [scoring.scores(step) for step in steps])
    print(
        f"{len(texts)} pages of {len(sites)} sites: {len(texts) / seconds:.2f} a second in a job"
        f" and {len(texts) / alone:.2f} by the scorer alone, so {alone / seconds:.0%};"
        f" peak {max(used for _, used in samples):,.0f} MB"
    )


def hosts(options: argparse.Namespace) -> None:
    with new_home(), served(options, options.hosts) as sites:
        job_id, seconds, samples = watch(sites)
        print(f"{len(sites):,} hosts in {seconds:,.0f} s: {json.dumps(api.job(job_id).verdicts)}")
        fifths = [[used for at, used in samples if n / 5 <= at <= (n + 1) / 5] for n in range(5)]
        peaks = ", ".join(f"{max(fifth, default=0):,.0f}" for fifth in fifths)
        print(f"Peak MB in each fifth of the job: {peaks}. On disk: {api.disk_use() / 1e6:,.0f} MB")


def kills(options: argparse.Namespace) -> None:
    draw = random.Random(0)
    with new_home(), served(options, 8 * options.kills, log=home() / "log") as sites:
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
    draw, count = random.Random(0), options.stored
    deciles = tuple(sorted(draw.random() for _ in range(9)))
    decisions = dict.fromkeys(
        ["combined", "style", "phrasing"], Decision(deciles, -1, deciles, True)
    )
    judgement = Judgement(Verdict.NO_LLM_SIGNAL, WARM_UP[:90], -1.0, decisions=decisions)
    targets = (Target(f"site-{n}.example", f"https://site-{n}.example/") for n in range(count))
    with new_home(), (kept := open_store()).kept_open():
        began = time.process_time()
        job_id = queueing.create_job(kept, targets, api.load_settings(), "", JobSource(), "")
        print(f"{count:,} sites queued in {time.process_time() - began:.2f} s of CPU")
        began = time.process_time()
        while claimed := progress.claim(kept, job_id, 100):
            for work in claimed:
                for event in _made_up_pages(work.target):
                    progress.record(kept, work.scan_id, event)
                conclusion = Conclusion(judgement, None, None, True)
                progress.finish(kept, work.scan_id, conclusion, Provenance(""))
        rate = count / (time.process_time() - began)
        print(f"Stored page by page, as the worker does: {rate:,.0f} five-page sites a CPU second")
        loads: dict[str, Callable[[], object]] = {
            "bare rows": lambda: _bare_rows(kept),
            "results": lambda: api.results(job_id),
            "latest ten": lambda: api.results(limit=10),
            "progress": lambda: api.job(job_id),
            "one scan": lambda: api.find_scan(f"site-{count - 1}.example"),
        }
        for name, load in loads.items():
            print(f"{name}: {median(timed(load) for _ in range(3)) * 1000:,.0f} ms")


def _made_up_pages(target: Target) -> Iterator[Visited]:
    """Each page as it arrives, and again with its scores."""
    for position in range(5):
        url = f"{target.url}{position}"
        text = f"{url} {WARM_UP}"
        digest = hashlib.sha256(text.encode()).hexdigest()
        visit = Visit(position=position, url=url, sha256=digest, page=Page(url=url, prose=text))
        yield Visited(visit, Fetched(url, text.encode() * 10, "text/html"))
        yield Visited(replace(visit, text=text, scores={"phrasing": -1.0}))


def _bare_rows(store: Store) -> object:
    with store.connected() as db:
        return db.execute("SELECT * FROM scans").fetchall()


PARTS = {part.__name__: part for part in (site, batch, hosts, kills, store)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="labelled pages, as JSON Lines")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--port", type=int, default=8740)
    parser.add_argument("--batch", type=int, default=12, help="sites of new text")
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--stored", type=int, default=10_000)
    arguments = parser.parse_args()
    # `batch` loads torch into this process, which would count in the others' memory.
    for name in sorted(arguments.parts, key=lambda name: name == "batch"):
        print(f"== {name}")
        PARTS[name](arguments)
