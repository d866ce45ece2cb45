"""What the two models' logits say about each token."""

import math
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.linalg import vecdot
from torch.nn.functional import linear

# Positions whose logits exist at once, and how many of those are worked on at once: a CPU wants
# tall matrix products, but element-wise work that stays in its cache.
CPU_SLICES = (512, 8)
GPU_SLICES = (1024, 512)
FUSED_SLICES = (2048, 2048)
LN2 = math.log(2)


def from_logits(observer: Tensor, performer: Tensor, actual: Tensor) -> Tensor:
    """The columns of `STATISTICS`, with one exponential for each model."""
    observed, shifted = _below_top(observer).exp2_(), _below_top(performer)
    performed = shifted.exp2()
    observed_total, performed_total = observed.sum(-1), performed.sum(-1)
    log_total = performed_total.log2()

    chosen = shifted.gather(-1, actual[:, None])
    # Rounded logits tie, and counting a tie as half keeps the rank unbiased.
    rank = ((shifted - chosen).sign_().sum(-1) + shifted.shape[-1] + 1) / 2
    entropy = log_total - vecdot(performed, shifted) / performed_total
    weighted = observed * shifted
    mean = weighted.sum(-1) / observed_total
    variance = vecdot(weighted, shifted) / observed_total - mean.square()
    bits = [chosen[:, 0] - log_total, rank.log2(), entropy, log_total - mean, variance * LN2]
    return torch.stack(bits, -1) * LN2


def _below_top(logits: Tensor) -> Tensor:
    """How far each logit is below its row's highest, in bits, as exp2 is cheaper than exp."""
    logits = logits.float()
    return torch.add(logits.amax(-1, keepdim=True) / -LN2, logits, alpha=1 / LN2)


@cache
def _fused() -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    return torch.compile(from_logits, dynamic=True)


def from_states(
    states: tuple[Tensor, Tensor], heads: tuple[Tensor, Tensor], actual: Tensor, *, compiled: bool
) -> Tensor:
    """Statistics for rows of last hidden states, in slices, so that full logits never exist."""
    device = heads[1].device
    if compiled and device.type == "cuda":
        compute, (positions, step) = _fused(), FUSED_SLICES
    else:
        compute, (positions, step) = from_logits, CPU_SLICES if device.type == "cpu" else GPU_SLICES
    actual = actual.to(device)
    rows: list[Tensor] = []
    for start in range(0, len(actual), positions):
        part = slice(start, start + positions)
        observer, performer = (
            linear(state[part].to(head.dtype), head).to(device)
            for state, head in zip(states, heads, strict=True)
        )
        rows += map(compute, observer.split(step), performer.split(step), actual[part].split(step))
    return torch.cat(rows)
