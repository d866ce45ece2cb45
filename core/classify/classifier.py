"""A fitted classifier with its measured errors, and the JSON file that holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from sitelens.core.atomic import replacing
from sitelens.core.classify.rule import PageScale, Rule
from sitelens.core.errors import ModelError
from sitelens.core.profiles.models import MODELS_FOLDER, profile, profile_for, variants
from sitelens.core.records.reference import DetectorReference, ErrorRate, LanguageErrors, PageErrors
from sitelens.core.records.verdict import ENGLISH

# What the first format added to Binoculars' scores before it could flag a site.
_FIRST_FORMAT_SHIFT = 0.03


@dataclass(frozen=True)
class Tally:
    """How often something happened in a check."""

    name: str
    hits: int
    cases: int


@dataclass(frozen=True)
class Errors:
    false_flags: ErrorRate
    misses: ErrorRate


@dataclass(frozen=True)
class SiteResult:
    name: str
    label: str
    set: str
    sure: bool
    margin: float
    verdict: str = ""
    language: str = ENGLISH


@dataclass(frozen=True)
class Evaluation:
    """Every margin comes from a rule that was fitted and chosen without the site's group."""

    errors: Errors
    """Over the sites with sure labels."""
    sites: tuple[SiteResult, ...]
    pages: int
    by_pages: dict[int, Errors]
    """With only the first few pages of each site."""
    choices: tuple[str, ...] = ()
    """What each fold chose."""
    checks: dict[str, tuple[Tally, ...]] = field(default_factory=dict)
    page_errors: PageErrors | None = None
    page_auroc: float | None = None
    languages: dict[str, LanguageErrors] = field(default_factory=dict)
    folds: tuple[Rule, ...] = ()
    """Each fold's rule without its weights, to recompute the errors from the page scores."""


@dataclass(frozen=True)
class Classifier:
    variant: str
    models: dict[str, str]
    precision: str
    data: tuple[str, ...]
    evaluation: Evaluation
    detectors: dict[str, DetectorReference]
    rule: Rule
    format: Literal[1, 2] = 2

    def gives_verdicts(self, language: str) -> bool:
        tested = self.evaluation.languages.get(language)
        return language == ENGLISH or bool(tested and tested.passed)

    def save(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self.variant}.json"
        with replacing(path) as out:
            out.write(_FILE.dump_json(self) + b"\n")
        return path


_FILE = TypeAdapter(Classifier)


Classifiers = Mapping[str, Classifier]


def revisions(variant: str) -> dict[str, str]:
    return profile(variants()[variant].profile).revisions


def load_classifiers(folder: Path) -> Classifiers:
    """By variant. Those that the user fitted into the data folder replace the shipped ones."""
    paths = {
        variant: path
        for variant in variants()
        for models in (MODELS_FOLDER, folder / "models")
        if (path := models / f"{variant}.json").exists()
    }
    return {variant: _load(path, path.stat().st_mtime_ns) for variant, path in paths.items()}


def classifier_for(language: str, known: Classifiers) -> Classifier | None:
    """The one that labels pages in this language."""
    return known.get(profile_for(language).name)


@lru_cache(maxsize=8)
def _load(path: Path, _changed: int) -> Classifier:
    advice = "delete it or run `sitelens calibrate` again."
    try:
        classifier = _FILE.validate_json(path.read_bytes())
    except ValidationError as error:
        raise ModelError(f"{path} is not a classifier that this version reads; {advice}") from error
    if classifier.variant != path.stem or classifier.models != revisions(path.stem):
        raise ModelError(f"{path} was fitted on other models' scores; {advice}")
    return _upgraded(classifier) if classifier.format == 1 else classifier


def _upgraded(classifier: Classifier) -> Classifier:
    """The first format has no page labels. They are set from the known pages that it lists."""
    rule, scales = classifier.rule, {}
    if style := classifier.detectors.get("style"):
        human, llm = np.array(style.human.page_scores), np.array(style.llm.page_scores)
        scales["style"] = PageScale.between(human, llm)
    svms = rule.svms | {"binoculars": replace(rule.svms["binoculars"], shift=_FIRST_FORMAT_SHIFT)}
    return replace(classifier, rule=replace(rule, svms=svms, scales=scales, alone=("binoculars",)))
