"""Jobs with made-up results in a real store, for what comes after scanning."""

import random
from dataclasses import replace

from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.scan import Conclusion, JobSource, Provenance
from sitelens.core.records.verdict import Decision, Judgement, Verdict
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import Settings
from sitelens.core.store import progress, queueing
from sitelens.core.store.database import dump

MARGINS = {
    Verdict.LLM_DOMINANT: 1.25,
    Verdict.MIXED: 0.4,
    Verdict.UNCERTAIN: -0.1,
    Verdict.NO_LLM_SIGNAL: -1.5,
}
DETECTORS = ("binoculars", "fast_detect_gpt", "log_p", "log_rank", "lrr", "entropy", "style")


def queued_job(targets, *, name="list.csv", source=None, settings=None):
    """A job that no worker is started for, and that reuses nothing."""
    settings, source = settings or Settings(), source or JobSource()
    return queueing.create_job(open_store(), targets, settings, name, source, None)


def finished_job(listed, verdicts, *, pages=0):
    """A job for a `TargetList`. Sites past the end of `verdicts` stay unscanned."""
    job_id = queued_job(listed.targets, source=JobSource(file=listed.sheet.packed()))
    finish(job_id, verdicts, pages=pages)
    return job_id


def finish(job_id, verdicts, *, pages=0, method="", reusable=True, **more):
    """`more` are fields of each `Judgement`."""
    draw = random.Random(0)
    claimed = progress.claim(open_store(), job_id, len(verdicts))
    # Straight into the table: a transaction for each page would take minutes in a benchmark.
    with open_store().write_transaction() as db:
        db.executemany(
            "INSERT INTO pages (scan_id, position, url, rejection, scores) VALUES (?, ?, ?, ?, ?)",
            (_page(work.scan_id, position, draw) for work in claimed for position in range(pages)),
        )
    for work, verdict in zip(claimed, verdicts, strict=True):
        margin = MARGINS.get(verdict)
        if margin is None:
            judgement = Judgement(verdict, "The site gave too little to judge.")
        else:
            deciles = tuple(sorted(draw.gauss(2 * margin, 1) for _ in range(9)))
            decisions = dict.fromkeys(DETECTORS, Decision(deciles, margin, deciles, True))
            judgement = Judgement(verdict, "A reason.", margin, None, "style", decisions)
        fetched = margin is not None or verdict == Verdict.NOT_ENOUGH_PROSE
        conclusion = Conclusion(replace(judgement, **more), None, None, reusable and fetched)
        progress.finish(open_store(), work.scan_id, conclusion, Provenance(method))


def _page(scan_id, position, draw):
    """A site's first page is rejected, and the rest are scored."""
    url = f"https://example.com/{scan_id}/{position}"
    if position == 0:
        return scan_id, position, url, dump(Rejection(Reason.TOO_SHORT, "142 tokens")), None
    return scan_id, position, url, None, dump({name: draw.random() for name in DETECTORS})
