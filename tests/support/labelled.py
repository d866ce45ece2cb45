"""Labelled samples with made-up readings, for testing the fitting without a model."""

import numpy as np

from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.records.reading import Window
from sitelens.core.records.verdict import ScoredPage

WINDOW = Window((256,), (12, 18))
WORDS = [
    "garden",
    "kettle",
    "harbour",
    "violin",
    "ledger",
    "glacier",
    "saddle",
    "lantern",
    "orchard",
    "compass",
]
# For each set: its label, how far its hidden states lean to LLM, and its mean Binoculars score.
SETS = {"human": ("human", 0, 1.0), "old": ("llm", 1, 0.85), "frontier": ("llm", 1, 1.06)}


def made_up_sample(signal=1.0, sites=(60, 15, 15)):
    random = np.random.default_rng(0)
    made, hidden, binoculars = [], [], []
    for (name, (label, lean, mean)), count in zip(SETS.items(), sites, strict=True):
        for number in range(count):
            pages = tuple(
                ScoredPage("", {}, text=" ".join(random.choice(WORDS, 5))) for _ in range(15)
            )
            group = f"{name}-{number // 2}"
            made.append(LabelledSite(f"{name}-{number}", label, group, name, "blog", pages=pages))
            voice = random.normal(0, 0.3, (1, 1, 2, 16))
            hidden.append(random.normal(0, 1, (15, 1, 2, 16)) + voice + lean * signal)
            binoculars.append(random.normal(mean + random.normal(0, 0.01), 0.04, 15))
    scores = {256: {"binoculars": np.concatenate(binoculars)}}
    return Sample(made, WINDOW, scores, np.concatenate(hidden).astype(np.float16))
