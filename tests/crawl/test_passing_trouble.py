"""Retries, the record of what stayed broken, and outages of our own."""

import asyncio
import socket
import time

import pytest
from crawling import (
    Answer,
    blog,
    crawl,
    hang_up,
    in_turn,
    linking,
    posts,
    read_site,
    with_crawler,
)

from sitelens.core.crawl.crawler import Crawler
from sitelens.core.crawl.http import outages

FAILURES = {"500": Answer(status=500), "503": Answer(status=503), "hang-up": hang_up}


def linked_blog():
    return {"/robots.txt": "", "/": linking("/blog/"), "/blog/": linking(*posts(20)), **posts(20)}


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("site", [linked_blog, blog])
def test_every_request_may_fail_once_and_nothing_is_lost(web, site, failure):
    routes = {path: in_turn(FAILURES[failure], answer) for path, answer in site().items()}
    result = crawl(web(routes).url, want=3)
    assert result.paths == crawl(web(site()).url, want=3).paths
    assert (result.summary.failures, result.summary.incomplete) == (0, False)


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize(
    ("path", "incomplete"), [("/blog/", True), ("/sitemap.xml", True), ("/blog/post-1", False)]
)
def test_a_failure_that_outlasts_its_retries_is_recorded(web, path, incomplete, failure):
    routes = linked_blog() | {"/": linking("/blog/", "/story"), "/story": "Ours"}
    server = web(routes | {path: FAILURES[failure]})
    summary = crawl(server.url).summary
    assert (summary.failures, summary.incomplete) == (1, incomplete)
    assert (path in "".join(summary.notes)) == incomplete
    first, second, third = (request.at for request in server.log if request.path == path)
    assert (second - first >= 0.02, third - second >= 0.04) == (True, True)


def test_a_missing_page_is_not_asked_for_again(web):
    server = web(blog(3) | {"/blog/post-1": None})
    assert crawl(server.url).summary.failures == 0
    assert server.paths.count("/blog/post-1") == 1


class Wire:
    """Sites on addresses of their own, behind a network that can be cut."""

    def __init__(self, web, count):
        self.is_cut = False
        routes = blog(6)
        self.servers = [
            web({"*": lambda r: hang_up(r) if self.is_cut else routes.get(r.path)}, address=address)
            for address in (f"127.0.1.{number + 1}" for number in range(count))
        ]
        self.urls = [server.named(f"site{n}.test") for n, server in enumerate(self.servers)]
        self.looked_up = set()

    async def resolve(self, host):
        self.looked_up.add(host)
        if self.is_cut:
            raise socket.gaierror(socket.EAI_AGAIN, host)
        if not host.startswith("site"):
            raise socket.gaierror(socket.EAI_NONAME, host)
        return [self.servers[int(host[4:].partition(".")[0])].server_address[0]]

    def scan(self, urls, meanwhile=None, at_once=4, **changes):
        async def main():
            room = asyncio.Semaphore(at_once)

            async def one(url):
                async with room:
                    return await read_site(crawler, url, allow_private=("127.0.0.0/8",), **changes)

            async with Crawler(resolver=self.resolve) as crawler, asyncio.timeout(30):
                other = meanwhile(crawler) if meanwhile else asyncio.sleep(0)
                return (await asyncio.gather(other, *map(one, urls)))[1:]

        return asyncio.run(main())


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.002)


@pytest.fixture
def quick_inquiry(monkeypatch):
    monkeypatch.setattr(outages, "QUIET_SECONDS", 0.05)
    monkeypatch.setattr(outages, "FIRST_PROBE_GAP", 0.05)


@pytest.mark.parametrize("cut_at_site", [5, 11], ids=["middle", "end"])
def test_an_outage_is_waited_out_and_costs_no_site(web, quick_inquiry, cut_at_site):
    wire = Wire(web, 12)

    async def outage(crawler):
        await until(lambda: len(wire.servers[cut_at_site].log) > 3)
        wire.is_cut = True
        await until(lambda: crawler.is_waiting)
        await asyncio.sleep(0.3)
        wire.is_cut = False

    results = wire.scan(wire.urls, outage)
    assert [(len(each.pages), each.summary.failures) for each in results] == [(6, 0)] * 12
    assert all("site" in host for host in wire.looked_up)


def test_a_list_that_starts_offline_waits_too(web, quick_inquiry, monkeypatch):
    monkeypatch.setattr(outages, "MANY_FROM_THE_START", 4)
    wire = Wire(web, 6)
    wire.is_cut = True

    async def outage(crawler):
        await until(lambda: crawler.is_waiting)
        wire.is_cut = False

    assert [len(each.pages) for each in wire.scan(wire.urls, outage)] == [6] * 6


@pytest.mark.parametrize("alive", [0, 3])
def test_a_list_of_mostly_dead_domains_finishes(web, quick_inquiry, alive):
    wire = Wire(web, alive)
    results = wire.scan([*wire.urls, *(f"dead{number}.test" for number in range(40))], at_once=20)
    assert [len(each.pages) for each in results[:alive]] == [6] * alive
    assert {each.stop.verdict for each in results[alive:]} == {"unreachable"}


def test_the_wait_ends_if_the_servers_never_come_back(web, quick_inquiry, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_WAIT", 0.2)
    wire = Wire(web, 10)

    async def for_good(crawler):
        await until(lambda: wire.servers[4].log)
        wire.is_cut = True

    assert wire.scan(wire.urls, for_good)[-1].stop.remedies[0] == "try_again"


def test_one_site_carries_on_after_the_machine_has_slept(web, quick_inquiry, monkeypatch):
    wire, real_time = Wire(web, 1), time.time

    async def sleep(crawler):
        await until(lambda: len(wire.servers[0].log) > 3)
        wire.is_cut = True
        monkeypatch.setattr(outages.time, "time", lambda: real_time() + 3600)
        await until(lambda: crawler.is_waiting)
        wire.is_cut = False

    (result,) = wire.scan(wire.urls, sleep)
    assert (len(result.pages), result.summary.failures) == (6, 0)


def test_a_stall_of_the_whole_machine_is_not_the_sites_time(web, monkeypatch):
    monkeypatch.setattr(outages, "SLEEP_SECONDS", 0.8)
    monkeypatch.setattr(outages, "BEAT_SECONDS", 0.1)
    server = web(blog(3))
    server.routes["/sitemap.xml"] = lambda _: time.sleep(0.1) or blog(3)["/sitemap.xml"]

    async def stall():
        await until(lambda: "/sitemap.xml" in server.paths)
        time.sleep(1.1)  # noqa: ASYNC251

    async def both(crawler):
        scan = read_site(crawler, server.url, site_seconds=1, request_seconds=1)
        return (await asyncio.gather(scan, stall()))[0]

    assert len(with_crawler(both).pages) == 3


@pytest.mark.parametrize(
    "failure", [Answer("junk", headers=[("Content-Encoding", "gzip")]), Answer(status=408)]
)
@pytest.mark.parametrize("lasts", [False, True])
def test_a_damaged_reply_is_passing_trouble_too(web, failure, lasts):
    routes = blog(3)
    flaky = failure if lasts else in_turn(failure, routes["/sitemap.xml"])
    result = crawl(web(routes | {"/sitemap.xml": flaky}).url)
    assert (len(result.pages), result.summary.incomplete) == (0 if lasts else 3, lasts)


def test_a_lost_index_page_is_noticed_after_a_lost_post_at_the_same_path(web):
    server = web(
        {
            "/": linking("/?p=1", "/a"),
            "/?p=1": Answer(status=500),
            "/a": linking("/?paged=2"),
            "/?paged=2": Answer(status=500),
        }
    )
    assert all(crawl(server.url, seed=seed).summary.incomplete for seed in range(4))
