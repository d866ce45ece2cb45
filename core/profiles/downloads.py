"""Models' files from Hugging Face, fetched once into its usual cache."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitelens.core.errors import ModelError

if TYPE_CHECKING:
    from sitelens.core.profiles.models import Model

Progress = Callable[[str], None]
REPORT_SECONDS = 2


def cached(model: "Model", files: Sequence[str]) -> Path | None:
    """The folder with these files, if they are all on disk already."""
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(model.name, file, revision=model.revision) for file in files]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def fetch(model: "Model", files: Sequence[str], progress: Progress = lambda _: None) -> Path:
    if folder := cached(model, files):
        return folder
    from huggingface_hub import hf_hub_download

    remove_partial_files(model)
    progress(f"Downloading {model.name} ({model.megabytes:,} MB, first use only)")
    meter, paths = _Meter(model, progress), []
    try:
        for file in files:
            path = hf_hub_download(model.name, file, revision=model.revision, tqdm_class=meter.bar)
            paths.append(Path(path))
            meter.finished_bytes += paths[-1].stat().st_size
    # The hub's client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        raise ModelError(
            f"{model.name} could not be downloaded from huggingface.co ({type(error).__name__}); "
            "check the connection and the free disk space, then try again."
        ) from error
    return paths[0].parent


def remove_partial_files(model: "Model") -> None:
    """Remove what a killed download left. The hub's client never resumes or removes those."""
    from filelock import FileLock
    from huggingface_hub import constants

    root, name = Path(constants.HF_HUB_CACHE), "models--" + model.name.replace("/", "--")
    for partial in (root / name / "blobs").glob("*.incomplete"):
        # A download that is still running holds this lock.
        lock = FileLock(root / ".locks" / name / f"{partial.name.partition('.')[0]}.lock")
        with suppress(OSError), lock.acquire(blocking=False):
            partial.unlink()


class _Meter:
    """One figure for all of a model's files. It never falls, even when a file starts again."""

    def __init__(self, model: "Model", progress: Progress) -> None:
        from tqdm import tqdm

        self.finished_bytes, self._shown = 0, 0
        self._model, self._progress, show = model, progress, self._show

        class Bar(tqdm):
            def __init__(self, **options: Any) -> None:
                quiet = {"file": io.StringIO(), "disable": False, "mininterval": REPORT_SECONDS}
                super().__init__(**options | quiet)

            def display(self, *_: object, **__: object) -> None:
                show(self.n)

        self.bar = Bar

    def _show(self, bytes_of_file: int) -> None:
        total = self._model.megabytes
        megabytes = min(total, (self.finished_bytes + bytes_of_file) // 10**6)
        if megabytes > self._shown:
            self._shown = megabytes
            self._progress(f"Downloading {self._model.name}: {megabytes:,} of {total:,} MB")
