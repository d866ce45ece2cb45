"""The quantized paths and the batching, on a Falcon small enough for any machine."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch
from torch.profiler import ProfilerActivity, profile
from transformers import AutoModelForCausalLM, FalconConfig

from sitelens.core.errors import ModelError
from sitelens.core.profiles.models import Model, quantized_path
from sitelens.core.records.reading import Window
from sitelens.core.score import falcon
from sitelens.core.score.linear import PackedLinear
from sitelens.core.score.pair import BATCHES_TO_RECOVER, Pair

CONFIG = FalconConfig(num_hidden_layers=2, hidden_size=128, num_attention_heads=2, vocab_size=512)
WINDOW = Window((64,))
TEXTS = [
    list(range(start, start + length)) for start, length in [(1, 40), (90, 38), (7, 39), (3, 20)]
]
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda:0", marks=NEEDS_GPU)]


def tiny_models():
    torch.manual_seed(0)
    return [AutoModelForCausalLM.from_config(CONFIG, dtype=torch.bfloat16).eval() for _ in "op"]


def tiny_pair(precision="bfloat16", device="cpu"):
    observer, performer = (falcon.prepare(model, precision, device) for model in tiny_models())
    return Pair(observer, lambda: performer, compiled=True)


@pytest.fixture(autouse=True)
def _no_compiled_code_from_other_tests():
    yield
    torch.compiler.set_stance("default")
    torch.compiler.reset()


def skip_if_missing(precision, device):
    if precision == "fp8" and device != "cpu" and torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("this GPU has no fp8")
    if precision == "fp8" and device == "cpu" and torch.__version__ < "2.13":
        pytest.skip("this torch has no row-wise fp8 on a CPU")
    if precision in ("int8", "nf4") and not find_spec("bitsandbytes"):
        pytest.skip("bitsandbytes isn't installed on this system")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["fp8", "int8", "nf4"])
def test_a_quantized_falcon_scores_alike_and_comes_back_from_disk(precision, device, tmp_path):
    skip_if_missing(precision, device)
    pair = tiny_pair(precision, device)
    assert sum(isinstance(module, PackedLinear) for module in pair.observer.body.modules()) == 8
    readings = pair.read(TEXTS, WINDOW)
    for ours, exact in zip(readings, tiny_pair().read(TEXTS, WINDOW), strict=True):
        assert np.corrcoef(ours.statistics[:, 0], exact.statistics[:, 0])[0, 1] > 0.95

    falcon.save(pair.observer, tmp_path / "observer")
    restored = falcon.restore(tmp_path / "observer", CONFIG, precision, device)
    from_disk = Pair(restored, lambda: pair.performer, compiled=True).read(TEXTS, WINDOW)
    for again, first in zip(from_disk, readings, strict=True):
        np.testing.assert_allclose(again.statistics, first.statistics, atol=1e-4)


def test_falcon_is_quantized_once_and_again_if_that_file_is_damaged(tmp_path, monkeypatch):
    skip_if_missing("int8", "cpu")
    tiny_models()[0].save_pretrained(tmp_path)
    monkeypatch.setattr(falcon, "fetch", lambda *_: tmp_path)
    model, steps, statistics = Model("tiny", "a" * 40, 1), [], []
    for start in range(3):
        if start == 2:
            path = quantized_path(model, "int8", tmp_path)
            path.write_bytes(path.read_bytes()[:5000])
        network = falcon.load(model, [], "int8", "cpu", tmp_path, steps.append)
        pair = Pair(network, lambda network=network: network)
        statistics.append(pair.read(TEXTS, WINDOW)[0].statistics)
    assert steps == ["Quantizing tiny", "Loading tiny", "Loading tiny", "Quantizing tiny"]
    np.testing.assert_allclose(statistics[1:], statistics[:2], atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_falcon_reaches_the_flash_kernel_without_a_mask_and_agrees_with_transformers(device):
    pair, masks = tiny_pair("bfloat16", device), []
    pair.observer.body.h[0].register_forward_pre_hook(
        lambda _, __, options: masks.append(options["attention_mask"]), with_kwargs=True
    )
    torch.compiler.set_stance("force_eager")
    # The fallback would hold every head's scores at once: 9 GiB for a batch on a GPU.
    with profile(activities=[ProfilerActivity.CPU]) as calls:
        readings = pair.read(TEXTS, WINDOW)
    assert any("flash_attention" in call.name for call in calls.events())
    assert masks == [None, None]
    performer = tiny_models()[1].float()
    for text, reading in zip(map(torch.tensor, TEXTS), readings, strict=True):
        log_p = performer(text[None]).logits[0, :-1].log_softmax(-1).gather(1, text[1:, None])
        np.testing.assert_allclose(reading.statistics[:, :1], log_p.detach(), atol=0.02)


def test_running_out_of_memory_halves_the_batch_until_there_is_room_again():
    pair, sizes, room = tiny_pair(), [], 1

    def check(_module, inputs):
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError
        sizes.append(len(inputs[0]))

    pair.observer.body.get_input_embeddings().register_forward_pre_hook(check)
    assert [reading.tokens for reading in pair.read(TEXTS, WINDOW)] == list(map(len, TEXTS))
    assert sizes == [1, 1, 1, 1]
    room = 3
    for _ in range(BATCHES_TO_RECOVER):
        pair.read(TEXTS, WINDOW)
    assert sizes[-2:] == [3, 1]
    room = 0
    with pytest.raises(ModelError, match="too little free memory"):
        pair.read(TEXTS, WINDOW)


@pytest.mark.parametrize("precision", ["bfloat16", "fp8"])
def test_compiled_layers_serve_new_lengths_without_compiling_again(precision):
    skip_if_missing(precision, "cpu")
    graphs = []

    def count(graph, _inputs):
        graphs.append(graph)
        return graph

    pair = tiny_pair(precision)
    for layer in (*pair.observer.body.h, *pair.performer.body.h):
        layer.compile(dynamic=True, fullgraph=True, backend=count)
    for length in (30, 41, 57):
        pair.read([list(range(length))] * 3, WINDOW)
    assert len(graphs) == 1


def test_falcon_runs_uncompiled_where_there_is_no_compiler():
    def missing(_graph, _inputs):
        raise RuntimeError("Failed to find C compiler.")

    pair = tiny_pair()
    for layer in pair.observer.body.h:
        layer.compile(backend=missing)
    for ours, plain in zip(pair.read(TEXTS, WINDOW), tiny_pair().read(TEXTS, WINDOW), strict=True):
        np.testing.assert_array_equal(ours.statistics, plain.statistics)
