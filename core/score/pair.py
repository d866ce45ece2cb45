"""A profile's observer, and its performer when that is needed, reading batches of token ids."""

import logging
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import rms_norm

from sitelens.core.errors import ModelError
from sitelens.core.profiles.downloads import Progress, fetch
from sitelens.core.profiles.models import Model, profile
from sitelens.core.records.reading import Probe, Reading, Window
from sitelens.core.score import statistics
from sitelens.core.score.llama import Llama
from sitelens.core.score.network import Network, States, Texts, padded
from sitelens.core.score.placement import Placement
from sitelens.core.score.roberta import Roberta

TOKENS_PER_CORE = 1024
GPU_TOKEN_BUDGET = 16384
MAX_PADDING = 0.1
# After running out of memory, this many batches must fit before a larger one is tried.
BATCHES_TO_RECOVER = 8
# Not cuDNN's, which torch prefers on new cards but which plans anew for every length of page.
ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

_WRITTEN_OUT: dict[str, Callable[[Path, str, str], Network]] = {"llama": Llama, "roberta": Roberta}

log = logging.getLogger(__name__)


class Pair:
    def __init__(
        self, observer: Network, load_performer: Callable[[], Network], *, compiled: bool = False
    ) -> None:
        self.observer, self._load_performer, self._compiled = observer, load_performer, compiled
        on_cpu = observer.device.type == "cpu"
        self.full_budget = TOKENS_PER_CORE * torch.get_num_threads() if on_cpu else GPU_TOKEN_BUDGET
        self.token_budget, self._batches_that_fit = self.full_budget, 0

    @classmethod
    def load(cls, placement: Placement, folder: Path, progress: Progress) -> "Pair":
        models = profile(placement.profile)
        load = partial(_load_network, placement=placement, folder=folder, progress=progress)
        return cls(
            load(models.observer, placement.devices[0]),
            partial(load, models.performer, placement.devices[1]),
            # Compiling takes longer than a small model takes over a thousand pages.
            compiled=not models.always_runs,
        )

    @cached_property
    def performer(self) -> Network:
        return self._load_performer()

    def prepare(self, window: Window) -> None:
        """Load what this window needs, ahead of the first text."""
        if window.statistics:
            self.observer.load(None)
            self.performer.load(None)
        else:
            self.observer.load(max(window.layers))

    def read(self, texts: Texts, window: Window, probe: Probe | None = None) -> list[Reading]:
        self.prepare(window)
        waiting = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        readings: dict[int, Reading] = {}
        while waiting:
            longest = len(texts[waiting[0]])
            batch = [
                index
                for index in waiting[: max(1, self.token_budget // longest)]
                if len(texts[index]) >= longest * (1 - MAX_PADDING)
            ]
            try:
                done = self._read_batch([texts[index] for index in batch], window, probe)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ModelError("The GPU has too little free memory for one page.") from error
                self.token_budget, self._batches_that_fit = len(batch) // 2 * longest, 0
                continue
            except Exception:
                if not self._compiled:
                    raise
                # Compiling needs Triton and a C compiler, and fails in many ways without them.
                log.warning("The compiled model failed, so it runs uncompiled", exc_info=True)
                torch.compiler.set_stance("force_eager")
                self._compiled = False
                continue
            self._recover_budget()
            readings.update(zip(batch, done, strict=True))
            del waiting[: len(batch)]
        return [readings[index] for index in range(len(texts))]

    def _recover_budget(self) -> None:
        """Whatever took the memory may have given it back."""
        self._batches_that_fit += 1
        if self._batches_that_fit % BATCHES_TO_RECOVER == 0:
            self.token_budget = min(self.full_budget, self.token_budget * 2)

    @torch.inference_mode()
    @sdpa_kernel(ATTENTION_KERNELS)
    def _read_batch(self, texts: Texts, window: Window, probe: Probe | None) -> list[Reading]:
        observed = self.observer.run(texts, window.layers, to_end=window.statistics)
        hidden, parts = self._pool(texts, observed.kept, window, probe)
        if window.statistics:
            rows = self._statistics(texts, observed)
        else:
            rows = [np.empty((len(text) - 1, 0), np.float32) for text in texts]
        return list(map(Reading, rows, hidden, parts))

    def _statistics(self, texts: Texts, observed: States) -> list[np.ndarray]:
        performed = self.performer.run(texts, (), to_end=True)
        assert observed.last is not None and performed.last is not None
        following, lengths = padded(texts)[:, 1:], [len(text) - 1 for text in texts]
        real = torch.arange(following.shape[1]) < torch.tensor(lengths)[:, None]
        rows = statistics.from_states(
            (observed.last[real], performed.last[real]),
            (self.observer.head, self.performer.head),
            following[real],
            compiled=self._compiled,
        )
        return [part.numpy() for part in rows.cpu().split(lengths)]

    def _pool(
        self, texts: Texts, layers: list[Tensor], window: Window, probe: Probe | None
    ) -> tuple[np.ndarray, list[np.ndarray] | list[None]]:
        """Each text's mean hidden states, and each token's part in their product with the probe."""
        no_parts = [None] * len(texts)
        if not layers:
            return np.empty((len(texts), len(window.limits), 0, 0), np.float16), no_parts
        positions = layers[0].shape[1]
        shares = torch.zeros(len(texts), len(window.limits), positions)
        for row, text in enumerate(texts):
            for column, limit in enumerate(window.limits):
                counted = self.observer.pooled(min(limit, len(text)))
                shares[row, column, counted] = 1 / (counted.stop - counted.start)
        shares = shares.to(self.observer.device)
        means, products = [], torch.zeros_like(shares[:, 0])
        for number, layer in enumerate(layers):
            # Normalised first, so that a token with huge activations can't drown the rest.
            states = rms_norm(layer, layer.shape[-1:])
            means.append(shares @ states)
            if probe is not None:
                products += states @ states.new_tensor(probe[number])
        hidden = torch.stack(means, 2).half().cpu().numpy()
        if probe is None:
            return hidden, no_parts
        # A decoder never runs the last token, whose part is nothing.
        parts = np.pad((products * shares[:, -1]).cpu().numpy(), ((0, 0), (0, 1)))
        return hidden, [own[: len(text)] for own, text in zip(parts, texts, strict=True)]


def _load_network(
    model: Model | None, device: str, *, placement: Placement, folder: Path, progress: Progress
) -> Network:
    assert model, f"{placement.profile} has no performer, and so no statistics"
    models = profile(placement.profile)
    if architecture := _WRITTEN_OUT.get(models.architecture):
        source = fetch(model, models.files, progress)
        progress(f"Loading {model.name}")
        return architecture(source, placement.precision, device)
    from sitelens.core.score import falcon  # Only it needs transformers, which is slow to import.

    return falcon.load(model, models.files, placement.precision, device, folder, progress)
