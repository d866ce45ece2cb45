"""Model files from Hugging Face, fetched once."""

from collections.abc import Callable, Sequence
from functools import partialmethod
from pathlib import Path

from sitelens.core.errors import ModelError
from sitelens.core.profiles import Model

Progress = Callable[[str], None]


def cached(model: Model, files: Sequence[str]) -> Path | None:
    """The folder with these files, if they are all on disk already."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(model.name, file, revision=model.revision) for file in files]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def fetch(model: Model, files: Sequence[str], progress: Progress = lambda _: None) -> Path:
    if folder := cached(model, files):
        return folder
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):
        __init__ = partialmethod(tqdm.__init__, mininterval=2)

        def display(self, *_: object, **__: object) -> None:
            if self.total:
                progress(
                    f"Downloading {model.name}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
                )

    progress(f"Downloading {model.name} ({model.megabytes:,} MB, first use only)")
    try:
        paths = [
            hf_hub_download(model.name, file, revision=model.revision, tqdm_class=Reporter)
            for file in files
        ]
    # The hub's client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        raise ModelError(
            f"{model.name} could not be downloaded from huggingface.co ({type(error).__name__}); "
            "check the connection and the free disk space, then try again."
        ) from error
    return Path(paths[0]).parent
