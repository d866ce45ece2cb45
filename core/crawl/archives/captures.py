"""What the web archives have in common."""

import asyncio
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from ipaddress import ip_address

from sitelens.core.crawl.http import guard
from sitelens.core.crawl.http.client import Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.urls import normalise
from sitelens.core.records.rejection import Reason
from sitelens.core.settings import Settings

MAX_CAPTURES = 2000
ENOUGH_CAPTURES = 100
RECENT_YEARS = 2
FIRST_ARCHIVE = date(1996, 1, 1)
TIMESTAMP = re.compile(r"[0-9]{14}")
RESERVED_ENDINGS = (".test", ".example", ".invalid", ".onion", ".alt")


@dataclass(frozen=True)
class Capture:
    url: str
    timestamp: str
    record: tuple[str, int, int] = ("", 0, 0)
    """Where Common Crawl keeps it: the file, the offset and the length."""
    index: str = ""
    """The address of the Common Crawl index that lists it."""


def capture(url: object, timestamp: object) -> Capture | None:
    """A capture from two fields of an index, if they are what they should be."""
    address = normalise(url) if isinstance(url, str) else None
    if address and isinstance(timestamp, str) and TIMESTAMP.fullmatch(timestamp):
        return Capture(address, timestamp)
    return None


def last_day(settings: Settings) -> date:
    if settings.before:
        return max(date.fromisoformat(settings.before), FIRST_ARCHIVE) - timedelta(days=1)
    return datetime.now(UTC).date() + timedelta(days=1)


def first_stamp(settings: Settings) -> str:
    """A page that was captured before the `since` day can't have been published after it."""
    return settings.since.replace("-", "")


async def is_public_name(client: Client, host: str) -> bool:
    """Whether an archive may hear of this host. A dead name may; an intranet's may not."""
    if not guard.OUTSIDE_NAME.fullmatch(host) or host.endswith(RESERVED_ENDINGS):
        return False
    try:
        async with asyncio.timeout(client.settings.request_seconds):
            found = await client.traffic.resolver(host)
    except OSError:
        return True
    return all(guard.is_public(ip_address(address)) for address in found)


def archive_failure(name: str, reply: Reply) -> FetchError:
    reason = Reason.RATE_LIMITED if reply.status == 429 else Reason.SERVER_ERROR
    return FetchError(reason, f"{name} answered with status {reply.status}")
