"""DeGenTWeb's published Falcon-7B page scores, as a sample to fit on."""

import csv
import io
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from sitelens.core.calibrate.fitting import Fitter
from sitelens.core.calibrate.sample import LabelledSite, Mask, Sample, Scores
from sitelens.core.classify.rule import Rule
from sitelens.core.errors import InputError
from sitelens.core.files import file_text
from sitelens.core.profiles.models import profile
from sitelens.core.records.verdict import ScoredPage

PROFILE = "falcon"
# We have not run the real weights, so a flag must survive our scores being this much too low.
SHIFT = 0.03
DETECTORS = ("binoculars", "fast_detect_gpt_probability")
# The pages are unfiltered, and this stands in for the filter of 200 tokens.
MIN_WORDS = 150


def published_sample(path: Path) -> Sample:
    pages = defaultdict(list)
    rows = csv.DictReader(io.StringIO(file_text(path), newline=""))
    try:
        for row in rows:
            if int(row["words"]) >= MIN_WORDS:
                scores = {name: float(row[name]) for name in DETECTORS}
                if row["label"] not in ("llm", "human"):
                    raise ValueError(row["label"])
                if np.isfinite(list(scores.values())).all():
                    pages[row["site"], row["label"]].append(ScoredPage("", scores))
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(
            f"Line {rows.line_num} of {path} needs the comma-separated columns site, label (llm or "
            f"human), words, {' and '.join(DETECTORS)}."
        ) from error
    sites = [
        LabelledSite(name, label, name, pages=tuple(own)) for (name, label), own in pages.items()
    ]
    columns = {
        name: np.array([p.scores[name] for s in sites for p in s.pages]) for name in DETECTORS
    }
    return Sample(sites, profile(PROFILE), columns)


class ShiftedFitter(Fitter):
    def rule(self, sites: Mask) -> tuple[Rule, Scores]:
        rule, scores = super().rule(sites)
        shifted = {name: replace(rule.svms[name], shift=SHIFT) for name in rule.alone}
        return replace(rule, svms=rule.svms | shifted), scores
