"""What a large job needs before it starts: disk space, and Ray if it was asked for."""

import shutil
from dataclasses import dataclass

from sitelens.core.service.preferences import data_folder
from sitelens.core.settings import Settings

# Round assumptions, which docs/scale.md states.
SITE_BYTES = 8_000
PAGE_BYTES = 50_000
LIGHT_PAGE_BYTES = 1_000
PAGES_OF_A_CLEARED_SITE = 8
PAGES_OF_ANOTHER_SITE = 20
CLEARED_SHARE = 0.6
WORTH_SAYING = 10**9


@dataclass(frozen=True)
class DiskNeed:
    needed: int
    if_uncleared_only: int
    free: int

    @property
    def is_worth_saying(self) -> bool:
        return self.needed > min(WORTH_SAYING, self.free)

    @property
    def least(self) -> str:
        """The need if cleared sites kept no pages, in words. Empty if that is so already."""
        return _size(self.if_uncleared_only) if self.if_uncleared_only < self.needed else ""

    def __str__(self) -> str:
        sentence = (
            f"This job needs about {_size(self.needed)} of disk, and {_size(self.free)} is free."
        )
        if self.needed > self.free:
            return f"{sentence} If the disk fills, the job stops, and can be resumed."
        return sentence


def disk_need(sites: int, settings: Settings, pages: int | None = None) -> DiskNeed:
    """An estimate. `pages` is the most that there are to visit, where that is known."""
    is_quick = settings.depth == "quick" or (settings.depth == "auto" and sites > 1)
    each_other = PAGES_OF_ANOTHER_SITE * settings.pages / Settings().pages
    cleared = sites * CLEARED_SHARE * (PAGES_OF_A_CLEARED_SITE if is_quick else each_other)
    others = sites * (1 - CLEARED_SHARE) * each_other
    scale = min(1.0, pages / (cleared + others)) if pages and sites else 1.0
    kept = sites * SITE_BYTES + scale * others * PAGE_BYTES
    everything, least = (int(kept + scale * cleared * n) for n in (PAGE_BYTES, LIGHT_PAGE_BYTES))
    folder = data_folder().absolute()
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    return DiskNeed(least if settings.keep_pages == "uncleared" else everything, least, free)


def check_cluster(settings: Settings) -> None:
    """Refuse a missing Ray or a wrong address before there is a job. It doesn't import Ray."""
    if settings.ray:
        from sitelens.core.cluster.connection import AUTO, LOCAL, head_address
        from sitelens.core.worker.ray_process import require_ray

        require_ray()
        if settings.ray not in (LOCAL, AUTO):
            head_address(settings.ray)


def _size(count: int) -> str:
    if count >= 10**10:
        return f"{count / 10**9:,.0f} GB"
    return f"{count / 10**9:.1f} GB" if count >= 10**9 else f"{max(1, count // 10**6)} MB"
