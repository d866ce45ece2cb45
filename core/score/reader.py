"""Readings for texts: from the cache, or else from models that load on first need and stay."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sitelens.core.profiles.models import Profile, Progress, profile
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Reading, Window
from sitelens.core.score.cache import ReadingCache
from sitelens.core.settings import Settings

if TYPE_CHECKING:
    from sitelens.core.score.hardware import Placement
    from sitelens.core.score.pair import Pair

MIN_READABLE_TOKENS = 16


class Reader:
    """Imports torch only when it must, so that the dashboard can look in the cache."""

    def __init__(self, settings: Settings, folder: Path, progress: Progress) -> None:
        self._settings, self._folder, self._progress = settings, folder, progress
        self._pairs: dict[Placement, Pair] = {}

    @cached_property
    def placements(self) -> list["Placement"]:
        from sitelens.core.score.hardware import cards, place

        settings = self._settings
        return place(settings.profile, settings.device, settings.precision, cards())

    def pair(self, placement: "Placement") -> "Pair":
        from sitelens.core.score.pair import Pair

        if placement not in self._pairs:
            self._pairs[placement] = Pair.load(placement, self._folder, self._progress)
        return self._pairs[placement]

    def read(
        self, texts: Sequence[str], placement: "Placement", window: Window
    ) -> list[Reading | None]:
        """None for a text that is too short to read."""
        cache = self._cache(profile(placement.profile), window)
        tokens = [tuple(opening(text, window.limits[-1], placement.profile)) for text in texts]
        readings = dict(zip(tokens, cache.get(tokens, placement.precision), strict=True))
        if new := [
            ids for ids, known in readings.items() if not known and len(ids) >= MIN_READABLE_TOKENS
        ]:
            fresh = dict(zip(new, self.pair(placement).read(new, window), strict=True))
            cache.put(fresh.items(), placement.precision)
            readings.update(fresh)
        return [readings[ids] for ids in tokens]

    def recall(self, text: str, models: Profile, window: Window) -> Reading | None:
        tokens = opening(text, window.limits[-1], models.name)
        return self._cache(models, window).get([tokens], None)[0]

    def forget(self, texts: Iterable[str], models: Profile, window: Window) -> None:
        cache = self._cache(models, window)
        # A profile that never ran has no tokenizer on disk, and forgetting must not download one.
        if cache.holds_any():
            cache.forget([opening(text, window.limits[-1], models.name) for text in texts])

    def _cache(self, models: Profile, window: Window) -> ReadingCache:
        return ReadingCache(self._folder / "readings.db", models, window)
