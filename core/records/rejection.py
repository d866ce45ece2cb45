"""Why a page was not scored."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rejection:
    reason: str
    """A short name to count by, such as `too_short`."""
    detail: str
    """What failed, for the analyst: "142 tokens, needs over 200"."""
