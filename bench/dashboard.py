"""Time the dashboard in Chromium, when idle and while the real models score other sites.

    python bench/dashboard.py [--rounds 5]

Each time runs from the click, or the address, until every chart is drawn. The baseline is the
same in a screen with next to nothing on it, which is what Streamlit itself costs.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from sitelens import api

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from browsing import chromium, dashboard, drawn
from homes import using_home
from sites import Blog, llm_articles

BASELINE = "an empty screen"
BUSY_SITES_A_ROUND = 2
TABS = {
    "Detectors": ".st-key-scatter",
    "Decision": ".st-key-parts",
    "Dates and sections": ".st-key-sections",
    "Pages": ".st-key-dropped",
    "Other clues": ".sl-clues",
    "History": ".sl-facts",
}
SCREENS = ["Compare", "Check a text", "Method", "Settings", "Screen a list"]
SITE_DRAWN = ".st-key-second-deciles"
Times = dict[tuple[str, str], list[float]]


def tour(page: Page, scan_id: int, times: Times) -> None:
    def timed(
        kind: str, name: str, act: Callable[[], object], selector: str, text: str = ""
    ) -> None:
        began = time.perf_counter()
        act()
        drawn(page, selector, text)
        times[kind, name].append(time.perf_counter() - began)

    def click(name: str, role: str, label: str, selector: str, text: str = "") -> None:
        target = page.get_by_role(role, name=label).first.element_handle()
        timed("click", name, partial(target.dispatch_event, "click"), selector, text)

    timed("address", BASELINE, partial(page.goto, "/site"), "h1")
    timed("address", "a stored site", partial(page.goto, f"/site?scan={scan_id}"), SITE_DRAWN)
    for label, selector in TABS.items():
        click(f"tab: {label}", "tab", label, selector)
    timed("address", "a shaded page", partial(page.goto, f"/page?scan={scan_id}"), ".sl-prose")
    click("leave a page out", "button", "Leave it out", "body", "Count it again")
    click("count it again", "button", "Count it again", "body", "Leave it out")
    click("a stored site", "link", "127.0.0.1", SITE_DRAWN)

    began = time.perf_counter()
    with page.expect_download():
        page.get_by_role("button", name="Download report").click()
    times["click", "download the report"].append(time.perf_counter() - began)

    for label in SCREENS:
        name = BASELINE if label == "Check a text" else f"screen: {label}"
        click(name, "link", label, "h1", label)
    click("screen: Check a site", "link", "Check a site", ".sl-rows")


def new_blog(number: int) -> Blog:
    """Twenty pages that the cache of scores has never seen."""
    articles = llm_articles(20)
    return Blog([(t, [f"{t} is part {number} of our series.", *text]) for t, text in articles])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    idle: Times = defaultdict(list)
    busy: Times = defaultdict(list)
    with ExitStack() as stack:
        home = stack.enter_context(using_home(stack.enter_context(tempfile.TemporaryDirectory())))
        blogs = [stack.enter_context(new_blog(n)) for n in range(1 + BUSY_SITES_A_ROUND * rounds)]
        [scan] = api.scan(blogs[0].url)
        url = stack.enter_context(dashboard(home))
        page = stack.enter_context(chromium()).new_page(base_url=url)
        tour(page, scan.scan_id, defaultdict(list))  # Imports and the browser's cache warm up.
        for _ in range(rounds):
            tour(page, scan.scan_id, idle)
        job_id = api.submit([blog.url for blog in blogs[1:]], api.load_settings(depth="full"))
        for _ in range(rounds):
            tour(page, scan.scan_id, busy)
        if not api.job(job_id).active:
            print("The scans ended before the tour did, so the busy times are too low.")

    print(f"Median of {rounds}, in seconds and as a multiple of an empty screen")
    print(f"{'':38}{'idle':>14}{'scanning':>14}")
    for kind, name in sorted(idle):
        medians = [
            [statistics.median(times[kind, screen]) for screen in (name, BASELINE)]
            for times in (idle, busy)
        ]
        cells = "".join(f"{own:8.2f} {own / empty:4.1f}x" for own, empty in medians)
        print(f"{kind:8}{name:30}{cells}")


if __name__ == "__main__":
    main()
