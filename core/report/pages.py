"""A scan's pages: picked out, named, and ranked among known pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import numpy as np

from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Scan, Visit
from sitelens.core.records.verdict import PageLabel
from sitelens.core.report.palette import PAGE_LABELS
from sitelens.core.report.wording import in_order, is_learned, llm_is_lower


def ranked(scan: Scan, detector: str) -> list[tuple[float, Visit]]:
    """The sampled pages that a detector scored, with their scores, lowest first."""
    scored = [(v.scores[detector], v) for v in scan.sample if v.scores and detector in v.scores]
    return sorted(scored, key=lambda pair: pair[0])


def most_llm_first(scan: Scan, detector: str) -> list[Visit]:
    visits = [visit for _, visit in ranked(scan, detector)]
    return visits if llm_is_lower(detector) else visits[::-1]


def by_label(scan: Scan) -> dict[PageLabel, list[Visit]]:
    """The sampled pages under each label that any of them has."""
    groups = {label: [v for v in scan.sample if v.label == label] for label in PAGE_LABELS}
    return {label: visits for label, visits in groups.items() if visits}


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


def language_of(visit: Visit) -> str:
    """The code for HTML's `lang`, by which a browser picks the right forms of Han characters."""
    return (visit.page and visit.page.language) or ""


def original(visit: Visit, scan: Scan) -> str | None:
    """Where a reader can see the page that was scored. Any scheme but http could run a script."""
    captures = scan.crawl.captures if scan.crawl else {}
    link = captures.get(visit.page.url if visit.page else visit.url)
    if link is None and scan.settings.source == "wayback":
        # The capture wasn't recorded. A list of them all can't be taken for the one scored.
        link = f"{scan.settings.wayback_url}/web/*/{visit.url}"
    link = link or visit.url
    is_web = all(url.lower().startswith(("http://", "https://")) for url in (link, visit.url))
    return link if is_web else None


def charted_detectors(scan: Scan) -> list[str]:
    """The detectors with a decision and pages to show, with the one that decided first."""
    decisions = scan.judgement.decisions if scan.judgement else {}
    names = [name for name in in_order(decisions) if ranked(scan, name)]
    return sorted(names, key=lambda name: (name != scan.decided_by, not decisions[name].deciding))


def featured_detectors(scan: Scan) -> list[str]:
    return one_of_each_kind(charted_detectors(scan))


def one_of_each_kind(detectors: Sequence[str]) -> list[str]:
    """The first, and the next that looks at something else: manner, or predictability."""
    rest = sorted(detectors[1:], key=lambda name: is_learned(name) == is_learned(detectors[0]))
    return [*detectors[:1], *rest[:1]]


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


def leans_to_llm(scores: Mapping[str, float], reference: Reference) -> bool | None:
    """Which side of the middle a text's deciding score is on, if it has one."""
    deciding = [n for n, known in reference.detectors.items() if known.deciding and n in scores]
    if not (deciding and reference.page_cuts):
        return None
    return scores[deciding[0]] > sum(reference.page_cuts) / 2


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
    before, now = ({v.url: v for v in scan.sample} for scan in (earlier, later))
    both = [visit for url, visit in now.items() if url in before]
    return Changes(
        new=[visit for url, visit in now.items() if url not in before],
        rewritten=[visit for visit in both if visit.text != before[visit.url].text],
        same=[visit for visit in both if visit.text == before[visit.url].text],
        gone=[visit for url, visit in before.items() if url not in now],
    )
