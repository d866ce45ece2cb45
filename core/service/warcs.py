"""Judging the sites in WARC files, and saving a scan's pages as one."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from sitelens.core.errors import InputError, storage_errors
from sitelens.core.records.scan import JobSource
from sitelens.core.records.target import Target
from sitelens.core.service.preferences import data_folder, load_settings, open_store
from sitelens.core.service.results import get_scan, to_targets
from sitelens.core.settings import Settings
from sitelens.core.store.warc_folders import WARC_FOLDER, remove_if_unused

Progress = Callable[[float], object]
"""Is told what share of the files has been gone through."""


@dataclass(frozen=True)
class WarcJob:
    """A queued job, and what its files were found to hold."""

    job_id: int
    sites: int
    pages: int
    damaged: int
    """Records that were skipped."""

    def __str__(self) -> str:
        skipped = f"; {_counted(self.damaged, 'damaged record')} skipped" if self.damaged else ""
        return f"Found {_counted(self.pages, 'page')} of {_counted(self.sites, 'site')}{skipped}."


def submit_warcs(
    files: Iterable[str | Path],
    settings: Settings | None = None,
    *,
    only: Iterable[str | Target] | None = None,
    name: str = "",
    source: JobSource | None = None,
    progress: Progress = lambda _: None,
) -> WarcJob:
    """Queue a job for every site in these files and folders, or `only` for some.

    The files must stay where they are until the job is done.
    """
    paths = _warc_files([files] if isinstance(files, str | Path) else files)
    name = name or _job_name([path.name for path in paths])
    wanted = None if only is None else to_targets([only] if isinstance(only, str) else only)
    with _new_folder() as folder:
        return _submit(paths, folder, settings, name, wanted, source or JobSource(), progress)


def submit_uploads(
    uploads: Sequence[tuple[str, bytes]], settings: Settings | None = None
) -> WarcJob:
    """The same for files given by name and content. They are kept until the job is deleted."""
    with _new_folder() as folder:
        paths = [folder / f"upload-{number}" for number in range(len(uploads))]
        with storage_errors(folder):
            for path, (_, content) in zip(paths, uploads, strict=True):
                path.write_bytes(content)
        name = _job_name([name for name, _ in uploads])
        return _submit(paths, folder, settings, name, None, JobSource(), lambda _: None)


def save_warc(scan_id: int, out: BinaryIO) -> int:
    """Write the pages that a scan fetched as a gzipped WARC file. Returns how many there are."""
    from sitelens.core.crawl.warc.writing import write_warc
    from sitelens.core.store.progress import fetched

    scan, store = get_scan(scan_id), open_store()
    visits = [
        (visit, visit.fetched_at) for visit in scan.pages if visit.sha256 and visit.fetched_at
    ]
    if scan.pages_dropped or not visits:
        raise InputError(f"Scan {scan_id} has no stored pages to save.")
    about = {"isPartOf": f"Scan {scan_id} of {scan.site}", "pages-from": scan.view or "live site"}
    return write_warc(out, ((fetched(store, scan_id, visit), at) for visit, at in visits), about)


def _submit(
    paths: Sequence[Path],
    folder: Path,
    settings: Settings | None,
    name: str,
    only: Iterable[Target] | None,
    source: JobSource,
    progress: Progress,
) -> WarcJob:
    from sitelens.core.crawl.warc.index import WarcIndex, seekable_parts
    from sitelens.core.service.jobs import submit
    from sitelens.core.worker.ray_process import IndexWarcs, run_on_ray

    settings = replace(settings or load_settings(), source="live", before="")
    index = WarcIndex(folder)
    parts = [part for path in paths for part in seekable_parts(path, folder)]
    if settings.ray:
        run_on_ray(IndexWarcs(settings.ray, parts, folder), data_folder(), threading.Event())
    else:
        index.build(_places(parts, progress))
    sites, pages, damaged = index.counts()
    if not pages:
        what = "is no WARC file, or is damaged" if damaged else "holds no web pages"
        raise InputError(
            f"{name} {what}. Give .warc, .warc.gz or .wacz files with HTML in them;"
            " WET and WAT files have none."
        )
    targets = index.targets() if only is None else (replace(t, warc=str(folder)) for t in only)
    source = replace(source, details=source.details | {"warc": folder.name, "damaged": damaged})
    return WarcJob(submit(targets, settings, name=name, source=source), sites, pages, damaged)


def _places(parts: Sequence[Path], progress: Progress) -> Iterator[Any]:
    from sitelens.core.crawl.warc.index import places_in

    total, done, told = sum(part.stat().st_size for part in parts), 0, 0

    def advance(size: int) -> None:
        nonlocal done, told
        done += size
        if done - told > total / 200:
            told = done
            progress(min(1.0, done / total))

    return chain.from_iterable(places_in(part, advance) for part in parts)


def _warc_files(given: Iterable[str | Path]) -> list[Path]:
    from sitelens.core.crawl.warc.index import ENDINGS

    found: list[Path] = []
    for path in (Path(each).expanduser().resolve() for each in given):
        if path.is_dir():
            found += sorted(p for p in path.rglob("*") if p.name.lower().endswith(ENDINGS))
        elif path.is_file():
            found.append(path)
        else:
            raise InputError(f"There is no file {path}.")
    if not found:
        raise InputError("There are no .warc, .warc.gz or .wacz files there.")
    return list(dict.fromkeys(found))


@contextmanager
def _new_folder() -> Iterator[Path]:
    folder = data_folder().absolute() / WARC_FOLDER / uuid4().hex
    with storage_errors(data_folder()):
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True)
    try:
        yield folder
    except BaseException:
        remove_if_unused(open_store(), folder.name)  # The job may have been queued nevertheless.
        raise


def _job_name(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1:,} more" if names[1:] else "")


def _counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
