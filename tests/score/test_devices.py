"""Where the models run, with stand-in cards, and what happens when a GPU fails."""

import json
import subprocess
import sys
import warnings
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from transformers import LlamaConfig, LlamaForCausalLM, XLMRobertaConfig, XLMRobertaForMaskedLM

from sitelens.core.cli import main
from sitelens.core.errors import InputError, ModelError
from sitelens.core.records.reading import Window
from sitelens.core.score import hardware
from sitelens.core.score.llama import Llama
from sitelens.core.score.pair import Pair
from sitelens.core.score.placement import GIB, Card, Machine
from sitelens.core.score.reader import ProfileDroppedError, Reader
from sitelens.core.score.roberta import Roberta
from sitelens.core.service import gpu
from sitelens.core.settings import Settings

H100, A100 = Card(0, "H100", 79, 78, (9, 0)), Card(0, "A100", 39.4, 39, (8, 0))
RTX4090, T4 = Card(0, "RTX 4090", 23.6, 23, (8, 9)), Card(0, "T4", 14.6, 14.4, (7, 5))
GT1030, P40 = Card(0, "GT 1030", 2, 1.8, (6, 1)), Card(0, "P40", 24, 23, (6, 1))
BUSY_4090 = replace(RTX4090, free_gib=9)
OLD_DRIVER = (
    "CUDA initialization: The NVIDIA driver on your system is too old (found version 11040). "
    "Please update your GPU driver."
)
TEXT = "We missed the ferry by four minutes, so my brother bought chips and we sat on the wall."
QUICK = Window((64,), (1,), statistics=False)


def machine_with(*cards):
    return Machine(tuple(replace(card, index=index) for index, card in enumerate(cards)))


@pytest.fixture
def reader_on(tmp_path):
    def make(*cards, **settings):
        reader = Reader(Settings(**settings), tmp_path, print)
        reader.machine = machine_with(*cards)
        return reader

    return make


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize(
    ("cards", "precision", "device"),
    [
        ([H100], "bfloat16", "cuda:0"),
        ([T4], "float32", "cuda:0"),
        ([GT1030, RTX4090], "bfloat16", "cuda:1"),
        ([replace(H100, free_gib=0.5)], "float32", "cpu"),
    ],
)
def test_by_default_one_small_profile_runs(reader_on, cards, precision, device, language):
    (placement,) = reader_on(*cards).placements_for(language)
    assert (placement.precision, placement.devices[0]) == (precision, device)
    assert ("only 0.5 GiB free" in str(placement)) == (device == "cpu")


@pytest.mark.parametrize(
    ("cards", "precision", "devices"),
    [
        ([H100], "bfloat16", (0, 0)),
        ([A100], "bfloat16", (0, 0)),
        ([replace(H100, free_gib=25)], "int8", (0, 0)),
        ([RTX4090], "int8", (0, 0)),
        ([RTX4090, RTX4090], "bfloat16", (0, 1)),
        ([T4, T4], "int8", (0, 1)),
        ([H100, GT1030], "bfloat16", (0, 0)),
        ([GT1030, RTX4090, P40], "int8", (1, 1)),
    ],
)
def test_falcon_takes_the_most_exact_precision_that_fits(reader_on, cards, precision, devices):
    _, falcon = reader_on(*cards, profile="falcon").placements
    assert (falcon.variant.name, falcon.precision) == ("falcon", precision)
    assert falcon.devices == tuple(f"cuda:{index}" for index in devices)


@pytest.mark.parametrize(("precision", "variant"), [("fp8", "falcon"), ("nf4", "falcon_nf4")])
def test_rougher_precisions_are_chosen_by_name_and_only_for_falcon(reader_on, precision, variant):
    small, falcon = reader_on(RTX4090, profile="falcon", precision=precision).placements
    assert (small.precision, falcon.precision) == ("bfloat16", precision)
    assert falcon.variant.name == variant


@pytest.mark.parametrize(
    ("cards", "precision", "why"),
    [
        ([], "auto", "needs a CUDA GPU with 19 GiB free"),
        ([T4], "auto", "T4 has 14.4 of 15 GiB free"),
        ([P40], "auto", "P40 is too old"),
        ([A100], "fp8", "A100 is too old for fp8"),
        ([H100], "float32", "doesn't run in float32"),
    ],
)
def test_falcon_is_refused_where_it_can_never_run(reader_on, cards, precision, why):
    with pytest.raises(InputError, match=why):
        reader_on(*cards, profile="falcon", precision=precision).placements_for("en")


def test_scoring_goes_on_without_falcon_while_the_card_is_busy(reader_on):
    reader = reader_on(BUSY_4090, profile="falcon")
    assert [placement.profile for placement in reader.placements] == ["small"]
    assert "without falcon" in reader.description()
    assert "9.0 of 24 GiB free" in reader.description()


@pytest.mark.parametrize(
    "error", [ModelError("No download."), torch.OutOfMemoryError(), KeyError()]
)
def test_a_failure_drops_falcon_and_says_why(reader_on, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(Pair, "load", fail)
    reader = reader_on(H100, profile="falcon")
    small, falcon = reader.placements
    for _ in range(2):
        with pytest.raises(ProfileDroppedError):
            reader.load(falcon, Window((64,)))
    assert reader.placements == [small]
    assert f"without falcon ({hardware.first_sentence(error)})" in reader.description()


def test_falcon_is_dropped_when_its_tokenizer_wont_download(reader_on, monkeypatch):
    def fail(*_):
        raise ModelError("No download.")

    monkeypatch.setattr("sitelens.core.score.reader.opening", fail)
    reader = reader_on(H100, profile="falcon")
    small, falcon = reader.placements
    with pytest.raises(ProfileDroppedError):
        reader.read([TEXT], falcon, Window((64,)))
    with pytest.raises(ModelError, match="No download"):
        reader.read([TEXT], small, QUICK)
    assert reader.placements == [small]


def test_the_small_models_move_to_the_cpu_when_their_card_fails(reader_on, monkeypatch):
    def load_on_cpu_only(placement, *others, load=Pair.load):
        if not placement.on_cpu:
            raise RuntimeError("CUDA error: unspecified launch failure\nFor debugging consider...")
        return load(placement, *others)

    monkeypatch.setattr(Pair, "load", load_on_cpu_only)
    reader = reader_on(H100)
    assert reader.batch_size == 64
    assert reader.read([TEXT], reader.placements[0], QUICK)[0].hidden.any()
    assert reader.description() == (
        "small in float32 on CPU (because H100 failed: CUDA error: unspecified launch failure)"
    )
    assert reader.batch_size <= 32


@pytest.fixture
def old_driver(monkeypatch):
    """As torch behaves: it counts the card, warns, and raises when asked for more."""

    def start(*_):
        raise RuntimeError(OLD_DRIVER)

    monkeypatch.setattr(
        torch.cuda, "is_available", lambda: bool(warnings.warn(OLD_DRIVER, stacklevel=1))
    )
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_properties", start)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.mark.parametrize("device", ["auto", "cuda", "cpu"])
def test_an_old_driver_falls_back_to_the_cpu(old_driver, tmp_path, device):
    reader = Reader(Settings(device=device), tmp_path, print)
    assert reader.placements[0].on_cpu
    assert ("driver on your system is too old" in reader.description()) == (device != "cpu")


def test_doctor_survives_an_old_driver_and_names_it(old_driver, monkeypatch):
    monkeypatch.setattr("sitelens.core.service.doctor._self_test", lambda *_: "passed")
    result = CliRunner().invoke(main, ["doctor", "--profile", "falcon"], catch_exceptions=False)
    assert result.exit_code == 0
    assert "Falcon can't run here" in result.stdout
    assert "too old (found version 11040)" in result.stdout


def test_a_card_without_kernels_is_passed_over(monkeypatch):
    def try_kernels(index):
        if index == 0:
            raise RuntimeError("CUDA error: no kernel image is available for execution")

    card = SimpleNamespace(name="RTX 4090", major=8, minor=9)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(hardware, "_try_kernels", try_kernels)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (20 * GIB, 24 * GIB))
    machine = hardware.examine("cuda")
    assert machine.cards == (Card(1, "RTX 4090", 24, 20, (8, 9)),)
    assert "no kernel image" in machine.gpu_problem


def test_a_torch_without_cuda_is_named_where_there_is_a_card(monkeypatch):
    monkeypatch.setattr(hardware, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert "build without CUDA" in hardware.examine().gpu_problem


def test_asking_for_a_missing_gpu_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "has_nvidia_driver", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA GPU"):
        Reader(Settings(device="cuda"), tmp_path, print).placements_for("en")


@pytest.mark.parametrize(
    ("card", "fits", "summary"),
    [
        (RTX4090, True, "Falcon fits on RTX 4090 in int8. It downloads 29 GB on first use."),
        (BUSY_4090, False, "RTX 4090 has 9.0 of 24 GiB free."),
    ],
)
def test_settings_learn_whether_falcon_fits(monkeypatch, tmp_path, card, fits, summary):
    printed = json.dumps(asdict(machine_with(card)))
    monkeypatch.setattr(gpu, "EXAMINE", (sys.executable, "-c", f"print({printed!r})"))
    monkeypatch.setattr(gpu, "has_nvidia_driver", lambda: True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (offer,) = gpu.profile_offers(Settings())
    assert (offer.profile, offer.fits, offer.download_megabytes) == ("falcon", fits, 28870)
    assert offer.summary.endswith(summary)
    gpu.require_runnable(Settings(device="cpu"))
    with pytest.raises(InputError, match="the device is set to cpu"):
        gpu.require_runnable(Settings(profile="falcon", device="cpu"))


def test_the_real_machine_is_examined_without_torch_in_the_caller():
    code = """if True:
        import sys
        from sitelens.core.service import gpu
        gpu.has_nvidia_driver = lambda: True
        print(gpu.profile_offers(gpu.Settings())[0].summary, "torch" in sys.modules)
    """
    printed = subprocess.check_output([sys.executable, "-P", "-c", code], text=True)
    assert printed.startswith("Falcon") and printed.endswith("False\n")
    assert "looking for one failed" not in printed


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 2e-3), ("bfloat16", 0.03)])
@pytest.mark.parametrize("architecture", [Llama, Roberta])
def test_a_gpu_reads_as_the_cpu_does(tmp_path, architecture, precision, tolerance, device="cuda:0"):
    shape = {"num_hidden_layers": 2, "hidden_size": 192, "num_attention_heads": 3}
    shape |= {"vocab_size": 512, "intermediate_size": 256, "initializer_range": 0.05}
    if architecture is Llama:
        model = LlamaForCausalLM(
            LlamaConfig(**shape, num_key_value_heads=1, tie_word_embeddings=True)
        )
    else:
        model = XLMRobertaForMaskedLM(XLMRobertaConfig(**shape))
    model.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"rope_theta": 100_000}))
    texts, probe = [range(3, 83), range(100, 175)], np.full((2, 192), 0.1)
    window = Window((128,), (1, 2), statistics=architecture is Llama)

    def read(precision, device):
        network = architecture(tmp_path, precision, device)
        return Pair(network, lambda: network).read(texts, window, probe)

    for ours, exact in zip(read(precision, device), read("float32", "cpu"), strict=True):
        np.testing.assert_allclose(ours.hidden, exact.hidden, atol=tolerance)
        np.testing.assert_allclose(ours.parts, exact.parts, atol=tolerance)
        np.testing.assert_allclose(
            ours.statistics.mean(0), exact.statistics.mean(0), atol=tolerance
        )
