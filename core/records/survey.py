"""What a search engine answered."""

from dataclasses import dataclass

RESULTS_PER_QUERY = 20


@dataclass(frozen=True)
class Survey:
    engine: str
    ranked_sites: dict[str, list[str | None]]
    """For each query, the `Target.site` at each rank, or None where a result was no web page."""
