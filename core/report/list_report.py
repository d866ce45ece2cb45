"""A flagged site in brief, for the review queue and the list report, and that report itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version

from sitelens.core.records.list_summary import Cost, Network, Totals
from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Job, Result, Scan, Visit
from sitelens.core.records.verdict import Explanation
from sitelens.core.report import job_summary
from sitelens.core.report.markup import stylesheet, templates
from sitelens.core.report.pages import charted_detectors, most_llm_first
from sitelens.core.report.recheck import Recheck
from sitelens.core.report.shading import Paragraphs, by_sentence, excerpt

Explain = Callable[[Visit], Explanation | None]


@dataclass(frozen=True)
class Excerpt:
    why: str
    visit: Visit
    paragraphs: Paragraphs
    shaded: bool


@dataclass(frozen=True)
class Brief:
    scan: Scan
    recheck: Recheck
    excerpts: Sequence[Excerpt]
    """From the most LLM-like pages, and last from the least, so that both sides are heard."""


def brief(scan: Scan, recheck: Recheck, explain: Explain, characters: int, telling: int) -> Brief:
    detectors = charted_detectors(scan)
    ranked = most_llm_first(scan, detectors[0]) if detectors else []
    visits = [visit for visit in ranked if visit.text and not visit.left_out]
    names = ["The most LLM-like page", "The next most LLM-like page"][:telling]
    chosen = [(why, visit, 1) for why, visit in zip(names, visits, strict=False)]
    chosen += [("The least LLM-like page", visit, -1) for visit in visits[len(chosen) :][-1:]]
    return Brief(scan, recheck, [_excerpt(*each, explain, characters) for each in chosen])


def _excerpt(why: str, visit: Visit, side: int, explain: Explain, characters: int) -> Excerpt:
    """From the paragraph that pushed the page's score hardest to the one side."""
    explanation = explain(visit)
    paragraphs = [
        [replace(span, in_passage=False) for span in spans]
        for spans in by_sentence(visit.text, explanation)
    ]
    pushes = [side * sum(span.part for span in spans) for spans in paragraphs]
    start = pushes.index(max(pushes)) if pushes else 0
    return Excerpt(why, visit, excerpt(paragraphs[start:], characters), explanation is not None)


@dataclass(frozen=True)
class ListReport:
    job: Job
    from_warc: bool
    totals: Totals
    cost: Cost | None
    networks: Sequence[Network] | None
    """None if the analyst chose to leave them out."""
    briefs: Sequence[Brief]
    more: int
    """How many flagged and mixed sites there are beyond `briefs`."""
    overturned: Sequence[Result]
    references: dict[str, Reference]
    """For each language that the list's verdicts are in."""

    def html(self) -> str:
        networks = self.networks or ()
        return (
            templates()
            .get_template("list_report.html")
            .render(
                **vars(self),
                flagged=job_summary.flagged_share(self.totals),
                amounts={m.site: amount for m, amount in self.cost.largest} if self.cost else {},
                network_of={m.site: network for network in networks for m in network.members},
                written=datetime.now(UTC),
                version=version("sitelens"),
                stylesheet=stylesheet() + list_stylesheet(),
            )
        )


def list_stylesheet() -> str:
    return templates().get_template("lists.css").render()
