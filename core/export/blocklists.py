"""Flagged sites as the rules and lists that other tools take, covering them and no one else."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from sitelens.core.records.scan import Result
from sitelens.core.records.target import is_platform
from sitelens.core.records.verdict import Verdict

# From Search Console's help on disavowing links.
MAX_DISAVOWED_URL_LENGTH = 2048
MAX_DISAVOW_LINES = 100_000
MAX_DISAVOW_BYTES = 2_000_000
# From the help and API documents of Google Ads and Display & Video 360.
MAX_PLACEMENT_FOLDERS = 2
MAX_PLACEMENT_SUBDOMAINS = 5
MAX_PLACEMENT_LENGTH = 240
MAX_GOOGLE_ADS_EXCLUSIONS_AT_ONCE = 5000  # Another help page says 20,000, so this suits both.
MAX_GOOGLE_ADS_EXCLUSIONS = 65_000
MAX_NAMED_IN_NOTES = 10


class _LeftOut(Exception):
    """The site gets no rule. The message says why, in words that follow "Left out"."""


@dataclass(frozen=True)
class _Site:
    host: str
    port: str
    path: str
    pages: Sequence[str]
    """Its addresses in the analyst's list."""

    @classmethod
    def named(cls, site: str, pages: Sequence[str]) -> "_Site":
        parts = urlsplit(f"//{site}")
        port = f":{parts.port}" if parts.port else ""
        # Quoting keeps a path's `*`, `^`, `$` and `|` from being read as parts of the rule.
        # What a browser leaves unquoted must otherwise stay so, or the rule would never match.
        path = quote(parts.path, safe="/@%+:=&()!'")
        return cls(parts.netloc.removesuffix(port), port, path, pages)

    @property
    def is_ip(self) -> bool:
        return self.host[-1] in "0123456789]" and "xn--" not in self.host

    def __str__(self) -> str:
        return self.host + self.port + self.path


def _plain(site: _Site) -> list[str]:
    return [str(site)]


def _hosts(site: _Site) -> list[str]:
    if site.path or site.is_ip:
        raise _LeftOut(", as a hosts file blocks only whole names")
    return [f"0.0.0.0 {site.host}", f"0.0.0.0 www.{site.host}"]


def _ublacklist(site: _Site) -> list[str]:
    start = f"*://{'' if site.is_ip else '*.'}{site.host}{site.path}"
    return [f"{start}/*", start, f"{start}?*"] if site.path else [f"{start}/*"]


def _ublock(site: _Site) -> list[str]:
    return [f"||{site}^$doc"]


def _disavow(site: _Site) -> list[str]:
    if not site.path:
        return [f"domain:{site.host}"]
    urls = [quote(url, safe="%/:?&=@+,;~!$'()*") for url in site.pages]
    if not (urls := [url for url in urls if len(url) <= MAX_DISAVOWED_URL_LENGTH]):
        raise _LeftOut(", as a path can't be disavowed and the list names no page under it")
    return urls


def _placement(site: _Site) -> list[str]:
    # Without `www.`, an exclusion covers the site's subdomains too.
    too_deep = site.path.count("/") > MAX_PLACEMENT_FOLDERS
    too_long = len(str(site)) > MAX_PLACEMENT_LENGTH
    if too_deep or too_long or site.host.count(".") > MAX_PLACEMENT_SUBDOMAINS + 1:
        raise _LeftOut(", as the address is too long or too deep for a placement")
    return [str(site)]


def _disavow_advice(lines: Sequence[str]) -> str:
    if len(lines) > MAX_DISAVOW_LINES or sum(len(line) + 1 for line in lines) > MAX_DISAVOW_BYTES:
        return f"Google takes at most {MAX_DISAVOW_LINES:,} lines and 2 MB, so trim this file."
    return "An upload replaces your earlier disavow file, so add that file's lines to this one."


def _google_ads_advice(lines: Sequence[str]) -> str:
    if len(lines) <= MAX_GOOGLE_ADS_EXCLUSIONS_AT_ONCE:
        return ""
    return (
        f"Google Ads takes {MAX_GOOGLE_ADS_EXCLUSIONS_AT_ONCE:,} exclusions at a time and "
        f"{MAX_GOOGLE_ADS_EXCLUSIONS:,} in a list, so paste this one in parts."
    )


@dataclass(frozen=True)
class _Style:
    rules: Callable[[_Site], list[str]]
    comment: str | None = "#"
    """None where every line is taken for an address."""
    advice: Callable[[Sequence[str]], str] = lambda _lines: ""


STYLES = {
    "list": _Style(_plain),
    "hosts": _Style(_hosts),
    "ublacklist": _Style(_ublacklist),
    "ublock": _Style(_ublock, "!"),
    "disavow": _Style(_disavow, advice=_disavow_advice),
    "google-ads": _Style(_placement, None, _google_ads_advice),
    "dv360": _Style(_placement, None),
}


@dataclass(frozen=True)
class Blocklist:
    lines: list[str]
    sites: int
    notes: list[str]
    """What the analyst should know about it, in sentences."""


def blocklist(
    results: Iterable[Result],
    style: str,
    pages: Mapping[str, Sequence[str]],
    *,
    include_mixed: bool = False,
    unfinished: int = 0,
) -> Blocklist:
    """The rules for sites that stand as flagged or mixed. `pages` has each listed site's URLs."""
    form = STYLES[style]
    lines: list[str] = []
    remarks: list[str] = []
    views: Counter[str] = Counter()
    sites = left_out = unconfirmed_mixed = 0

    def comment(text: str) -> None:
        lines.extend([f"{form.comment} {text}"] if form.comment else [])

    def remark(text: str) -> None:
        remarks.append(f"{text}.")
        comment(text)

    if unfinished:
        remark(f"Sites that haven't been scanned, and so may be missing here: {unfinished:,}")
    for result in results:
        reviewed = bool(result.review and result.review.verdict == result.standing_verdict)
        if result.standing_verdict == Verdict.MIXED and not (reviewed or include_mixed):
            unconfirmed_mixed += 1
            continue
        target = result.target
        # A full URL is a link's source even if it is the writer's front page, as on telegra.ph.
        given = [target.url] if target.scheme_given else []
        site = _Site.named(result.site, [*given, *pages.get(target.site, ())])
        try:
            _check_can_be_blocked(site, hand_picked=bool(target.pages) and not reviewed)
            rules = form.rules(site)
        except _LeftOut as why:
            remark(f"Left out{why}: {site}")
            left_out += 1
            continue
        if result.view:
            views[result.view] += 1
            comment(f"{site} was judged on these pages: {result.view}")
        lines += rules
        sites += 1
    notes = remarks[:MAX_NAMED_IN_NOTES]
    if more := len(remarks) - len(notes):
        notes.append(f"More sites that were left out: {more:,}.")
    if views:
        notes.append(
            f"Sites judged on something other than a sample of the whole live site: "
            f"{views.total():,} ({'; '.join(views)})."
        )
    if unconfirmed_mixed:
        notes.append(f"Partly LLM-written sites left out until confirmed: {unconfirmed_mixed:,}.")
    if not sites:
        why_empty = "no flagged site can go in it" if left_out else "no site is flagged"
        notes.insert(0, f"This list is empty, because {why_empty}.")
        lines[:0] = [f"{form.comment} {notes[0]}"] if form.comment else []
    elif advice := form.advice(lines):
        notes.append(advice)
    return Blocklist(list(dict.fromkeys(lines)), sites, notes)


def _check_can_be_blocked(site: _Site, *, hand_picked: bool) -> None:
    # A rule for a name covers its subdomains, and so would block every writer on a platform.
    if not site.path and is_platform(site.host):
        raise _LeftOut(", as many writers share it")
    if hand_picked:
        raise _LeftOut(" until confirmed, as its pages were hand-picked")
