"""What torch can use on this machine. Run as a program, it prints that as JSON."""

import gc
import json
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import cache

import torch

from sitelens.core.score.placement import GIB, Card, Machine, has_nvidia_driver


def examine(device: str = "auto") -> Machine:
    """Touches only the kind of device that the setting allows, so a broken GPU can be avoided."""
    cards, problem = _cuda_cards() if device in ("auto", "cuda") else ((), "")
    apple_gpu = device in ("auto", "mps") and torch.backends.mps.is_available()
    return Machine(cards, problem, apple_gpu, _faster_cpu_precision())


def _cuda_cards() -> tuple[tuple[Card, ...], str]:
    """The cards that work, and why another doesn't."""
    if has_nvidia_driver() and not torch.backends.cuda.is_built():
        return (), "the installed torch is a build without CUDA"
    cards, problem = [], ""
    # Torch only warns about a driver that is too old, and then reports no GPU.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return (), f"CUDA didn't start: {first_sentence(caught[0].message)}" if caught else ""
        release_memory()
        for index in range(torch.cuda.device_count()):
            try:
                cards.append(_working_card(index))
            except RuntimeError as error:
                problem = f"torch can't use GPU {index}: {first_sentence(error)}"
    return tuple(cards), problem


def _working_card(index: int) -> Card:
    card = torch.cuda.get_device_properties(index)
    _try_kernels(index)
    free, total = torch.cuda.mem_get_info(index)
    return Card(index, card.name, total / GIB, free / GIB, (card.major, card.minor))


def _try_kernels(index: int) -> None:
    """Torch lists a card that it has no kernels for, and fails only when one is run."""
    torch.ones(8, device=f"cuda:{index}").sum().item()


def release_memory() -> None:
    """Give back the GPU memory of models that are no longer used."""
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


def is_device_failure(error: Exception) -> bool:
    """Torch raises RuntimeError for whatever goes wrong on a GPU."""
    return isinstance(error, RuntimeError) or isinstance(error.__cause__, torch.OutOfMemoryError)


def first_sentence(error: object) -> str:
    """Without its full stop. CUDA's messages go on for paragraphs."""
    line = str(error).removeprefix("CUDA initialization: ").strip().partition("\n")[0]
    return line.partition(". ")[0].rstrip(".") or type(error).__name__


def cpu_threads() -> int:
    return torch.get_num_threads()


def seconds(work: Callable[[], object]) -> float:
    """The processor time of the fastest of a few runs."""
    # Windows counts a thread's time in steps of 16 ms, which is longer than these trials.
    coarse = time.get_clock_info("thread_time").implementation.startswith("GetThreadTimes")
    return min(
        timeit.repeat(work, timer=time.perf_counter if coarse else time.thread_time, number=1)
    )


@cache
def _faster_cpu_precision() -> str:
    """bfloat16 is several times faster with the right instructions and far slower without."""

    def product(dtype: torch.dtype) -> float:
        rows, weight = torch.ones(256, 576, dtype=dtype), torch.ones(576, 576, dtype=dtype)
        return seconds(lambda: torch.nn.functional.linear(rows, weight))

    return "bfloat16" if product(torch.bfloat16) * 1.3 < product(torch.float32) else "float32"


if __name__ == "__main__":
    print(json.dumps(asdict(examine())))
