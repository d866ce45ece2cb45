"""Screen one list twice: on sound servers, then with random failures and an outage in the middle.

    python bench/failures.py CORPUS --sites 200

Both runs use the real worker and models, in a new data folder. It fails if a verdict differs.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from serve_sites import serving

from sitelens import api
from sitelens.core.records.scan import Result


def screen(given: argparse.Namespace, log: Path, **trouble: float) -> tuple[list[Result], int]:
    """The results, and how many requests the servers got."""
    served = {"count": given.sites, "port": given.port, "latency": 0.1, "llm_share": 0.2}
    with serving(given.corpus, log=log, **served, **trouble) as rows:
        settings = api.load_settings(allow_private=["127.0.0.0/8"], browser="off")
        started = time.perf_counter()
        job_id = api.submit([row["url"] for row in rows], settings, rescan=True)
        api.wait(job_id)
    results, requests = api.results(job_id), len(log.read_text().splitlines())
    verdicts = dict(Counter(str(result.verdict) for result in results))
    print(f"{log.stem}: {time.perf_counter() - started:.0f} s, {requests} requests, {verdicts}")
    return results, requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="labelled pages, as JSON lines")
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--failures", type=float, default=0.05, help="the share of requests")
    parser.add_argument("--outage", type=float, default=60.0, help="its length in seconds")
    parser.add_argument("--port", type=int, default=8791)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SITELENS_HOME"] = str(Path(folder, "home"))
        try:
            clean, requests = screen(given, Path(folder, "clean.jsonl"))
            trouble = {"failures": given.failures, "outage": given.outage}
            log = Path(folder, "troubled.jsonl")
            troubled, _ = screen(given, log, outage_after=requests // 2, **trouble)
        finally:
            api.stop_worker()
    changed = [(a, b) for a, b in zip(clean, troubled, strict=True) if a.verdict != b.verdict]
    for before, after in changed:
        print(f"{before.site}: {before.verdict}, then {after.verdict}. {after.reason}")
    print(f"{len(clean) - len(changed)} of {len(clean)} verdicts are the same.")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()
