"""What this machine will score with, and a self-test of it."""

import math
import time
from collections.abc import Iterator

import psutil

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.errors import ModelError
from sitelens.core.profiles.downloads import Progress
from sitelens.core.profiles.models import Profile, profile, profiles
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import STATISTICS, Window
from sitelens.core.score.placement import GIB, Machine, Placement
from sitelens.core.score.reader import ProfileDroppedError, Reader
from sitelens.core.service.gpu import is_on_disk, offer_on
from sitelens.core.settings import Settings, home

_SENTENCE = "The train left the station early in the morning and reached the coast before noon. "
_TEST_PAGES = 4
# Fewer than one sentence, since both orders are easy to predict once they repeat.
_TESTED_TOKENS = 15


def findings(settings: Settings, progress: Progress) -> Iterator[tuple[str, str]]:
    yield "data folder", str(home())
    yield "processor", f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / GIB:.0f} GiB"
    reader = Reader(settings, home(), progress)
    yield "gpu", _gpus(reader.machine, settings)
    placements = reader.placements
    for placement in placements:
        yield "profile", str(placement)
        yield from _models(profile(placement.profile), placement.precision)
        classifier = load_classifiers(home()).get(placement.variant.name)
        fitted = classifier and f"fitted on {', '.join(classifier.data)}"
        yield "classifier", fitted or "none, so these scores decide nothing until you calibrate"
        try:
            yield "self-test", _self_test(reader, placement)
        except ProfileDroppedError as error:
            yield "self-test", f"{error} Scans go on without it."
    if reader.placements != placements:
        yield "after tests", reader.description()
    for models in profiles().values():
        if models.name not in (placement.profile for placement in placements):
            yield "not in use", _when_it_runs(models, reader.machine, settings)
            if models.always_runs:
                yield from _models(models, "")


def _gpus(machine: Machine, settings: Settings) -> str:
    if settings.device == "cpu":
        return "not looked for, because the device is set to cpu"
    found = [f"{c.name}, {c.free_gib:.0f} of {c.gib:.0f} GiB free" for c in machine.cards]
    found += filter(None, ["Apple GPU" if machine.apple_gpu else "", machine.gpu_problem])
    return "; ".join(found) or "no CUDA GPU"


def _models(models: Profile, precision: str) -> Iterator[tuple[str, str]]:
    for model in models.models:
        on_disk = is_on_disk(model, models, precision)
        state = "cached" if on_disk else f"{model.megabytes:,} MB to download"
        yield "model", f"{model.name}: {state}"


def _when_it_runs(models: Profile, machine: Machine, settings: Settings) -> str:
    if models.always_runs:
        return f"{models.name} runs when a text isn't in English."
    offer = offer_on(machine, models, settings.precision)
    return offer.summary + (f" Choose it with --profile {models.name}." if offer.fits else "")


def _self_test(reader: Reader, placement: Placement) -> str:
    """Working models find a sentence far likelier than its words in reverse."""
    limit = profile(placement.profile).token_limit
    window, ids = Window((limit,)), opening(_SENTENCE * limit, limit, placement.profile)
    forward, backward = (
        float(reading.statistics[:_TESTED_TOKENS, STATISTICS.index("log_p")].mean())
        for reading in reader.read_tokens([ids, ids[::-1]], placement, window)
    )
    if not (math.isfinite(backward) and forward > backward + 1):
        raise ModelError(f"The self-test of {placement} failed; try another precision or device.")
    start = time.perf_counter()
    reader.read_tokens([ids] * _TEST_PAGES, placement, window)
    return f"passed, {_TEST_PAGES * limit / (time.perf_counter() - start):,.0f} tokens a second"
