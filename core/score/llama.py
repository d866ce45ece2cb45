"""The Llama architecture, loaded a layer at a time and only as deep as it is used.

It is written out because transformers takes seconds to import, loads every layer, and on a CPU
spends as long between the matrix products as in them. Tests compare the two.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, silu

from sitelens.core.score.linear import LINEARS, number_format
from sitelens.core.score.network import (
    States,
    Texts,
    activate,
    attend,
    attention_scale,
    padded,
    tensors_under,
)

# The first positions soak up attention, and their states say little about the text.
SKIPPED_POSITIONS = 4


class Llama:
    def __init__(self, folder: Path, precision: str, device: str) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        assert config["tie_word_embeddings"], "output weights of their own would be ignored"
        self.device, self._precision = torch.device(device), precision
        self._file, self._depth = folder / "model.safetensors", config["num_hidden_layers"]
        self._head_width = config["hidden_size"] // config["num_attention_heads"]
        self._epsilon, self._rotary_base = config["rms_norm_eps"], config["rope_theta"]
        weights = tensors_under(self._file, "model.")
        self.head = weights["embed_tokens.weight"].to(device, number_format(precision))
        self._norm = weights["norm.weight"].to(device, torch.float32)
        self.layers: list[_Layer] = []

    def load(self, depth: int | None) -> None:
        for index in range(len(self.layers), depth or self._depth):
            mapped = tensors_under(self._file, f"model.layers.{index}.")
            weights = {name: tensor.to(self.device, copy=True) for name, tensor in mapped.items()}
            self.layers.append(_Layer(weights, self._precision, self._head_width, self._epsilon))

    def run(self, texts: Texts, layers: Sequence[int], *, to_end: bool) -> States:
        depth = self._depth if to_end else max(layers)
        self.load(depth)
        # The last token is predicted but predicts nothing, so it is never run.
        ids = padded(texts)[:, :-1].to(self.device)
        # Float32 from layer to layer costs little, and keeps the hidden states exact enough.
        hidden, rotation = self.head[ids].float(), self._rotation(ids.shape[1])
        kept = {}
        for number, layer in enumerate(self.layers[:depth], 1):
            hidden = layer(hidden, rotation)
            if number in layers:
                kept[number] = hidden
        last = rms_norm(hidden, self._norm.shape, self._norm, self._epsilon) if to_end else None
        return States([kept[number] for number in layers], last)

    def pooled(self, tokens: int) -> slice:
        return slice(SKIPPED_POSITIONS, tokens - 1)

    def _rotation(self, length: int) -> Tensor:
        """The rotary position code as complex factors: positions by 1 by pairs of a head."""
        exponents = torch.arange(0, self._head_width, 2) / self._head_width
        angles = torch.arange(length)[:, None, None] * (1 / self._rotary_base**exponents)
        # Queries and keys each take the root of attention's scale.
        scale = attention_scale(self._head_width) ** 0.5
        return (torch.complex(angles.cos(), angles.sin()) * scale).to(self.device)


class _Layer:
    def __init__(
        self, weights: dict[str, Tensor], precision: str, head_width: int, epsilon: float
    ) -> None:
        self._dtype, self._head_width, self._epsilon = number_format(precision), head_width, epsilon
        query, key, value, output = (weights[f"self_attn.{name}_proj.weight"] for name in "qkvo")
        self._heads = [len(query) // head_width, len(key) // head_width]
        # The halves that rotate together become neighbours, so a rotation is one complex product.
        halves = torch.cat([query, key]).unflatten(0, (-1, 2, head_width // 2))
        linear = LINEARS[precision].of
        self._query_key = linear(halves.transpose(1, 2).flatten(0, 2))
        self._value, self._output = linear(value), linear(output)
        self._gate, self._up, self._down = (
            linear(weights[f"mlp.{name}_proj.weight"]) for name in ("gate", "up", "down")
        )
        self._norms = [
            weights[f"{name}_layernorm.weight"].float() for name in ("input", "post_attention")
        ]

    def __call__(self, hidden: Tensor, rotation: Tensor) -> Tensor:
        rows = self._normalised(hidden, self._norms[0])
        pairs = self._query_key(rows).float().unflatten(-1, (-1, self._head_width // 2, 2))
        torch.view_as_complex(pairs).mul_(rotation)
        query, key = pairs.flatten(-2).to(self._dtype).split(self._heads, 2)
        value = self._value(rows).unflatten(-1, (-1, self._head_width))
        hidden = hidden + self._output(attend(query, key, value))

        rows = self._normalised(hidden, self._norms[1])
        return hidden.add_(self._down(activate(silu, self._gate(rows)).mul_(self._up(rows))))

    def _normalised(self, hidden: Tensor, weight: Tensor) -> Tensor:
        return rms_norm(hidden, weight.shape, weight, self._epsilon).to(self._dtype)
