"""A short name for the method in force, so that no result of another one is reused."""

import hashlib
from functools import cache, lru_cache
from pathlib import Path

from sitelens.core.profiles.detectors import DETECTORS
from sitelens.core.profiles.models import MODELS_FOLDER

CODE_FOLDER = Path(__file__).parents[1]
# Which pages are drawn, what is taken from them, how it scores and what the scores mean.
DECIDING_CODE = ("crawl", "extract", "filter", "profiles", "score", "classify", "pipeline")


def method_fingerprint(folder: Path) -> str:
    """Covers our code, the detectors' versions, and the weights: shipped or in this data folder."""
    weights = tuple(
        (path, status.st_mtime_ns, status.st_size)
        for models in (MODELS_FOLDER, folder / "models")
        for path in sorted(models.glob("*"))
        if path.suffix != ".md" and path.is_file() and (status := path.stat())
    )
    versions = [(detector.name, detector.version) for detector in DETECTORS]
    parts = (_code_digest(CODE_FOLDER), _weights_digest(weights), versions)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache  # A running process keeps the code that it started with.
def _code_digest(root: Path) -> str:
    digest = hashlib.sha256()
    for package in DECIDING_CODE:
        for path in sorted((root / package).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())  # Line endings make no difference.
    return digest.hexdigest()


@lru_cache(maxsize=4)
def _weights_digest(files: tuple[tuple[Path, int, int], ...]) -> str:
    digest = hashlib.sha256()
    for path, *_ in files:
        digest.update(path.read_bytes())
    return digest.hexdigest()
