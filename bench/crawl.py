"""Crawl, extraction and filters beside trafilatura's command line, on the same URLs and delay.

    python bench/crawl.py CORPUS --hosts 200

Sitelens runs the fetching half of its scan loop, with as many sites at once as the worker: it
fetches, extracts, filters and compares pages, and scores none. It first finds each site's pages.
Then it and trafilatura are each handed their URLs, and timed from a cold start.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from configparser import ConfigParser
from contextlib import aclosing, closing
from functools import partial
from itertools import pairwise
from pathlib import Path

from serve_sites import serving

from sitelens.core.crawl.crawler import Crawler
from sitelens.core.intake.lists import read_list
from sitelens.core.intake.targets import parse_target
from sitelens.core.pipeline.sampler import Sampler
from sitelens.core.pipeline.visits import Extract, Visitor
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings
from sitelens.core.worker.extractors import Extractors
from sitelens.core.worker.runner import FRESH

AT_ONCE = 100


async def sitelens_pages(sites: Sequence[Target], settings: Settings) -> list[str]:
    """The URL of every page that was fetched, extracted and filtered."""
    room = asyncio.Semaphore(AT_ONCE)

    async def scan(site: Target, crawler: Crawler, extract: Extract) -> list[str]:
        visitor = Visitor(site, settings, crawler, extract, FRESH)
        sampler, urls = Sampler("", lambda language: True), []
        async with room, aclosing(visitor), aclosing(visitor.fresh()) as fresh:
            async for found in fresh:
                visit = found.visit
                urls += [visit.url] if visit.page else []
                if visit.page and not visit.rejection:
                    await asyncio.to_thread(sampler.add, visit.position, visit.page)
                    visitor.passed = len(sampler.texts)
                if visitor.passed >= settings.pages and not site.pages:
                    break
        return urls

    with closing(Extractors()) as extractors:
        extract = partial(extractors.extract, strict=False)
        async with Crawler() as crawler:
            found = await asyncio.gather(*(scan(site, crawler, extract) for site in sites))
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


def compare(sites: list[str], delay: float, folder: Path, quick: bool) -> None:
    settings = Settings(delay=delay, allow_private=("127.0.0.0/8",), browser="off")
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
        parallel = ["--parallel", str(AT_ONCE)]
        for options in [parallel] if quick else [parallel, []]:
            start = time.perf_counter()
            run_trafilatura(urls, delay, folder, options)
            name, seconds = " ".join(["trafilatura", *options]), time.perf_counter() - start
            theirs = report(name, len(urls), seconds, log.readlines(), delay)
            print(f"Sitelens is {ours / theirs:.2f} times as fast as {name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="labelled pages, as JSON lines")
    parser.add_argument("--themes", type=Path, help="real pages, whose markup goes round the posts")
    parser.add_argument("--quick", action="store_true", help="skip trafilatura's slow default")
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--latency", type=float, default=0.15)
    parser.add_argument("--delay", type=float, default=0.5)
    parser.add_argument("--port", type=int, default=8790)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        served = {name: getattr(given, name) for name in ("port", "latency", "themes")}
        log = Path(folder, "requests.jsonl")
        with serving(given.corpus, count=given.hosts, log=log, **served) as rows:
            compare([row["url"] for row in rows], given.delay, Path(folder), given.quick)


if __name__ == "__main__":
    main()
