"""Recompute the error tables from the shipped out-of-fold page scores, with no text or model.

python bench/recompute_errors.py

Checks that need the texts or another fit (topics, left-out kinds, edited pages) need the corpus.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from sitelens.core.calibrate import checks, page_scores
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.profiles.models import MODELS_FOLDER

CHECKS = {
    "verdicts": checks.verdicts,
    "pages": checks.page_labels,
    "small": checks.small_samples,
    "blends": checks.blends,
    "quick": checks.quick_screening,
}


def main() -> None:
    with TemporaryDirectory() as empty:
        shipped = load_classifiers(Path(empty))
    for variant, classifier in shipped.items():
        validation = page_scores.load(page_scores.path_for(MODELS_FOLDER, variant), classifier)
        print(variant, validation.evaluation().errors)
        for name in CHECKS.keys() & classifier.evaluation.checks.keys():
            published = classifier.evaluation.checks[name]
            for tally in CHECKS[name](validation):
                differs = "" if tally in published or not tally.cases else " (not as published)"
                print(f"  {name}: {tally.name}: {tally.hits} of {tally.cases}{differs}")


if __name__ == "__main__":
    main()
