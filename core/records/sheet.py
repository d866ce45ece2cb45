"""An analyst's list, kept whole so that it can be handed back with verdicts."""

from dataclasses import dataclass

Cell = str | float | bool


@dataclass(frozen=True)
class Sheet:
    """Plain lists throughout, so that `Sheet(**json.loads(json.dumps(vars(sheet))))` is equal."""

    rows: list[list[Cell]]
    """Every row in order: titles, the header and totals too."""
    header: int | None
    """The index in `rows` of the column names, if there are any."""
    sites: list[str | None]
    """For each row, the `Target.site` that it names."""
    delimiter: str = ","
