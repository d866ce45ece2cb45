"""Which profiles run on this machine, where, and in what precision."""

import math
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch

from sitelens.core.errors import InputError
from sitelens.core.profiles.models import Profile, Variant, main_profile, profiles

GIB = 2**30
# The oldest CUDA compute capability that multiplies in each precision.
CAPABILITY = {"fp8": (8, 9), "bfloat16": (8, 0), "int8": (7, 5), "nf4": (7, 5)}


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


def place(chosen: str, device: str, precision: str, gpus: list[Card]) -> list[Placement]:
    """The main profile always runs. The others join it where a GPU can hold them."""
    if device == "cuda" and not gpus:
        raise InputError("The device is set to cuda, but torch finds no CUDA GPU.")
    if device == "mps" and not torch.backends.mps.is_available():
        raise InputError("The device is set to mps, but torch finds no Apple GPU.")
    gpus = gpus[:2] if device in ("auto", "cuda") else []
    placements = [_place_anywhere(main_profile(), device, precision, gpus)]
    for models in profiles().values():
        if models.always_runs or chosen not in ("auto", models.name):
            continue
        if placement := gpus and _place_on_gpus(models, precision, gpus):
            placements.append(placement)
        elif chosen == models.name:
            gib = models.gpu_gib.get(precision, models.gpu_gib["int8"])
            raise InputError(
                f"The {chosen} profile needs a CUDA GPU with {gib} GiB; "
                f"set the profile to auto or {main_profile().name}."
            )
    return placements


def _place_anywhere(models: Profile, device: str, precision: str, gpus: list[Card]) -> Placement:
    # Never quantized, since its classifier was fitted to its hidden states.
    chosen = precision if precision in ("float32", "bfloat16") else None
    if gpus:
        native = "bfloat16" if gpus[0].capability >= CAPABILITY["bfloat16"] else "float32"
        return Placement(models.name, chosen or native, ("cuda:0", "cuda:0"), gpus[0].name)
    if device != "cpu" and torch.backends.mps.is_available():
        return Placement(models.name, chosen or "float32", ("mps", "mps"), "Apple GPU")
    return Placement(models.name, chosen or _faster_cpu_precision())


def _place_on_gpus(models: Profile, precision: str, gpus: list[Card]) -> Placement | None:
    # Two cards take one model each, so the smaller one sets the limit.
    gib = min(card.gib for card in gpus) * len(gpus)
    capability = min(card.capability for card in gpus)
    for option in ("fp8", "bfloat16", "int8") if precision == "auto" else (precision,):
        if gib >= models.gpu_gib.get(option, math.inf) and capability >= CAPABILITY[option]:
            names = " and ".join(card.name for card in gpus)
            return Placement(models.name, option, ("cuda:0", f"cuda:{len(gpus) - 1}"), names)
    return None


def seconds(work: Callable[[], object]) -> float:
    """The processor time of the fastest of a few runs."""
    return min(timeit.repeat(work, timer=time.thread_time, number=1))


@cache
def _faster_cpu_precision() -> str:
    """bfloat16 is several times faster with the right instructions and far slower without."""

    def product(dtype: torch.dtype) -> float:
        rows, weight = torch.ones(256, 576, dtype=dtype), torch.ones(576, 576, dtype=dtype)
        return seconds(lambda: torch.nn.functional.linear(rows, weight))

    return "bfloat16" if product(torch.bfloat16) * 1.3 < product(torch.float32) else "float32"
