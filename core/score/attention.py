"""Causal attention for CPUs, where torch's own is slow in bfloat16."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

NAME = "sitelens_blocks"
BLOCK = 64


def block_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    """Each block of queries meets only the keys up to it, which skips nearly half the work.

    Padding is on the right, where no real token looks, so there is no mask to apply.
    """
    batch, heads, length, width = query.shape
    groups = key.shape[1]
    output = query.new_empty(batch, length, heads, width)
    query, key, value = (query * scaling).bfloat16(), key.bfloat16(), value.bfloat16()
    future = torch.full((BLOCK, BLOCK), -torch.inf).triu(1)
    for start in range(0, length, BLOCK):
        end = min(start + BLOCK, length)
        size = end - start
        # Heads that share a key are stacked as rows, so that keys are never copied.
        stacked = query[:, :, start:end].reshape(batch, groups, -1, width)
        scores = (stacked @ key[:, :, :end].mT).float()
        scores.view(batch, heads, size, end)[..., start:] += future[:size, :size]
        mixed = scores.softmax(-1).bfloat16() @ value[:, :, :end]
        output[:, start:end] = mixed.view(batch, heads, size, width).transpose(1, 2)
    return output, None


AttentionInterface.register(NAME, block_attention)
