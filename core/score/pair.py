"""The observer and the performer reading batches of token ids."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.functional import rms_norm
from torch.nn.utils.rnn import pad_sequence

from sitelens.core.errors import ModelError
from sitelens.core.profiles.models import Progress, profile
from sitelens.core.records.reading import Reading, Window
from sitelens.core.score import language_model, statistics
from sitelens.core.score.hardware import Placement

CPU_TOKEN_BUDGET = 4096
GPU_TOKEN_BUDGET = 16384
MAX_PADDING = 0.1
# The first positions soak up attention, and their states say little about the text.
SKIPPED_POSITIONS = 4


class Pair:
    def __init__(
        self, observer: language_model.LanguageModel, performer: language_model.LanguageModel
    ) -> None:
        self.observer, self.performer = observer, performer
        self.token_budget = CPU_TOKEN_BUDGET if observer.head.is_cpu else GPU_TOKEN_BUDGET

    @classmethod
    def load(cls, placement: Placement, folder: Path, progress: Progress) -> "Pair":
        models = profile(placement.profile)
        try:
            return cls(
                language_model.load(
                    models.observer, placement, placement.devices[0], folder, progress
                ),
                language_model.load(
                    models.performer, placement, placement.devices[1], folder, progress
                ),
            )
        except (OSError, torch.OutOfMemoryError, SafetensorError) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"Could not load {placement}: {cause}") from error

    def read(self, texts: Sequence[Sequence[int]], window: Window) -> list[Reading]:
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
                done = self._read_batch([texts[index] for index in batch], window)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ModelError("The GPU has too little free memory for one page.") from error
                self.token_budget = len(batch) // 2 * longest
                continue
            readings.update(zip(batch, done, strict=True))
            del waiting[: len(batch)]
        return [readings[index] for index in range(len(texts))]

    @torch.inference_mode()
    def _read_batch(self, texts: list[Sequence[int]], window: Window) -> list[Reading]:
        ids = pad_sequence([torch.tensor(text) for text in texts], batch_first=True)
        lengths = [len(text) - 1 for text in texts]
        real = torch.arange(ids.shape[1] - 1) < torch.tensor(lengths)[:, None]
        # The last token is predicted but predicts nothing, so it is never run.
        observed, kept = self.observer.run(ids[:, :-1], window.layers)
        performed, _ = self.performer.run(ids[:, :-1])
        rows = statistics.from_states(
            (observed[real], performed[real]),
            (self.observer.head, self.performer.head),
            ids[:, 1:][real],
        )
        return [
            Reading(
                part.numpy(), pool([states[row, : len(part)] for states in kept], window).numpy()
            )
            for row, part in enumerate(rows.cpu().split(lengths))
        ]


def pool(layers: list[Tensor], window: Window) -> Tensor:
    if not layers:
        return torch.empty(len(window.limits), 0, 0, dtype=torch.float16)
    # Normalised first, so that a token with huge activations can't drown the rest.
    states = rms_norm(torch.stack(layers), layers[0].shape[-1:])
    means = [states[:, SKIPPED_POSITIONS : limit - 1].mean(1) for limit in window.limits]
    return torch.stack(means).half().cpu()
