"""A Llama layer for CPUs that multiply in bfloat16, where the work between products is the cost."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, rms_norm, silu

from sitelens.core.score.hardware import seconds

BLOCK = 64


class CpuLayer(nn.Module):
    """Stands in for transformers' layer, with fewer casts and passes over memory."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.width = attention.head_dim
        self.heads = len(attention.q_proj.weight) // self.width
        self.groups = len(attention.k_proj.weight) // self.width
        # Scores come out in bits, as exp2 is cheaper than exp.
        self.scaling = attention.scaling / math.log(2)
        self.norms = layer.input_layernorm, layer.post_attention_layernorm
        # The halves that rotate together become neighbours, so a rotation is one complex product.
        rotating = torch.cat([attention.q_proj.weight, attention.k_proj.weight]).detach()
        paired = rotating.unflatten(0, (-1, 2, self.width // 2)).transpose(1, 2).flatten(0, 2)
        self.query_key, self.value = paired, attention.v_proj.weight
        self.output = attention.o_proj.weight
        self.gate, self.up, self.down = (
            mlp.gate_proj.weight,
            mlp.up_proj.weight,
            mlp.down_proj.weight,
        )

    def forward(
        self, hidden: Tensor, position_embeddings: tuple[Tensor, Tensor], **_: Any
    ) -> Tensor:
        rows = _normalised(hidden, self.norms[0])
        cos, sin = (part[:, :, None, : self.width // 2] for part in position_embeddings)
        pairs = linear(rows, self.query_key).float().unflatten(-1, (-1, self.width // 2, 2))
        # Queries and keys each take the root of the scale.
        torch.view_as_complex(pairs).mul_(torch.complex(cos, sin) * self.scaling**0.5)
        query, key = pairs.flatten(-2).bfloat16().split([self.heads, self.groups], 2)
        value = linear(rows, self.value).unflatten(-1, (self.groups, self.width))
        hidden = hidden + linear(_attend(query, key, value), self.output)

        rows = _normalised(hidden, self.norms[1])
        gated = _faster_silu()(linear(rows, self.gate)).mul_(linear(rows, self.up))
        return hidden.add_(linear(gated, self.down))


def _normalised(hidden: Tensor, norm: nn.Module) -> Tensor:
    weight = norm.weight.float()
    return rms_norm(hidden, weight.shape, weight, norm.variance_epsilon).bfloat16()


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each block of queries meets only the keys up to it, which skips nearly half the work.

    Padding is on the right, where no real token looks, so there is no mask to apply.
    """
    batch, length, heads, width = query.shape
    output = torch.empty_like(query, memory_format=torch.contiguous_format)
    query = query.transpose(1, 2)
    key, value = key.transpose(1, 2).contiguous(), value.transpose(1, 2).contiguous()
    future = torch.full((BLOCK, BLOCK), -torch.inf).triu(1)
    for start in range(0, length, BLOCK):
        end = min(start + BLOCK, length)
        size = end - start
        # Heads that share a key are stacked as rows, so that keys are never copied.
        stacked = query[:, :, start:end].reshape(batch, key.shape[1], -1, width)
        scores = (stacked @ key[:, :, :end].mT).float()
        scores.view(batch, heads, size, end)[..., start:] += future[:size, :size]
        weights = scores.sub_(scores.amax(-1, keepdim=True)).exp2_()
        mixed = (weights.bfloat16() @ value[:, :, :end]) / weights.sum(-1, keepdim=True)
        output[:, start:end] = mixed.view(batch, heads, size, width).transpose(1, 2)
    return output.flatten(2)


@cache
def _faster_silu() -> Callable[[Tensor], Tensor]:
    """bfloat16 has few enough values to look each up, which beats a slow exponential."""
    table = silu(torch.arange(2**16).to(torch.uint16).view(torch.bfloat16))

    def looked_up(values: Tensor) -> Tensor:
        return table.index_select(0, values.view(torch.uint16).flatten().int()).view_as(values)

    trial = torch.linspace(-4, 4, 2**20).bfloat16()
    return looked_up if seconds(lambda: looked_up(trial)) < seconds(lambda: silu(trial)) else silu
