"""When failed requests end a site, and what to tell the analyst."""

from collections import Counter
from collections.abc import Callable

from sitelens.core.crawl.http.client import MAX_PAGE_BYTES
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.walls import is_parked, require_no_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import CLOSED_ADDRESS, NO_ANSWER, Reason
from sitelens.core.records.remedy import Remedy
from sitelens.core.records.verdict import Verdict

LATER = (Remedy.TRY_AGAIN, Remedy.USE_ARCHIVE)
# By reason: the verdict, what more there is to say, and the remedies.
ENDINGS: dict[Reason, tuple[Verdict, str, tuple[Remedy, ...]]] = {
    Reason.PRIVATE_ADDRESS: (Verdict.BLOCKED, "", (Remedy.ALLOW_PRIVATE,)),
    Reason.LED_INSIDE: (Verdict.BLOCKED, "If that address is your own, scan it directly.", ()),
    Reason.ROBOTS: (Verdict.BLOCKED, "Its owner can allow Sitelens.", (Remedy.USE_ARCHIVE,)),
    Reason.ROBOTS_UNAVAILABLE: (Verdict.BLOCKED, "", LATER),
    Reason.BOT_WALL: (Verdict.BLOCKED, "Sitelens doesn't evade walls.", (Remedy.USE_ARCHIVE,)),
    Reason.REFUSED: (Verdict.BLOCKED, "The site turns crawlers away.", (Remedy.USE_ARCHIVE,)),
    Reason.RATE_LIMITED: (Verdict.BLOCKED, "", (Remedy.TRY_AGAIN, Remedy.SLOW_DOWN)),
    Reason.PARKED: (Verdict.UNREACHABLE, "", (Remedy.EARLIER_DATE,)),
    Reason.NO_SUCH_HOST: (Verdict.UNREACHABLE, "Check the spelling and your connection.", LATER),
    Reason.TLS: (Verdict.UNREACHABLE, "It may have an http:// address that works.", LATER),
    Reason.OFF_SITE: (Verdict.UNREACHABLE, "Scan that site instead.", ()),
    Reason.NEEDS_BROWSER: (Verdict.NOT_ENOUGH_PROSE, "", (Remedy.SET_UP_BROWSER,)),
    Reason.NOT_HTML: (Verdict.NOT_ENOUGH_PROSE, "Only HTML pages can be judged.", ()),
}
# How many of a kind, with no page fetched between them, end a site.
FAILURES_IN_A_ROW = {
    Reason.CONNECTION: 3,
    Reason.BOT_WALL: 3,
    Reason.RATE_LIMITED: 1,
    Reason.REFUSED: 15,
    Reason.SERVER_ERROR: 10,
}
DEAD_LINKS = 10
# On a small site whose front page works, so few of these are stray links and no fault of the site.
STRAY_LINKS = 2
STRAY = CLOSED_ADDRESS | {Reason.OFF_SITE, Reason.CHANGES_STATE}


def unavailable(error: FetchError) -> SiteUnavailable:
    verdict, more, remedies = ENDINGS.get(error.reason, (Verdict.UNREACHABLE, "", LATER))
    reason = f"The site couldn't be fetched: {error.detail}. {more}"
    return SiteUnavailable(verdict, reason.rstrip(), remedies)


def require_answer(reply: Reply) -> None:
    """Raise FetchError unless the reply is a success, and not a wall's."""
    status = f"the server answered with status {reply.status}"
    require_no_wall(reply)
    if reply.status == 429:
        raise FetchError(Reason.RATE_LIMITED, f"{status} (too many requests), even after pauses")
    if reply.status in (401, 402, 403, 451):
        raise FetchError(Reason.REFUSED, status)
    if not reply.ok:
        raise FetchError(Reason.SERVER_ERROR if reply.may_pass else Reason.HTTP_ERROR, status)


def require_page(reply: Reply) -> Reply:
    require_answer(reply)
    if not reply.is_html:
        raise FetchError(
            Reason.NOT_HTML, f"the reply is {reply.content_type or 'of no type'}, not HTML"
        )
    if reply.truncated:
        raise FetchError(Reason.TOO_LARGE, f"the page is over {MAX_PAGE_BYTES >> 20} MiB")
    return reply


def require_saved_page(reply: Reply) -> Reply:
    if is_parked(require_page(reply)):
        raise FetchError(Reason.PARKED, "the domain was parked when this copy was saved")
    return reply


class Health:
    """Follows how a site's pages fare, and gives the site up when it is plainly no use."""

    def __init__(self, stop_for: Callable[[FetchError], SiteUnavailable]) -> None:
        self._stop_for = stop_for
        self._has_page = False
        self.has_front = False
        self._streaks: Counter[str] = Counter()
        self._obstacles: Counter[str] = Counter()
        self._examples: dict[str, FetchError] = {}

    @property
    def only_dead_links(self) -> bool:
        return not self._has_page and self._obstacles[Reason.HTTP_ERROR] >= DEAD_LINKS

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
        kind = Reason.CONNECTION if error.reason in NO_ANSWER else error.reason
        if kind != Reason.CONNECTION:
            del self._streaks[Reason.CONNECTION]
        self._streaks[kind] += 1
        if self._streaks[kind] == FAILURES_IN_A_ROW.get(kind):
            raise self._stop_for(error)

    def finish(self) -> None:
        """With no candidate left: if not one page could be fetched, say why."""
        stray = self._obstacles.keys() <= STRAY and self._obstacles.total() <= STRAY_LINKS
        if not self._has_page and self._obstacles and not (self.has_front and stray):
            raise self._stop_for(self._examples[self._obstacles.most_common(1)[0][0]])
