"""Going through WARC files on a cluster. Only the pages' places travel, never the pages."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import ray.data

from sitelens.core.crawl.warc.index import Place, places_in
from sitelens.core.errors import InputError

UNREADABLE = -1  # The offset that stands for a file that a node can't open.


def places_by_site(files: Sequence[Path]) -> Iterator[Place]:
    """Every node must see the files under these paths. Ray spills a large sort to disk."""
    ray.data.DataContext.get_current().enable_progress_bars = False
    paths = ray.data.from_items([str(file) for file in files], override_num_blocks=len(files))
    for batch in (
        paths.flat_map(_places).sort(["kind", "site"]).iter_batches(batch_format="pyarrow")
    ):
        for row in batch.to_pylist():
            if (place := Place(**row)).offset == UNREADABLE:
                raise InputError(
                    f"A Ray node can't open {place.file}; every node must see the WARC files"
                    " under the same paths."
                )
            yield place


def _places(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    try:
        yield from (place._asdict() for place in places_in(Path(row["item"])))
    except InputError:
        yield Place("", "", "", False, "", "", row["item"], UNREADABLE)._asdict()
