"""Evidence that needs no detector, and what changed between two scans."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sitelens.core.records.page import Signals
from sitelens.core.records.scan import Scan, Visit

ID_KINDS = {"adsense": "AdSense", "analytics": "Analytics", "affiliate": "Affiliate"}


def chatbot_phrases(scan: Scan) -> dict[str, list[Visit]]:
    return _pages_by(scan, lambda signals: signals.chatbot_phrases)


def generators(scan: Scan) -> dict[str, list[Visit]]:
    return _pages_by(scan, lambda signals: filter(None, [signals.generator]))


def _pages_by(scan: Scan, clues: Callable[[Signals], Iterable[str]]) -> dict[str, list[Visit]]:
    found = defaultdict(list)
    for visit in scan.pages:
        for clue in clues(visit.page.signals) if visit.page else ():
            found[clue].append(visit)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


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
