"""One language model, loaded in its precision and split into body and output weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM
from transformers.utils import logging

from sitelens.core.profiles.models import Model, Progress, fetch, profile
from sitelens.core.score.cpu_layer import CpuLayer
from sitelens.core.score.hardware import Placement
from sitelens.core.score.linear import LINEARS, convert, linear_names

QUANTIZED = ("fp8", "int8", "nf4")


@dataclass(frozen=True)
class LanguageModel:
    body: nn.Module
    head: Tensor
    dtype: torch.dtype
    """The number format of the hidden states that pass from layer to layer."""

    def run(self, ids: Tensor, layers: Sequence[int] = ()) -> tuple[Tensor, list[Tensor]]:
        """The last hidden states, and those after each of `layers`."""
        kept: list[Tensor] = []
        hooks = [
            self.body.layers[layer - 1].register_forward_hook(lambda _, __, out: kept.append(out))
            for layer in layers
        ]
        try:
            embedded = self.body.get_input_embeddings()(ids.to(self.head.device)).to(self.dtype)
            return self.body(inputs_embeds=embedded, use_cache=False).last_hidden_state, kept
        finally:
            for hook in hooks:
                hook.remove()


def quantized_path(model: Model, precision: str, folder: Path) -> Path:
    name = f"{model.name.replace('/', '--')}-{model.revision}-{precision}.safetensors"
    return folder / "quantized" / name


def load(
    model: Model, placement: Placement, device: str, folder: Path, progress: Progress
) -> LanguageModel:
    logging.disable_progress_bar()
    precision = placement.precision
    path = quantized_path(model, precision, folder)
    if precision in QUANTIZED and path.exists():
        progress(f"Loading {model.name}")
        config = AutoConfig.from_pretrained(fetch(model, ["config.json"]))
        return restore(path, config, placement, device)

    files = fetch(model, profile(placement.profile).files, progress)
    progress(f"{'Quantizing' if precision in QUANTIZED else 'Loading'} {model.name}")
    dtype = torch.float32 if precision == "float32" else torch.bfloat16
    network = prepare(AutoModelForCausalLM.from_pretrained(files, dtype=dtype), placement, device)
    if precision in QUANTIZED:
        save(network, path)
    return network


def prepare(model: nn.Module, placement: Placement, device: str) -> LanguageModel:
    if (model.config.model_type, placement.precision, device) == ("llama", "bfloat16", "cpu"):
        model.base_model.layers = nn.ModuleList(map(CpuLayer, model.base_model.layers))
    elif placement.precision != "float32":
        convert(model.base_model, LINEARS[placement.precision], device)
    model.to(device)
    return _finish(model.base_model, model.get_output_embeddings().weight.detach(), placement)


def _finish(body: nn.Module, head: Tensor, placement: Placement) -> LanguageModel:
    assert placement.precision == "float32" or not linear_names(body), "a layer was not converted"
    body.eval()
    if profile(placement.profile).learns_style:
        # A float32 residual stream costs little and keeps the hidden states exact enough.
        return LanguageModel(body, head, torch.float32)
    # bitsandbytes picks outlier columns from the data, which a compiled graph can't.
    if head.is_cuda and placement.precision in ("fp8", "bfloat16"):
        for layer in body.h:
            layer.compile(dynamic=True)
    return LanguageModel(body, head, torch.bfloat16)


def save(network: LanguageModel, path: Path) -> None:
    tensors = network.body.state_dict() | {"head": network.head.clone()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(tensors, partial)
    partial.replace(path)


def restore(path: Path, config: object, placement: Placement, device: str) -> LanguageModel:
    tensors = load_file(path, device=device)
    head = tensors.pop("head")
    with torch.device("meta"):
        body = AutoModel.from_config(config)
    for name in linear_names(body):
        packed = {part: tensors[f"{name}.{part}"] for part in ("packed", "scale")}
        body.set_submodule(name, LINEARS[placement.precision](packed))
    body.load_state_dict(tensors, assign=True)
    # Rotary frequencies are computed, not saved.
    body.rotary_emb = type(body.rotary_emb)(config=config).to(device)
    return _finish(body, head, placement)
