"""Texts to detector scores: the models' readings, with the learned weights applied."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sitelens.core.classify.attribution import explain
from sitelens.core.classify.classifier import classifier_for, load_classifiers
from sitelens.core.classify.judge import label_page
from sitelens.core.classify.rule import Rule
from sitelens.core.errors import ModelError
from sitelens.core.profiles.detectors import Cost, Evidence, detector_scores
from sitelens.core.profiles.downloads import Progress
from sitelens.core.profiles.models import Variant, profile, profile_for
from sitelens.core.profiles.passages import passage_start
from sitelens.core.records.reading import STATISTICS, Reading
from sitelens.core.records.scan import TextCheck
from sitelens.core.records.verdict import ENGLISH, MIN_TOKENS, Explanation, PageLabel
from sitelens.core.score.placement import Placement
from sitelens.core.score.reader import ProfileDroppedError, Reader
from sitelens.core.settings import Settings

Scores = dict[str, float] | None


class TextScorer:
    """With `explainable`, each token's part in `style` is kept too, for shading the text later."""

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        progress: Progress = lambda _: None,
        *,
        explainable: bool = True,
    ) -> None:
        self._folder, self._reader = folder, Reader(settings, folder, progress)
        self._explainable = explainable

    def description(self, language: str = ENGLISH) -> str:
        return self._reader.description(language)

    def batch_size(self) -> int:
        return self._reader.batch_size

    def load(self) -> None:
        """Load what a full scan of an English site needs."""
        for placement in self._reader.placements_for(ENGLISH):
            with suppress(ProfileDroppedError):
                self._reader.load(placement, self._rule(placement.variant).window())

    def scores(
        self,
        texts: Sequence[str],
        language: str = ENGLISH,
        cost: Cost = Cost.PAIR,
        *,
        pasted: bool = False,
    ) -> list[Scores]:
        """For each text, by detector. None where a text is too short or a score isn't a number."""
        if cost == Cost.WORDS:
            variant = profile_for(language).variants[0]
            rule = self._rule(variant)
            return [_scores(Evidence(text, None, language), rule, variant, cost) for text in texts]
        first, *added = self._reader.placements_for(language)
        found = self._scores_on(first, texts, language, cost, pasted)
        # A profile that the settings add is costly, and a page does without it if it fails.
        for placement in added if cost == Cost.PAIR else ():
            with suppress(ProfileDroppedError):
                more = self._scores_on(placement, texts, language, cost, pasted)
                found = [own and own | (new or {}) for own, new in zip(found, more, strict=True)]
        return found

    def check(self, texts: Sequence[str], *, pasted: bool = False) -> list[TextCheck]:
        """Score and label texts from outside any scan, by the rules that a page's prose meets."""
        from sitelens.core.extract.disguises import undisguise
        from sitelens.core.filter.language import language, token_count

        clean = [undisguise(text).text for text in texts]
        languages = [language(text) or ENGLISH for text in clean]
        classifiers, checks = load_classifiers(self._folder), {}
        for code in dict.fromkeys(languages):
            places = [at for at, own in enumerate(languages) if own == code]
            found = self.scores([clean[at] for at in places], code, pasted=pasted)
            for at, scores in zip(places, found, strict=True):
                tokens = token_count(clean[at], code)
                label = label_page(scores, code, classifiers) if scores else None
                # Labels were measured on pages longer than this.
                if label and tokens <= MIN_TOKENS:
                    label = PageLabel.UNCLEAR
                checks[at] = TextCheck(clean[at], tokens, scores, label, code)
        return [checks[at] for at in range(len(texts))]

    def explain(self, text: str, language: str = ENGLISH) -> Explanation | None:
        """It never runs a model."""
        if not (classifier := classifier_for(language, load_classifiers(self._folder))):
            return None
        rule, models = classifier.rule, profile_for(language)
        start, probe = rule.start_of(text), rule.style.probe if rule.style else None
        reading = self._reader.recall(text[start:], models, rule.window(Cost.OBSERVER), probe)
        return explain(Evidence(text, reading, language), start, rule, models.variants[0])

    def surprise(self, text: str) -> list[float]:
        """Minus log p of each token that was read. It never runs a model."""
        reading = self._recall(text)
        if reading is None:
            raise ModelError(
                "The models' full reading of this text is gone or was never made; score the text "
                "again, or scan or rescore its site at full depth."
            )
        # Nothing comes before the first token, so it can't surprise.
        return [0.0, *(-reading.statistics[:, STATISTICS.index("log_p")]).tolist()]

    def forget_pasted(self) -> None:
        self._reader.forget_pasted()

    def forget(self, texts: Iterable[str]) -> None:
        self._reader.forget(part for text in texts for part in {text, text[passage_start(text) :]})

    def _recall(self, text: str) -> Reading | None:
        """A stored scan may have been read from its opening, by earlier classifiers."""
        models = profile_for(ENGLISH)
        rule = self._rule(models.variants[0])
        readings = (
            self._reader.recall(text[start:], models, rule.window())
            for start in (rule.start_of(text), 0)
        )
        return next(filter(None, readings), None)

    def _scores_on(
        self, placement: Placement, texts: Sequence[str], language: str, cost: Cost, pasted: bool
    ) -> list[Scores]:
        variant = placement.variant
        rule = self._rule(variant)
        probe = rule.style.probe if rule.style and self._explainable else None
        passages = [text[rule.start_of(text) :] for text in texts]
        readings = self._reader.read(passages, placement, rule.window(cost), probe, pasted=pasted)
        return [
            _scores(Evidence(text, reading, language), rule, variant, cost) if reading else None
            for text, reading in zip(texts, readings, strict=True)
        ]

    def _rule(self, variant: Variant) -> Rule:
        """Without a classifier, a profile still gives the scores that need no weights."""
        fitted = load_classifiers(self._folder).get(variant.name)
        return fitted.rule if fitted else Rule(profile(variant.profile).token_limit, {})


def _scores(evidence: Evidence, rule: Rule, variant: Variant, cost: Cost) -> Scores:
    extras = profile(variant.profile).extra_detectors
    scores = detector_scores(evidence, rule.learned, extras, cost)
    if not scores or not all(map(math.isfinite, scores.values())):
        return None
    return {variant.prefix + name: score for name, score in scores.items()}
