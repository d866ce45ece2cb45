"""What to scan."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    host: str
    """Lower case and ASCII, with any `www.` as it was given, and no port."""
    url: str
    """The address as given, made absolute."""
    scheme_given: bool = False
    scope: str = ""
    """A path such as `/@writer`, if only the pages under it are to be judged."""
    pages: tuple[str, ...] = ()
    """Hand-picked URLs to score, in place of a sample."""
    row: int | None = None
    """The row of the list that it came from, counted from 1."""
