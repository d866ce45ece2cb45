"""An analyst's list, read into targets before a job is made of it."""

from sitelens.core.intake.columns import AmbiguousColumn
from sitelens.core.intake.lines import split_line
from sitelens.core.intake.lists import TargetList, read_file, read_list
from sitelens.core.intake.tables import MAX_ROWS
from sitelens.core.intake.uploads import MAX_BYTES, MAX_MEGABYTES

__all__ = [
    "MAX_BYTES",
    "MAX_MEGABYTES",
    "MAX_ROWS",
    "AmbiguousColumn",
    "TargetList",
    "read_file",
    "read_list",
    "split_line",
]
