"""Every feature's time on the clock, at a usual size and at ten times that, in both interfaces.

    python bench/features.py LOOSE PAGES [--scales 1 10] [--only stored intake stages site list]

LOOSE is a corpus whose pages are served as sites, and PAGES is JSON Lines with `url` and `html`.
A command is timed from its start to its exit, and a screen from the click until it is drawn. The
baseline of each larger size is the usual size in the same run.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from playwright.sync_api import Page

from sitelens import api
from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.files import records
from sitelens.core.intake.lists import read_list
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.export_formats import FORMATS
from sitelens.core.service.preferences import open_store

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from browsing import chromium, dashboard, drawn
from finished_jobs import finished_job
from homes import sitelens, using_home
from sites import Blog

STORED_SITES, LIST_ROWS = 1000, 10_000
GROUPS = ("stored", "intake", "stages", "site", "list")
COMMAND, SCREEN = "command", "dashboard"
SITE_DRAWN = ".st-key-second-deciles"
Article = tuple[str, list[str]]


class Run:
    """One scale, in a data folder of its own."""

    def __init__(self, scale: int, page: Page, stack: ExitStack) -> None:
        self.scale, self.page, self.stack = scale, page, stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.times: dict[tuple[str, str], float] = {}
        self.home = stack.enter_context(using_home(self.folder / "home"))
        self.url = ""

    def clock(self, feature: str, interface: str, work: Callable[[], object]) -> None:
        began = time.perf_counter()
        work()
        self.times[feature, interface] = seconds = time.perf_counter() - began
        print(f"{self.scale}x {feature}, {interface}: {seconds:.2f} s", file=sys.stderr)

    def command(self, feature: str, *arguments: object) -> None:
        self.clock(feature, COMMAND, lambda: sitelens(*arguments, check=True))

    def screen(
        self, feature: str, act: Callable[[], object], selector: str, text: str = ""
    ) -> None:
        self.clock(feature, SCREEN, lambda: (act(), drawn(self.page, selector, text)))

    def download(self, feature: str, label: str, within: str = "body") -> None:
        def save() -> None:
            with self.page.expect_download() as download:
                self.page.locator(within).get_by_role("button", name=label).click()
            download.value.path()

        self.clock(feature, SCREEN, save)

    def start(self, selector: str = "h1") -> None:
        self.url = self.url or self.stack.enter_context(dashboard(self.home))
        self.visit("/", selector)

    def visit(self, path: str, selector: str = "h1") -> None:
        self.page.goto(self.url + path)
        drawn(self.page, selector)

    def press(self, role: str, label: str) -> Callable[[], None]:
        target = self.page.get_by_role(role, name=label).first.element_handle()
        return partial(target.dispatch_event, "click")

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name


def backlinks(count: int) -> str:
    rows = (
        f"Ten tips {n},https://www.site-{n}.example.com/p/{n},{n % 90},https://me.example/\n"
        for n in range(count)
    )
    return "Title,Referring page URL,Domain rating,Target URL\n" + "".join(rows)


def stored_results(run: Run) -> None:
    count, size = STORED_SITES * run.scale, f"| {STORED_SITES:,} sites"
    verdicts = [list(Verdict)[n % len(Verdict)] for n in range(count)]
    with open_store().connected():  # While it is open, others close without a checkpoint.
        job_id = finished_job(read_list(backlinks(count)), verdicts, pages=20)

    run.command(f"Start-up {size} stored", "--help")
    run.clock(f"Start-up {size} stored", SCREEN, partial(run.start, ".sl-rows"))
    results = partial(run.page.goto, f"{run.url}/job?job={job_id}")
    results()
    drawn(run.page, "canvas")  # Imports and the browser's cache warm up.
    run.command(f"A job's results {size}", "jobs", job_id)
    run.screen(f"A job's results {size}", results, "canvas")
    run.page.get_by_role("button", name="Download").click()
    for name in ("csv", "xlsx", "pages-csv", "pages-jsonl", "ublock", "disavow"):
        feature = f"Export `{name}` {size}"
        run.command(feature, "export", job_id, "--format", name, "-o", run.folder / name)
        run.download(feature, FORMATS[name].label, f".st-key-export_{name}")
    queue = partial(run.page.goto, f"{run.url}/review?job={job_id}")
    run.screen(f"Open the review queue {size}", queue, "body", "Site 1 of")
    run.screen(f"Confirm and go on {size}", run.press("button", "Confirm"), "body", "Site 2 of")


def intake(run: Run) -> None:
    feature, count = f"Preview a list | {LIST_ROWS:,} rows", LIST_ROWS * run.scale
    path = run.file("backlinks.csv", backlinks(count))
    run.command(feature, "targets", path)
    run.visit("/list")
    upload = partial(run.page.locator("input[type=file]").first.set_input_files, path)
    run.screen(feature, upload, "body", f"Scan {count:,} sites")


def stages(run: Run, pages: Path, articles: Iterator[Article]) -> None:
    saved = [json.dumps(record) for _, record in islice(records(pages, "html"), 50 * run.scale)]
    run.command("Extract | 50 pages", "extract", run.file("pages.jsonl", "\n".join(saved)))
    texts = [json.dumps({"text": " ".join(text)}) for _, text in islice(articles, 2 * run.scale)]
    run.command("Score texts | 2 texts", "score", run.file("texts.jsonl", "\n".join(texts)))


def one_site(run: Run, articles: Iterator[Article]) -> None:
    size, pages = "| 20 pages", 20 * run.scale
    first, second = (run.stack.enter_context(Blog(list(islice(articles, pages)))) for _ in "12")
    api.save_settings(pages=pages)
    api.score_texts(" ".join(next(articles)[1]))  # The worker starts and loads its models.
    run.command(f"Scan a site {size}", "scan", first.url)
    run.visit("/")
    run.page.get_by_label("Domains or URLs").fill(second.url)
    run.screen(f"Scan a site {size}", run.press("button", "Check"), SITE_DRAWN)
    scan, other = api.find_scan(second.url), api.find_scan(first.url)

    run.command(f"Open a stored site {size}", "review", second.url)
    run.visit("/")
    run.screen(f"Open a stored site {size}", run.press("link", second.site), SITE_DRAWN)
    run.command(f"Report {size}", "report", second.url, "-o", run.folder / "report.html")
    run.download(f"Report {size}", "Download report")
    warc = run.folder / "report.warc.gz"
    run.command(
        f"Report with pages {size}",
        "report",
        second.url,
        "-o",
        run.folder / "report.html",
        "--warc",
    )
    run.download(f"Save pages {size}", "Save pages")
    run.screen(f"The Detectors tab {size}", run.press("tab", "Detectors"), ".st-key-scatter")
    run.screen(f"The Pages tab {size}", run.press("tab", "Pages"), ".st-key-dropped")
    run.visit(f"/page?scan={scan.scan_id}", ".sl-prose")
    run.screen(f"The next shaded page {size}", run.press("button", "Next"), "body", "2 of")
    address = f"{run.url}/compare?scan={scan.scan_id}&scan={other.scan_id}"
    run.screen(f"Compare two sites {size}", partial(run.page.goto, address), ".st-key-pages")

    run.command(f"Rescore {size}", "rescore", other.job_id)
    run.visit(f"/job?job={scan.job_id}")
    run.screen(
        f"Rescore {size}",
        run.press("button", "Rescore"),
        "body",
        f"Done · 1 of 1 scanned · job {api.jobs()[0].id + 1}",
    )

    run.command(f"Judge a WARC of known text {size}", "scan", "--warc", warc)
    run.visit("/")
    run.page.get_by_text("Judge saved pages").click()
    run.page.locator("input[type=file]").last.set_input_files(warc)
    judge = run.page.get_by_role("button", name="Judge the saved sites").click
    run.screen(f"Judge a WARC of known text {size}", judge, "body", "Done · 1 of 1")

    run.visit("/text")
    pasted = " ".join(" ".join(text) for _, text in islice(articles, run.scale))
    run.page.get_by_label("Text", exact=True).fill(pasted)
    score = run.page.get_by_role("button", name="Score the text").click
    run.screen("Check a text | 1 page", score, ".sl-shaded")


def many_sites(run: Run, articles: Iterator[Article]) -> None:
    feature, count = "Screen a list of known text | 5 sites", 5 * run.scale
    api.save_settings(pages=None)
    known = list(islice(articles, 20))
    urls = [run.stack.enter_context(Blog(known)).url for _ in range(2 * count + 1)]
    api.scan(urls.pop(), delay=0)
    run.command(feature, "scan", "--file", run.file("sites.txt", "\n".join(urls[:count])))
    run.visit("/list")
    run.page.locator("input[type=file]").first.set_input_files(
        run.file("more.txt", "\n".join(urls[count:]))
    )
    run.screen(feature, run.press("button", f"Scan {count} sites"), "body", f"Done · {count} of")

    job_id = api.jobs()[0].id
    run.command("List report | 5 sites", "report", "--job", job_id, "-o", run.folder / "list.html")
    run.page.get_by_role("button", name="Report").click()
    run.download("List report | 5 sites", "Download the report")
    quick = [result for result in api.results(job_id) if result.can_be_completed]
    run.visit(f"/site?scan={quick[0].scan_id}")
    complete = run.press("button", "Get the full evidence")
    run.screen("Full evidence of known text | 1 site", complete, SITE_DRAWN, "Binoculars")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loose", type=Path)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    options = parser.parse_args()
    texts = [
        page.text for site in with_prose(read_corpus([options.loose]), 20) for page in site.pages
    ]
    articles = ((f"Post {number}", text.splitlines()) for number, text in enumerate(texts))
    rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for scale in options.scales:
        with ExitStack() as stack:
            page = stack.enter_context(chromium()).new_page()
            page.set_default_timeout(600_000)
            run = Run(scale, page, stack)
            del os.environ["SITELENS_DELAY"]  # Tests have none, and users have the default.
            groups = [
                partial(stored_results, run),
                partial(intake, run),
                partial(stages, run, options.pages, articles),
                partial(one_site, run, articles),
                partial(many_sites, run, articles),
            ]
            for name, group in zip(GROUPS, groups, strict=True):
                if name in options.only:
                    if name != "stored":  # That one times the start.
                        run.start()
                    group()
        for (feature, interface), seconds in run.times.items():
            rows[feature][interface].append(seconds)

    print("| Feature | Usual size | Command line | At 10× | Dashboard | At 10× |")
    print("|---|---|--:|--:|--:|--:|")
    for feature, interfaces in rows.items():
        cells = []
        for times in (interfaces[COMMAND], interfaces[SCREEN]):
            cells.append(f"{times[0]:.2f}" if times else "")
            cells.append(f"{times[-1]:.2f} ({times[-1] / times[0]:.1f}×)" if times[1:] else "")
        print(f"| {feature} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
