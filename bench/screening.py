"""A list and one site through the command line, against an earlier commit in the same run.

python bench/screening.py CORPUS --baseline 16d2506 [--themes PAGES] [--one-site]

The sites are served on loopback with 100 ms of latency, a fifth of them LLM-written, and scanned at
the default delay in a new data folder, so none of their text has been scored. Each side first scans
one other site, so that its models are loaded. The baseline is so slow that it gets only the start
of the list, which has the same share of LLM sites; its rate is set by scoring, whatever the length.
The baseline runs in this environment, so for 16d2506 first `pip install langdetect httpcore`.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from serve_sites import serving

CHECKOUT = Path(__file__).parents[1]
MAIN = "from sitelens.core.cli import main; main()"
Row = dict[str, str]


class Sitelens:
    """The command line of one version, with a data folder of its own."""

    def __init__(self, folder: Path, code: Path | None) -> None:
        self.folder = folder
        self._environment = os.environ | {
            "SITELENS_HOME": str(folder),
            "SITELENS_ALLOW_PRIVATE": "127.0.0.0/8",
            **({"PYTHONPATH": str(code)} if code else {}),
        }

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", MAIN, *arguments],
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )

    def scan(self, sites: list[Row], *options: str) -> tuple[float, list[dict], list[float]]:
        """The seconds taken, the results, and the worker's megabytes after each of them."""
        began, results, memory = time.perf_counter(), [], []
        with self.start("scan", "--json", *options, *(site["url"] for site in sites)) as command:
            for line in command.stdout or ():
                results.append(json.loads(line))
                memory.append(self._megabytes(command.pid))
        if len(results) != len(sites):
            sys.exit((self.folder / "worker.log").read_text())
        return time.perf_counter() - began, results, memory

    def _megabytes(self, command: int) -> float:
        worker, total = psutil.Process(int((self.folder / "worker.pid").read_text())), 0
        for pid in (command, worker.pid, *(child.pid for child in worker.children(True))):
            with suppress(psutil.Error):
                total += psutil.Process(pid).memory_info().rss
        return total / 1e6


@contextmanager
def version(commit: str | None) -> Iterator[Sitelens]:
    with TemporaryDirectory() as scratch:
        if commit:
            packed = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
            with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                archive.extractall(Path(scratch, "sitelens"), filter="data")
        sitelens = Sitelens(Path(scratch, "home"), Path(scratch) if commit else None)
        try:
            yield sitelens
        finally:
            sitelens.start("stop").wait()


def screen(sites: list[Row], spare: list[Row], commit: str | None) -> float:
    with version(commit) as sitelens:
        sitelens.scan(spare, "--pages", "15", *([] if commit else ["--depth", "quick"]))
        seconds, results, memory = sitelens.scan(sites)
    labels = {site["url"].rstrip("/"): site["label"] for site in sites}
    verdicts = Counter(f"{labels[r['target'].rstrip('/')]}: {r['verdict']}" for r in results)
    fifths = [memory[len(memory) * n // 5 : len(memory) * (n + 1) // 5] for n in range(5)]
    rate = len(sites) * 3600 / seconds
    print(f"{commit or 'now'}: {len(sites)} sites in {seconds:.0f} s, {rate:,.0f} an hour")
    print(f"  {dict(sorted(verdicts.items()))}")
    print(f"  peak MB in each fifth: {', '.join(f'{max(own, default=0):,.0f}' for own in fifths)}")
    return rate


def one_site(site: Row, spare: list[Row], commit: str | None) -> None:
    with version(commit) as sitelens:
        sitelens.scan(spare, "--pages", "15")
        seconds, [result], _ = sitelens.scan([site])
    print(f"{commit or 'now'}: one site of {result['pages_scored']} pages in {seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--baseline", help="a commit to compare with")
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--baseline-sites", type=int, default=10)
    parser.add_argument("--themes", type=Path, help="real pages, to wrap each post in their markup")
    parser.add_argument("--one-site", action="store_true", help="time one full scan, not a list")
    parser.add_argument("--port", type=int, default=8760)
    given = parser.parse_args()
    options = {"latency": 0.1, "llm_share": 0.2, "themes": given.themes, "port": given.port}
    with serving(given.corpus, count=given.sites + 5, **options) as rows:
        sites = rows[: given.sites]
        spare = [row for row in rows[given.sites :] if row["label"] == "llm"][:1]
        if given.one_site:
            for commit in dict.fromkeys([None, given.baseline]):
                one_site(sites[0], spare, commit)
            return
        rate = screen(sites, spare, None)
        if given.baseline:
            before = screen(sites[: given.baseline_sites], spare, given.baseline)
            print(f"{rate / before:.1f} times the sites an hour")


if __name__ == "__main__":
    main()
