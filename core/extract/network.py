"""A small fitted network, kept as JSON: the page types have one layer and the main text two."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Network:
    inputs: dict[str, int]
    """Each named input's place."""
    layers: list[tuple[Array, Array]]

    def __call__(self, values: Array) -> Array:
        """The last layer's logits, for a row of inputs or several."""
        for weights, bias in self.layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        weights, bias = self.layers[-1]
        return values @ weights + bias


@cache
def shipped(name: str) -> Network:
    saved = json.loads(files("sitelens.models").joinpath(f"{name}.json").read_bytes())
    return Network(
        {name: place for place, name in enumerate(saved["inputs"])},
        [(np.array(weights), np.array(bias)) for weights, bias in saved["layers"]],
    )
