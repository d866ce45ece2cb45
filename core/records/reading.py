"""What a profile's models yield for one text, before any learned weights are applied."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STATISTICS = ("log_p", "log_rank", "entropy", "cross_entropy", "variance")

Probe = NDArray[np.floating]
"""Weights for the mean hidden states: layers by width."""


@dataclass(frozen=True)
class Reading:
    statistics: NDArray[np.float32]
    """One row for each token but the first, with the columns of `STATISTICS`. It has no columns
    if only the observer ran."""
    hidden: NDArray[np.float16]
    """The observer's mean hidden states: token limits by layers by width."""
    parts: NDArray[np.float32] | None = None
    """Each token's part in a probe's product with the mean hidden states at the longest limit."""

    @property
    def tokens(self) -> int:
        return len(self.statistics) + 1

    @property
    def has_statistics(self) -> bool:
        return self.statistics.size > 0


@dataclass(frozen=True)
class Window:
    """How much of a text to read, and what to keep of it."""

    limits: tuple[int, ...]
    """Token limits, rising. The shorter ones are prefixes of the one pass."""
    layers: tuple[int, ...] = ()
    """The observer's layers whose hidden states are kept, counted from 1."""
    statistics: bool = True
    """Without them only the observer runs, and only up to the deepest of `layers`."""
