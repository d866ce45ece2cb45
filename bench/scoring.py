"""Scoring speed beside stock transformers, in one process and on the same pages.

python bench/scoring.py CORPUS                   # the real small pair
python bench/scoring.py CORPUS --random-falcon   # on a GPU: random weights in Falcon-7B's shape
"""

import argparse
import gc
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sitelens.core.score  # noqa: F401 It sets up torch's allocator, for the baseline too.
from sitelens.core.settings import home

# isort: split
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, FalconConfig

from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.profiles.models import fetch, profile
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Window
from sitelens.core.score import language_model
from sitelens.core.score.hardware import GIB, Placement, cards, place
from sitelens.core.score.pair import Pair

FALCON_7B = FalconConfig(
    num_hidden_layers=32,
    hidden_size=4544,
    num_attention_heads=71,
    multi_query=True,
    vocab_size=65024,
)
BASELINE_BATCH = 8

Texts = list[list[int]]


@torch.inference_mode()
def stock(observer: nn.Module, performer: nn.Module, texts: Texts) -> list[list[float]]:
    """The six detectors from full logits, in padded batches."""
    results = []
    for start in range(0, len(texts), BASELINE_BATCH):
        batch = [torch.tensor(text) for text in texts[start : start + BASELINE_BATCH]]
        ids = pad_sequence(batch, batch_first=True).to(observer.device)
        mask = pad_sequence([torch.ones_like(text) for text in batch], batch_first=True)
        logits = [model(ids, attention_mask=mask.to(ids)).logits for model in (observer, performer)]
        for row, text in enumerate(batch):
            o = logits[0][row, : len(text) - 1].softmax(-1)
            log_p = logits[1][row, : len(text) - 1].log_softmax(-1)
            actual = log_p.gather(-1, ids[row, 1 : len(text), None])
            mean = (o * log_p).sum(-1)
            variance = (o * log_p.square()).sum(-1) - mean.square()
            log_rank = ((log_p > actual).sum(-1) + 1).log()
            scores = [
                actual.mean() / mean.mean(),
                (actual.sum() - mean.sum()) / variance.sum().sqrt(),
                actual.mean(),
                log_rank.mean(),
                -actual.sum() / log_rank.sum(),
                -(log_p.exp() * log_p).sum(-1).mean(),
            ]
            results.append([float(score) for score in scores])
    return results


def stock_models(placement: Placement) -> list[nn.Module]:
    device = placement.devices[0]
    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    if placement.profile == "falcon":
        with torch.device(device):
            return [AutoModelForCausalLM.from_config(FALCON_7B, dtype=dtype).eval() for _ in "op"]
    small = profile("small")
    return [
        AutoModelForCausalLM.from_pretrained(fetch(model, small.files), dtype=dtype).to(device)
        for model in (small.observer, small.performer)
    ]


def random_falcon(models: list[nn.Module], placement: Placement, warm_up: Texts) -> Pair:
    """Quantize the baseline's models, then time a start from the quantized files."""
    places = list(zip(models, placement.devices, strict=True))
    pair = Pair(*(language_model.prepare(model, placement, device) for model, device in places))
    if placement.precision not in language_model.QUANTIZED:
        return pair
    window = Window((profile("falcon").token_limit,))
    pair.read(warm_up, window)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "observer"), Path(folder, "performer")]
        language_model.save(pair.observer, files[0])
        language_model.save(pair.performer, files[1])
        del pair, places, models[:]
        torch.compiler.reset()
        gc.collect()
        start = time.perf_counter()
        pair = Pair(
            *(
                language_model.restore(file, FALCON_7B, placement, device)
                for file, device in zip(files, placement.devices, strict=True)
            )
        )
        pair.read(warm_up, window)
        print(f"Start from the cache, to first scores: {time.perf_counter() - start:.1f} s")
    return pair


def speed(name: str, run: Callable[[Texts], object], texts: Texts) -> float:
    on_gpu = torch.cuda.is_available()
    run(texts if on_gpu else texts[:1])
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    run(texts)
    rate = sum(map(len, texts)) / (time.perf_counter() - start)
    memory = f", peak {torch.cuda.max_memory_allocated() / GIB:.1f} GiB" if on_gpu else ""
    print(f"{name}: {rate:,.0f} tokens/s{memory}", flush=True)
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pages", type=int, default=24)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--random-falcon", action="store_true")
    options = parser.parse_args()

    name = "falcon" if options.random_falcon else "small"
    placement = place(name, "auto", options.precision, cards())[-1]
    window = Window((profile(name).token_limit,))
    if name == "small":
        window = load_classifiers(home())["small"].rule.window
    corpus = random.Random(0).choices(read_corpus([options.corpus]), k=options.pages)
    pages = [page for site in with_prose(corpus, 1) for page in site.pages]
    # Random weights don't care whose tokens they get; the lengths are what matter.
    texts = [opening(page.text, window.limits[0]) for page in pages]
    print(f"{placement}: {len(texts)} pages, {sum(map(len, texts)):,} tokens")

    models = stock_models(placement)
    baseline = speed("Stock transformers", partial(stock, *models), texts)
    by_length = speed("Stock, sorted by length", partial(stock, *models), sorted(texts, key=len))
    pair = (
        random_falcon(models, placement, texts)
        if name == "falcon"
        else Pair.load(placement, home(), str)
    )
    models.clear()
    ours = speed("Sitelens", partial(pair.read, window=window), texts)
    print(f"{ours / baseline:.2f}x the baseline, {ours / by_length:.2f}x the sorted baseline")


if __name__ == "__main__":
    main()
