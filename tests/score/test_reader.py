"""The reader with the real models: what it runs, what it leaves unloaded, and what it reuses."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel

from sitelens.core.profiles.downloads import fetch
from sitelens.core.profiles.models import profile
from sitelens.core.profiles.tokens import opening, tokenizer
from sitelens.core.records.reading import Window
from sitelens.core.score import pair
from sitelens.core.score.placement import Placement
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

TEXT = (
    "We missed the ferry by four minutes, so my brother bought chips and we sat on the harbour "
    "wall arguing about whose fault it was."
)
# The first two differ by a few tokens, and so share a padded batch.
SPANISH = "Perdimos el barco por cuatro minutos, así que mi hermano compró patatas fritas. " * 4
FOREIGN = [
    SPANISH,
    SPANISH + "Y llovió.",
    "船に四分遅れたので、兄はポテトを買い、港の壁に座って誰のせいかを言い争った。",
]
FULL = Window((64,), (3, 9))
QUICK = replace(FULL, statistics=False)
PROBES = np.random.default_rng(0).normal(0, 0.1, (2, 2, 576))


@pytest.fixture
def reader(tmp_path):
    return Reader(Settings(device="cpu"), tmp_path, print)


@pytest.fixture
def runs(monkeypatch):
    """For each time that the models ran, whether they computed statistics."""
    seen, read = [], pair.Pair.read

    def counted(self, texts, window, probe=None):
        seen.append(window.statistics)
        return read(self, texts, window, probe)

    monkeypatch.setattr(pair.Pair, "read", counted)
    return seen


def read(reader, window, probe=None):
    return reader.read([TEXT], reader.placements[0], window, probe)[0]


def test_without_statistics_only_part_of_the_observer_is_fetched_and_loaded(reader, monkeypatch):
    fetched = []
    monkeypatch.setattr(pair, "fetch", lambda *asked: fetched.append(asked[0]) or fetch(*asked))
    quick = read(reader, QUICK)
    assert fetched == [profile("small").observer]
    assert len(reader.pair(reader.placements[0]).observer.layers) == 9
    assert (quick.has_statistics, quick.tokens) == (False, len(opening(TEXT, 64)))

    (full,) = reader.read_tokens([opening(TEXT, 64)], reader.placements[0], FULL)
    assert full.has_statistics
    np.testing.assert_array_equal(quick.hidden, full.hidden)


def test_only_what_the_cache_lacks_is_computed(reader, runs):
    small = profile("small")
    first = read(reader, QUICK, PROBES[0])
    assert reader.recall(TEXT, small, FULL) is None
    full = read(reader, FULL)
    for window, probe in [(QUICK, None), (FULL, None), (FULL, PROBES[0])]:
        np.testing.assert_array_equal(read(reader, window, probe).parts, first.parts)
    assert runs == [False, True]

    assert reader.recall(TEXT, small, FULL, PROBES[1]) is None
    other = read(reader, FULL, PROBES[1])
    assert runs == [False, True, False]
    np.testing.assert_array_equal(other.statistics, full.statistics)
    np.testing.assert_array_equal(reader.recall(TEXT, small, FULL, PROBES[1]).parts, other.parts)
    for reading, probe in zip((first, other), PROBES, strict=True):
        assert len(reading.parts) == reading.tokens
        assert reading.parts.sum() == pytest.approx((reading.hidden[0] * probe).sum(), abs=0.005)


def test_a_reading_needs_no_transformers_and_recalling_it_needs_no_torch(tmp_path):
    start = f"""if True:
        import sys, pathlib, numpy
        from sitelens.core.profiles.models import profile
        from sitelens.core.records.reading import Window
        from sitelens.core.score.reader import Reader
        from sitelens.core.settings import Settings
        reader = Reader(Settings(device="cpu"), pathlib.Path({str(tmp_path)!r}), print)
        text, window, probe = {TEXT!r}, Window((64,), (1,), False), numpy.ones(576)
    """
    for ending in (
        "reader.read([text], reader.placements[0], window, probe); "
        "assert 'transformers' not in sys.modules",
        "assert reader.recall(text, profile('small'), window, probe).parts.any(); "
        "assert 'torch' not in sys.modules",
    ):
        subprocess.run([sys.executable, "-P", "-c", f"{start}    {ending}"], check=True)


def test_forgetting_takes_the_readings_of_every_window(reader):
    windows = [Window((limit,), (layer,), False) for limit, layer in [(16, 1), (20, 2), (64, 1)]]
    kept = "Yesterday, " + TEXT
    for window in windows:
        reader.read([TEXT, kept], reader.placements[0], window)
    reader.forget([TEXT])
    for window in windows:
        assert reader.recall(TEXT, profile("small"), window) is None
        assert reader.recall(kept, profile("small"), window)


def test_english_and_other_languages_each_have_their_profile(reader):
    assert [placement.profile for placement in reader.placements_for("en")] == ["small"]
    assert [placement.profile for placement in reader.placements_for("ja")] == ["multilingual"]


@pytest.fixture(scope="module")
def encoder_states():
    """What transformers makes of each foreign text alone, with the tokenizer's special tokens."""
    models = profile("multilingual")
    encoder = AutoModel.from_pretrained(fetch(models.observer, models.files), num_hidden_layers=8)
    found = []
    for text in FOREIGN:
        ids = torch.tensor([tokenizer(models.name).encode(text.strip()).ids])
        with torch.inference_mode():
            layers = encoder(ids, output_hidden_states=True).hidden_states
        states = torch.stack([layers[layer][0, 1:-1] for layer in models.layers])
        found.append((states / states.square().mean(-1, keepdim=True).sqrt()).mean(1).numpy())
    return found


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 5e-3)])
def test_the_encoder_agrees_with_transformers(reader, encoder_states, precision, tolerance):
    placement, probe = Placement("multilingual", precision), np.full((3, 768), 0.05)
    readings = reader.read([*FOREIGN, SPANISH * 9], placement, Window((256,), (4, 6, 8)), probe)
    for reading, expected in zip(readings, encoder_states, strict=False):
        assert np.abs(reading.hidden[0] - expected).mean() < tolerance
        assert reading.parts.sum() == pytest.approx((reading.hidden[0] * probe).sum(), abs=0.005)
    assert len(readings[-1].parts) == readings[-1].tokens == 254
    assert len(reader.pair(placement).observer.layers) == 8
