"""A worker that is killed, a disk that fills, a model that won't come and a page that hangs."""

import asyncio
import os
import resource
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from cheap_worker import CheapScorer
from crawling import Server
from homes import sitelens, using_home
from sites import llm_articles
from temperamental import temperamental
from waiting import hold_after, until, visited

from sitelens import api
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.errors import WorkerError
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.fetch import Fetched
from sitelens.core.service.jobs import start_worker
from sitelens.core.service.preferences import open_store, worker_process
from sitelens.core.worker import process
from sitelens.core.worker.batches import Batcher
from sitelens.core.worker.extractors import Extractors
from sitelens.core.worker.runner import ScanRunner


def worker(home):
    return psutil.Process(int((home / "worker.pid").read_text()))


def gone(child):
    try:
        return child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_worker_loses_no_page_repeats_no_site_and_leaves_no_child(home, blog):
    small, large = blog(llm_articles(2)), blog(llm_articles(15))
    go_on = hold_after(large, 6)
    job_id = api.submit([small.url, large.url], api.load_settings(depth="full"))
    until(lambda: api.job(job_id).done == 1 and visited(job_id) == 8)
    children = worker(home).children(recursive=True)
    assert not any("torch" in area.path for child in children for area in child.memory_maps())
    worker(home).kill()
    with pytest.raises(WorkerError, match=r"stopped before it was done"):
        api.wait(job_id)
    until(lambda: all(map(gone, children)))

    small.log.clear()
    go_on.set()
    with ThreadPoolExecutor(3) as tabs:
        list(tabs.map(api.resume, [job_id] * 3))
    assert api.wait(job_id).verdicts == {"llm_dominant": 1, "not_enough_prose": 1}
    asked = Counter(path for path in large.paths if path.startswith("/blog/"))
    assert (small.paths, len(asked)) == ([], 15)
    assert asked.total() <= 16  # The request that was cut off.
    started = [child for child in psutil.Process().children() if not gone(child)]
    assert [child for child in started if child.cwd() == str(home)] == [worker(home)]
    with open_store().connected() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_store_that_cannot_grow_stops_the_job_with_a_sentence_and_it_resumes(home, blog):
    site = blog(llm_articles(15))
    go_on = hold_after(site, 3)
    job_id = api.submit(site.url)
    until(lambda: visited(job_id) == 3)
    size = (home / "sitelens.db-wal").stat().st_size
    resource.prlimit(worker(home).pid, resource.RLIMIT_FSIZE, (size, size))
    go_on.set()
    with pytest.raises(WorkerError, match=r"free (some )?space.*resume"):
        api.wait(job_id)
    assert api.results(job_id)[0].verdict is None
    api.resume(job_id)
    assert api.wait(job_id).verdicts == {"llm_dominant": 1}


def test_a_model_that_will_not_download_gives_a_sentence_and_no_verdict(tmp_path, blog):
    site = blog(llm_articles(2))
    with Server({}) as hub, using_home(tmp_path / "home", cheap=True):
        cut_off = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "models")}
        done = sitelens("scan", site.url, "--json", env=os.environ | cut_off)
        hub.shutdown()
        assert (done.returncode, done.records) == (2, [])
        assert "could not be downloaded" in done.stderr.splitlines()[-1]
        assert "Traceback" not in done.stderr
        until(lambda: not worker_process().alive())
        (job_id,) = api.resume()
        assert api.wait(job_id).verdicts == {"not_enough_prose": 1}


def test_a_page_that_hangs_or_crashes_its_reader_costs_only_that_page():
    async def main():
        extractors = Extractors(temperamental, seconds=0.3)
        pages = [Fetched(url, b"", "text/html") for url in ("hang", "crash", "fine")]
        return await asyncio.gather(*(extractors.extract(page, strict=False) for page in pages))

    assert [page.rejection and page.rejection.reason for page in asyncio.run(main())] == [
        "too_slow",
        "too_slow",
        None,
    ]


def test_our_own_bug_reads_as_ours_and_not_as_the_sites(home, blog):
    class Broken(Extractors):
        async def extract(self, *_, **__):
            raise KeyError("a bug")

    async def main(target, settings):
        async with Crawler() as crawler:
            batcher = Batcher(CheapScorer, home, print)
            runner = ScanRunner(home, crawler, Broken(), batcher)
            return [event async for event in runner.events(target, settings, (1, 0))][-1]

    site = parse_target(blog(llm_articles(1)).url)
    conclusion = asyncio.run(main(site, api.load_settings(depth="quick")))
    assert (conclusion.judgement.verdict, conclusion.reusable) == ("error", False)
    assert conclusion.judgement.reason.startswith("Sitelens itself failed (KeyError)")


def test_the_worker_runs_at_the_usual_priority_in_a_session_of_its_own(home):
    start_worker()
    api.score_texts("A text, so that the worker has finished starting.")
    assert worker(home).nice() == psutil.Process().nice()
    assert os.getsid(worker(home).pid) != os.getsid(0)


def test_on_windows_the_worker_is_out_of_reach_of_ctrl_c(tmp_path, monkeypatch):
    given = {}

    def popen(_, **options):
        given.update(options)
        raise InterruptedError

    flags = {"CREATE_NEW_PROCESS_GROUP": 0x200, "CREATE_NO_WINDOW": 0x8000000}
    monkeypatch.setattr(process, "subprocess", SimpleNamespace(Popen=popen, DEVNULL=-3, **flags))
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(api.SitelensError):
        process.WorkerProcess(tmp_path).start()
    assert given["creationflags"] == sum(flags.values())
