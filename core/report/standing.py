"""Where one page's scores stand among those of known pages."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sitelens.core.records.reference import Reference
from sitelens.core.report.wording import in_order


@dataclass(frozen=True)
class Standing:
    detector: str
    score: float
    beyond_human: float | None
    """The share of known human pages that are less LLM-like, if any were measured."""


def standings(scores: Mapping[str, float], reference: Reference) -> list[Standing]:
    return [
        Standing(name, scores[name], _beyond_human(scores[name], name, reference))
        for name in in_order(scores)
    ]


def _beyond_human(score: float, detector: str, reference: Reference) -> float | None:
    if not (known := reference.detectors.get(detector)):
        return None
    human = np.array(known.human.page_scores)
    return float(np.mean(human > score if known.llm_is_lower else human < score))
