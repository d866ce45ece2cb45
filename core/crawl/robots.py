"""robots.txt by RFC 9309."""

import asyncio
import re
import time
from dataclasses import dataclass

from protego import Protego

from sitelens.core.crawl.http.client import Client, Terms
from sitelens.core.crawl.http.connections import BOT_NAME
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.urls import normalise, origin_of, path_of
from sitelens.core.crawl.walls import TINY_PAGE, require_no_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.verdict import Verdict

MAX_ROBOTS_BYTES = 512 * 2**10
ROBOTS = Terms(limit=MAX_ROBOTS_BYTES)
MAX_ORIGINS = 10
MAX_MATCHING_SECONDS = 10.0
AGENT_LINE = re.compile(r"\s*user[-\s]*agent\b[\s:]*([\w*-]*)", re.IGNORECASE)
FORBIDDEN = Rejection(Reason.ROBOTS, "its robots.txt asks crawlers not to fetch it")


@dataclass
class Rules:
    parsed: Protego
    sitemaps: tuple[str, ...] = ()
    start: bytes = b""
    """How the file began. A parked domain sends its one page here too."""
    _seconds_matching: float = 0.0

    def allow(self, url: str) -> bool:
        """Thousands of wildcards against thousands of addresses would hold up every scan."""
        if self._seconds_matching > MAX_MATCHING_SECONDS:
            raise SiteUnavailable(
                Verdict.BLOCKED,
                "robots.txt has too many rules to check in reasonable time.",
                (Remedy.USE_ARCHIVE,),
            )
        started = time.thread_time()
        allowed = self.parsed.can_fetch(url, BOT_NAME)
        self._seconds_matching += time.thread_time() - started
        return allowed

    @property
    def delay(self) -> float:
        return self.parsed.crawl_delay(BOT_NAME) or 0.0


def no_rules() -> Rules:
    return Rules(Protego.parse(""))


def parse_rules(reply: Reply) -> Rules:
    # Half a rule could allow more than the whole one does.
    body = reply.body[:MAX_ROBOTS_BYTES].rpartition(b"\n")[0] if reply.truncated else reply.body
    # protego would drop the first group after a byte-order mark.
    lines = body.decode("utf-8-sig", errors="replace").splitlines()
    parsed = Protego.parse("\n".join(map(_with_plain_agent, lines)))
    sitemaps = filter(None, (normalise(link, reply.url) for link in parsed.sitemaps))
    return Rules(parsed, tuple(sitemaps), body[: TINY_PAGE + 1])


def _with_plain_agent(line: str) -> str:
    """Give all other bots one name.

    protego copies a group's rules for each name in it, and takes "site" to mean Sitelens.
    """
    if not (agent := AGENT_LINE.match(line)):
        return line
    name = "*" if agent[1] == "*" else agent[1].strip("*").lower()
    return f"User-agent: {name if name in ('*', BOT_NAME.lower()) else 'another'}"


class Robots:
    """The rules of each origin that one scan touches."""

    def __init__(self, client: Client, terms: Terms = ROBOTS) -> None:
        self._client, self._terms = client, terms
        self._rules: dict[str, Rules] = {}

    async def rules(self, url: str) -> Rules:
        origin = origin_of(url)
        if origin not in self._rules:
            while len(self._rules) >= MAX_ORIGINS:  # The site's own came first, and stay.
                self._rules.popitem()
            self._rules[origin] = await self._fetch(origin)
            self._client.slow_down(origin, self._rules[origin].delay)
        return self._rules[origin]

    async def check(self, url: str) -> None:
        if not (await self.rules(url)).allow(url):
            raise FetchError(FORBIDDEN.reason, FORBIDDEN.detail)

    async def _fetch(self, origin: str) -> Rules:
        try:
            reply = await self._client.get(f"{origin}/robots.txt", self._terms)
        except FetchError as error:
            if error.reason in (Reason.REDIRECT, Reason.CHANGES_STATE):  # Section 2.3.1.2.
                return no_rules()
            raise
        if reply.may_pass:  # Section 2.3.1.4: all is forbidden.
            require_no_wall(reply)
            raise FetchError(
                Reason.ROBOTS_UNAVAILABLE,
                f"robots.txt answered with status {reply.status}, which forbids all crawling",
            )
        rules = await asyncio.to_thread(parse_rules, reply) if reply.ok else no_rules()
        if path_of(reply.url) == "/robots.txt" and reply.url != f"{origin}/robots.txt":
            self._rules[origin_of(reply.url)] = rules
            self._client.slow_down(reply.url, rules.delay)
        return rules
