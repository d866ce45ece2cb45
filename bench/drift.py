"""How far each precision moves a small profile's scores from float32's, on fixed corpus sites.

python bench/drift.py CORPUS bfloat16 fp8 int8 nf4
python bench/drift.py FOREIGN_CORPUS bfloat16 --profile multilingual

A CPU has no fast fp8 or int8 products, so it rounds as they do and multiplies in bfloat16.
Readings are cached in the data folder, so a second run costs nothing.
"""

import argparse
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from sitelens.core.calibrate.corpus import read_corpus, with_prose
from sitelens.core.calibrate.sample import LabelledSite
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.profiles.models import main_profile, profile
from sitelens.core.records.verdict import MIN_PAGES, ScoredPage
from sitelens.core.score import linear as layers
from sitelens.core.score.placement import place_anywhere
from sitelens.core.score.reader import Reader
from sitelens.core.service.detection import judge_pages
from sitelens.core.settings import Settings, home

MIN_CORPUS_PAGES = 15


class EmulatedFp8(layers.Fp8Linear):
    def product(self, rows: Tensor) -> Tensor:
        rows, scale = layers.to_fp8(rows)
        return linear(rows.bfloat16(), self.packed.bfloat16()) * scale * self.scale.T


class EmulatedInt8(layers.Int8Linear):
    def product(self, rows: Tensor) -> Tensor:
        outliers = (rows.abs() >= layers.INT8_OUTLIER).any(0)
        step = rows.masked_fill(outliers, 0).abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
        steps = torch.where(outliers, rows / step, (rows / step).round())
        return linear(steps.bfloat16(), self.packed.bfloat16()) * step * (self.scale / 127)


def scored(sites: list[LabelledSite], name: str, precision: str) -> list[list[ScoredPage]]:
    reader, rule = Reader(Settings(), home(), str), load_classifiers(home())[name].rule
    # The settings would never quantize these models.
    placement = replace(place_anywhere(profile(name), "auto", reader.machine), precision=precision)
    results = []
    for site in sites:
        passages = [page.text[rule.start_of(page.text) :] for page in site.pages]
        own = []
        readings = reader.read(passages, placement, rule.window())
        for page, reading in zip(site.pages, readings, strict=True):
            scores = detector_scores(Evidence(page.text, reading, page.language), rule.learned)
            named = {placement.variant.prefix + key: score for key, score in scores.items()}
            own.append(ScoredPage("", named, language=page.language))
        results.append(own)
    return results


def column(sites: list[list[ScoredPage]], detector: str) -> np.ndarray:
    """Not a number for a detector that the profile lacks."""
    return np.array([page.scores.get(detector, np.nan) for pages in sites for page in pages])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("precisions", nargs="+")
    parser.add_argument("--profile", default=main_profile().name)
    parser.add_argument("--sites", type=int, default=6, help="Of each label.")
    parser.add_argument("--pages", type=int, default=MIN_PAGES)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        layers.LINEARS.update(fp8=EmulatedFp8, int8=EmulatedInt8)

    corpus = [entry for entry in read_corpus([options.corpus]) if len(entry[1]) >= MIN_CORPUS_PAGES]
    corpus.sort(key=lambda entry: hashlib.sha256(entry[0].name.encode()).digest())
    chosen = [
        entry
        for label in ("llm", "human")
        for entry in [entry for entry in corpus if entry[0].label == label][: options.sites]
    ]
    sites = [site for site in with_prose(chosen, options.pages) if site.pages]
    exact = scored(sites, options.profile, "float32")
    style = profile(options.profile).variants[0].prefix + "style"
    print("precision, pages, Binoculars |change|, change, |style change| / SD, verdicts changed")
    for precision in options.precisions:
        rounded = scored(sites, options.profile, precision)
        binoculars, moved = (column(rounded, d) - column(exact, d) for d in ("binoculars", style))
        changed = sum(
            judge_pages(a).verdict != judge_pages(b).verdict
            for a, b in zip(exact, rounded, strict=True)
        )
        print(
            f"{precision}, {len(moved)}, {np.abs(binoculars).mean():.4f}, "
            f"{binoculars.mean():+.4f}, "
            f"{np.abs(moved).mean() / column(exact, style).std():.1%}, {changed} of {len(sites)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
