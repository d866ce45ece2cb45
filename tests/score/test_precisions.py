"""Placement on GPUs, and the quantized paths on a Falcon small enough for any machine."""

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModelForCausalLM, FalconConfig

from sitelens.core.errors import InputError, ModelError
from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.profiles.models import profile
from sitelens.core.records.reading import Window
from sitelens.core.score import language_model
from sitelens.core.score.hardware import Card, Placement, place
from sitelens.core.score.linear import LowPrecisionLinear
from sitelens.core.score.pair import Pair

H100, RTX4090 = Card("H100", 79, (9, 0)), Card("RTX 4090", 23.6, (8, 9))
A100, RTX3090, T4 = Card("A100", 39.4, (8, 0)), Card("3090", 23.6, (8, 6)), Card("T4", 14.6, (7, 5))
CONFIG = FalconConfig(num_hidden_layers=2, hidden_size=128, num_attention_heads=2, vocab_size=512)
WINDOW = Window((64,))
TEXTS = [
    list(range(start, start + length)) for start, length in [(1, 40), (90, 38), (7, 39), (3, 20)]
]
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(
    ("gpus", "precision", "devices"),
    [
        ([H100], "fp8", ("cuda:0", "cuda:0")),
        ([RTX4090], "fp8", ("cuda:0", "cuda:0")),
        ([A100], "bfloat16", ("cuda:0", "cuda:0")),
        ([RTX3090], "int8", ("cuda:0", "cuda:0")),
        ([RTX3090, RTX3090], "bfloat16", ("cuda:0", "cuda:1")),
        ([T4, T4], "int8", ("cuda:0", "cuda:1")),
    ],
)
def test_the_card_chooses_falcons_precision(gpus, precision, devices):
    small, falcon = place("auto", "auto", "auto", gpus)
    assert small.precision in ("bfloat16", "float32")
    assert (falcon.variant.name, falcon.precision, falcon.devices) == ("falcon", precision, devices)


def test_nf4_is_only_chosen_by_name_and_keeps_its_scores_apart():
    assert [placement.profile for placement in place("auto", "auto", "auto", [T4])] == ["small"]
    assert place("auto", "auto", "nf4", [T4])[1].variant.name == "falcon_nf4"


@pytest.mark.parametrize("asked", [("falcon", "auto"), ("auto", "cuda")])
def test_asking_for_a_missing_gpu_is_refused(asked):
    with pytest.raises(InputError, match="CUDA GPU"):
        place(*asked, "auto", [])


def tiny_pair(precision, device="cpu"):
    torch.manual_seed(0)
    models = [AutoModelForCausalLM.from_config(CONFIG, dtype=torch.bfloat16) for _ in "op"]
    placement = Placement("falcon", precision, (device, device))
    return Pair(*(language_model.prepare(model, placement, device) for model in models)), placement


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=NEEDS_GPU)])
@pytest.mark.parametrize("precision", ["fp8", "int8", "nf4"])
def test_a_quantized_falcon_scores_alike_and_comes_back_from_disk(precision, device, tmp_path):
    if precision == "fp8" and device != "cpu" and torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("this GPU has no fp8")
    if precision == "fp8" and device == "cpu" and torch.__version__ < "2.13":
        pytest.skip("this torch has no row-wise fp8 on a CPU")
    pair, placement = tiny_pair(precision, device)
    assert sum(isinstance(m, LowPrecisionLinear) for m in pair.observer.body.modules()) == 8
    readings = pair.read(TEXTS, WINDOW)
    for ours, exact in zip(readings, tiny_pair("bfloat16")[0].read(TEXTS, WINDOW), strict=True):
        assert np.corrcoef(ours.statistics[:, 0], exact.statistics[:, 0])[0, 1] > 0.95
        assert (
            0
            < detector_scores(Evidence("", ours, 64), profile("falcon").extra_detectors)[
                "fast_detect_gpt_probability"
            ]
            < 1
        )

    language_model.save(pair.observer, tmp_path / "observer")
    restored = language_model.restore(tmp_path / "observer", CONFIG, placement, device)
    for again, first in zip(
        Pair(restored, pair.performer).read(TEXTS, WINDOW), readings, strict=True
    ):
        np.testing.assert_allclose(again.statistics, first.statistics, atol=1e-4)


def test_falcons_one_key_head_reaches_the_fused_attention_kernel():
    # The fallback would hold every head's scores at once: 9 GiB for a batch on a GPU.
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        assert len(tiny_pair("bfloat16")[0].read(TEXTS, WINDOW)) == len(TEXTS)


def run_out_above(pair, rows):
    def check(_module, inputs):
        if len(inputs[0]) > rows:
            raise torch.OutOfMemoryError

    pair.observer.body.get_input_embeddings().register_forward_pre_hook(check)


def test_running_out_of_memory_halves_the_batch():
    pair, _ = tiny_pair("bfloat16")
    run_out_above(pair, 1)
    assert [reading.tokens for reading in pair.read(TEXTS, WINDOW)] == list(map(len, TEXTS))
    run_out_above(pair, 0)
    with pytest.raises(ModelError, match="too little free memory"):
        pair.read(TEXTS, WINDOW)


def test_compiled_layers_serve_new_lengths_without_compiling_again():
    graphs = []

    def count(graph, _inputs):
        graphs.append(graph)
        return graph

    pair, _ = tiny_pair("bfloat16")
    for layer in (*pair.observer.body.h, *pair.performer.body.h):
        layer.compile(dynamic=True, fullgraph=True, backend=count)
    for length in (30, 41, 57):
        pair.read([list(range(length))] * 3, WINDOW)
    assert len(graphs) == 1
