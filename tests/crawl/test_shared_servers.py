"""Many sites on one address."""

import asyncio
import threading
import time
from itertools import count

from crawling import Answer, blog, read_site, with_crawler

NAMES = {f"site{number}.test": "127.0.0.1" for number in range(10)}
ROUTES = blog(3)


def scan_all(server, **options):
    async def together(crawler):
        scans = (read_site(crawler, server.named(host), want=3, **options) for host in NAMES)
        return await asyncio.gather(*scans)

    return with_crawler(together, NAMES)


def test_a_server_that_does_not_object_is_asked_for_all_its_sites_at_once(web):
    everyone = threading.Barrier(len(NAMES), timeout=20)
    server = web(ROUTES | {"/": lambda _: str(everyone.wait())})
    assert [len(result.pages) for result in scan_all(server)] == [3] * 10


def test_sites_slow_down_together_when_their_server_limits_them(web):
    lock, accepted, refused = threading.Lock(), [], []

    def limited(request):
        with lock:
            now = time.monotonic()
            if sum(now - at < 0.1 for at in accepted) >= 4:
                refused.append(now)
                return Answer(status=429)
            accepted.append(now)
        return ROUTES.get(request.path)

    results = scan_all(web({"*": limited}))
    assert [(len(each.pages), each.summary.failures) for each in results] == [(3, 0)] * 10
    assert len(refused) < len(accepted) / 3


def test_one_sites_retry_after_holds_back_its_neighbours(web):
    numbers = count()
    wait = Answer(status=429, headers=[("Retry-After", "1")])
    server = web({"*": lambda request: ROUTES.get(request.path) if next(numbers) else wait})

    async def one_after_the_refusal(crawler):
        first = asyncio.create_task(read_site(crawler, server.named("site0.test"), want=1))
        await asyncio.sleep(0.4)
        return await asyncio.gather(first, read_site(crawler, server.named("site1.test"), want=1))

    assert all(result.pages for result in with_crawler(one_after_the_refusal, NAMES))
    assert server.log[1].at - server.log[0].at >= 1


def test_one_site_closed_for_an_hour_does_not_close_the_others(web):
    closed = Answer(status=503, headers=[("Retry-After", "3600")])
    server = web({"*": lambda r: closed if "site0" in r.headers["Host"] else ROUTES.get(r.path)})
    assert [len(result.pages) for result in scan_all(server)] == [0] + [3] * 9
