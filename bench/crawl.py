"""Crawl, extraction and filters beside trafilatura's command line, on the same URLs and delay.

    python bench/crawl.py PATH/TO/serve-sites --hosts 200

Sitelens runs its real scan loop, with as many sites at once as the worker and the models left out.
It first finds each site's pages. Then it and trafilatura are each handed their URLs, and timed from
a cold start.
"""

import argparse
import asyncio
import csv
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from configparser import ConfigParser
from contextlib import aclosing
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.intake.lists import read_list
from sitelens.core.intake.targets import parse_target
from sitelens.core.pipeline.scan import Earlier, Tools, scan_site
from sitelens.core.records.scan import Visited
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings, home
from sitelens.core.worker.extractors import Extractors
from sitelens.core.worker.loop import SITES_IN_FLIGHT

DETECTORS = ("binoculars", "fast_detect_gpt", "log_p", "log_rank", "lrr", "entropy", "style")


def without_models(text: str) -> "asyncio.Future[Any]":
    scores = asyncio.get_running_loop().create_future()
    scores.set_result(dict.fromkeys(DETECTORS, 0.0))
    return scores


async def sitelens_pages(sites: Sequence[Target], settings: Settings) -> list[str]:
    """The URL of every page that was fetched, extracted and filtered."""
    extractors, room = Extractors(), asyncio.Semaphore(SITES_IN_FLIGHT)
    nothing_stored = Earlier((), None, None, False)  # type: ignore[arg-type]

    async def scan(site: Target, tools: Tools) -> list[str]:
        visits = {}
        scanning = scan_site(site, settings, tools, nothing_stored)
        async with room, aclosing(scanning) as events:
            async for event in events:
                if isinstance(event, Visited):
                    visits[event.visit.url] = event.visit
                scored = sum(visit.scores is not None for visit in visits.values())
                if scored >= settings.pages and not site.pages:
                    break
        return [url for url, visit in visits.items() if visit.page]

    async with Crawler() as crawler:
        tools = Tools(
            crawler,
            partial(extractors.extract, strict=False),
            without_models,
            load_classifiers(home()),
        )
        found = await asyncio.gather(*(scan(site, tools) for site in sites))
    extractors.close()
    return [url for urls in found for url in urls]


def run_trafilatura(urls: list[str], delay: float, folder: Path, options: list[str]) -> None:
    from trafilatura.settings import DEFAULT_CONFIG

    config = ConfigParser({**DEFAULT_CONFIG["DEFAULT"]})
    config["DEFAULT"].update(SLEEP_TIME=str(delay), SSRF_PROTECTION="off")  # All is loopback.
    with (folder / "settings.cfg").open("w") as file:
        config.write(file)
    (folder / "urls.txt").write_text("\n".join(urls))
    command = [Path(sys.executable).with_name("trafilatura"), "-i", "urls.txt", *options]
    command += ["--config-file", "settings.cfg"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)


def report(name: str, pages: int, seconds: float, log: list[str], delay: float) -> float:
    times, forbidden = defaultdict(list), 0
    for request in map(json.loads, log):
        times[request["host"]].append(request["time"])
        forbidden += request["path"].startswith("/private/")
    gaps = [later - earlier for each in times.values() for earlier, later in pairwise(each)]
    if len(log) < pages:
        sys.exit(f"{name} asked for only {len(log)} of {pages} pages.")
    print(
        f"{name}: {pages} pages in {seconds:.1f} s, {pages / seconds:.1f} a second; "
        f"{len(log)} requests, {sum(gap < delay for gap in gaps)} too soon, "
        f"{forbidden} forbidden, shortest gap {min(gaps):.3f} s",
        flush=True,
    )
    return pages / seconds


def compare(sites: list[str], delay: float, folder: Path) -> None:
    settings = Settings(delay=delay, allow_private=("127.0.0.0/8",))
    with (folder / "requests.jsonl").open() as log:
        start = time.perf_counter()
        urls = asyncio.run(sitelens_pages(list(map(parse_target, sites)), settings))
        report(
            "Sitelens, finding them", len(urls), time.perf_counter() - start, log.readlines(), delay
        )
        time.sleep(delay)
        start = time.perf_counter()
        listed = read_list("\n".join(urls), exact_pages=True).targets
        pages = len(asyncio.run(sitelens_pages(listed, settings)))
        ours = report("Sitelens", pages, time.perf_counter() - start, log.readlines(), delay)
        for options in (["--parallel", str(SITES_IN_FLIGHT)], []):
            start = time.perf_counter()
            run_trafilatura(urls, delay, folder, options)
            name, seconds = " ".join(["trafilatura", *options]), time.perf_counter() - start
            theirs = report(name, len(urls), seconds, log.readlines(), delay)
            print(f"Sitelens is {ours / theirs:.2f} times as fast as {name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("serve_sites", help="the script that serves a corpus as sites on loopback")
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--latency", type=float, default=0.15)
    parser.add_argument("--delay", type=float, default=0.5)
    parser.add_argument("--port", type=int, default=8790)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, given.serve_sites, f"--count={given.hosts}"]
        command += [f"--port={given.port}", f"--latency={given.latency}"]
        command += [f"--log={folder}/requests.jsonl"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                rows = islice(csv.DictReader(server.stdout or ()), given.hosts)
                compare([row["url"] for row in rows], given.delay, Path(folder))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
