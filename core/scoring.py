"""Texts to detector scores: the models' readings, with the learned weights applied."""

import math
from collections.abc import Iterable, Sequence

from sitelens.core.classify.classifier import classifiers, score_prefix
from sitelens.core.errors import ModelError
from sitelens.core.hub import Progress
from sitelens.core.profiles import profile
from sitelens.core.records.reading import STATISTICS, Window
from sitelens.core.score.detectors import detector_scores
from sitelens.core.score.reader import Reader, forget, recall
from sitelens.core.settings import Settings


class Scoring:
    def __init__(self, settings: Settings, progress: Progress = lambda _: None) -> None:
        self._reader = Reader(settings, progress)

    @property
    def description(self) -> str:
        return "; ".join(map(str, self._reader.placements))

    def load(self) -> None:
        for placement in self._reader.placements:
            self._reader.pair(placement)

    def scores(self, texts: Sequence[str]) -> list[dict[str, float] | None]:
        """By detector, for each text. None where a text is too short or a score isn't a number."""
        found: list[dict[str, float]] = [{} for _ in texts]
        for placement in self._reader.placements:
            window, prefix = _window(placement.profile), score_prefix(placement.variant)
            style = classifiers()["small"].rule.style if window.layers else None
            readings = self._reader.read(texts, placement, window)
            for scores, reading in zip(found, readings, strict=True):
                if reading is None:
                    scores["unread"] = math.nan
                    continue
                own = detector_scores(reading, window.limits[0], placement.profile)
                scores.update({prefix + name: score for name, score in own.items()})
                if style:
                    scores["style"] = float(style.score(reading.hidden[0]))
        return [scores if all(map(math.isfinite, scores.values())) else None for scores in found]

    def surprise(self, text: str) -> list[float]:
        """Minus log p of each token that was read. It never runs a model."""
        reading = recall(text, _window("small"))
        if reading is None:
            raise ModelError(
                "The models' reading of this text is gone; rescore the site to see it."
            )
        # Nothing comes before the first token, so it can't surprise.
        return [0.0, *(-reading.statistics[:, STATISTICS.index("log_p")]).tolist()]

    def forget(self, texts: Iterable[str]) -> None:
        texts = list(texts)
        for profile_name in ("small", "falcon"):
            forget(texts, profile_name, _window(profile_name))


def _window(profile_name: str) -> Window:
    if profile_name == "small":
        return classifiers()["small"].rule.window
    return Window((profile(profile_name).token_limit,))
