"""DeGenTWeb's published Falcon-7B page scores, as a sample to fit on."""

import csv
import io
from collections import defaultdict
from pathlib import Path

import numpy as np

from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.errors import InputError
from sitelens.core.files import file_text
from sitelens.core.profiles.models import profile
from sitelens.core.records.reading import Window
from sitelens.core.records.verdict import ScoredPage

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
    limit = profile("falcon").token_limit
    columns = {
        name: np.array([p.scores[name] for s in sites for p in s.pages]) for name in DETECTORS
    }
    return Sample(sites, Window((limit,)), {limit: columns})
