"""Plain words for detectors, margins, error rates and dropped pages."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from sitelens.core.profiles.detectors import score_names
from sitelens.core.records.reference import ErrorRate
from sitelens.core.records.scan import Review, Scan, Visit
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report.palette import VERDICT_LABELS

SHADING_GUIDE = (
    "A small language model guessed each word from those before it: the stronger the blue, the "
    "more the word surprised it. Older LLMs leave long unshaded runs. Recent ones can surprise it "
    "as often as people do, so blue doesn't clear a page, and the shading explains no learned "
    "score. Dashes and quotation marks are made plain, as the models got them."
)

ARCHIVES = {"wayback": "the Wayback Machine", "commoncrawl": "Common Crawl"}


def detector_name(detector: str) -> str:
    return score_names()[detector][1]


def detector_meaning(detector: str) -> str:
    return score_names()[detector][0].meaning


def in_order(by_detector: Mapping[str, object]) -> list[str]:
    return [name for name in score_names() if name in by_detector]


def page_status(visit: Visit) -> str:
    if visit.rejection:
        return visit.rejection.reason.label
    if visit.scores is None:
        return "Not scored yet"
    return "Left out by an analyst" if visit.left_out else "Scored"


def signed(margin: float) -> str:
    return f"{margin:+.2f}".replace("-", "−") if margin else "0"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def in_ten(share: float) -> str:
    """A share in words that can't be taken for the probability of a verdict."""
    tenths = round(10 * share)
    return {0: "Few or none", 10: "Nearly all"}.get(tenths, f"{tenths} in 10")


def when(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def rate(measured: ErrorRate) -> str:
    return f"{measured.errors} of {measured.sites}"


def circumstances(scan: Scan) -> list[str]:
    """Whatever makes this scan other than a random sample of the live site that was asked for."""
    found = []
    if scan.target.pages:
        found.append("Hand-picked pages, not a random sample")
    if scan.target.scope:
        found.append(f"Only pages under {scan.target.scope}")
    if source := ARCHIVES.get(scan.settings.source):
        before = scan.settings.before and f", before {scan.settings.before}"
        found.append(f"As kept by {source}{before}")
    if scan.site != scan.target.site:
        found.append(f"Moved from {scan.target.site}")
    return found


def review_summary(review: Review) -> str:
    if review.verdict is None:
        return "An analyst left a note"
    own = VERDICT_LABELS[review.verdict]
    if review.machine_verdict is None or review.machine_verdict == review.verdict:
        return f"An analyst confirmed “{own}”"
    return f"An analyst overturned “{VERDICT_LABELS[review.machine_verdict]}” to “{own}”"


def agreement(scan: Scan) -> str:
    """What it means that the deciding detectors agree, or don't."""
    decisions = scan.judgement.decisions if scan.judgement else {}
    deciding = [name for name in in_order(decisions) if decisions[name].deciding]
    fired = [name for name in deciding if decisions[name].fired]
    if scan.verdict not in JUDGED:
        return "These are leanings from too few pages for a verdict. None of them flags the site."
    if not fired and (scan.margin or 0) > 0:
        return (
            "A deciding detector is over its line, but only narrowly or on a minority of the "
            "pages. That is not enough for a flag."
        )
    if not fired:
        return (
            "No deciding detector is over its line. The others are shown for comparison: they are "
            "wrong too often, or repeat a deciding one too closely, to flag a site by themselves."
        )
    if fired == deciding:
        return (
            "The deciding detectors agree. They look at different things, the manner of writing "
            "and how predictable the words are, so together they are stronger evidence."
        )
    flagging = listed([detector_name(name) for name in fired])
    quiet = listed([detector_name(name) for name in deciding if name not in fired])
    learned = [score_names()[name][0].formula is None for name in fired]
    if all(learned):
        return (
            f"{flagging} flags the site and {quiet} does not. That is usual for recent LLMs, whose "
            f"words are no more predictable than a person's, so {quiet} does not clear the site. "
            "The result does rest on one detector: read a few pages before you rely on it."
        )
    if not any(learned):
        return (
            f"{flagging} flags the site and {quiet} does not: the words are very predictable. "
            "Older and smaller LLMs write like that, but so does text that models know by heart, "
            "such as scripture, licences and templates. Read a few pages before you rely on it."
        )
    return f"{flagging} flag the site, and {quiet} does not."
