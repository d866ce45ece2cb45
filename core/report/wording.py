"""Plain words for verdicts, detectors, error rates and dropped pages."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from sitelens.core.profiles.detectors import score_names
from sitelens.core.records.languages import language_name
from sitelens.core.records.reference import ErrorRate
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.scan import Result, Review, Scan, Visit
from sitelens.core.records.verdict import JUDGED, Verdict, lacks_only_tests
from sitelens.core.report.old_advice import remedies_in
from sitelens.core.report.palette import VERDICT_LABELS

SENTENCE_GUIDE = (
    "Orange sentences pushed the score towards LLM and blue ones towards people; the stronger the "
    "shade, the larger the push. The shading explains the score. It doesn't show who wrote any one "
    "sentence."
)
SURPRISE_GUIDE = (
    "A small language model guessed each word from those before it: the stronger the blue, the "
    "more the word surprised it. Older LLMs leave long unshaded runs. Recent ones can surprise it "
    "as often as people do, so blue doesn't clear a page."
)

SOURCES = {"wayback": "the Wayback Machine", "commoncrawl": "Common Crawl"}
_FINDERS = SOURCES | {"warc": "the WARC files", "list": "your list"}


def detector_name(detector: str) -> str:
    return score_names()[detector][1]


def detector_meaning(detector: str) -> str:
    return score_names()[detector][0].meaning


def llm_is_lower(detector: str) -> bool:
    return score_names()[detector][0].llm_is_lower


def is_learned(detector: str) -> bool:
    """Its scale comes from fitted weights, and so moves when they are fitted again."""
    return score_names()[detector][0].formula is None


def in_order(by_detector: Mapping[str, object]) -> list[str]:
    return [name for name in score_names() if name in by_detector]


def verdict_title(result: Result, verdict: Verdict | None = None) -> str:
    """For the machine's verdict, or for another `verdict` on the same site."""
    verdict = verdict or result.verdict
    if verdict is None:
        return "In progress" if result.state == "running" else result.state.capitalize()
    if verdict == result.verdict and is_unmeasured(result):
        return f"No verdict in {language_name(result.language)}"
    return VERDICT_LABELS[verdict]


def is_unmeasured(result: Result) -> bool:
    unjudged = result.verdict == Verdict.NOT_ENOUGH_PROSE
    return unjudged and lacks_only_tests(result.language, result.pages_scored)


def share(result: Result) -> str:
    """The share of the site that is LLM-written, with its interval if it has one."""
    if result.llm_share is None:
        return ""
    if result.share_interval is None:
        return f"about {result.llm_share:.0%}"
    return f"{result.llm_share:.0%} ({between(result.share_interval)})"


def between(shares: tuple[float, float]) -> str:
    return f"{shares[0]:.0%} to {shares[1]:.0%}"


def page_status(visit: Visit) -> str:
    if visit.rejection:
        return visit.rejection.reason.label
    if visit.scores is None:
        return "Not scored yet"
    if visit.listed:
        return "Listed, not in the sample"
    return "Left out by an analyst" if visit.left_out else "Scored"


def found_by(ways: Sequence[str]) -> str:
    return listed([_FINDERS.get(way, way) for way in ways])


def models_in_words(status: str) -> str:
    """The scorer describes itself as in "small in bfloat16 on CPU", which is also stored."""
    return re.sub(
        r"([\w-]+) in (\w+) on ([^;]+)", r"the \1 model set on \3, at \2 precision", status
    )


def signed(margin: float) -> str:
    return f"{margin:+.2f}".replace("-", "−") if margin else "0"


def decimal(score: float) -> str:
    return f"{score:.3f}".replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def day(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y}"


def when(moment: datetime) -> str:
    return f"{day(moment)}, {moment.astimezone(UTC):%H:%M} UTC"


def rate(measured: ErrorRate) -> str:
    return f"{measured.errors:,} of {measured.sites:,}"


def percent(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.1%}"


def dated(result: Result) -> str:
    """When the evidence is from. A rescore's pages are older than its verdict."""
    if result.finished_at is None:
        return ""
    if result.rescored and result.fetched_at:
        fetched = when(result.fetched_at)
        return f"Rescored on {day(result.finished_at)} from pages fetched on {fetched}"
    if result.fetched_at and spans_days(result):
        return f"Scanned between {day(result.fetched_at)} and {day(result.finished_at)}"
    return f"Scanned {when(result.finished_at)}"


def spans_days(result: Result) -> bool:
    """It was resumed, or given its full evidence, long after its first pages were fetched."""
    began, ended = result.fetched_at, result.finished_at
    return bool(began and ended and ended - began > timedelta(days=1))


def remedies(scan: Scan) -> tuple[Remedy, ...]:
    """What to try. The first release stored none, and named them in its reasons."""
    if scan.judgement and scan.judgement.remedies:
        return scan.judgement.remedies
    failed = scan.verdict in (Verdict.BLOCKED, Verdict.UNREACHABLE, Verdict.ERROR)
    return (*([Remedy.TRY_AGAIN] if failed else []), *remedies_in(scan.reason))


def views(result: Result) -> list[str]:
    """Whatever makes a result other than a verdict on the live site, as it is now."""
    found = []
    for view in filter(None, result.view.split(", ")):
        kind, _, rest = view.partition(" ")
        if kind in SOURCES:
            found.append(f"As kept by {SOURCES[kind]}{rest and ', '}{rest}")
        elif kind == "warc":
            found.append("From saved pages")
        elif kind == "since":
            found.append(f"Only pages published since {rest}")
        elif kind == "hand-picked":
            found.append("Hand-picked pages, not a random sample")
        else:
            found.append(view.capitalize())
    return found


def circumstances(scan: Scan) -> list[str]:
    """Whatever a reader must know about what was scanned, and how."""
    found = views(scan)
    if scan.target.scope:
        found.append(f"Only pages under {scan.target.scope}")
    if scan.site != scan.target.site:
        found.append(f"Moved from {scan.target.site}")
    if scan.language:
        found.append(f"In {language_name(scan.language)}")
    if scan.depth == "quick":
        found.append("Screened quickly")
    return found


def site_names(results: Sequence[Result]) -> list[str]:
    """A name for each result that tells it from the others, and an old copy from a live site."""
    names = [" · ".join([result.site, *views(result)]) for result in results]
    uses = Counter(names)
    return [
        f"{name}, scan {result.scan_id}" if uses[name] > 1 else name
        for name, result in zip(names, results, strict=True)
    ]


def file_stem(result: Result) -> str:
    return f"sitelens-{re.sub(r'[^A-Za-z0-9.]+', '-', result.site)}"


def review_summary(review: Review) -> str:
    who = review.reviewer or "An analyst"
    if review.verdict not in JUDGED:
        return f"{who} left a note"
    own, machine = VERDICT_LABELS[review.verdict], review.machine_verdict
    if machine is None or machine == review.verdict:
        return f"{who} confirmed “{own}”"
    if machine not in JUDGED:
        return f"{who} judged the site “{own}”"
    return f"{who} overturned “{VERDICT_LABELS[machine]}” to “{own}”"


def agreement(scan: Scan) -> str:
    """Which detector decides, and what it means that the others agree with it or don't."""
    decisions = scan.judgement.decisions if scan.judgement else {}
    if scan.verdict not in JUDGED:
        return "These are leanings, which are not a verdict. None of them flags the site."
    deciding = [name for name in in_order(decisions) if decisions[name].deciding]
    others = [name for name in in_order(decisions) if name not in deciding]
    over = [name for name in in_order(decisions) if decisions[name].margin > 0]
    names = [*map(detector_name, deciding or others)]
    sentences = [f"The verdict rests on the {listed(names)} score{'s' * (len(names) > 1)}."]
    if scan.verdict == Verdict.MIXED:
        sentences.append(
            "A margin sums up the whole sample, so a site that is partly LLM-written can fall on "
            "either side of the line. Its verdict comes from the share of LLM pages."
        )
    elif deciding and others:
        count = sum(name in over for name in others)
        sentences.append(
            f"The other detectors are shown for comparison, with {count} of "
            f"{len(others)} on the LLM side."
            if count
            else "The other detectors are shown for comparison, and none is on the LLM side."
        )
    fixed = [name for name in decisions if not is_learned(name)]
    fixed_over = 2 * sum(name in over for name in fixed) > len(fixed)
    learned_over = any(is_learned(name) for name in over)
    if fixed and learned_over and not fixed_over:
        sentences.append(
            "Recent LLMs choose words no more predictably than people do, so the detectors that "
            "measure predictability don't clear a site."
        )
    elif fixed_over and not learned_over:
        sentences.append(
            "The words are very predictable. Older LLMs write like that, but so do people in "
            "scripture, licences and templates."
        )
    return " ".join(sentences)
