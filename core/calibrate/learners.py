"""Fitting the weights of the learned detectors.

Both are least squares, which carries over to unseen generators better than logistic regression.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler, normalize

from sitelens.core.calibrate.sample import Mask, Sample
from sitelens.core.classify.phrasing import Phrasing, term_counts
from sitelens.core.classify.rule import Floats, Style
from sitelens.core.records.verdict import ENGLISH

MAX_TERMS = 40_000
# A term must be used by this many owners, so that no site's own name or subject is learned.
MIN_OWNERS = 8
MIN_PAGES_FOR_OFFSET = 50


class Learner(Protocol):
    penalties: tuple[float, ...]

    def fit(
        self, pages: Mask, penalties: Sequence[float]
    ) -> Sequence[tuple[Style | Phrasing, Floats]]:
        """For each penalty: the weights fitted to these pages, and every page's score by them."""


def learners(sample: Sample) -> dict[str, Learner]:
    found: dict[str, Learner] = {"style": StyleLearner(sample)} if sample.layers else {}
    if sample.layers and sample.profile.english:
        found["phrasing"] = PhrasingLearner(sample)
    return found


class StyleLearner:
    # For each page, so that one value suits a corpus of any size.
    penalties: tuple[float, ...] = (0.03, 0.1, 0.4, 1.6)

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        hidden = [page.reading.hidden[0].ravel() for page in sample.evidence if page.reading]
        self._states = np.stack(hidden).astype(np.float32)

    def fit(self, pages: Mask, penalties: Sequence[float]) -> list[tuple[Style, Floats]]:
        sample, scaler = self._sample, StandardScaler(copy=False)
        features = scaler.fit_transform(self._states[pages])
        targets = np.tile(_targets(sample, pages)[:, None], len(penalties)).astype(np.float32)
        model = Ridge(np.array(penalties) * len(features), copy_X=False)
        model.fit(features, targets, _balanced(sample, pages))
        fitted = []
        for penalty, weights, bias in zip(
            penalties,
            np.atleast_2d(model.coef_) / scaler.scale_,
            np.atleast_1d(model.intercept_),
            strict=True,
        ):
            weights = weights.round(6)
            bias = float(bias - weights @ scaler.mean_)
            scores = (self._states @ weights.astype(np.float32)).astype(float) + bias
            offsets = language_offsets(sample, scores, pages)
            by_site = np.array([offsets.get(code, 0.0) for code in sample.language])
            style = Style(sample.layers, penalty, bias, tuple(weights.tolist()), offsets)
            fitted.append((style, scores + by_site[sample.owner]))
        return fitted


class PhrasingLearner:
    penalties: tuple[float, ...] = (0.5, 1.5)

    def __init__(self, sample: Sample) -> None:
        self._sample, vectorizer = sample, DictVectorizer(dtype=np.float32, sort=False)
        counts = csr_array(vectorizer.fit_transform(term_counts(p.text) for p in sample.evidence))
        common = np.flatnonzero(np.bincount(counts.indices) >= MIN_OWNERS)
        self._terms = [vectorizer.feature_names_[column] for column in common]
        self._counts = counts[:, common].log1p()
        self._group = np.unique(sample.groups, return_inverse=True)[1][sample.owner]

    def fit(self, pages: Mask, penalties: Sequence[float]) -> list[tuple[Phrasing, Floats]]:
        rows = np.flatnonzero(pages)
        shape = (self._group.max() + 1, len(pages))
        by_owner = csr_array((np.ones(len(rows), np.float32), (self._group[rows], rows)), shape)
        owners = np.bincount((by_owner @ self._counts).indices, minlength=len(self._terms))
        ranked = np.argsort(-owners, kind="stable")[:MAX_TERMS]
        # A small corpus has few owners.
        kept = ranked[owners[ranked] >= min(MIN_OWNERS, owners.max() / 2)]
        counts = self._counts[:, kept]
        rarity = (np.log(len(rows) / np.bincount(counts[rows].indices)) + 1).round(2)
        features = normalize(csr_array(counts * rarity.astype(np.float32)))
        fitted = []
        for penalty in penalties:
            model = Ridge(penalty, solver="sparse_cg", tol=1e-3).fit(
                features[rows], _targets(self._sample, pages), _balanced(self._sample, pages)
            )
            weights, bias = model.coef_.astype(float).round(3), float(model.intercept_)
            values = zip(rarity.tolist(), weights.tolist(), strict=True)
            terms = dict(zip((self._terms[column] for column in kept), values, strict=True))
            fitted.append((Phrasing(penalty, bias, terms), features @ weights + bias))
        return fitted


def language_offsets(
    sample: Sample, scores: Floats, pages: Mask, level: float | None = None
) -> dict[str, float]:
    """What moves each language's typical human page to `level`, or to that of them all."""
    language = sample.language[sample.owner]
    human = pages & (sample.measured & ~sample.is_llm)[sample.owner] & (language != ENGLISH)
    codes, counts = np.unique(language[human], return_counts=True)
    if level is None:
        level = float(np.median(scores[human])) if human.any() else 0.0
    return {
        str(code): round(level - float(np.median(scores[human & (language == code)])), 4)
        for code in codes[counts >= MIN_PAGES_FOR_OFFSET]
    }


def _targets(sample: Sample, pages: Mask) -> Floats:
    return np.where(sample.is_llm[sample.owner][pages], 1.0, -1.0)


def _balanced(sample: Sample, pages: Mask) -> Floats:
    """The two labels weigh the same within each language, so that a language tells nothing."""
    sites = sample.owner[pages]
    language = np.unique(sample.language[sites], return_inverse=True)[1]
    label = sample.is_llm[sites].astype(int)
    # Ten pages are added to each count, for a language that has only one label.
    counts = np.bincount(2 * language + label, minlength=2 * language.max() + 2).reshape(-1, 2) + 10
    weights = np.sqrt(counts.prod(1))[language] / counts[language, label]
    return weights / weights.mean()
