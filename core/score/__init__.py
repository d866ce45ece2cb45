"""Texts to per-token statistics and hidden states: the only stage that runs a model."""

import os

# Where torch allocates with mimalloc, memory that one layer frees would go back to the system and
# be faulted in again by the next. Torch reads this once, when it is imported.
os.environ.setdefault("MIMALLOC_PURGE_DELAY", "10000")
