"""A scan's pages: picked out, named, and ranked among known pages."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import numpy as np

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.report.wording import in_order


def ranked(scan: Scan, detector: str) -> list[tuple[float, Visit]]:
    """The pages that a detector scored, with their scores, lowest first."""
    scored = [(v.scores[detector], v) for v in scan.pages if v.scores and detector in v.scores]
    return sorted(scored, key=lambda pair: pair[0])


def around_deciles(scan: Scan, detector: str) -> list[list[Visit]]:
    """For each of the nine deciles, the pages whose scores it lies between."""
    visits = [visit for _, visit in ranked(scan, detector)]
    places = [divmod(tenth * (len(visits) - 1), 10) for tenth in range(1, 10)]
    return [visits[below : below + (2 if beyond else 1)] for below, beyond in places]


def scored_first(scan: Scan) -> list[Visit]:
    return sorted(scan.pages, key=lambda visit: visit.scores is None)


def path_of(visit: Visit) -> str:
    parts = urlsplit(visit.url)
    return unquote(parts.path or "/") + (parts.query and f"?{parts.query}")


def title_of(visit: Visit) -> str:
    return (visit.page and visit.page.title) or path_of(visit)


def original(visit: Visit, scan: Scan) -> str | None:
    """Where a reader can see the page. Any scheme but http could run as a script."""
    if not visit.url.lower().startswith(("http://", "https://")):
        return None
    if scan.settings.source != "wayback":
        return visit.url
    day = scan.settings.before.replace("-", "") or "*"
    return f"{scan.settings.wayback_url}/web/{day}/{visit.url}"


def charted_detectors(scan: Scan, reference: Reference) -> list[str]:
    """The detectors with a decision to show: one that fired, then the others that could."""
    decisions = scan.judgement.decisions if scan.judgement else {}
    fired = scan.decided_by if (scan.margin or 0) > 0 else None
    names = [name for name in in_order(decisions) if name in reference.detectors]
    return sorted(names, key=lambda name: (name != fired, not decisions[name].deciding))


@dataclass(frozen=True)
class ScoreRank:
    detector: str
    score: float
    beyond_human: float | None
    """The share of known human pages that are less LLM-like, if any were measured."""


def score_ranks(scores: Mapping[str, float], reference: Reference) -> list[ScoreRank]:
    return [
        ScoreRank(name, scores[name], _beyond_human(scores[name], name, reference))
        for name in in_order(scores)
    ]


def _beyond_human(score: float, detector: str, reference: Reference) -> float | None:
    if not (known := reference.detectors.get(detector)):
        return None
    human = np.array(known.human.page_scores)
    return float(np.mean(human > score if known.llm_is_lower else human < score))


@dataclass(frozen=True)
class Changes:
    """Between two scans' scored pages."""

    new: list[Visit]
    rewritten: list[Visit]
    same: list[Visit]
    gone: list[Visit]
    """Scored before and not now, whether removed from the site or just not sampled."""


def changes(earlier: Scan, later: Scan) -> Changes:
    before, now = ({v.url: v for v in scan.pages if v.scores} for scan in (earlier, later))
    both = [visit for url, visit in now.items() if url in before]
    return Changes(
        new=[visit for url, visit in now.items() if url not in before],
        rewritten=[visit for visit in both if visit.text != before[visit.url].text],
        same=[visit for visit in both if visit.text == before[visit.url].text],
        gone=[visit for url, visit in before.items() if url not in now],
    )
