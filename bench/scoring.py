"""Scoring speed beside stock transformers, in one process and on the same pages.

python bench/scoring.py CORPUS                   # the small and the multilingual models
python bench/scoring.py CORPUS --random-falcon   # on a GPU: random weights in Falcon-7B's shape
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import sitelens.core.score  # noqa: F401 It sets up torch's allocator, for the baseline too.

# isort: split
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoModelForCausalLM, FalconConfig

from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.profiles.downloads import fetch
from sitelens.core.profiles.models import QUANTIZED, Profile, profile
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Window
from sitelens.core.score import falcon
from sitelens.core.score.hardware import examine, release_memory
from sitelens.core.score.pair import Pair
from sitelens.core.score.placement import GIB, Placement, place_anywhere, place_on_cards
from sitelens.core.settings import home

FALCON_7B = FalconConfig(
    num_hidden_layers=32,
    hidden_size=4544,
    num_attention_heads=71,
    multi_query=True,
    vocab_size=65024,
)
BASELINE_BATCH = 8
STYLE_LAYERS = (9, 15, 21)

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


@torch.inference_mode()
def stock_states(encoder: nn.Module, texts: Texts) -> list[list[float]]:
    """Mean hidden states from the whole model, in padded batches."""
    results = []
    for start in range(0, len(texts), BASELINE_BATCH):
        batch = [torch.tensor(text) for text in texts[start : start + BASELINE_BATCH]]
        ids = pad_sequence(batch, batch_first=True, padding_value=1).to(encoder.device)
        layers = encoder(ids, attention_mask=ids != 1, output_hidden_states=True).hidden_states
        results += layers[-1].mean(1).tolist()
    return results


def stock_models(models: Profile, placement: Placement, kind: type) -> list[nn.Module]:
    dtype = torch.float32 if placement.on_cpu else torch.bfloat16
    return [
        kind.from_pretrained(fetch(model, models.files), dtype=dtype).to(placement.devices[0])
        for model in models.models
    ]


def speed(name: str, run: Callable[[Texts], object], texts: Texts, baseline: float = 0) -> float:
    on_gpu = torch.cuda.is_available()
    # On a GPU, our code compiles for the shapes that it meets, so it first sees them all.
    run(texts if on_gpu and baseline else texts[: BASELINE_BATCH if on_gpu else 1])
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    run(texts)
    seconds = time.perf_counter() - start
    rate = sum(map(len, texts)) / seconds
    figures = [f"{rate:,.0f} tokens/s", f"{seconds / len(texts) * 1000:,.1f} ms a page"]
    if baseline:
        figures.append(f"{rate / baseline:.2f}x stock")
    if on_gpu:
        figures.append(f"peak {torch.cuda.max_memory_allocated() / GIB:.1f} GiB")
    print(f"{name}: {', '.join(figures)}", flush=True)
    return rate


def time_small_models(name: str, pages: list[str], precision: str) -> None:
    models = profile(name)
    placement = place_anywhere(models, precision, examine())
    texts = [opening(page, models.token_limit - models.added_tokens, name) for page in pages]
    print(f"{placement}: {len(texts)} pages, {sum(map(len, texts)):,} tokens")
    run, kind = (stock, AutoModelForCausalLM) if models.performer else (stock_states, AutoModel)
    baseline = speed("Stock", partial(run, *stock_models(models, placement, kind)), texts)
    release_memory()
    pair, limits = Pair.load(placement, home(), str), (models.token_limit,)
    layers = models.layers or STYLE_LAYERS
    quick = Window(limits, layers, statistics=False)
    speed("Sitelens, hidden states only", partial(pair.read, window=quick), texts, baseline)
    if models.performer:
        full = Window(limits, layers)
        speed("Sitelens, every detector", partial(pair.read, window=full), texts, baseline)


def random_falcons(device: str) -> list[nn.Module]:
    with torch.device(device):
        return [
            AutoModelForCausalLM.from_config(FALCON_7B, dtype=torch.bfloat16).eval() for _ in "op"
        ]


def pair_of(observer: falcon.Falcon, performer: falcon.Falcon) -> Pair:
    return Pair(observer, lambda: performer, compiled=True)


def time_falcon(placement: Placement, texts: Texts, baseline: float, *, restart: bool) -> None:
    window, precision = Window((profile("falcon").token_limit,)), placement.precision
    models = zip(random_falcons(placement.devices[0]), placement.devices, strict=True)
    pair = pair_of(*[falcon.prepare(model, precision, device) for model, device in models])
    speed(str(placement), partial(pair.read, window=window), texts, baseline)
    if not restart:
        return
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "observer"), Path(folder, "performer")]
        falcon.save(pair.observer, files[0])
        falcon.save(pair.performer, files[1])
        del pair, models
        torch.compiler.reset()
        release_memory()
        start = time.perf_counter()
        places = zip(files, placement.devices, strict=True)
        pair = pair_of(*[falcon.restore(file, FALCON_7B, precision, at) for file, at in places])
        pair.read(texts[:BASELINE_BATCH], window)
        print(f"Start from the cache, to first scores: {time.perf_counter() - start:.1f} s")


def time_falcons(pages: list[str], precisions: list[str]) -> None:
    models, machine = profile("falcon"), examine()
    placements = [found for each in precisions if (found := place_on_cards(models, each, machine))]
    if not placements:
        raise SystemExit("Falcon doesn't fit on this machine.")
    # Random weights don't care whose tokens they get; the lengths are what matter.
    texts = [opening(page, models.token_limit) for page in pages]
    print(f"{len(texts)} pages, {sum(map(len, texts)):,} tokens")
    run = partial(stock, *random_falcons(placements[0].devices[0]))
    baseline = speed("Stock", run, texts)
    speed("Stock, sorted by length", run, sorted(texts, key=len))
    del run
    first_quantized = next((each for each in placements if each.precision in QUANTIZED), None)
    for placement in placements:
        torch.compiler.reset()
        release_memory()
        time_falcon(placement, texts, baseline, restart=placement == first_quantized)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pages", type=int, default=16)
    parser.add_argument("--precision", nargs="+", default=["auto"], help="Falcon takes several.")
    parser.add_argument("--random-falcon", action="store_true")
    options = parser.parse_args()

    corpus = random.Random(0).choices(read_corpus([options.corpus]), k=options.pages)
    pages = [page.text for site in with_prose(corpus, 1) for page in site.pages]
    if options.random_falcon:
        time_falcons(pages, options.precision)
    else:
        for name in ("small", "multilingual"):
            time_small_models(name, pages, options.precision[0])


if __name__ == "__main__":
    main()
