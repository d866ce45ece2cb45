"""The sellers that a site's ads.txt names as its own."""

import re
from contextlib import suppress

from w3lib.encoding import html_to_unicode

from sitelens.core.crawl.http.client import Client, Terms
from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import origin_of
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import Reason
from sitelens.core.records.target import site_key

ADS = Terms(limit=2**18, error_limit=0, seconds=5.0, attempts=2, patience=5.0, optional=True)
MAX_SELLERS = 100
# The IAB's format: the exchange's domain, the seller's account there, and the relationship.
DIRECT_LINE = re.compile(
    r"^[ \t]*([\w.-]{1,100}\.\w{2,30})[ \t]*,[ \t]*([\w.:=-]{1,100})[ \t]*,[ \t]*direct\b",
    re.MULTILINE | re.ASCII,
)


def parse_sellers(data: bytes) -> tuple[str, ...]:
    """The accounts that ads.txt names as the owner's own."""
    text = "\n".join(html_to_unicode(None, data)[1].lower().splitlines())
    sellers = (f"{domain}, {account}" for domain, account in DIRECT_LINE.findall(text))
    return tuple(dict.fromkeys(sellers))[:MAX_SELLERS]


async def fetch_sellers(client: Client, robots: Robots, front: str) -> tuple[str, ...]:
    async def check(hop: str) -> None:
        # A file that another host keeps is an ad manager's, and says nothing of the owner.
        if site_key(hop) != site_key(front):
            raise FetchError(Reason.OFF_SITE, "another host keeps it")
        await robots.check(hop)

    with suppress(FetchError, SiteUnavailable):
        reply = await client.get(f"{origin_of(front)}/ads.txt", ADS, check=check)
        if reply.ok:
            return parse_sellers(reply.body)
    return ()
