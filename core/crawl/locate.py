"""Finds where a site really is."""

from dataclasses import dataclass
from itertools import cycle, islice
from urllib.parse import urlsplit

from sitelens.core.crawl.health import FAILURES_IN_A_ROW, require_page, unavailable
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.guard import literal_address
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import PageLinks
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import host_of, in_scope, normalise, origin_of, path_of
from sitelens.core.crawl.walls import DOMAIN_MARKETS, SHORT_TEXT, is_parked, is_placeholder
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import CLOSED_ADDRESS, NO_CONNECTION, TURNED_AWAY, Reason
from sitelens.core.records.target import Target, platform_scope, site_key
from sitelens.core.records.verdict import MIN_PAGES, Verdict

# The front page is no use, but the sitemaps may be.
UNUSABLE_FRONT = CLOSED_ADDRESS | {Reason.NOT_HTML, Reason.TOO_LARGE}
# Of several failures, these say least about what is wrong.
VAGUENESS = {Reason.NO_SUCH_HOST: 2, Reason.CONNECTION: 1}


@dataclass(frozen=True)
class Front:
    url: str
    page: Reply | FetchError | None
    """None when the pages are hand-picked, and it is not needed."""


def addresses_to_try(url: str, scheme_given: bool) -> list[str]:
    """https before http, each with and without www. An https:// that was typed is kept."""
    parts = urlsplit(url)
    hosts = [parts.netloc]
    if "." in parts.netloc and not literal_address(host_of(url)):
        bare = parts.netloc.removeprefix("www.")
        hosts.append(f"www.{bare}" if bare == parts.netloc else bare)
    schemes = [parts.scheme] if scheme_given else ["https", "http"]
    if schemes == ["http"] and not parts.port and not literal_address(host_of(url)):
        schemes.append("https")
    spelled = (f"{scheme}://{host}{parts.path}" for scheme in schemes for host in hosts)
    return list(filter(None, map(normalise, spelled)))


async def find_front(client: Client, robots: Robots, addresses: list[str]) -> Front:
    failures: dict[str, FetchError] = {}
    missing: Front | None = None
    for url in islice(cycle(addresses), max(len(addresses), FAILURES_IN_A_ROW[Reason.CONNECTION])):
        if url in failures and failures[url].reason not in NO_CONNECTION:
            continue
        try:
            front = await _open_front(client, robots, url)
        except FetchError as error:
            if error.reason in TURNED_AWAY or error.reason == Reason.PARKED:
                raise unavailable(error) from error
            failures[url] = error
            continue
        if not isinstance(front.page, FetchError) or front.page.reason != Reason.HTTP_ERROR:
            return front
        # A bare domain may answer 404 while `www.` has the site.
        failures[url], missing = front.page, missing or front
    if missing:
        return missing
    raise unavailable(min(failures.values(), key=lambda error: VAGUENESS.get(error.reason, 0)))


async def _open_front(client: Client, robots: Robots, start: str) -> Front:
    url = start

    async def check(hop: str) -> None:
        nonlocal url
        url = hop
        if site_key(hop) in DOMAIN_MARKETS and site_key(hop) != site_key(start):
            raise FetchError(Reason.PARKED, f"the domain is for sale at {site_key(hop)}")
        await robots.check(hop)
        _check_delay(client, (await robots.rules(hop)).delay)

    try:
        reply = await client.get(start, html_only=True, check=check)
        if onward := _refreshes_to(reply):
            reply = await client.get(onward, html_only=True, check=check)
        if is_parked(reply) or is_placeholder(reply, (await robots.rules(url)).start):
            raise FetchError(Reason.PARKED, "the domain is parked, or shows only a placeholder")
        return Front(url, require_page(reply))
    except FetchError as error:
        if error.reason in UNUSABLE_FRONT:
            return Front(url, error)
        raise


def _refreshes_to(reply: Reply) -> str | None:
    """Static hosts can't send a redirect, so a site that has left one leaves a meta refresh."""
    if not reply.ok or b"refresh" not in reply.body.lower():
        return None
    page = PageLinks(reply.body)
    if not page.refresh or page.text_length >= SHORT_TEXT:
        return None
    return normalise(page.refresh, reply.url)


def _check_delay(client: Client, delay: float) -> None:
    if delay * MIN_PAGES > client.settings.site_seconds:
        raise SiteUnavailable(
            Verdict.BLOCKED,
            f"robots.txt asks for {delay:g} s between requests, too slow to read {MIN_PAGES} pages "
            f"within {client.settings.site_seconds:g} s. Raise the site_seconds setting, or judge "
            "an archived copy with --source wayback.",
        )


def front_address(url: str, scope: str) -> str:
    """The top of the site or of the scope, with its final slash if it was given one."""
    path = path_of(url)
    top = origin_of(url) + (path if path.rstrip("/") == scope.rstrip("/") else scope)
    return normalise(top) or url


def has_moved(front: str, target: Target) -> bool:
    """Whether the site is now on another host or path. A closed account's redirect isn't a move."""
    renamed = target.scope and not in_scope(front, target.scope) and path_of(front).strip("/")
    return site_key(front) != site_key(target.url) or bool(
        renamed and not platform_scope(target.url)
    )


def scope_after_move(front: str, scope: str) -> str:
    if scope and not in_scope(front, scope):
        return platform_scope(front) or path_of(front).rstrip("/")
    return scope or platform_scope(front)
