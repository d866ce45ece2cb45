"""Falcon through transformers, with its linear layers in a lower precision and kept on disk."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AutoConfig, AutoModel, AutoModelForCausalLM
from transformers.utils import logging

from sitelens.core.profiles.downloads import Progress, fetch
from sitelens.core.profiles.models import QUANTIZED, Model, quantized_path
from sitelens.core.score.linear import LINEARS, convert, linear_names
from sitelens.core.score.network import States, Texts, padded

UNMASKED = "causal_without_mask"


def _unmasked_attention(
    _module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any
) -> tuple[Tensor, None]:
    """Transformers' own always gives Falcon a mask, and a GPU's flash kernel takes none.

    Padding is on the right, where no real token looks, so being causal is enough.
    """
    # A view of the one key head for each query head suits every fused kernel, on old cards too.
    key, value = key.expand_as(query), value.expand_as(query)
    return scaled_dot_product_attention(query, key, value, is_causal=True).transpose(1, 2), None


AttentionInterface.register(UNMASKED, _unmasked_attention)


class Falcon:
    def __init__(self, body: nn.Module, head: Tensor, precision: str) -> None:
        assert not linear_names(body), "a layer was not converted"
        self.body, self.head, self.device = body.eval(), head, head.device
        body.set_attn_implementation(UNMASKED)
        # bitsandbytes picks outlier columns from the data, which a compiled graph can't.
        if head.is_cuda and precision in ("fp8", "bfloat16"):
            for layer in body.h:
                layer.compile(dynamic=True)

    def load(self, depth: int | None) -> None:
        """Every layer is in memory from the start."""

    def run(self, texts: Texts, layers: Sequence[int], *, to_end: bool) -> States:
        assert not layers, "the hidden states of a quantized model are too rough to learn from"
        ids = padded(texts)[:, :-1].to(self.device)
        return States([], self.body(ids, use_cache=False).last_hidden_state)

    def pooled(self, tokens: int) -> slice:
        return slice(0, tokens - 1)


def load(
    model: Model, files: list[str], precision: str, device: str, folder: Path, progress: Progress
) -> Falcon:
    logging.disable_progress_bar()
    path = quantized_path(model, precision, folder)
    if precision in QUANTIZED and path.exists():
        progress(f"Loading {model.name}")
        config = AutoConfig.from_pretrained(fetch(model, ["config.json"]))
        with suppress(SafetensorError):  # A damaged file is made again.
            return restore(path, config, precision, device)

    source = fetch(model, files, progress)
    progress(f"{'Quantizing' if precision in QUANTIZED else 'Loading'} {model.name}")
    whole = AutoModelForCausalLM.from_pretrained(source, dtype=torch.bfloat16)
    network = prepare(whole, precision, device)
    if precision in QUANTIZED:
        with suppress(OSError, SafetensorError):  # Without room for it, the next start is slower.
            save(network, path)
    return network


def prepare(model: nn.Module, precision: str, device: str) -> Falcon:
    convert(model.base_model, LINEARS[precision], device)
    model.to(device)
    return Falcon(model.base_model, model.get_output_embeddings().weight.detach(), precision)


def save(network: Falcon, path: Path) -> None:
    tensors = network.body.state_dict() | {"head": network.head.cpu().clone()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    try:
        save_file(tensors, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def restore(path: Path, config: object, precision: str, device: str) -> Falcon:
    tensors = load_file(path, device=device)
    head, table = tensors.pop("head"), tensors["word_embeddings.weight"]
    with torch.device("meta"):
        body = AutoModel.from_config(config)
    for name in linear_names(body):
        packed = {part: tensors[f"{name}.{part}"] for part in ("packed", "scale")}
        body.set_submodule(name, LINEARS[precision](packed))
    body.load_state_dict(tensors, assign=True)
    # Rotary frequencies are computed, not saved.
    body.rotary_emb = type(body.rotary_emb)(config=config).to(device)
    # The file can't say that the two are one tensor, and a copy costs half a GiB.
    return Falcon(body, table if torch.equal(head, table) else head, precision)
