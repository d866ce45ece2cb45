"""Readings for texts: from the cache, or else from models that load on first need and stay."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from safetensors import SafetensorError

from sitelens.core.errors import InputError, ModelError, SitelensError
from sitelens.core.profiles.downloads import Progress, cached
from sitelens.core.profiles.models import Profile, main_profile, profile, profile_for, profiles
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Probe, Reading, Window
from sitelens.core.score import cache
from sitelens.core.score.placement import (
    Machine,
    Placement,
    place_anywhere,
    place_on_cards,
    require_device,
    why_it_does_not_fit,
)
from sitelens.core.settings import Settings

if TYPE_CHECKING:
    from sitelens.core.score.pair import Pair

MIN_READABLE_TOKENS = 16
PAGES_PER_CORE = 4
MAX_CPU_BATCH = 32
GPU_BATCH = 64

Result = TypeVar("Result")
log = logging.getLogger(__name__)


class ProfileDroppedError(ModelError):
    """A profile that scoring can do without has failed, and is no longer among the placements."""


class Reader:
    """Imports torch only when it must, so that the dashboard can look in the cache."""

    def __init__(self, settings: Settings, folder: Path, progress: Progress) -> None:
        self._settings, self._folder, self._progress = settings, folder, progress
        self._cache_file, self._pasted_file = folder / "readings.db", folder / "pasted.db"
        self._pairs: dict[Placement, Pair] = {}
        self._dropped: dict[str, str] = {}
        self._moved: dict[Placement, Placement] = {}

    @cached_property
    def machine(self) -> Machine:
        from sitelens.core.score.hardware import examine

        machine = examine(self._settings.device)
        require_device(self._settings.device, machine)
        return machine

    @property
    def placements(self) -> list[Placement]:
        """The main profile, and the one that the settings add to it while that can run."""
        return self.placements_for("en")

    def placements_for(self, language: str) -> list[Placement]:
        models = profile_for(language)
        first = place_anywhere(models, self._settings.precision, self.machine)
        added = self._added if models.english else None
        placements = [self._moved.get(first, first)]
        return [*placements, added] if added and added.profile not in self._dropped else placements

    @cached_property
    def _added(self) -> Placement | None:
        models, precision = profiles().get(self._settings.profile), self._settings.precision
        if models is None or models.always_runs:
            return None
        if placement := place_on_cards(models, precision, self.machine):
            return placement
        why = why_it_does_not_fit(models, precision, self.machine)
        idle_cards = tuple(replace(card, free_gib=card.gib) for card in self.machine.cards)
        # A busy card or a broken driver may pass, and must not stop a job meanwhile.
        if self.machine.gpu_problem or place_on_cards(models, precision, Machine(idle_cards)):
            self._dropped[models.name] = why
            return None
        raise InputError(
            f"The {models.name} profile can't run here: {why}. "
            f"Set the profile to auto or {main_profile().name}."
        )

    def description(self, language: str = "en") -> str:
        """What reads this language and where, with the reason for any fallback."""
        running = list(map(str, self.placements_for(language)))
        dropped = self._dropped if profile_for(language).english else {}
        return "; ".join(running + [f"without {name} ({why})" for name, why in dropped.items()])

    @property
    def batch_size(self) -> int:
        """Enough texts to keep this machine busy. An urgent text waits for one batch at most."""
        from sitelens.core.score.hardware import cpu_threads

        if self.placements[0].on_cpu:
            return min(MAX_CPU_BATCH, PAGES_PER_CORE * cpu_threads())
        return GPU_BATCH

    def load(self, placement: Placement, window: Window) -> None:
        """Load what this window needs, ahead of the first text."""
        window = _possible(window, profile(placement.profile))
        self._with_fallback(placement, lambda at: self.pair(at).prepare(window))

    def pair(self, placement: Placement) -> "Pair":
        from sitelens.core.score.pair import Pair

        if placement not in self._pairs:
            self._pairs[placement] = Pair.load(placement, self._folder, self._progress)
        return self._pairs[placement]

    def read(
        self,
        texts: Sequence[str],
        placement: Placement,
        window: Window,
        probe: Probe | None = None,
        *,
        pasted: bool = False,
    ) -> list[Reading | None]:
        """None for a text that is too short to read. With a probe, each reading has its parts.

        Readings of `pasted` texts are kept apart, since no stored page answers for them.
        """
        models = profile(placement.profile)
        window = _possible(window, models)
        if probe is not None:
            probe = np.reshape(probe, (len(window.layers), -1))
        file = self._pasted_file if pasted else self._cache_file
        store = cache.ReadingCache(file, models, window)
        # The tokenizer's download can fail, as the models' can.
        tokens = self._with_fallback(
            placement, lambda _: [_tokens(text, models, window.limits[-1]) for text in texts]
        )
        distinct = [ids for ids in dict.fromkeys(tokens) if len(ids) >= MIN_READABLE_TOKENS]
        readings = dict(zip(distinct, store.get(distinct, placement.precision, probe), strict=True))

        # A text that lacks only its parts needs no more than the observer again.
        wanted: dict[Window, list[tuple[int, ...]]] = {}
        for ids, known in readings.items():
            if not _answers(known, window, probe):
                lacking = window.statistics and not (known and known.has_statistics)
                wanted.setdefault(replace(window, statistics=lacking), []).append(ids)
        for needed, group in wanted.items():
            fresh = self.read_tokens(group, placement, needed, probe)
            done = {ids: _merged(readings[ids], new) for ids, new in zip(group, fresh, strict=True)}
            readings.update(done)
            store.put(done.items(), self._moved.get(placement, placement).precision, probe)
        return [readings.get(ids) for ids in tokens]

    def read_tokens(
        self,
        texts: Sequence[Sequence[int]],
        placement: Placement,
        window: Window,
        probe: Probe | None = None,
    ) -> list[Reading]:
        """Run the models, whatever the cache holds."""
        return self._with_fallback(placement, lambda at: self.pair(at).read(texts, window, probe))

    def recall(
        self, text: str, models: Profile, window: Window, probe: Probe | None = None
    ) -> Reading | None:
        """The cached reading, if there is one that answers this request. It never runs a model."""
        window = _possible(window, models)
        for file in (self._cache_file, self._pasted_file):
            if file.exists() and _has_tokenizer(models):
                tokens = _tokens(text, models, window.limits[-1])
                (known,) = cache.ReadingCache(file, models, window).get([tokens], None, probe)
                if _answers(known, window, probe):
                    return known
        return None

    def forget_pasted(self) -> None:
        cache.discard(self._pasted_file)

    def forget(self, texts: Iterable[str]) -> None:
        """Remove these texts' readings, by every profile and through every window."""
        texts = list(texts)
        try:
            for name, limit in cache.limits_in_use(self._cache_file) if texts else []:
                # Forgetting must not download a tokenizer.
                if (models := profiles().get(name)) and _has_tokenizer(models):
                    cache.forget(self._cache_file, [_tokens(text, models, limit) for text in texts])
        except sqlite3.OperationalError:
            # A full disk can't take even a deletion, and the texts must not outlive it.
            cache.discard(self._cache_file)

    def _with_fallback(self, placement: Placement, work: Callable[[Placement], Result]) -> Result:
        """Do the work. If a GPU fails, go on without it or without the profile that needs it."""
        from sitelens.core.score.hardware import first_sentence, is_device_failure, release_memory

        placement, models = self._moved.get(placement, placement), profile(placement.profile)
        if models.name in self._dropped:
            raise ProfileDroppedError(
                f"{models.name} is not running: {self._dropped[models.name]}."
            )
        try:
            return work(placement)
        except Exception as error:
            why = first_sentence(error)
            if models.always_runs and (placement.on_cpu or not is_device_failure(error)):
                if isinstance(error, OSError | SafetensorError):
                    raise ModelError(f"Could not load {placement}: {why}.") from error
                raise
            log.warning("%s failed", placement, exc_info=not isinstance(error, SitelensError))
        # Outside the handler, whose traceback holds on to the models' tensors.
        self._pairs.pop(placement, None)
        release_memory()
        if not models.always_runs:
            self._dropped[models.name] = why
            raise ProfileDroppedError(f"{placement} failed: {why}.")
        problem = f"{placement.hardware} failed: {why}"
        without_gpu = Machine(gpu_problem=problem, cpu_precision=self.machine.cpu_precision)
        self._moved[placement] = place_anywhere(models, self._settings.precision, without_gpu)
        return self._with_fallback(placement, work)


def _possible(window: Window, models: Profile) -> Window:
    """A profile without a performer has no statistics."""
    if models.performer is None and len(window.limits) > 1:
        raise ValueError("An encoder looks both ways, so each token limit needs its own pass.")
    return window if models.performer else replace(window, statistics=False)


def _tokens(text: str, models: Profile, limit: int) -> tuple[int, ...]:
    return tuple(opening(text, limit - models.added_tokens, models.name))


def _has_tokenizer(models: Profile) -> bool:
    return cached(models.observer, ["tokenizer.json"]) is not None


def _answers(reading: Reading | None, window: Window, probe: Probe | None) -> bool:
    return (
        reading is not None
        and (reading.has_statistics or not window.statistics)
        and (reading.parts is not None or probe is None)
    )


def _merged(known: Reading | None, fresh: Reading) -> Reading:
    """Keeps what the cache had and the fresh reading lacks. Parts go with their hidden states."""
    if known is None:
        return fresh
    states = known if fresh.parts is None else fresh
    return replace(states, statistics=(fresh if fresh.has_statistics else known).statistics)
