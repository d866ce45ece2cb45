"""Finds where a site really is."""

import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from sitelens.core.crawl.health import require_page, unavailable
from sitelens.core.crawl.http.client import PAGE, Check, Client
from sitelens.core.crawl.http.guard import literal_address
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import PageLinks, refresh_target
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import host_of, in_scope, normalise, origin_of, path_of
from sitelens.core.crawl.walls import (
    DOMAIN_MARKETS,
    SEARCHED_BYTES,
    SHORT_TEXT,
    bot_wall,
    is_parked,
    is_placeholder,
    require_no_gate,
    require_no_wall,
)
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import CLOSED_ADDRESS, TURNED_AWAY, Reason
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.target import Target, platform_scope, site_key
from sitelens.core.records.verdict import MIN_PAGES, Verdict

MAX_REFRESHES = 3
META_REFRESH = re.compile(rb"""equiv\s*=[\s"']*refresh""")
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
    # Each round over four addresses that time out takes 40 s.
    rounds = 3 if len(addresses) <= 2 else 2
    try:
        front = await client.locate(
            addresses[0], partial(_try_each, client, robots, addresses), rounds
        )
    except FetchError as error:
        raise unavailable(error) from error
    client.belongs_to(front.url)
    return front


async def _try_each(client: Client, robots: Robots, addresses: list[str]) -> Front:
    failures: list[FetchError] = []
    missing: Front | None = None
    for url in addresses:
        try:
            front = await _open_front(client, robots, url)
        except FetchError as error:
            if error.reason in TURNED_AWAY or error.reason == Reason.PARKED:
                raise
            failures.append(error)
            continue
        if not isinstance(front.page, FetchError) or front.page.reason != Reason.HTTP_ERROR:
            return front
        missing = missing or front  # A bare domain may answer 404 while `www.` has the site.
    if missing:
        return missing
    raise min(failures, key=lambda error: (VAGUENESS.get(error.reason, 0), not error.connected))


async def _open_front(client: Client, robots: Robots, start: str) -> Front:
    url = start

    async def check(hop: str) -> None:
        nonlocal url
        url = hop
        if site_key(hop) in DOMAIN_MARKETS and site_key(hop) != site_key(start):
            raise FetchError(Reason.PARKED, f"the domain is for sale at {site_key(hop)}")
        await robots.check(hop)
        if site_key(hop) == site_key(start):
            _check_delay(client, (await robots.rules(hop)).delay)

    try:
        reply = await follow(client, start, check)
        require_no_wall(reply)
        rules = await robots.rules(url)
        if is_parked(reply) or is_placeholder(reply, rules.start):
            raise FetchError(Reason.PARKED, "the domain is parked, or shows only a placeholder")
        _check_delay(client, rules.delay)
        return Front(url, require_page(reply))
    except FetchError as error:
        if error.reason in UNUSABLE_FRONT:
            return Front(url, error)
        raise


async def follow(client: Client, start: str, check: Check) -> Reply:
    """The page where a browser would end, after redirects and refreshes. A gate there is named."""
    route: list[str] = []

    async def note(hop: str) -> None:
        route.append(hop)
        await check(hop)

    try:
        reply = await client.get(start, PAGE, check=note)
        for _ in range(MAX_REFRESHES):
            onward = _refreshes_to(reply)
            if not onward or route.count(onward) > ("set-cookie" in reply.headers):
                break
            reply = await client.get(onward, PAGE, check=note)
    except FetchError as error:
        if error.reason == Reason.ROBOTS:
            require_no_gate(start, route[-1])
        raise
    require_no_gate(start, reply.url)
    return reply


def _refreshes_to(reply: Reply) -> str | None:
    """Static hosts can't send a redirect, so a page that has left one leaves a meta refresh."""
    in_header = refresh_target(reply.headers.get("refresh", ""))
    if (
        not reply.ok
        or not (in_header or META_REFRESH.search(reply.body[:SEARCHED_BYTES].lower()))
        or bot_wall(reply)
    ):
        return None
    page = PageLinks(reply.body)
    if not (link := in_header or page.refresh) or page.text_length >= SHORT_TEXT:
        return None
    return normalise(link, reply.url)


def _check_delay(client: Client, delay: float) -> None:
    if delay * MIN_PAGES > client.settings.site_seconds:
        raise SiteUnavailable(
            Verdict.BLOCKED,
            f"robots.txt asks for {delay:g} s between requests, too slow for {MIN_PAGES} pages "
            f"within {client.settings.site_seconds:g} s.",
            (Remedy.MORE_TIME, Remedy.USE_ARCHIVE),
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
