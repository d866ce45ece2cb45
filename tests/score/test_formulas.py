"""The real small pair against each detector's formula, written out plainly in float32."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.profiles.downloads import fetch
from sitelens.core.profiles.models import profile
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Window
from sitelens.core.score.pair import Pair
from sitelens.core.score.placement import Placement
from sitelens.core.settings import home

TEXT = (
    "We missed the ferry by four minutes, so my brother bought chips and we sat on the harbour "
    "wall arguing about whose fault it was. A gull took most of mine. By the time the next boat "
    "came it was raining sideways, the tent was still in the car, and neither of us could remember "
    "where we had parked it. I would go again tomorrow."
)
WINDOW = Window((24, 80), (12, 18))


@pytest.fixture(scope="module")
def texts():
    ids = opening(TEXT, 80)
    # The first two share a padded batch and span two attention blocks; the third is on its own.
    return [ids[:72], ids[5:72], ids[40:60]]


@pytest.fixture(scope="module")
def expected(texts):
    small = profile("small")
    observer, performer = (
        AutoModelForCausalLM.from_pretrained(fetch(model, small.files), dtype=torch.float32)
        for model in (small.observer, small.performer)
    )
    with torch.inference_mode():
        return [plain_scores(observer, performer, torch.tensor(ids)) for ids in texts]


def plain_scores(observer, performer, ids):
    observed = observer(ids[None], output_hidden_states=True)
    o = observed.logits[0, :-1].softmax(-1)
    log_p = performer(ids[None]).logits[0, :-1].log_softmax(-1)
    actual = log_p[torch.arange(len(ids) - 1), ids[1:]]
    mean = (o * log_p).sum(-1)
    variance = (o * log_p**2).sum(-1) - mean**2
    log_rank = ((log_p > actual[:, None]).sum(-1) + 1).log()
    scores = {
        "binoculars": (-actual).mean() / (-mean).mean(),
        "fast_detect_gpt": (actual.sum() - mean.sum()) / variance.sum().sqrt(),
        "log_p": actual.mean(),
        "log_rank": log_rank.mean(),
        "lrr": -actual.sum() / log_rank.sum(),
        "entropy": -(log_p.exp() * log_p).sum(-1).mean(),
    }
    states = torch.stack([observed.hidden_states[layer][0, 4:-1] for layer in WINDOW.layers])
    hidden = (states / states.square().mean(-1, keepdim=True).sqrt()).mean(1)
    return {name: float(value) for name, value in scores.items()}, hidden.numpy()


def scores_of(reading, limit):
    cut = replace(reading, statistics=reading.statistics[: limit - 1])
    return detector_scores(Evidence("", cut))


@pytest.fixture(scope="module")
def exact_pair():
    return Pair.load(Placement("small", "float32"), home(), print)


@pytest.mark.parametrize("token_budget", [1, 1024])
def test_float32_agrees_whatever_the_batch(exact_pair, texts, expected, token_budget):
    exact_pair.token_budget = token_budget
    for reading, (scores, hidden) in zip(exact_pair.read(texts, WINDOW), expected, strict=True):
        assert scores_of(reading, 80) == pytest.approx(scores, abs=1e-3)
        np.testing.assert_allclose(reading.hidden[-1], hidden, atol=0.01)


def test_bfloat16_stays_close(texts, expected):
    readings = Pair.load(Placement("small", "bfloat16"), home(), print).read(texts, WINDOW)
    for reading, (scores, hidden) in zip(readings, expected, strict=True):
        ours = scores_of(reading, 80)
        # Rounding averages out over a page, and these texts are a few dozen tokens.
        assert ours == pytest.approx(scores, abs=0.15)
        assert ours["binoculars"] == pytest.approx(scores["binoculars"], abs=0.02)
        assert np.abs(reading.hidden[-1] - hidden).mean() < 0.005


def test_a_shorter_limit_is_a_prefix_of_the_one_pass(exact_pair, texts):
    whole, cut = exact_pair.read([texts[0], texts[0][:24]], WINDOW)
    assert scores_of(whole, 24) == pytest.approx(scores_of(cut, 80), abs=1e-3)
    np.testing.assert_allclose(whole.hidden[0], cut.hidden[1], atol=0.01)
