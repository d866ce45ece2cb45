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
    BAD_ADDRESS = "bad_address", "Bad address"
    ROBOTS = "robots", "Forbidden by robots.txt"
    ROBOTS_UNAVAILABLE = "robots_unavailable", "Robots unavailable"
    PRIVATE_ADDRESS = "private_address", "Private address"
    LED_INSIDE = "led_inside", "Led inside"

    # The request brought no page.
    NO_SUCH_HOST = "no_such_host", "No such host"
    CONNECTION = "connection", "No connection"
    TLS = "tls", "Tls"
    TIMEOUT = "timeout", "Too slow to answer"
    HTTP_ERROR = "http_error", "Error from the server"
    SERVER_ERROR = "server_error", "Server error"
    RATE_LIMITED = "rate_limited", "Rate limited"
    REFUSED = "refused", "Refused"
    BOT_WALL = "bot_wall", "Behind a bot wall"
    PARKED = "parked", "Parked"
    REDIRECT = "redirect", "Bad redirect"
    OFF_SITE = "off_site", "Leads to another site"
    BAD_ENCODING = "bad_encoding", "Bad encoding"
    ARCHIVE = "archive", "Archive"
    NOT_ARCHIVED = "not_archived", "Not archived"

    # No text could be extracted.
    NOT_HTML = "not_html", "Not a web page"
    TOO_LARGE = "too_large", "Too large"
    TOO_DEEP = "too_deep", "Markup nested too deeply"
    TOO_SLOW = "too_slow", "Too slow"
    UNREADABLE = "unreadable", "Unreadable"
    EMPTY = "empty", "Empty"
    NEEDS_SCRIPTS = "needs_scripts", "Empty without scripts"
    NEEDS_BROWSER = "needs_browser", "Needs a browser"
    RENDER_FAILED = "render_failed", "Failed in the browser"

    # The text is not prose that the detectors can judge.
    PAGE_TYPE = "page_type", "Not a prose page"
    TEASERS = "teasers", "Mostly teasers"
    LINKS = "links", "Mostly links"
    CODE = "code", "Mostly code"
    LISTS = "lists", "Mostly lists"
    SHORT_BLOCKS = "short_blocks", "Short blocks"
    NOT_ENGLISH = "not_english", "Not in English"
    TOO_SHORT = "too_short", "Too short"
    FEW_SENTENCES = "few_sentences", "Few sentences"
    REPETITIVE = "repetitive", "Repetitive"
    WORD_COUNT = "word_count", "Too few or too many words"
    WORD_LENGTH = "word_length", "Odd word lengths"
    SYMBOLS = "symbols", "Too many symbols"
    FEW_LETTERS = "few_letters", "Few letters"
    FEW_STOP_WORDS = "few_stop_words", "Not running prose"
    BULLETS = "bullets", "Mostly bullet points"
    ELLIPSES = "ellipses", "Mostly cut-off lines"
    REPEATED_LINES = "repeated_lines", "Repeated lines"
    DUPLICATE = "duplicate", "Repeats another page"
    UNSCORABLE = "unscorable", "Unscorable"


NO_CONNECTION = frozenset({Reason.CONNECTION, Reason.TIMEOUT})
"""The host has an address, and gave no whole reply."""
NO_ANSWER = NO_CONNECTION | {Reason.TLS, Reason.NO_SUCH_HOST}
TURNED_AWAY = frozenset({Reason.BOT_WALL, Reason.RATE_LIMITED})
"""The site has said no, so trying another of its addresses would be evasion."""
SERVER_TROUBLE = NO_CONNECTION | TURNED_AWAY | {Reason.SERVER_ERROR}
BROWSER_TROUBLE = frozenset({Reason.NEEDS_BROWSER, Reason.RENDER_FAILED})
PASSING_TROUBLE = (
    NO_ANSWER
    | SERVER_TROUBLE
    | BROWSER_TROUBLE
    | {Reason.REFUSED, Reason.ROBOTS_UNAVAILABLE, Reason.TOO_SLOW}
)
"""Another day or another machine may do better."""
CLOSED_ADDRESS = frozenset({Reason.HTTP_ERROR, Reason.ROBOTS, Reason.REFUSED})
"""One address is missing or forbidden, and the site's others may well be open."""


@dataclass(frozen=True)
class Rejection:
    reason: Reason
    detail: str
    """What failed, for the analyst: "142 tokens, needs over 200"."""
