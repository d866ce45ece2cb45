"""Texts to detector scores: the models' readings, with the learned weights applied."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.errors import ModelError
from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.profiles.models import Profile, Progress, main_profile, profile, profiles
from sitelens.core.records.reading import STATISTICS, Window
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

Scores = dict[str, float] | None


class TextScorer:
    def __init__(
        self, settings: Settings, folder: Path, progress: Progress = lambda _: None
    ) -> None:
        self._folder, self._reader = folder, Reader(settings, folder, progress)

    @property
    def description(self) -> str:
        return "; ".join(map(str, self._reader.placements))

    def load(self) -> None:
        for placement in self._reader.placements:
            self._reader.pair(placement)

    def scores(self, texts: Sequence[str]) -> list[Scores]:
        """By detector, for each text. None where a text is too short or a score isn't a number."""
        found: list[dict[str, float]] = [{} for _ in texts]
        for placement in self._reader.placements:
            models, variant = profile(placement.profile), placement.variant
            window = self._window(models)
            fitted = load_classifiers(self._folder).get(variant.name)
            learned = fitted.rule.learned if fitted else {}
            readings = self._reader.read(texts, placement, window)
            for text, scores, reading in zip(texts, found, readings, strict=True):
                if reading is None:
                    scores["unread"] = math.nan
                    continue
                evidence = Evidence(text, reading, window.limits[0], learned)
                own = detector_scores(evidence, models.extra_detectors)
                scores.update({variant.prefix + name: score for name, score in own.items()})
        return [scores if all(map(math.isfinite, scores.values())) else None for scores in found]

    def surprise(self, text: str) -> list[float]:
        """Minus log p of each token that was read. It never runs a model."""
        reading = self._reader.recall(text, main_profile(), self._window(main_profile()))
        if reading is None:
            raise ModelError(
                "The models' reading of this text is gone; rescore the site to see it."
            )
        # Nothing comes before the first token, so it can't surprise.
        return [0.0, *(-reading.statistics[:, STATISTICS.index("log_p")]).tolist()]

    def forget(self, texts: Iterable[str]) -> None:
        texts = list(texts)
        for models in profiles().values():
            self._reader.forget(texts, models, self._window(models))

    def _window(self, models: Profile) -> Window:
        if models.learns_style:
            return load_classifiers(self._folder)[models.name].rule.window
        return Window((models.token_limit,))
