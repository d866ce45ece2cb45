"""The settings in force, and the data folder with its store and its worker."""

from typing import TYPE_CHECKING

from sitelens.core.settings import home as data_folder
from sitelens.core.settings import load as load_settings
from sitelens.core.settings import save as save_settings

if TYPE_CHECKING:
    from sitelens.core.store.database import Store
    from sitelens.core.worker.process import WorkerProcess

__all__ = ["data_folder", "load_settings", "open_store", "save_settings", "worker_process"]


def open_store() -> "Store":
    from sitelens.core.store.database import Store

    return Store(data_folder())


def worker_process() -> "WorkerProcess":
    from sitelens.core.worker.process import WorkerProcess

    return WorkerProcess(data_folder())
