"""Out-of-fold page scores as a file, from which the errors can be recomputed without any text."""

import csv
import io
import lzma
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sitelens.core.atomic import replacing
from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.calibrate.validation import Validation
from sitelens.core.classify.classifier import Classifier
from sitelens.core.profiles.models import profile, variants
from sitelens.core.records.verdict import ScoredPage

_SITE = ("name", "label", "group", "set", "kind", "generator")
_FLAGS = ("sure", "matched")
_PAGE = ("fold", "language", "date")


def path_for(folder: Path, variant: str) -> Path:
    return folder / f"{variant}-pages.csv.xz"


def save(validation: Validation, path: Path) -> None:
    sample, text = validation.sample, io.StringIO()
    table = csv.writer(text)
    table.writerow([*_SITE, *_FLAGS, *_PAGE, *validation.scores])
    for site, fold, rows in zip(sample.sites, sample.fold, sample.pages_of, strict=True):
        about = [*(getattr(site, key) for key in _SITE), *(int(getattr(site, f)) for f in _FLAGS)]
        for page, row in zip(site.pages, rows, strict=True):
            scores = (f"{own[row]:.7f}" for own in validation.scores.values())
            table.writerow([*about, fold, page.language, page.date or "", *scores])
    with replacing(path) as file:
        file.write(lzma.compress(text.getvalue().encode()))


def load(path: Path, classifier: Classifier) -> Validation:
    sites, folds = [], []
    rows = list(csv.DictReader(io.StringIO(lzma.decompress(path.read_bytes()).decode())))
    for _, grouped in groupby(rows, key=lambda row: row["name"]):
        first = (own := list(grouped))[0]
        pages = tuple(ScoredPage("", {}, row["date"], language=row["language"]) for row in own)
        sure, matched = (first[flag] == "1" for flag in _FLAGS)
        about: dict[str, Any] = {key: first[key] for key in _SITE}
        sites.append(LabelledSite(**about, sure=sure, matched=matched, pages=pages))
        folds.append(int(first["fold"]))
    names = [name for name in rows[0] if name not in (*_SITE, *_FLAGS, *_PAGE)]
    scores = {name: np.array([float(row[name]) for row in rows]) for name in names}
    models = profile(variants()[classifier.variant].profile)
    sample = Sample(sites, models, {}, given_folds=np.array(folds))
    return Validation(sample, classifier.evaluation.folds, scores)
