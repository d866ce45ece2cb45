"""How far each precision moves the small pair's scores from float32's, on fixed corpus sites.

python bench/drift.py CORPUS bfloat16 fp8 int8 nf4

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
from sitelens.core.calibrate.fitting import WINDOW
from sitelens.core.calibrate.sample import LabelledSite
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.profiles.detectors import Evidence, detector_scores
from sitelens.core.records.verdict import MIN_PAGES, ScoredPage
from sitelens.core.score import linear as layers
from sitelens.core.score.reader import Reader
from sitelens.core.service.detection import judge_pages
from sitelens.core.settings import Settings, home

SITES_PER_LABEL = 6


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


def scored(sites: list[LabelledSite], precision: str, pages: int) -> list[list[ScoredPage]]:
    rule, reader = (
        load_classifiers(home())["small"].rule,
        Reader(Settings(profile="small"), home(), str),
    )
    placement = replace(reader.placements[0], precision=precision)
    assert rule.style
    kept = [WINDOW.layers.index(layer) for layer in rule.style.layers]
    results = []
    for site in sites:
        own = []
        for reading in reader.read([p.text for p in site.pages[:pages]], placement, WINDOW):
            assert reading
            style = rule.style.of_states(
                reading.hidden[WINDOW.limits.index(rule.token_limit), kept]
            )
            scores = detector_scores(Evidence("", reading, rule.token_limit))
            own.append(ScoredPage("", scores | {"style": float(style)}))
        results.append(own)
    return results


def column(sites: list[list[ScoredPage]], detector: str) -> np.ndarray:
    return np.array([page.scores[detector] for pages in sites for page in pages])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("precisions", nargs="+")
    parser.add_argument("--pages", type=int, default=MIN_PAGES)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        layers.LINEARS.update(fp8=EmulatedFp8, int8=EmulatedInt8)

    corpus = sorted(
        read_corpus([options.corpus]), key=lambda e: hashlib.sha256(e[0].name.encode()).digest()
    )
    chosen = [
        entry
        for label in ("llm", "human")
        for entry in [e for e in corpus if e[0].label == label and len(e[1]) >= 30][
            :SITES_PER_LABEL
        ]
    ]
    sites = list(with_prose(chosen, Settings().pages))
    exact = scored(sites, "float32", options.pages)
    print("precision, pages, Binoculars |change|, change, |style change| / SD, flips")
    for precision in options.precisions:
        rounded = scored(sites, precision, options.pages)
        binoculars, style = (column(rounded, d) - column(exact, d) for d in ("binoculars", "style"))
        flips = sum(
            judge_pages(a).verdict != judge_pages(b).verdict
            for a, b in zip(exact, rounded, strict=True)
        )
        print(
            f"{precision}, {len(style)}, {np.abs(binoculars).mean():.4f}, "
            f"{binoculars.mean():+.4f}, "
            f"{np.abs(style).mean() / column(exact, 'style').std():.1%}, "
            f"{flips if options.pages >= MIN_PAGES else 'too few pages'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
