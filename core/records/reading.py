"""What a profile's models yield for one text, before any learned weights are applied."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Reading:
    statistics: NDArray[np.float32]
    """One row for each token but the first, with the columns of `STATISTICS`."""
    hidden: NDArray[np.float16]
    """The observer's mean hidden states: token limits by layers by width."""

    @property
    def tokens(self) -> int:
        return len(self.statistics) + 1


STATISTICS = ("log_p", "log_rank", "entropy", "cross_entropy", "variance")


@dataclass(frozen=True)
class Window:
    """How much of a text to read, and which hidden states to keep."""

    limits: tuple[int, ...]
    """Token limits, rising. The shorter ones are prefixes of the one pass."""
    layers: tuple[int, ...] = ()
    """The observer's layers, counted from 1."""
