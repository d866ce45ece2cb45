"""Which part of a long page `style` should read, chosen by nested cross-validation.

python bench/page_parts.py CORPUS...

Only the observer runs, and its states are kept in the data folder, so a second run resumes.
"""

import argparse
import re
from collections import Counter
from functools import cache
from pathlib import Path

import sitelens.core.score  # noqa: F401 It sets up torch's allocator.

# isort: split
import numpy as np
import torch
from joblib import Memory
from sklearn.metrics import roc_auc_score
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.calibrate.fitting import LAYERS, WINDOW, Fitter, choices
from sitelens.core.calibrate.sample import FOLDS, LabelledSite, Sample
from sitelens.core.profiles.models import profile
from sitelens.core.profiles.tokens import count_tokens, opening
from sitelens.core.records.reading import Window
from sitelens.core.score import language_model
from sitelens.core.score.hardware import cards, place
from sitelens.core.score.pair import pool
from sitelens.core.settings import home

# The share of the text that doesn't fit which comes before the part.
PARTS = {"opening": 0.0, "middle": 0.5, "ending": 1.0}
READ = Window(WINDOW.limits[-1:], tuple(sorted({layer for some in LAYERS for layer in some})))
PAGES = 8
BATCH = 8


def part_of(text: str, share: float) -> tuple[int, ...]:
    """It starts with a sentence, as an opening does."""
    limit = READ.limits[0]
    before = max(0, int(len(text) * share * (1 - limit / count_tokens(text))))
    starts = [0, *(stop.end() for stop in re.finditer(r"[.?!]\s+", text[:before]))]
    return tuple(opening(text[starts[-1] :], limit))


@cache
def observer() -> language_model.LanguageModel:
    placement = place("small", "auto", "auto", cards())[0]
    loaded = language_model.load(profile("small").observer, placement, placement.devices[0], str)
    del loaded.body.layers[READ.layers[-1] :]
    return loaded


def states(texts: list[tuple[int, ...]]) -> list[np.ndarray]:
    ids = pad_sequence([torch.tensor(text[:-1]) for text in texts], batch_first=True)
    with torch.inference_mode():
        _, kept = observer().run(ids, READ.layers)
    return [
        pool([layer[row, : len(text) - 1] for layer in kept], READ).numpy()
        for row, text in enumerate(texts)
    ]


def samples(sites: list[LabelledSite]) -> dict[str, Sample]:
    texts = {
        part: [part_of(page.text, share) for site in sites for page in site.pages]
        for part, share in PARTS.items()
    }
    distinct = sorted({text for own in texts.values() for text in own}, key=lambda t: (len(t), t))
    kept_states, hidden = Memory(home() / "page-parts", verbose=0).cache(states), {}
    for start in tqdm(range(0, len(distinct), BATCH)):
        batch = distinct[start : start + BATCH]
        hidden.update(zip(batch, kept_states(batch), strict=True))
    return {
        part: Sample(sites, READ, {}, np.stack([hidden[text] for text in own]))
        for part, own in texts.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    corpus = read_corpus(parser.parse_args().corpora)
    by_part = samples(list(with_prose(corpus, PAGES)))
    sample = by_part["opening"]
    everything = np.ones(len(sample.sites), dtype=bool)
    fitters = {part: Fitter(own, everything) for part, own in by_part.items()}
    scores = {part: np.zeros(len(sample.owner)) for part in PARTS}
    chosen = Counter[str]()
    for fold in range(FOLDS):
        tested, merits = sample.fold[sample.owner] == fold, {}
        for part, fitter in fitters.items():
            own = {choice: fitter.merit(choice, frozenset({fold})) for choice in choices(sample)}
            best = max(own, key=own.__getitem__)
            merits[part], scores[part][tested] = own[best], fitter.out_of_fold(best)[tested]
        chosen[max(merits, key=merits.__getitem__)] += 1

    pages = sample.sure[sample.owner]
    sites = np.flatnonzero(sample.sure & sample.where(lambda site: len(site.pages) == PAGES))
    print(f"{pages.sum():,} pages, {len(sites)} sites")
    print("part, folds that chose it, page AUROC, highest human site, lowest LLM site")
    for part, values in scores.items():
        medians = np.array([np.median(values[sample.pages_of[site]]) for site in sites])
        print(
            f"{part}, {chosen[part]}, "
            f"{roc_auc_score(sample.is_llm[sample.owner][pages], values[pages]):.4f}, "
            f"{medians[~sample.is_llm[sites]].max():+.2f}, "
            f"{medians[sample.is_llm[sites]].min():+.2f}"
        )


if __name__ == "__main__":
    main()
