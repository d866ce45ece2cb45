"""Main-text F1, page types, filter pass rates and speed, beside plain trafilatura.

    python bench/extraction.py pages.jsonl.xz [--sites sites.jsonl.xz]

The shipped models were fitted on WCXB pages. On those, fit_extraction.py gives the fair accuracy.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import process_time

import trafilatura
from labelled_pages import HTML, labelled_pages, print_table

from sitelens.core.files import records
from sitelens.core.filter.repeats import sift
from sitelens.core.pipeline.page import extract_page
from sitelens.core.records.verdict import FULL_SAMPLE, MIN_PAGES

GOPHERS_LIMITS = {f"repeated_{n}grams": (20 - n) / 100 for n in range(5, 11)}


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
    passing, too_repetitive = defaultdict(list), defaultdict(list)
    for _, row in records(path, "site", "label", "html"):
        page = extract_page("https://corpus.invalid/x/", row["html"].encode(errors="replace"), HTML)
        passing[row["label"], row["site"]] += [] if page.rejection else [page.prose]
        is_over = any(page.measures.get(name, 0) > most for name, most in GOPHERS_LIMITS.items())
        too_repetitive[row["label"]].append(is_over)
    kept = defaultdict(list)
    for (label, _), proses in passing.items():
        kept[label].append(sum(isinstance(prose, str) for prose in sift(proses)))
    for label, counts in kept.items():
        for least in (FULL_SAMPLE, MIN_PAGES):
            enough = sum(count >= least for count in counts)
            print(f"{enough} of {len(counts)} {label} sites keep {least} pages")
        over = too_repetitive[label]
        print(f"Gopher's own limits on repeats would drop {sum(over)} of {len(over)} {label} pages")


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
