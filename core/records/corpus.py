"""Sites whose authorship is known."""

from dataclasses import dataclass, field

from sitelens.core.records.verdict import ScoredPage


@dataclass(frozen=True)
class LabelledSite:
    name: str
    label: str
    """`llm` or `human`."""
    group: str
    """Sites of one owner, which cross-validation never splits."""
    set: str = ""
    kind: str = ""
    generator: str = ""
    sure: bool = True
    matched: bool = False
    """One half of a topic-matched pair of texts, rather than a website."""
    pages: tuple[ScoredPage, ...] = field(default=(), repr=False)

    @property
    def is_llm(self) -> bool:
        return self.label == "llm"
