"""Which profiles run on a machine, where, and in what precision. It needs no torch."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from sitelens.core.errors import InputError
from sitelens.core.profiles.models import Profile, Variant, profiles

GIB = 2**30
# The oldest CUDA compute capability that multiplies in each precision.
CAPABILITY = {"bfloat16": (8, 0), "int8": (7, 5), "fp8": (8, 9), "nf4": (7, 5)}
# The most exact first. fp8 needs int8's memory and drifts further, so it is only chosen by name.
AUTOMATIC_PRECISIONS = ("bfloat16", "int8")
# What the profiles that always run need on a GPU, with room to work in.
MIN_FREE_GIB = 2


@dataclass(frozen=True)
class Card:
    """A CUDA GPU that this torch can use."""

    index: int
    name: str
    gib: float
    free_gib: float
    capability: tuple[int, int]

    @property
    def device(self) -> str:
        return f"cuda:{self.index}"


@dataclass(frozen=True)
class Machine:
    cards: tuple[Card, ...] = ()
    gpu_problem: str = ""
    """Why a GPU that is there can't be used, as a clause."""
    apple_gpu: bool = False
    cpu_precision: str = "float32"
    """The one that this processor multiplies faster in."""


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

    @property
    def on_cpu(self) -> bool:
        return self.devices[0] == "cpu"

    def __str__(self) -> str:
        return f"{self.profile} in {self.precision} on {self.hardware}"


def has_nvidia_driver() -> bool:
    return bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()


def require_device(device: str, machine: Machine) -> None:
    """Refuse a device that the machine lacks. One that is there but can't be used falls back."""
    if device == "cuda" and not (machine.cards or machine.gpu_problem):
        raise InputError("The device is set to cuda, but torch finds no CUDA GPU.")
    if device == "mps" and not (machine.apple_gpu or machine.gpu_problem):
        raise InputError("The device is set to mps, but torch finds no Apple GPU.")


def place_anywhere(models: Profile, precision: str, machine: Machine) -> Placement:
    """For a profile that always runs: on the card with the most free memory, or else the CPU."""
    # Never quantized, since its classifier was fitted to its hidden states.
    chosen = precision if precision in ("float32", "bfloat16") else None
    problem = machine.gpu_problem
    if machine.cards:
        card = max(machine.cards, key=lambda card: card.free_gib)
        if card.free_gib >= MIN_FREE_GIB:
            native = "bfloat16" if card.capability >= CAPABILITY["bfloat16"] else "float32"
            return Placement(models.name, chosen or native, (card.device, card.device), card.name)
        problem = f"{card.name} has only {card.free_gib:.1f} GiB free"
    if machine.apple_gpu:
        return Placement(models.name, chosen or "float32", ("mps", "mps"), "Apple GPU")
    hardware = f"CPU (because {problem})" if problem else "CPU"
    return Placement(models.name, chosen or machine.cpu_precision, hardware=hardware)


def place_on_cards(models: Profile, precision: str, machine: Machine) -> Placement | None:
    """For a profile that needs a GPU: the most exact precision that fits in free memory."""
    for option in _options(models, precision):
        able = [card for card in machine.cards if card.capability >= CAPABILITY[option]]
        able.sort(key=lambda card: -card.free_gib)
        # One card if it can, so that a small second card changes nothing. Two take a model each.
        for count in (1, 2):
            used = able[:count]
            if len(used) == count and used[-1].free_gib >= _gib_each(models, option, count):
                names = " and ".join(card.name for card in used)
                return Placement(models.name, option, (used[0].device, used[-1].device), names)
    return None


def why_it_does_not_fit(models: Profile, precision: str, machine: Machine) -> str:
    """A clause, for a profile that `place_on_cards` found no room for."""
    options = _options(models, precision)
    if not options:
        return f"it doesn't run in {precision}"
    smallest = options[-1]
    need = f"it needs a CUDA GPU with {models.gpu_gib[smallest]} GiB free"
    if not machine.cards:
        return f"{need}, and {machine.gpu_problem or 'Sitelens has none to use'}"
    able = [card for card in machine.cards if card.capability >= CAPABILITY[smallest]]
    if not able:
        return f"{machine.cards[0].name} is too old for {smallest}"
    best = max(able, key=lambda card: card.free_gib)
    return f"{need}, and {best.name} has {best.free_gib:.1f} of {best.gib:.0f} GiB free"


def _options(models: Profile, precision: str) -> list[str]:
    wanted = AUTOMATIC_PRECISIONS if precision == "auto" else (precision,)
    return [option for option in wanted if option in models.gpu_gib]


def _gib_each(models: Profile, precision: str, cards: int) -> float:
    """Two cards share the weights, but each needs room to work in."""
    return (models.gpu_gib[precision] - MIN_FREE_GIB) / cards + MIN_FREE_GIB
