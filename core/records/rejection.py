"""Why a page was not scored."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self


class Reason(StrEnum):
    """The values are stored and exported, so they never change. `label` is for the screens."""

    label: str

    def __new__(cls, value: str, label: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        member.label = label
        return member

    # It was never asked for.
    URL = "url", "Not an article, by its address"
    BAD_ADDRESS = "bad_address", "Not a web address"
    ROBOTS = "robots", "Forbidden by robots.txt"
    ROBOTS_UNAVAILABLE = "robots_unavailable", "robots.txt could not be fetched"
    PRIVATE_ADDRESS = "private_address", "At a private address"
    LED_INSIDE = "led_inside", "Leads to a private address"
    CHANGES_STATE = "changes_state", "A link that would change something"

    # The request brought no page.
    NO_SUCH_HOST = "no_such_host", "No such host name"
    CONNECTION = "connection", "No connection"
    TLS = "tls", "Certificate not trusted"
    TIMEOUT = "timeout", "Too slow to answer"
    HTTP_ERROR = "http_error", "Missing page"
    SERVER_ERROR = "server_error", "Error on the server"
    RATE_LIMITED = "rate_limited", "Told to slow down"
    REFUSED = "refused", "Refused by the site"
    BOT_WALL = "bot_wall", "Behind a bot wall"
    PARKED = "parked", "Parked domain"
    REDIRECT = "redirect", "Broken redirect"
    OFF_SITE = "off_site", "Leads to another site"
    BAD_ENCODING = "bad_encoding", "Damaged reply"
    ARCHIVE = "archive", "The archive failed"
    NOT_ARCHIVED = "not_archived", "Not in the archive"

    # No text could be extracted.
    NOT_HTML = "not_html", "Not a web page"
    TOO_LARGE = "too_large", "Too large"
    TOO_DEEP = "too_deep", "Markup nested too deeply"
    TOO_SLOW = "too_slow", "Took too long to extract"
    UNREADABLE = "unreadable", "Broken markup"
    EMPTY = "empty", "No main text"
    NEEDS_SCRIPTS = "needs_scripts", "Empty without scripts"
    NEEDS_BROWSER = "needs_browser", "Needs a browser"
    RENDER_FAILED = "render_failed", "Failed in the browser"

    # The text is not prose that the detectors can judge.
    PAGE_TYPE = "page_type", "Not a prose page"
    TEASERS = "teasers", "Mostly teasers"
    LINKS = "links", "Mostly links"
    CODE = "code", "Mostly code"
    LISTS = "lists", "Mostly lists"
    SHORT_BLOCKS = "short_blocks", "Only short paragraphs"
    NOT_ENGLISH = "not_english", "Not in English"
    TOO_SHORT = "too_short", "Too short"
    FEW_SENTENCES = "few_sentences", "Too few sentences"
    REPETITIVE = "repetitive", "Repeats its own phrases"
    WORD_COUNT = "word_count", "Too few or too many words"
    WORD_LENGTH = "word_length", "Odd word lengths"
    SYMBOLS = "symbols", "Too many symbols"
    FEW_LETTERS = "few_letters", "Mostly numbers or signs"
    FEW_STOP_WORDS = "few_stop_words", "Not running prose"
    BULLETS = "bullets", "Mostly bullet points"
    ELLIPSES = "ellipses", "Mostly cut-off lines"
    REPEATED_LINES = "repeated_lines", "Repeats its own lines"

    # It doesn't belong in this sample.
    OTHER_LANGUAGE = "other_language", "Not in the site's main language"
    BEFORE_SINCE = "before_since", "Published before the chosen day"
    UNDATED = "undated", "No date to go by"
    DUPLICATE = "duplicate", "Repeats another page"
    UNSCORABLE = "unscorable", "The models could not score it"


NO_CONNECTION = frozenset({Reason.CONNECTION, Reason.TIMEOUT})
"""The host has an address, and gave no whole reply."""
NO_ANSWER = NO_CONNECTION | {Reason.TLS, Reason.NO_SUCH_HOST}
TURNED_AWAY = frozenset({Reason.BOT_WALL, Reason.RATE_LIMITED})
"""The site has said no, so trying another of its addresses would be evasion."""
SERVER_TROUBLE = NO_CONNECTION | TURNED_AWAY | {Reason.SERVER_ERROR}
"""A request failed that should have brought something."""
BROWSER_TROUBLE = frozenset({Reason.NEEDS_BROWSER, Reason.RENDER_FAILED})
PASSING_TROUBLE = (
    NO_ANSWER
    | SERVER_TROUBLE
    | BROWSER_TROUBLE
    | {Reason.REFUSED, Reason.ROBOTS_UNAVAILABLE, Reason.ARCHIVE, Reason.TOO_SLOW}
)
"""Another day or another machine may do better."""
CLOSED_ADDRESS = frozenset({Reason.HTTP_ERROR, Reason.ROBOTS, Reason.REFUSED})
"""One address is missing or forbidden, and the site's others may well be open."""


@dataclass(frozen=True)
class Rejection:
    reason: Reason
    detail: str
    """What failed, for the analyst: "142 tokens, needs over 200"."""
