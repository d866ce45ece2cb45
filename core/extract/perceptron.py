"""A small fitted network, kept as JSON: the page types have one layer and the main text two."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Perceptron:
    inputs: dict[str, int]
    """Each named input's place."""
    layers: list[tuple[Array, Array]]

    def __call__(self, values: Array) -> Array:
        """The last layer's logits, for a row of inputs or several."""
        for depth, (weights, bias) in enumerate(self._narrow_layers):
            values = np.maximum(values, 0) if depth else values
            # Not `@`: after each small product, BLAS leaves threads spinning on every core.
            values = np.einsum("...i,ij->...j", values.astype("f4"), weights) + bias
        return values

    @cached_property
    def _narrow_layers(self) -> list[tuple[NDArray[np.float32], Array]]:
        return [(weights.astype(np.float32), bias) for weights, bias in self.layers]


@cache
def shipped(name: str) -> Perceptron:
    saved = json.loads(files("sitelens.models").joinpath(f"{name}.json").read_bytes())
    return Perceptron(
        {name: place for place, name in enumerate(saved["inputs"])},
        [(np.array(weights), np.array(bias)) for weights, bias in saved["layers"]],
    )
