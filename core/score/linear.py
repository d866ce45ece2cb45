"""Linear layers for each precision that matrix products can run in."""

import torch
from torch import Tensor, nn
from torch.nn import functional

FP8 = torch.float8_e4m3fn
# LLM.int8() (Dettmers et al., 2022) keeps activations above this in 16 bits.
INT8_OUTLIER = 6.0
NF4_BLOCK = 64


class PackedLinear(nn.Module):
    """Holds only plain tensors, so that every precision is cached on disk the same way."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)

    @classmethod
    def of(cls, weight: Tensor) -> "PackedLinear":
        return cls(cls.pack(weight))

    @staticmethod
    def pack(weight: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def product(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Tensor:
        rows = self.product(inputs.flatten(0, -2))
        return rows.to(inputs.dtype).unflatten(0, inputs.shape[:-1])


class Float32Linear(PackedLinear):
    @staticmethod
    def pack(weight: Tensor) -> dict[str, Tensor]:
        return {"packed": weight.float()}

    def product(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.packed)


class Bfloat16Linear(PackedLinear):
    @staticmethod
    def pack(weight: Tensor) -> dict[str, Tensor]:
        return {"packed": weight.bfloat16()}

    def product(self, rows: Tensor) -> Tensor:
        return functional.linear(rows.bfloat16(), self.packed)


def to_fp8(rows: Tensor) -> tuple[Tensor, Tensor]:
    """One scale to a row, so that no token's result depends on the rest of its batch."""
    scale = rows.abs().amax(-1, keepdim=True).float().clamp(min=1e-12) / torch.finfo(FP8).max
    return (rows / scale).to(FP8), scale


class Fp8Linear(PackedLinear):
    @staticmethod
    def pack(weight: Tensor) -> dict[str, Tensor]:
        return dict(zip(("packed", "scale"), to_fp8(weight), strict=True))

    def product(self, rows: Tensor) -> Tensor:
        rows, scale = to_fp8(rows)
        by_row = functional.ScalingType.RowWise
        return functional.scaled_mm(
            rows, self.packed.T, scale, by_row, self.scale.T, by_row, use_fast_accum=True
        )


class Int8Linear(PackedLinear):
    @staticmethod
    def pack(weight: Tensor) -> dict[str, Tensor]:
        from bitsandbytes.functional import int8_vectorwise_quant

        packed, scale, _ = int8_vectorwise_quant(weight.half())
        return {"packed": packed, "scale": scale}

    def product(self, rows: Tensor) -> Tensor:
        import bitsandbytes

        state = bitsandbytes.MatmulLtState()
        state.CB, state.SCB = self.packed, self.scale
        state.has_fp16_weights = state.is_training = False
        return bitsandbytes.matmul(rows.half(), self.packed, state=state, threshold=INT8_OUTLIER)


class Nf4Linear(PackedLinear):
    @staticmethod
    def pack(weight: Tensor) -> dict[str, Tensor]:
        from bitsandbytes.functional import quantize_4bit

        packed, state = quantize_4bit(weight, blocksize=NF4_BLOCK, quant_type="nf4")
        return {"packed": packed, "scale": state.absmax}

    def product(self, rows: Tensor) -> Tensor:
        from bitsandbytes.functional import QuantState, dequantize_4bit

        width = rows.shape[-1]
        shape = torch.Size((self.scale.numel() * NF4_BLOCK // width, width))
        state = QuantState(
            self.scale, shape, blocksize=NF4_BLOCK, quant_type="nf4", dtype=torch.bfloat16
        )
        return functional.linear(rows.bfloat16(), dequantize_4bit(self.packed, state))


LINEARS: dict[str, type[PackedLinear]] = {
    "float32": Float32Linear,
    "bfloat16": Bfloat16Linear,
    "fp8": Fp8Linear,
    "int8": Int8Linear,
    "nf4": Nf4Linear,
}


def number_format(precision: str) -> torch.dtype:
    """What goes into and comes out of the linear layers."""
    return torch.float32 if precision == "float32" else torch.bfloat16


def linear_names(body: nn.Module) -> list[str]:
    # By isinstance: Falcon's layers subclass nn.Linear, and a match on exact type skips them.
    return [name for name, module in body.named_modules() if isinstance(module, nn.Linear)]


def convert(body: nn.Module, kind: type[PackedLinear], device: str) -> None:
    """Replace the layers one at a time, so that the device never holds a full-size model."""
    for name in linear_names(body):
        layer = body.get_submodule(name)
        assert layer.bias is None, f"{name} has a bias, which would be lost"
        body.set_submodule(name, kind.of(layer.weight.detach().to(device)))
