"""Fit the page-type and main-text models, and measure them cross-validated by domain.

python bench/fit_extraction.py pages.jsonl.xz [--write models]
"""

import argparse
import json
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from labelled_pages import HTML, Labelled, labelled_pages, print_table, words
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier

from sitelens.core.extract.document import open_document
from sitelens.core.extract.main_text import model_inputs
from sitelens.core.extract.page_type import TYPES, page_type, type_features
from sitelens.core.extract.perceptron import Array, Perceptron
from sitelens.core.pipeline.page import Models, extract_page

FOLDS, INNER_FOLDS = 5, 3
FEWEST_DOMAINS = 10  # a word seen on fewer could stand for one site
BAG_SCALES = {
    "word": 2,
    "label": 1.7,
    "class": 1.7,
    "opening": 1.5,
    "title": 0.7,
    "address": 0.7,
    "declared": 1,
}
MEMBERS, HIDDEN, SAMPLES = 4, 24, 400_000
SOFTENING = 0.7  # the members are surer than they are right on new domains
CREDIT = "Fitted by bench/fit_extraction.py on {} pages of WCXB (Murrough Foley, 2026, CC BY 4.0)"


@dataclass(frozen=True)
class Example:
    label: Labelled
    features: dict[str, float]
    columns: dict[str, Array]
    wanted: Array
    """How much of each block is in the labelled text."""
    weights: Array
    """Each block's sway over the page's F1."""


def example(label: Labelled, body: bytes) -> Example:
    document = open_document(label.url, body, HTML)
    page = document.layout
    inputs = model_inputs(page, np.zeros(len(TYPES))) if page.blocks else {}
    blocks, gold = [words(block.text) for block in page.blocks], words(label.text)
    return Example(
        label,
        type_features(label.url, document.about, page),
        {name: column.astype(np.float32) for name, column in inputs.items()},
        shares_in_gold(blocks, gold),
        np.array([len(block) for block in blocks]) / (len(gold) + 100) * bool(gold),
    )


def shares_in_gold(blocks: list[list[str]], gold: list[str]) -> Array:
    def grams(text: list[str], n: int) -> list[tuple[str, ...]]:
        return [tuple(text[at : at + n]) for at in range(len(text) - n + 1)]

    counts = Counter(gram for n in (1, 2, 3) for gram in grams(gold, n))
    copies = Counter(map(tuple, blocks))
    # A block that the page has five times and the label once is one fifth wanted.
    return np.array(
        [
            np.mean(
                [
                    min(counts[gram] / copies[tuple(block)], 1)
                    for gram in grams(block, min(len(block), 3))
                ]
            )
            for block in blocks
        ]
    )


def fit_types(examples: Sequence[Example]) -> Perceptron:
    domains = defaultdict(set)
    for item in examples:
        for name in item.features:
            domains[name].add(item.label.domain)
    scales = {}
    for name, seen in sorted(domains.items()):
        if (bag := name.partition(":")[0]) not in BAG_SCALES:
            scales[name] = 1.0
        elif len(seen) >= FEWEST_DOMAINS:
            scales[name] = BAG_SCALES[bag] * (0.3 + np.log(len(examples) / len(seen)) / 2)
    rows = [
        {name: value * scales[name] for name, value in item.features.items() if name in scales}
        for item in examples
    ]
    model = LogisticRegression(C=10, class_weight="balanced", max_iter=300, tol=1e-3)
    model.fit(
        DictVectorizer().fit_transform(rows),
        [TYPES.index(item.label.page_type) for item in examples],
    )
    weights = model.coef_.T * np.array(list(scales.values()))[:, None]
    return Perceptron({name: at for at, name in enumerate(scales)}, [(weights, model.intercept_)])


def fit_main_text(examples: Sequence[Example], shares: Sequence[Array]) -> Perceptron:
    """Several small networks, averaged by setting them side by side as one."""
    names = list(next(item.columns for item in examples if item.columns))
    tables, wanted, weights = [], [], []
    for item, share in zip(examples, shares, strict=True):
        if item.columns:
            tables.append(np.column_stack([item.columns[name] for name in names]))
            tables[-1][:, [names.index(f"type_{kind}") for kind in TYPES]] = share
            wanted.append(item.wanted)
            weights.append(item.weights)
    table, chance, weight = np.vstack(tables), np.concatenate(wanted), np.concatenate(weights)
    random, members = np.random.default_rng(0), []
    for seed in range(MEMBERS):
        rows = random.choice(len(table), SAMPLES, p=weight / weight.sum())
        member = MLPClassifier(
            (HIDDEN,),
            alpha=0.1,
            batch_size=256,
            learning_rate_init=0.003,
            max_iter=1,
            random_state=seed,
        )
        members.append(member.fit(table[rows], random.random(SAMPLES) < chance[rows]))
    hidden = (
        np.hstack([m.coefs_[0] for m in members]),
        np.hstack([m.intercepts_[0] for m in members]),
    )
    scale = SOFTENING / MEMBERS
    output = (
        scale * np.vstack([m.coefs_[1] for m in members]),
        scale * sum(m.intercepts_[1] for m in members),
    )
    return Perceptron({name: at for at, name in enumerate(names)}, [hidden, output])


def folds(examples: Sequence[Example], count: int) -> list[tuple[Array, Array]]:
    return list(GroupKFold(count).split(examples, groups=[item.label.domain for item in examples]))


def fit(examples: Sequence[Example]) -> Models:
    # The main text must learn from types as uncertain as those of a new domain.
    shares = {}
    for train, test in folds(examples, INNER_FOLDS):
        model = fit_types([examples[at] for at in train])
        shares |= {at: page_type(examples[at].features, model).shares for at in test}
    return Models(
        fit_types(examples), fit_main_text(examples, [shares[at] for at in sorted(shares)])
    )


def save(model: Perceptron, path: Path, pages: int) -> None:
    layers = [[part.astype(float).round(3).tolist() for part in layer] for layer in model.layers]
    saved = {"about": CREDIT.format(pages), "inputs": list(model.inputs), "layers": layers}
    path.write_text(json.dumps(saved, separators=(",", ":")) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--write", type=Path, help="fit on every page and save to this folder")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # one pass is all that is wanted
    examples = [example(label, body) for label, body in labelled_pages(options.pages)]
    if options.write:
        models = fit(examples)
        save(models.page_types, options.write / "page_types.json", len(examples))
        save(models.main_text, options.write / "main_text.json", len(examples))
    unseen_by = {}
    for train, test in folds(examples, FOLDS):
        unseen_by |= dict.fromkeys(test, fit([examples[at] for at in train]))
    pages = [
        extract_page(label.url, body, HTML, thorough=True, models=unseen_by[at])
        for at, (label, body) in enumerate(labelled_pages(options.pages))
    ]
    print_table([item.label for item in examples], pages)


if __name__ == "__main__":
    main()
