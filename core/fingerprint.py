"""A name for the classifiers in force, so that no result of other ones is reused."""

import hashlib

from sitelens.core.profiles import MODELS_FOLDER
from sitelens.core.settings import home


def classifiers_fingerprint() -> str:
    digest = hashlib.sha256()
    for folder in (MODELS_FOLDER, home() / "models"):
        for path in sorted(folder.glob("*.json")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
