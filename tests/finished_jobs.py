"""Jobs with made-up outcomes in a real store, for what comes after scanning."""

import random

from sitelens.core.records.rejection import Rejection
from sitelens.core.records.scan import JobSource, Outcome, Visit, Visited
from sitelens.core.records.verdict import Decision, Judgement, Verdict
from sitelens.core.settings import Settings
from sitelens.core.store import jobs, progress

MARGINS = {Verdict.LLM_DOMINANT: 1.25, Verdict.UNCERTAIN: -0.1, Verdict.NO_LLM_SIGNAL: -1.5}
DETECTORS = ("binoculars", "fast_detect_gpt", "log_p", "log_rank", "lrr", "entropy", "style")


def finished_job(listed, verdicts, *, pages=0):
    """A job for a `TargetList`. Sites past the end of `verdicts` stay unscanned."""
    source = JobSource(file=listed.sheet.packed())
    job_id = jobs.create_job(listed.targets, Settings(), "list.csv", source, None)
    finish(job_id, verdicts, pages=pages)
    return job_id


def finish(job_id, verdicts, *, pages=0):
    draw = random.Random(0)
    claimed = progress.claim(job_id, len(verdicts))
    for (scan_id, _), verdict in zip(claimed, verdicts, strict=True):
        margin = MARGINS.get(verdict)
        for position in range(pages):
            scores = {name: draw.random() for name in DETECTORS} if position else None
            rejection = None if position else Rejection("too_short", "142 tokens, needs over 200")
            url = f"https://example.com/{scan_id}/{position}"
            visit = Visit(position=position, url=url, scores=scores, rejection=rejection)
            progress.record(scan_id, Visited(visit))
        if margin is None:
            judgement = Judgement(verdict, "The site gave too little to judge.")
        else:
            deciles = tuple(sorted(draw.gauss(2 * margin, 1) for _ in range(9)))
            decisions = dict.fromkeys(DETECTORS, Decision(deciles, margin, deciles, True))
            judgement = Judgement(verdict, "A reason.", margin, None, "style", decisions)
        progress.finish(scan_id, Outcome(judgement, None, None, True), "", {}, "")
