"""Time what is done with a list: reading it, its screen, its networks, its exports and its queue.

    python bench/lists.py read [--rows 1000000]
    python bench/lists.py job [--sites 10000]
    python bench/lists.py queue [--sites 10000]

`read` is set beside Python's csv module going through the same file, and `job` beside loading every
result of the job; both are in processor time. `queue` times each step in Chromium, from the key to
the next site's excerpts, beside a step to the queue's empty last screen.
"""

import argparse
import csv
import io
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from sitelens.core.intake.lists import read_file, read_list

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))

STEPS = 10


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def read(folder: Path, rows: int) -> None:
    draw, file = random.Random(0), folder / "top.csv"
    with file.open("w") as out:
        out.writelines(f"{n},site-{draw.getrandbits(40):x}.com\n" for n in range(1, rows + 1))
    with file.open() as lines:
        baseline = seconds(lambda: sum(1 for _ in csv.reader(lines)))
    taken = seconds(lambda: sum(1 for _ in read_file(file).targets))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{rows:,} rows, {file.stat().st_size / 2**20:.0f} MB: {taken:.1f} s,", end=" ")
    print(f"{taken / baseline:.0f} times csv.reader; at most {peak:.0f} MB of memory")


def stored_job(count: int, first_urls: list[str]) -> int:
    """A finished list with a farm in each hundred sites, and a long ads.txt on every tenth."""
    from finished_jobs import queued_job

    from sitelens.core.records.scan import JobSource
    from sitelens.core.service.preferences import load_settings, open_store

    sites = [*first_urls, *(f"site-{n}.example" for n in range(count))]
    rows = "".join(f'\n{site},"{n % 977 * 7.31:,.2f}"' for n, site in enumerate(sites))
    listed = read_list(f"Placement,Cost{rows}")
    source = JobSource(file=listed.sheet.packed())
    job_id = queued_job(listed.targets, source=source, settings=load_settings())
    ids = []
    for scan in range(1, len(sites) + 1):
        owner = scan // 100 if scan % 100 < 5 else count + scan
        ids += [(scan, "adsense", f"ca-pub-{7919 * owner + 4718293056172839}")]
        ids += [(scan, "analytics", f"G-{104729 * scan + 918273645:X}")]
        ids += [
            (scan, "seller", f"ads{n}.example, 71") for n in range(100 if scan % 10 == 7 else 3)
        ]
    with open_store().write_transaction() as db:
        db.executemany("INSERT INTO owner_ids VALUES (?, ?, ?)", ids)
        db.execute(
            "UPDATE scans SET state = 'done', language = 'en', pages_scored = 5, finished_at = 1e9,"
            " verdict = iif(id % 100 < 5, 'llm_dominant', 'no_llm_signal'),"
            " margin = iif(id % 100 < 5, 0.5, -1) WHERE id > ?",
            (len(first_urls),),
        )
    return job_id


def job(_folder: Path, count: int) -> None:
    from sitelens import api
    from sitelens.core.records.list_summary import SiteFilter
    from sitelens.core.service.job_sites import JobSites
    from sitelens.core.service.list_totals import list_networks

    job_id = stored_job(count, [])

    def screen() -> None:
        sites = JobSites(api.job(job_id), fresh=False)
        _ = sites.totals, sites.networks, sites.cost("Cost")
        sites.results(sites.positions(SiteFilter())[:200])

    tasks = {
        "networks": partial(list_networks, job_id),
        "the list's screen, first": screen,
        "the list's screen, again": screen,
        **{
            f"export {name}": partial(api.export, job_id, name, io.BytesIO())
            for name in ("csv", "parquet", "google-ads")
        },
    }
    times = {name: seconds(work) for name, work in tasks.items()}
    baseline = seconds(partial(api.results, job_id))
    print(f"{count:,} sites, {len(list_networks(job_id)):,} networks")
    for name, taken in times.items():
        print(f"{name:26} {taken:7.2f} s {taken / baseline:6.2f} times loading every result")


def queue(folder: Path, count: int) -> None:
    from browsing import chromium, dashboard, drawn, tab
    from sites import Blog, llm_articles

    from sitelens import api

    with ExitStack() as stack:
        blogs = [stack.enter_context(Blog(llm_articles(20))) for _ in range(STEPS + 1)]
        job_id = stored_job(count, [blog.url for blog in blogs])
        api.resume(job_id)
        api.wait(job_id)
        url = stack.enter_context(dashboard(folder))
        page = stack.enter_context(tab(stack.enter_context(chromium()), url))

        def step(key: str, heading: str) -> float:
            began = time.perf_counter()
            page.keyboard.press(key)
            drawn(page, "h1", heading)
            return time.perf_counter() - began

        page.goto(f"/review?job={job_id}&queue_sort=As+in+the+list")
        drawn(page, "h1", blogs[0].site)
        times = [step("y", blog.site) for blog in blogs[1:]]
        page.goto(f"/review?job={job_id}&scan=0")
        drawn(page, "h1", "list.csv")
        step("ArrowLeft", ".")
        baseline = step("ArrowRight", "list.csv")
    print(f"{count:,} sites: a step takes {statistics.median(times):.2f} s", end=" ")
    print(f"(slowest {max(times):.2f} s); the empty last screen takes {baseline:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["read", "job", "queue"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--sites", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.what == "read":
            read(Path(name), options.rows)
            return
        from homes import using_home

        with using_home(Path(name), cheap=True) as folder:
            {"job": job, "queue": queue}[options.what](folder, options.sites)


if __name__ == "__main__":
    main()
