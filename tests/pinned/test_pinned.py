"""Fails when a change to extraction, typography or scoring would invalidate the fitted weights.

After a change that is meant, calibrate again and then rewrite the pins:

    python tests/pinned/test_pinned.py
"""

import csv
import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from sitelens.core.pipeline.page import extract_page
from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.profiles.detectors import Cost
from sitelens.core.profiles.models import main_profile
from sitelens.core.profiles.passages import passage_start
from sitelens.core.profiles.tokens import opening
from sitelens.core.settings import Settings

FOLDER = Path(__file__).parent
PINS = FOLDER / "pins.json"
PAGES = sorted((FOLDER / "pages").iterdir())
# Processors and precisions round differently. This share of a score's range leaves room for that.
TOLERANCE = 0.05
PAIRED_EVERY = 6  # Reading with both models takes three times as long.


def prose(path):
    page = extract_page(f"https://example.test/blog/{path.stem}/", path.read_bytes(), "text/html")
    assert page.rejection is None, path.name
    return page.prose


def digests(text):
    tokens = opening(text[passage_start(text) :], main_profile().token_limit)
    return {
        name: hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
        for name, value in {"prose": text, "tokens": tokens}.items()
    }


def scores(home):
    scorer = TextScorer(Settings(profile=main_profile().name, device="cpu"), home)
    texts = [prose(path) for path in PAGES]
    paired = iter(scorer.scores(texts[::PAIRED_EVERY]))
    found = enumerate(scorer.scores(texts, cost=Cost.OBSERVER))
    return [own if at % PAIRED_EVERY else next(paired) for at, own in found]


@pytest.fixture(scope="module")
def pins():
    return json.loads(PINS.read_text())


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_the_models_get_the_same_tokens(path, pins):
    assert digests(prose(path)) == pins[path.name]["digests"]


def test_the_scores_are_the_same(tmp_path, pins):
    found, pinned = scores(tmp_path), [pins[path.name]["scores"] for path in PAGES]
    assert found[0].keys() == pinned[0].keys()
    for detector in pinned[0]:
        expected = [page[detector] for page in pinned if detector in page]
        room = TOLERANCE * (max(expected) - min(expected))
        ours = [page[detector] for page in found if detector in page]
        assert ours == pytest.approx(expected, abs=room), detector


def test_every_page_has_its_credit():
    with (FOLDER / "sources.csv").open(encoding="utf-8") as sources:
        credited = [row["page"] for row in csv.DictReader(sources) if all(row.values())]
    assert sorted(credited) == [path.name for path in PAGES]


def rewrite_pins():
    with TemporaryDirectory() as home:
        pins = {
            path.name: {
                "digests": digests(prose(path)),
                "scores": {detector: round(score, 4) for detector, score in found.items()},
            }
            for path, found in zip(PAGES, scores(Path(home)), strict=True)
        }
    PINS.write_text(json.dumps(pins, indent=1) + "\n")


if __name__ == "__main__":
    rewrite_pins()
