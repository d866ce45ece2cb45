"""Main-text F1, page types, filter pass rates and speed, beside plain trafilatura.

    python bench/extraction.py pages.jsonl.xz [--sites sites.jsonl.xz]

The shipped models were fitted on WCXB pages. On those, fit_extraction.py gives the fair accuracy.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import process_time

import trafilatura
from labelled_pages import HTML, labelled_pages, print_table

from sitelens.core.files import records
from sitelens.core.filter.repeats import sift
from sitelens.core.pipeline.page import extract_page

PAGES_FOR_A_VERDICT = 15


def measure_pages(path: Path) -> None:
    seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def timing(name: str) -> Iterator[None]:
        start = process_time()
        yield
        seconds[name] += process_time() - start

    labels, pages, baseline = [], [], []
    for label, body in labelled_pages(path):
        labels.append(label)
        html = body.decode()
        with timing("trafilatura.extract"):
            baseline.append(trafilatura.extract(html) or "")
        with timing("every page extracted"):
            pages.append(extract_page(label.url, body, HTML, thorough=True))
    # A pass of its own, or it would find every class name already cached.
    for label, body in labelled_pages(path):
        with timing("as in a scan"):
            extract_page(label.url, body, HTML)
    print_table(labels, pages, baseline)
    print()
    for name, spent in seconds.items():
        ratio = spent / seconds["trafilatura.extract"]
        print(
            f"{name:24}{1000 * spent / len(pages):6.1f} ms of processor time a page, {ratio:.2f}x"
        )


def measure_sites(path: Path) -> None:
    """Under an address that hints at no type."""
    passing = defaultdict(list)
    for _, row in records(path, "site", "label", "html"):
        page = extract_page("https://corpus.invalid/x/", row["html"].encode(errors="replace"), HTML)
        passing[row["label"], row["site"]] += [] if page.rejection else [page.prose]
    sites = Counter(label for label, _ in passing)
    enough = Counter(
        label
        for (label, _), proses in passing.items()
        if sum(isinstance(kept, str) for kept in sift(proses)) >= PAGES_FOR_A_VERDICT
    )
    for label, count in sites.items():
        print(f"{enough[label]} of {count} {label} sites keep {PAGES_FOR_A_VERDICT} pages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument(
        "--sites", type=Path, help="a corpus of sites, to count those that keep 15 pages"
    )
    options = parser.parse_args()
    measure_pages(options.pages)
    if options.sites:
        measure_sites(options.sites)


if __name__ == "__main__":
    main()
