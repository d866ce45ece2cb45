"""The settings in force, and the user's own defaults."""

from sitelens.core.settings import load as load_settings
from sitelens.core.settings import save as save_settings

__all__ = ["load_settings", "save_settings"]
