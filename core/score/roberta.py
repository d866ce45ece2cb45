"""The RoBERTa encoder, loaded a layer at a time and only as deep as it is used.

It is written out for the same reasons as llama.py, and because XLM-RoBERTa's table of 250,000
tokens would take more memory than all the rest. Tests compare it with transformers'.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear

from sitelens.core.score.linear import number_format
from sitelens.core.score.network import (
    States,
    Texts,
    activate,
    attend,
    attention_scale,
    padded,
    tensors_under,
)

WeightAndBias = tuple[Tensor, Tensor]


class Roberta:
    def __init__(self, folder: Path, precision: str, device: str) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        self.device, self._dtype = torch.device(device), number_format(precision)
        self._file = folder / "model.safetensors"
        self.layers: list[_Layer] = []

    @property
    def head(self) -> Tensor:
        raise NotImplementedError("An encoder doesn't predict the next token.")

    def load(self, depth: int | None) -> None:
        for index in range(len(self.layers), depth or self._config["num_hidden_layers"]):
            weights = tensors_under(self._file, f"roberta.encoder.layer.{index}.")
            self.layers.append(_Layer(weights, self._config, self._dtype, self.device))

    def run(self, texts: Texts, layers: Sequence[int], *, to_end: bool) -> States:
        self.load(max(layers))
        start, end = self._config["bos_token_id"], self._config["eos_token_id"]
        ids = padded([(start, *text, end) for text in texts])
        lengths = torch.tensor([len(text) + 2 for text in texts])
        real = torch.arange(ids.shape[1]) < lengths[:, None]
        padding = torch.where(real, 0.0, -torch.inf).to(self.device)
        hidden, kept = self._embedded(ids).to(self.device), {}
        for number, layer in enumerate(self.layers[: max(layers)], 1):
            hidden = layer(hidden, padding)
            if number in layers:
                kept[number] = hidden[:, 1:-1]
        return States([kept[number] for number in layers])

    def pooled(self, tokens: int) -> slice:
        return slice(0, tokens)

    def _embedded(self, ids: Tensor) -> Tensor:
        """The table is mapped anew for each batch, so that the rows it touches don't pile up."""
        tables = tensors_under(self._file, "roberta.embeddings.")
        # RoBERTa numbers its positions from one past the padding token's id.
        first = self._config["pad_token_id"] + 1
        summed = (
            tables["word_embeddings.weight"][ids]
            + tables["token_type_embeddings.weight"][0]
            + tables["position_embeddings.weight"][first : first + ids.shape[1]]
        )
        norm = tables["LayerNorm.weight"], tables["LayerNorm.bias"]
        return layer_norm(summed, norm[0].shape, *norm, self._config["layer_norm_eps"])


class _Layer:
    def __init__(
        self, weights: dict[str, Tensor], config: dict, dtype: torch.dtype, device: torch.device
    ) -> None:
        def part(name: str, dtype: torch.dtype = dtype, scale: float = 1.0) -> WeightAndBias:
            weight, bias = (weights[f"{name}.{kind}"] * scale for kind in ("weight", "bias"))
            return weight.to(device, dtype), bias.to(device, dtype)

        self._dtype, self._epsilon = dtype, config["layer_norm_eps"]
        self._heads = config["num_attention_heads"]
        scale = attention_scale(config["hidden_size"] // self._heads)
        self._inputs = [
            part("attention.self.query", scale=scale),
            part("attention.self.key"),
            part("attention.self.value"),
        ]
        self._output = part("attention.output.dense")
        self._up, self._down = part("intermediate.dense"), part("output.dense")
        self._norms = [
            part(name, torch.float32) for name in ("attention.output.LayerNorm", "output.LayerNorm")
        ]

    def __call__(self, hidden: Tensor, padding: Tensor) -> Tensor:
        rows = hidden.to(self._dtype)
        query, key, value = (
            linear(rows, *part).unflatten(-1, (self._heads, -1)) for part in self._inputs
        )
        mixed = linear(attend(query, key, value, padding), *self._output)
        hidden = self._normalised(hidden + mixed, self._norms[0])
        widened = activate(gelu, linear(hidden.to(self._dtype), *self._up))
        return self._normalised(hidden + linear(widened, *self._down), self._norms[1])

    def _normalised(self, hidden: Tensor, norm: WeightAndBias) -> Tensor:
        return layer_norm(hidden, norm[0].shape, *norm, self._epsilon)
