"""What a job's sites came from: an analyst's list, or a search engine's answers."""

import json
import zlib
from dataclasses import dataclass

Cell = str | int | float | bool


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Cell]]
    """Every row in order: titles, the header and totals too."""
    header: int | None
    """The index in `rows` of the column names, if there are any."""
    sites: list[str | None]
    """For each row, the `Target.site` that it names."""
    delimiter: str = ","

    def packed(self) -> bytes:
        """The form that is stored with a job."""
        return zlib.compress(json.dumps(vars(self)).encode(), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> "Sheet":
        return cls(**json.loads(zlib.decompress(packed)))


RESULTS_PER_QUERY = 20


@dataclass(frozen=True)
class Survey:
    engine: str
    ranked_sites: dict[str, list[str | None]]
    """For each query, the `Target.site` at each rank, or None where a result was no web page."""
