"""Every setting: its default, its limits and its line of help.

A value comes from the default, then the saved file, then a `SITELENS_*` variable, then an option.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import date
from functools import cache
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path

from sitelens.core.errors import InputError, storage_errors
from sitelens.core.records.verdict import MIN_PAGES

if TYPE_CHECKING:
    from pydantic_settings import BaseSettings

_DAYS = ("since", "before")
_ARCHIVE_URLS = ("wayback_url", "commoncrawl_index_url", "commoncrawl_data_url")
# Any other setting can change a result. A crawl that a time limit cut short is never reused, and
# depth is compared apart, since a full result can stand for a quick one.
_NO_PART_IN_A_RESULT = (
    *("reuse_days", "delay", "request_seconds", "site_seconds", "device", "ray", "reviewer"),
    "depth",
)


def home() -> Path:
    """The folder that holds the store, caches and the user's own classifiers."""
    return Path(os.environ.get("SITELENS_HOME") or user_data_path("sitelens")).expanduser()


def _setting(default: Any, help: str, *, secret: bool = False, **limits: float) -> Any:
    """A field. The limits are pydantic's: `ge`, `gt` and `le`."""
    return field(default=default, repr=not secret, metadata={"description": help, **limits})


@dataclass(frozen=True, kw_only=True)
class Settings:
    # Sampling
    pages: int = _setting(20, "Prose pages to score on each site.", ge=MIN_PAGES, le=500)
    depth: Literal["auto", "full", "quick"] = _setting(
        "auto",
        "Gather all the evidence, or stop once the answer is clear. Auto is quick for lists.",
    )
    since: str = _setting("", "Judge only pages published on or after this day (YYYY-MM-DD).")
    seed: int = _setting(0, "Chooses the sample. The same seed picks the same pages.", ge=0)
    strict: bool = _setting(False, "Also drop pages that are mostly code, lists or short blocks.")
    reuse_days: float = _setting(30.0, "Reuse a result up to this many days old.", ge=0, le=3650)

    # Crawling
    delay: float = _setting(0.5, "Seconds between requests to one host.", ge=0, le=600)
    allow_private: tuple[str, ...] = _setting((), "A private network that may be scanned (CIDR).")
    source: Literal["live", "wayback", "commoncrawl"] = _setting("live", "Where pages come from.")
    before: str = _setting("", "Use only an archive's captures from before this day (YYYY-MM-DD).")
    ask_archive: bool = _setting(
        False, "Ask the Wayback Machine for a site's addresses, which tells it the site's name."
    )
    proxy: str = _setting("", "The address of an HTTP proxy to crawl through.", secret=True)
    browser: str = _setting("auto", "For pages built by scripts: auto, off or a Chromium's path.")
    request_seconds: float = _setting(30.0, "The time limit for one request.", gt=0, le=3600)
    site_seconds: float = _setting(900.0, "The time limit for one site's crawl.", gt=0, le=86400)
    wayback_url: str = _setting("https://web.archive.org", "The Wayback Machine's address.")
    commoncrawl_index_url: str = _setting("https://index.commoncrawl.org", "Common Crawl's index.")
    commoncrawl_data_url: str = _setting("https://data.commoncrawl.org", "Common Crawl's pages.")

    # Scoring
    profile: Literal["auto", "small", "falcon"] = _setting(
        "auto", "The models to score with. Auto is small, and falcon adds Falcon-7B on a large GPU."
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = _setting("auto", "Where the models run.")
    precision: Literal["auto", "float32", "bfloat16", "fp8", "int8", "nf4"] = _setting(
        "auto", "The number format that the models compute in."
    )

    # Jobs and reviews
    ray: str = _setting("", "Run on the Ray cluster at this address; `local` starts one.")
    keep_pages: Literal["all", "uncleared"] = _setting(
        "all", "Whose pages to store: every site's, or only those of sites that weren't cleared."
    )
    reviewer: str = _setting("", "Your name, which your reviews carry.")

    @property
    def affecting_results(self) -> dict[str, Any]:
        """Two scans of a site that agree on these can stand for each other."""
        uses_archive = self.source != "live" or self.ask_archive
        ignored = _NO_PART_IN_A_RESULT + (() if uses_archive else _ARCHIVE_URLS)
        return {name: value for name, value in vars(self).items() if name not in ignored}

    @property
    def archives(self) -> list[str]:
        return [getattr(self, name) for name in _ARCHIVE_URLS]

    def __post_init__(self) -> None:
        for network in self.allow_private:
            try:
                ip_network(network, strict=False)
            except ValueError:
                raise _invalid("allow_private", network, "use a CIDR such as 10.0.0.0/8") from None
        for name in _DAYS:
            if day := getattr(self, name):
                try:
                    object.__setattr__(self, name, date.fromisoformat(day).isoformat())
                except ValueError:
                    raise _invalid(name, day, "use a day such as 2022-11-30") from None
        if self.before and self.source == "live":
            raise _invalid("before", self.before, "it needs the source wayback or commoncrawl")
        if self.before and self.since >= self.before:
            raise _invalid("since", self.since, f"no page is also from before {self.before}")
        for name in (*_ARCHIVE_URLS, "proxy") if self.proxy else _ARCHIVE_URLS:
            if not _is_http_url(getattr(self, name)):
                raise InputError(f"The setting {name} must be an http:// or https:// address.")


def load(**options: Any) -> Settings:
    """The settings in force. An option that is None is one that wasn't given."""
    given = _given(options)
    _check_names(saved(), f", which {_file()} has")
    _check_names(given)
    with _explained():
        return Settings(**dict(_model(layered=True)(**given)))


def saved() -> dict[str, Any]:
    """The user's own defaults, by name."""
    try:
        return _given(dict(json.loads(_file().read_bytes() or b"{}")))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, TypeError, ValueError) as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{_file()} can't be read as JSON{where}; mend it or delete it.") from None


def save(**changes: Any) -> None:
    """Change the user's own defaults. None puts a setting back to Sitelens's default."""
    values = _given(saved() | changes)
    _check_names(values)
    with _explained():
        valid = Settings(**dict(_model(layered=False)(**values)))
    with storage_errors(home()):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = _file().with_suffix(f".{os.getpid()}")
        draft.touch(0o600)
        draft.write_text(json.dumps({name: getattr(valid, name) for name in values}, indent=2))
        draft.replace(_file())


def _file() -> Path:
    return home() / "settings.json"


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_names(values: Mapping[str, Any], where: str = "") -> None:
    if unknown := values.keys() - {f.name for f in fields(Settings)}:
        raise InputError(f"There is no setting called {min(unknown)}{where}.")


@contextmanager
def _explained() -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        advice = first["msg"].replace("Input", "it", 1)
        raise _invalid(str(first["loc"][0]), first["input"], advice) from None


@cache
def _model(*, layered: bool) -> "type[BaseSettings]":
    """`Settings` as a pydantic model. Unless `layered`, it takes only the values that it is given.

    It is built on first use, because pydantic is too slow to import for `sitelens --help`.
    """
    from pydantic import Field, create_model, field_validator
    from pydantic_settings import BaseSettings, InitSettingsSource

    class Layers(
        BaseSettings, env_prefix="SITELENS_", env_ignore_empty=True, enable_decoding=False
    ):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: Any, init_settings: Any, env_settings: Any, *_: Any, **__: Any
        ) -> tuple[Any, ...]:
            if not layered:
                return (init_settings,)
            return init_settings, env_settings, InitSettingsSource(settings_cls, saved())

        @field_validator("allow_private", mode="before", check_fields=False)
        @classmethod
        def split_networks(cls, value: Any) -> Any:
            return value.replace(",", " ").split() if isinstance(value, str) else value

        @field_validator(*_DAYS, mode="before", check_fields=False)
        @classmethod
        def write_day(cls, value: Any) -> Any:
            return f"{value:%Y-%m-%d}" if isinstance(value, date) else value

    described: dict[str, Any] = {
        f.name: (f.type, Field(f.default, **f.metadata)) for f in fields(Settings)
    }
    return create_model("Settings", __base__=Layers, **described)


def _invalid(name: str, value: object, advice: str) -> InputError:
    return InputError(f"The setting {name} can't be {value!r}: {advice}.")


def _is_http_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
