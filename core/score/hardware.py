"""Which profiles run on this machine, where, and in what precision."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch

from sitelens.core.errors import InputError
from sitelens.core.profiles.models import Variant, profiles

GIB = 2**30
# Both Falcon models with room to work in. Two cards take half each.
FALCON_GIB = {"fp8": 19, "bfloat16": 34, "int8": 19, "nf4": 12}


@dataclass(frozen=True)
class Card:
    name: str
    gib: float
    capability: tuple[int, int]


@dataclass(frozen=True)
class Placement:
    profile: str
    precision: str
    devices: tuple[str, str] = ("cpu", "cpu")
    """The observer's and the performer's."""
    hardware: str = "CPU"

    @property
    def variant(self) -> Variant:
        return profiles()[self.profile].variant(self.precision)

    def __str__(self) -> str:
        return f"{self.profile} in {self.precision} on {self.hardware}"


def cards() -> list[Card]:
    found = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return [Card(card.name, card.total_memory / GIB, (card.major, card.minor)) for card in found]


def place(profile: str, device: str, precision: str, gpus: list[Card]) -> list[Placement]:
    """`small` always runs; `falcon` joins it where a GPU can hold it."""
    if device == "cuda" and not gpus:
        raise InputError("The device is set to cuda, but torch finds no CUDA GPU.")
    if device == "mps" and not torch.backends.mps.is_available():
        raise InputError("The device is set to mps, but torch finds no Apple GPU.")
    gpus = gpus[:2] if device in ("auto", "cuda") else []
    small = _place_small(device, precision, gpus)
    falcon = _place_falcon(precision, gpus) if gpus and profile != "small" else None
    if falcon is None and profile == "falcon":
        raise InputError(
            f"The falcon profile needs a CUDA GPU with {FALCON_GIB.get(precision, 19)} GiB; "
            "set the profile to auto or small."
        )
    return [small, falcon] if falcon else [small]


def _place_small(device: str, precision: str, gpus: list[Card]) -> Placement:
    # `small` is never quantized: its classifier reads hidden states.
    chosen = precision if precision in ("float32", "bfloat16") else None
    if gpus:
        native = "bfloat16" if gpus[0].capability >= (8, 0) else "float32"
        return Placement("small", chosen or native, ("cuda:0", "cuda:0"), gpus[0].name)
    if device != "cpu" and torch.backends.mps.is_available():
        return Placement("small", chosen or "float32", ("mps", "mps"), "Apple GPU")
    return Placement("small", chosen or _faster_cpu_precision())


def _place_falcon(precision: str, gpus: list[Card]) -> Placement | None:
    gib = min(card.gib for card in gpus) * len(gpus)
    capability = min(card.capability for card in gpus)
    needs = {"fp8": (8, 9), "bfloat16": (8, 0), "int8": (7, 5), "nf4": (7, 5)}
    for option in ("fp8", "bfloat16", "int8") if precision == "auto" else (precision,):
        if option in needs and capability >= needs[option] and gib >= FALCON_GIB[option]:
            names = " and ".join(card.name for card in gpus)
            return Placement("falcon", option, ("cuda:0", f"cuda:{len(gpus) - 1}"), names)
    return None


def seconds(work: Callable[[], object]) -> float:
    """The best of a few runs."""
    return min(timeit.repeat(work, timer=time.thread_time, number=1))


@cache
def _faster_cpu_precision() -> str:
    """bfloat16 is several times faster with the right instructions and far slower without."""

    def product(dtype: torch.dtype) -> float:
        rows, weight = torch.ones(256, 576, dtype=dtype), torch.ones(576, 576, dtype=dtype)
        return seconds(lambda: torch.nn.functional.linear(rows, weight))

    return "bfloat16" if product(torch.bfloat16) * 1.3 < product(torch.float32) else "float32"
