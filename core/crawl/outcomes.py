"""When failed requests end a site, and what to tell the analyst."""

from collections import Counter
from collections.abc import Callable

from sitelens.core.crawl.client import MAX_PAGE_BYTES
from sitelens.core.crawl.failure import FetchError
from sitelens.core.crawl.reply import Reply
from sitelens.core.crawl.walls import bot_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.verdict import Verdict

ARCHIVE = "judge an archived copy with --source wayback"
LATER = f"Try again later, or {ARCHIVE}."
OUTCOMES = {
    "private_address": (
        Verdict.BLOCKED,
        "If the site is your own, allow its address with --allow-private CIDR.",
    ),
    "led_inside": (Verdict.BLOCKED, "If that address is your own, scan it directly."),
    "robots": (Verdict.BLOCKED, f"Ask the owner to allow Sitelens, or {ARCHIVE}."),
    "robots_unavailable": (Verdict.BLOCKED, LATER),
    "bot_wall": (Verdict.BLOCKED, f"Sitelens doesn't evade walls, but you can {ARCHIVE}."),
    "refused": (Verdict.BLOCKED, f"The site turns crawlers away, but you can {ARCHIVE}."),
    "rate_limited": (Verdict.BLOCKED, "Try again later, with a longer --delay."),
    "parked": (Verdict.UNREACHABLE, "To judge it as it was, use --source wayback with --before."),
    "no_such_host": (
        Verdict.UNREACHABLE,
        f"Check the spelling and your connection, or if it has closed, {ARCHIVE}.",
    ),
    "tls": (Verdict.UNREACHABLE, f"Give its http:// address if it has one, or {ARCHIVE}."),
    "off_site": (Verdict.UNREACHABLE, "Scan that site instead."),
    "needs_browser": (Verdict.NOT_ENOUGH_PROSE, "Then scan the site again."),
    "not_html": (Verdict.NOT_ENOUGH_PROSE, "Only HTML pages can be judged; check the address."),
}
CONNECTION_ERRORS = ("connection", "timeout", "tls", "no_such_host")
# How many of a kind, with no page read between them, end a site.
PATIENCE = {"connection": 3, "bot_wall": 3, "rate_limited": 1, "refused": 15, "server_error": 10}
DEAD_LINKS = 10
# On a small site whose front page works, so few of these are stray links and no fault of the site.
STRAY_LINKS = 2
STRAY = {"http_error", "robots", "off_site", "refused"}


def unavailable(error: FetchError) -> SiteUnavailable:
    verdict, advice = OUTCOMES.get(error.reason, (Verdict.UNREACHABLE, LATER))
    return SiteUnavailable(verdict, f"The site couldn't be read: {error.detail}. {advice}")


def require_answer(reply: Reply) -> None:
    """Raise FetchError unless the reply is a success, and not a wall's."""
    status = f"the server answered with status {reply.status}"
    if maker := bot_wall(reply):
        raise FetchError("bot_wall", f"a bot wall ({maker}) answered")
    if reply.status == 429:
        raise FetchError("rate_limited", f"{status} (too many requests), even after pauses")
    if reply.status in (401, 402, 403, 451):
        raise FetchError("refused", status)
    if not reply.ok:
        raise FetchError("server_error" if reply.status >= 500 else "http_error", status)


def require_page(reply: Reply) -> Reply:
    require_answer(reply)
    if not reply.is_html:
        raise FetchError("not_html", f"the reply is {reply.content_type or 'of no type'}, not HTML")
    if reply.truncated:
        raise FetchError("too_large", f"the page is over {MAX_PAGE_BYTES >> 20} MiB")
    return reply


class Health:
    """Follows how a site's pages fare, and gives the site up when it is plainly no use."""

    def __init__(self, explain: Callable[[FetchError], SiteUnavailable]) -> None:
        self._explain = explain
        self._has_page = False
        self.has_front = False
        self._streaks: Counter[str] = Counter()
        self._obstacles: Counter[str] = Counter()
        self._examples: dict[str, FetchError] = {}

    @property
    def only_dead_links(self) -> bool:
        return not self._has_page and self._obstacles["http_error"] >= DEAD_LINKS

    def answered(self) -> None:
        self._streaks.clear()

    def gave_page(self) -> None:
        self._has_page = True
        self.answered()

    def note(self, error: FetchError) -> None:
        """Keep what may explain a site that gives no page at all."""
        self._obstacles[error.reason] += 1
        self._examples[error.reason] = error

    def failed(self, error: FetchError) -> None:
        self.note(error)
        kind = "connection" if error.reason in CONNECTION_ERRORS else error.reason
        if kind != "connection":
            del self._streaks["connection"]
        self._streaks[kind] += 1
        if self._streaks[kind] == PATIENCE.get(kind):
            raise self._explain(error)

    def finish(self) -> None:
        """With no candidate left: if not one page could be read, say why."""
        stray = self._obstacles.keys() <= STRAY and self._obstacles.total() <= STRAY_LINKS
        if not self._has_page and self._obstacles and not (self.has_front and stray):
            raise self._explain(self._examples[self._obstacles.most_common(1)[0][0]])
