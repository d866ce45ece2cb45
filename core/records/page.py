"""What is extracted from one page."""

from dataclasses import dataclass, field

from sitelens.core.records.rejection import Rejection


@dataclass(frozen=True)
class Clue:
    """How much of something a page has, and a sample of it."""

    count: int
    example: str


@dataclass(frozen=True)
class Signals:
    """Clues to who runs a site and how. They are shown as evidence and never move a verdict."""

    generator: str | None = None
    adsense_ids: tuple[str, ...] = ()
    analytics_ids: tuple[str, ...] = ()
    affiliate_ids: tuple[str, ...] = ()
    chatbot_phrases: tuple[str, ...] = ()
    hidden_text: Clue | None = None
    """Words of prose that no visitor can see. They are left out of the page's text."""
    look_alikes: Clue | None = None
    """Words spelled with look-alike letters from another script."""
    invisible_marks: Clue | None = None
    """Invisible characters that break up the text."""
    chatbot_links: Clue | None = None
    """Links with a tag that a chatbot adds to its sources, such as `utm_source=chatgpt.com`."""
    raw_markdown: Clue | None = None
    ai_disclosure: Clue | None = None
    """Sentences that say that AI wrote the page or the site."""
    author: str | None = None


@dataclass(frozen=True, kw_only=True)
class Page:
    url: str
    title: str = ""
    page_type: str = "other"
    confidence: float = 0.0
    """How sure the page's type is, from 0 to 1."""
    quality: float = 0.0
    """How well the extraction seems to have gone, from 0 to 1."""
    used_fallback: bool = False
    date: str | None = None
    """The day of publication, as YYYY-MM-DD."""
    language: str | None = None
    """An ISO 639-1 code, or None if the page was ruled out before that was known."""
    text: str = ""
    """The main text, with its headings, tables and code."""
    prose: str = ""
    """The author's sentences, one block a line: what is scored."""
    tokens: int = 0
    """Tokens in `prose`. In other languages, about as many as it would take in English."""
    rejection: Rejection | None = None
    canonical: str | None = None
    needs_scripts: bool = False
    """The page is empty until a browser runs its scripts."""
    signals: Signals = Signals()
    measures: dict[str, float] = field(default_factory=dict)
    """What the filters measured, by name, as far as the page got."""
