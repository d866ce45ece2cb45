"""What an analyst can do about a scan that gave no verdict, or only a doubtful one."""

from enum import StrEnum
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from sitelens.core.settings import Settings

LONGER = 4
SLOW_DELAY = 2.0
LONGEST_DELAY = 600.0
LONGEST_CRAWL = 86400.0


class Remedy(StrEnum):
    """The values are stored. `label` is for a button, and `advice` for where there is none."""

    label: str
    advice: str

    def __new__(cls, value: str, label: str = "", advice: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        member.label = label
        member.advice = advice
        return member

    TRY_AGAIN = "try_again", "Try again", "Scan the site again later."
    SLOW_DOWN = "slow_down", "Try again more slowly", "Scan it with more time between requests."
    MORE_TIME = "more_time", "Allow more time", "Scan it with a longer time limit."
    USE_ARCHIVE = "use_archive", "Look in an archive", "Judge the Wayback Machine's copy of it."
    OTHER_ARCHIVE = "other_archive", "Try the other archive", "Look in the other archive."
    EARLIER_DATE = "earlier_date", "Choose a date", "Judge an archive's copy as of another date."
    SCAN_LIVE = "scan_live", "Scan the live site", "Scan the live site in place of an archive."
    ASK_ARCHIVE = (
        "ask_archive",
        "Ask archive.org for addresses",
        "Ask the Wayback Machine for more of its addresses. That sends its name to archive.org.",
    )
    JUDGE_PATH = (
        "judge_path",
        "Judge one path",
        "If its articles are under one path or on another host, scan that alone.",
    )
    WHOLE_SITE = "whole_site", "Scan the whole site", "List more pages, or scan the whole site."
    ALLOW_PRIVATE = (
        "allow_private",
        "Allow a private range",
        "If the address is your own, allow its private range in the settings.",
    )
    SET_UP_BROWSER = (
        "set_up_browser",
        "Choose a browser",
        "Install Chrome, Edge or Chromium, or choose one in the settings.",
    )

    def changes(self, settings: "Settings") -> dict[str, Any] | None:
        """The settings to scan again with, or None if the analyst has to supply something."""
        match self:
            case Remedy.TRY_AGAIN:
                return {}
            case Remedy.SLOW_DOWN:
                return {"delay": min(max(LONGER * settings.delay, SLOW_DELAY), LONGEST_DELAY)}
            case Remedy.MORE_TIME:
                return {"site_seconds": min(LONGER * settings.site_seconds, LONGEST_CRAWL)}
            case Remedy.USE_ARCHIVE:
                return {"source": "wayback"}
            case Remedy.OTHER_ARCHIVE:
                return {"source": "commoncrawl" if settings.source == "wayback" else "wayback"}
            case Remedy.SCAN_LIVE:
                return {"source": "live", "before": ""}
            case Remedy.ASK_ARCHIVE:
                return {"ask_archive": True}
        return None
