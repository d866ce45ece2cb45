"""What this machine will score with, and a self-test of it."""

import math
import time
from collections.abc import Iterator

import psutil

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.errors import ModelError
from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.profiles.models import Progress, cached, profile
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Window
from sitelens.core.score.hardware import GIB, Placement, cards
from sitelens.core.score.language_model import QUANTIZED, quantized_path
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings, home

_SENTENCE = "The train left the station early in the morning and reached the coast before noon. "
_TEST_PAGES = 4


def findings(settings: Settings, progress: Progress) -> Iterator[tuple[str, str]]:
    yield "data folder", str(home())
    yield "processor", f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / GIB:.0f} GiB"
    yield "gpu", "; ".join(f"{card.name}, {card.gib:.0f} GiB" for card in cards()) or "no CUDA GPU"
    reader = Reader(settings, home(), progress)
    for placement in reader.placements:
        yield "profile", str(placement)
        models = profile(placement.profile)
        for model in (models.observer, models.performer):
            state = (
                "cached" if cached(model, models.files) else f"{model.megabytes:,} MB to download"
            )
            if (
                placement.precision in QUANTIZED
                and quantized_path(model, placement.precision, home()).exists()
            ):
                state = f"cached in {placement.precision}"
            yield "model", f"{model.name}: {state}"
        classifier = load_classifiers(home()).get(placement.variant.name)
        fitted = classifier and f"fitted on {', '.join(classifier.data)}"
        yield "classifier", fitted or "none, so these scores decide nothing until you calibrate"
        yield "self-test", _self_test(reader, placement)


def _self_test(reader: Reader, placement: Placement) -> str:
    """Working models find a repeated sentence far likelier than its words in reverse."""
    name, pair = placement.profile, reader.pair(placement)
    limit = profile(name).token_limit
    window, ids = Window((limit,)), opening(_SENTENCE * limit, limit, name)
    forward, backward = (
        detector_scores(Evidence("", reading, 16))["log_p"]
        for reading in pair.read([ids, ids[::-1]], window)
    )
    if not (math.isfinite(backward) and forward > backward + 1):
        raise ModelError(f"The self-test of {placement} failed; try another precision or device.")
    start = time.perf_counter()
    pair.read([ids] * _TEST_PAGES, window)
    return f"passed, {_TEST_PAGES * limit / (time.perf_counter() - start):,.0f} tokens a second"
