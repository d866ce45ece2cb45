"""The six detectors that need no training, from a reading's per-token statistics."""

import numpy as np

from sitelens.core.records.reading import Reading


def detector_scores(reading: Reading, token_limit: int, profile_name: str) -> dict[str, float]:
    """Binoculars (Hans et al., 2024), Fast-DetectGPT (Bao et al., 2024) and four baselines."""
    rows = reading.statistics[: token_limit - 1]
    log_p, log_rank, entropy, cross_entropy, variance = rows.mean(0, dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = {
            # The performer is in the numerator, as in the authors' code.
            "binoculars": float(-log_p / cross_entropy),
            "fast_detect_gpt": float((log_p + cross_entropy) * np.sqrt(len(rows) / variance)),
            "log_p": float(log_p),
            "log_rank": float(log_rank),
            "lrr": float(-log_p / log_rank),
            "entropy": float(entropy),
        }
    if profile_name == "falcon":
        scores["fast_detect_gpt_probability"] = _published_scale(scores["fast_detect_gpt"])
    return scores


def _published_scale(statistic: float) -> float:
    """DeGenTWeb published Falcon's statistic only as this share of two normal densities."""
    human, llm = (
        -0.5 * ((statistic - mean) / deviation) ** 2 - np.log(deviation)
        for mean, deviation in ((-0.0707, 0.9520), (2.9306, 1.9039))
    )
    return float(np.exp(llm - np.logaddexp(human, llm)))
