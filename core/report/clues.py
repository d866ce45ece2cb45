"""Evidence that needs no detector."""

from collections import defaultdict
from collections.abc import Callable, Iterable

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
