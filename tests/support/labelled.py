"""Labelled samples with made-up readings, for testing the fitting without a model."""

import numpy as np

from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.profiles.detectors import Evidence
from sitelens.core.profiles.models import main_profile, profile_for
from sitelens.core.records.reading import Reading
from sitelens.core.records.verdict import ScoredPage

WORDS = "garden kettle harbour violin ledger glacier saddle lantern orchard compass".split()
# For each set: its label, how far it leans to LLM, and its mean Binoculars score.
SETS = {"human": ("human", 0, 1.0), "old": ("llm", 1, 0.85), "frontier": ("llm", 1, 1.06)}


def made_up_sample(signal=1.0, sites=(40, 10, 10), languages=None):
    """`languages` gives each language's own lean, which has nothing to do with the label."""
    random = np.random.default_rng(0)
    made, evidence, binoculars = [], [], []
    for language, accent in (languages or {"en": 0}).items():
        for (name, (label, lean, mean)), count in zip(SETS.items(), sites, strict=True):
            for number in range(count):
                words = WORDS + ["delve"] * round(3 * lean * signal)
                texts = [" ".join(random.choice(words, 30)) for _ in range(15)]
                pages = tuple(ScoredPage("", {}, text=text, language=language) for text in texts)
                site, group = f"{language}-{name}-{number}", f"{language}-{name}-{number // 2}"
                made.append(LabelledSite(site, label, group, name, "blog", pages=pages))
                voice = random.normal(0, 0.2, (1, 2, 16)) + lean * signal + accent
                for text in texts:
                    hidden = (random.normal(0, 1, (1, 2, 16)) + voice).astype(np.float16)
                    evidence.append(Evidence(text, Reading(np.empty((9, 0)), hidden), language))
                binoculars.append(random.normal(mean + random.normal(0, 0.01), 0.04, 15))
    if languages:
        return Sample(made, profile_for("xx"), {}, evidence, (4, 6))
    return Sample(
        made, main_profile(), {"binoculars": np.concatenate(binoculars)}, evidence, (9, 15)
    )
