"""Flagged sites as lists and rules that block them, and no one else."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from sitelens.core.records.scan import Result
from sitelens.core.records.target import is_platform
from sitelens.core.records.verdict import Verdict


@dataclass(frozen=True)
class _Site:
    host: str
    port: str
    path: str

    @classmethod
    def named(cls, site: str) -> "_Site":
        parts = urlsplit(f"//{site}")
        port = f":{parts.port}" if parts.port else ""
        # Quoting keeps a path's `*`, `^`, `$` and `|` from being read as parts of the rule.
        return cls(parts.netloc.removesuffix(port), port, quote(parts.path, safe="/@%"))

    @property
    def is_ip(self) -> bool:
        return self.host[-1] in "0123456789]" and "xn--" not in self.host

    @property
    def is_platform(self) -> bool:
        """A rule for a name covers its subdomains, and so would block every writer there."""
        return not self.path and is_platform(self.host)


def _plain(site: _Site) -> list[str]:
    return [site.host + site.port + site.path]


def _hosts(site: _Site) -> list[str]:
    if site.path or site.is_ip:
        return [f"# Left out, as a hosts file blocks only whole names: {_plain(site)[0]}"]
    return [f"0.0.0.0 {site.host}", f"0.0.0.0 www.{site.host}"]


def _ublacklist(site: _Site) -> list[str]:
    start = f"*://{'' if site.is_ip else '*.'}{site.host}{site.path}"
    return [f"{start}/*", start, f"{start}?*"] if site.path else [f"{start}/*"]


def _ublock(site: _Site) -> list[str]:
    return [f"||{site.host}{site.port}{site.path}^$doc"]


_STYLES: dict[str, tuple[str, Callable[[_Site], list[str]]]] = {
    "list": ("#", _plain),
    "hosts": ("#", _hosts),
    "ublacklist": ("#", _ublacklist),
    "ublock": ("!", _ublock),
}


def blocklist(results: Sequence[Result], style: str) -> Iterator[str]:
    """The lines for each flagged site. An analyst's verdict outranks the machine's."""
    comment, rules = _STYLES[style]
    flagged = {r.site: r for r in results if r.standing_verdict == Verdict.LLM_DOMINANT}
    for name, result in sorted(flagged.items()):
        site = _Site.named(name)
        if site.is_platform:
            yield f"{comment} Left out, as many writers share it: {site.host}"
            continue
        if result.target.pages and not (result.review and result.review.verdict):
            yield f"{comment} Left out until confirmed, as its pages were hand-picked: {site.host}"
            continue
        if result.view:
            yield f"{comment} The next site was judged on these pages: {result.view}"
        yield from rules(site)
