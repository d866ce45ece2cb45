"""Whether the profiles that need a GPU can run here, found out without loading torch."""

import json
import subprocess
import sys
from dataclasses import dataclass

from sitelens.core.errors import InputError
from sitelens.core.profiles.downloads import cached
from sitelens.core.profiles.models import Model, Profile, profiles, quantized_path
from sitelens.core.score.placement import (
    Card,
    Machine,
    has_nvidia_driver,
    place_on_cards,
    why_it_does_not_fit,
)
from sitelens.core.settings import Settings, home

EXAMINE = (sys.executable, "-P", "-m", "sitelens.core.score.hardware")
EXAMINE_SECONDS = 90


@dataclass(frozen=True)
class ProfileOffer:
    profile: str
    """The value of the `profile` setting that turns it on."""
    label: str
    fits: bool
    download_megabytes: int
    summary: str
    """Where it would run and what it would download, or why it can't run."""


def profile_offers(settings: Settings) -> list[ProfileOffer]:
    """One for each profile that needs a GPU. With an NVIDIA card it takes a few seconds."""
    if settings.device in ("auto", "cuda"):
        machine = _examine_in_a_child()
    else:
        machine = Machine(gpu_problem=f"the device is set to {settings.device}")
    optional = [models for models in profiles().values() if not models.always_runs]
    return [offer_on(machine, models, settings.precision) for models in optional]


def require_runnable(settings: Settings) -> None:
    """Refuse settings whose profile can't run here now."""
    if (models := profiles().get(settings.profile)) and not models.always_runs:
        offer = next(offer for offer in profile_offers(settings) if offer.profile == models.name)
        if not offer.fits:
            raise InputError(offer.summary)


def offer_on(machine: Machine, models: Profile, precision: str) -> ProfileOffer:
    label, placement = models.variants[0].label, place_on_cards(models, precision, machine)
    chosen = placement.precision if placement else precision
    megabytes = sum(m.megabytes for m in models.models if not is_on_disk(m, models, chosen))
    if placement:
        download = f"It downloads {megabytes / 1000:.0f} GB on first use."
        summary = f"{label} fits on {placement.hardware} in {chosen}. " + (
            download if megabytes else "It is already downloaded."
        )
    else:
        summary = f"{label} can't run here: {why_it_does_not_fit(models, precision, machine)}."
    return ProfileOffer(models.name, label, placement is not None, megabytes, summary)


def is_on_disk(model: Model, models: Profile, precision: str) -> bool:
    return bool(cached(model, models.files)) or quantized_path(model, precision, home()).exists()


def _examine_in_a_child() -> Machine:
    """Torch would take seconds and hundreds of MB from the caller, and hold GPU memory for good."""
    if not has_nvidia_driver():
        return Machine(gpu_problem="this machine has no NVIDIA driver")
    try:
        done = subprocess.run(EXAMINE, capture_output=True, check=True, timeout=EXAMINE_SECONDS)
    except subprocess.SubprocessError:
        return Machine(gpu_problem="looking for one failed (`sitelens doctor` shows why)")
    found = json.loads(done.stdout.splitlines()[-1])
    cards = (Card(**card | {"capability": tuple(card["capability"])}) for card in found["cards"])
    return Machine(tuple(cards), found["gpu_problem"])
