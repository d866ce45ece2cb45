"""Readings for texts: from the cache, or else from models that load on first need and stay."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from sitelens.core.hub import Progress
from sitelens.core.profiles import profile
from sitelens.core.records.reading import Reading, Window
from sitelens.core.score.cache import ReadingCache
from sitelens.core.settings import Settings, home
from sitelens.core.tokens import opening

if TYPE_CHECKING:
    from sitelens.core.score.hardware import Placement
    from sitelens.core.score.pair import Pair

MIN_TOKENS = 16


class Reader:
    """Imports torch only when it must, so that the dashboard can look in the cache."""

    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings, self._progress = settings, progress
        self._pairs: dict[Placement, Pair] = {}

    @cached_property
    def placements(self) -> list["Placement"]:
        from sitelens.core.score.hardware import cards, place

        settings = self._settings
        return place(settings.profile, settings.device, settings.precision, cards())

    def pair(self, placement: "Placement") -> "Pair":
        from sitelens.core.score.pair import Pair

        if placement not in self._pairs:
            self._pairs[placement] = Pair.load(placement, self._progress)
        return self._pairs[placement]

    def read(
        self, texts: Sequence[str], placement: "Placement", window: Window
    ) -> list[Reading | None]:
        """None for a text that is too short to read."""
        cache = _cache(placement.profile, window)
        tokens = [tuple(opening(text, window.limits[-1], placement.profile)) for text in texts]
        readings = dict(zip(tokens, cache.get(tokens, placement.precision), strict=True))
        if new := [ids for ids, known in readings.items() if not known and len(ids) >= MIN_TOKENS]:
            fresh = dict(zip(new, self.pair(placement).read(new, window), strict=True))
            cache.put(fresh.items(), placement.precision)
            readings.update(fresh)
        return [readings[ids] for ids in tokens]


def recall(text: str, window: Window) -> Reading | None:
    return _cache("small", window).get([opening(text, window.limits[-1])], None)[0]


def forget(texts: Iterable[str], profile_name: str, window: Window) -> None:
    cache = _cache(profile_name, window)
    # A profile that never ran has no tokenizer on disk, and forgetting must not download one.
    if cache.holds_any():
        cache.forget([opening(text, window.limits[-1], profile_name) for text in texts])


def _cache(profile_name: str, window: Window) -> ReadingCache:
    return ReadingCache(home() / "readings.db", profile(profile_name), window)
