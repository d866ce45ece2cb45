"""What every model architecture offers, and the arithmetic that they share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from sitelens.core.score.hardware import seconds

Texts = Sequence[Sequence[int]]
"""The token ids of each text."""

QUERY_BLOCK = 64


@dataclass(frozen=True)
class States:
    """Hidden states, each as texts by positions by width. Position n belongs to token n."""

    kept: list[Tensor]
    """After each of the layers that were asked for."""
    last: Tensor | None = None
    """What the output weights turn into logits, if the whole model ran."""


class Network(Protocol):
    device: torch.device

    @property
    def head(self) -> Tensor:
        """The output weights."""

    def load(self, depth: int | None) -> None:
        """Make sure that this many layers are in memory, or all of them if it is None."""

    def run(self, texts: Texts, layers: Sequence[int], *, to_end: bool) -> States:
        """Run up to the deepest of `layers`, which count from 1, or else to the end."""

    def pooled(self, tokens: int) -> slice:
        """The positions that count towards the mean state of a text of this length."""


def padded(texts: Texts) -> Tensor:
    return pad_sequence([torch.tensor(text) for text in texts], batch_first=True)


def tensors_under(path: Path, prefix: str) -> dict[str, Tensor]:
    """Part of a weights file. It is mapped, so only what is used or copied takes memory."""
    with safe_open(path, "pt") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def attend(query: Tensor, key: Tensor, value: Tensor, padding: Tensor | None = None) -> Tensor:
    """Attention over tensors of texts by positions by heads by width, with the heads joined.

    With `padding`, which is minus infinity at each padded position of each text and zero
    elsewhere, tokens look both ways. Without it they look back, and so never see the padding.
    The queries' products with the keys must be in bits: scale them by `attention_scale`.
    """
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    mask = None if padding is None else padding[:, None, None]
    if query.is_cpu and query.dtype == torch.bfloat16:
        return _attend_in_blocks(query, key.contiguous(), value.contiguous(), mask)
    mixed = scaled_dot_product_attention(
        query,
        key,
        value,
        attn_mask=None if mask is None else mask.to(query.dtype),
        is_causal=mask is None,
        scale=math.log(2),
        enable_gqa=key.shape[1] != query.shape[1],
    )
    return mixed.transpose(1, 2).flatten(2)


def attention_scale(head_width: int) -> float:
    """It gives products in bits, as exp2 is cheaper than exp."""
    return head_width**-0.5 / math.log(2)


def _attend_in_blocks(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """For bfloat16 on a CPU, where torch's own attention can be 25 times slower than this.

    A block's scores stay in the processor's cache, and a block that looks back skips later keys.
    """
    batch, heads, length, width = query.shape
    output = query.new_empty(batch, length, heads, width)
    future = torch.full((QUERY_BLOCK, QUERY_BLOCK), -torch.inf).triu(1)
    for start in range(0, length, QUERY_BLOCK):
        end = min(start + QUERY_BLOCK, length)
        size, seen = end - start, end if mask is None else length
        # Heads that share a key are stacked as rows, so that keys are never copied.
        stacked = query[:, :, start:end].reshape(batch, key.shape[1], -1, width)
        scores = (stacked @ key[:, :, :seen].mT).float()
        if mask is None:
            scores.view(batch, heads, size, seen)[..., start:] += future[:size, :size]
        else:
            scores += mask
        weights = scores.sub_(scores.amax(-1, keepdim=True)).exp2_()
        mixed = (weights.bfloat16() @ value[:, :, :seen]) / weights.sum(-1, keepdim=True)
        output[:, start:end] = mixed.view(batch, heads, size, width).transpose(1, 2)
    return output.flatten(2)


Activation = Callable[[Tensor], Tensor]


def activate(function: Activation, values: Tensor) -> Tensor:
    if values.is_cpu and values.dtype == torch.bfloat16:
        function = _faster_form(function)
    return function(values)


@cache
def _faster_form(function: Activation) -> Activation:
    """bfloat16 has few enough values to look each up, which beats a slow exponential."""
    table = function(torch.arange(2**16).to(torch.uint16).view(torch.bfloat16))

    def looked_up(values: Tensor) -> Tensor:
        return table.index_select(0, values.view(torch.uint16).flatten().int()).view_as(values)

    trial = torch.linspace(-4, 4, 2**20).bfloat16()
    return min(looked_up, function, key=lambda form: seconds(lambda: form(trial)))
