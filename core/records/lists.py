"""What a job's sites came from: an analyst's list, or a search engine's answers."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

Cell = str | int | float | bool

# Why a row isn't scanned although it is a real placement or link, on which money may be spent.
APP = "an app or a video, not a website"
HIDDEN_PLACEMENT = "an ad network's stand-in for a site that it doesn't name"
PLATFORM_PAGE = "a page on a shared platform that doesn't name its writer"
SHORT_LINK = "a short link, which doesn't say where it leads"
NOT_SITES = (APP, HIDDEN_PLACEMENT, PLATFORM_PAGE, SHORT_LINK)


class Row(NamedTuple):
    cells: list[Cell]
    site: str | None
    """The `Target.site` that it names."""
    detail: str
    """With a site, the page that the row names, if any. Without one, why it was skipped."""


@dataclass(frozen=True)
class Sheet:
    """A list's rows, or a run of them."""

    rows: list[list[Cell]]
    """Every row in order: titles, the header and totals too."""
    header: int | None
    """The index of the row of column names, if there is one."""
    sites: list[str | None]
    delimiter: str = ","
    details: list[str] = field(default_factory=list)
    width: int = 0
    """The most cells in a row of the whole list, where this is only a run of it."""
    typed: bool = False
    """It came from a workbook, where a cell is text only if its author meant it to be."""

    def packed(self) -> bytes:
        """The form that is stored with a job."""
        return PackedSheet.of([self]).packed()


class PackedSheet:
    """A list's rows, compressed, and unpacked a run at a time so that millions fit in memory."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    @classmethod
    def of(cls, runs: Iterable[Sheet]) -> "PackedSheet":
        out = io.BytesIO()
        with gzip.GzipFile(fileobj=out, mode="wb", compresslevel=1, mtime=0) as lines:
            lines.writelines(f"{json.dumps(vars(run))}\n".encode() for run in runs)
        return cls(out.getvalue())

    def packed(self) -> bytes:
        return self._packed

    @cached_property
    def start(self) -> Sheet:
        """The first run, which holds the column names."""
        return next(self._runs())

    @property
    def names(self) -> list[str]:
        """A name for each column, made up where the list has none."""
        start = self.start
        given = [] if start.header is None else start.rows[start.header]
        width = max(start.width, *map(len, start.rows))
        names = zip_longest(range(1, width + 1), given, fillvalue="")
        return [" ".join(str(name).split()) or f"column {number}" for number, name in names]

    def __iter__(self) -> Iterator[Row]:
        for run in self._runs():
            details = run.details or [""] * len(run.rows)
            yield from map(Row, run.rows, run.sites, details)

    def _runs(self) -> Iterator[Sheet]:
        # The first stored format was one run, compressed with zlib.
        gzipped = self._packed.startswith(b"\x1f\x8b")
        lines = gzip.open(io.BytesIO(self._packed)) if gzipped else [zlib.decompress(self._packed)]  # noqa: SIM115
        return (Sheet(**json.loads(line)) for line in lines)


RESULTS_PER_QUERY = 20


@dataclass(frozen=True)
class Survey:
    engine: str
    ranked_sites: dict[str, list[str | None]]
    """For each query, the `Target.site` at each rank, or None where a result was no web page."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each query that failed did so."""
