import asyncio
from ipaddress import ip_address

import pytest
from crawling import (
    Answer,
    blog,
    crawl,
    index,
    linking,
    read_site,
    redirect,
    settings,
    target,
    with_crawler,
)

from sitelens.core.crawl.http.guard import Guard, is_public
from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.filter.urls import url_rejection

INSIDE = "127.0.0.2"  # The test settings allow only 127.0.0.1.


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 192.0.0.8
    255.255.255.255 :: ::1 fe80::1 fc00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:100.64.0.1
    ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1""".split(),
)
def test_addresses_that_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220::1", "64:ff9b::93.184.216.34"])
def test_addresses_that_are(address):
    assert is_public(ip_address(address))


@pytest.mark.parametrize("host", ["127.0.0.1", "[::ffff:127.0.0.1]", "inside.test"])
def test_a_private_address_is_refused_by_default(web, host):
    server = web(blog())
    stop = crawl(server.named(host), names={"inside.test": "127.0.0.1"}, allow_private=()).stop
    assert stop.remedies == ("allow_private",)
    assert server.connections == 0


def test_one_private_address_among_several_refuses_the_name(web):
    server = web(blog())
    stop = crawl(server.named("a.test"), names={"a.test": f"127.0.0.1 {INSIDE}"}).stop
    assert INSIDE in stop.reason
    assert server.connections == 0


def test_the_next_address_is_tried_when_one_is_down(web):
    names = {"a.test": f"{INSIDE} 127.0.0.1"}
    result = crawl(web(blog()).named("a.test"), names=names, allow_private=("127.0.0.0/8",))
    assert len(result.pages) == 20


def test_a_name_is_resolved_once(web):
    names = {"a.test": "127.0.0.1"}

    def rebind(request):
        names["a.test"] = INSIDE
        return Answer(headers=[("Connection", "close")])

    server = web(blog() | {"/robots.txt": rebind})
    assert len(crawl(server.named("a.test"), names=names).pages) == 20


LURES = {
    "front page": lambda to: {"/": redirect(to)},
    "meta refresh": lambda to: {"/": f'<meta http-equiv="refresh" content="0;url={to}">'},
    "page": lambda to: {"/blog/post-0": redirect(to)},
    "robots.txt": lambda to: {"/robots.txt": redirect(to)},
    "named sitemap": lambda to: {"/robots.txt": f"Sitemap: {to}"},
    "child sitemap": lambda to: {"/sitemap.xml": index([to])},
    "moved sitemap": lambda to: {"/sitemap.xml": redirect(to)},
    "feed": lambda to: {"/": f'<link type="application/rss+xml" href="{to}">'},
    "link": lambda to: {"/": linking(to)},
}


@pytest.mark.parametrize("lure", LURES)
@pytest.mark.parametrize("host", [INSIDE, "inside.test"])
def test_a_site_cannot_lead_us_to_a_private_address(web, lure, host):
    inside = web({"*": "secret"}, address=INSIDE)
    server = web(blog(1) | LURES[lure](inside.named(host) + "/page"))
    crawl(server.url, names={"inside.test": INSIDE})
    assert server.log
    assert inside.connections == 0


@pytest.mark.parametrize(
    ("hosts", "admitted"),
    [
        ("own public own", True),
        ("public archive", True),
        ("public own", False),
        ("unopened public own", False),
        ("both own", False),
        ("own public neighbour", False),
    ],
)
def test_a_public_site_cannot_lead_into_an_opened_range(hosts, admitted):
    public = "93.184.216.34"  # Vetted, never connected to.
    names = {"public": [public], "both": [public, INSIDE], "unopened": ["10.0.0.1"]}

    async def resolver(host):
        return names.get(host, [INSIDE])

    async def passes(host):
        try:
            return bool(await guard.vet(host))
        except FetchError:
            return False

    guard = Guard(resolver, ["127.0.0.0/8"], ["archive"])
    assert [asyncio.run(passes(host)) for host in hosts.split()][-1] == admitted


def test_one_jobs_open_connection_is_no_use_to_another(web):
    server = web(blog())

    async def both(crawler):
        allowed = await crawler.open(target(server.url), settings(), skip=url_rejection)
        server.log.clear()
        refused = await read_site(crawler, server.url, allow_private=())
        await allowed.aclose()
        return refused

    assert "private address" in with_crawler(both).stop.reason
    assert not server.log


def test_a_proxy_in_the_environment_is_ignored(web, monkeypatch):
    proxy = web({})
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    monkeypatch.delenv("no_proxy", raising=False)
    assert len(crawl(web(blog()).url).pages) == 20
    assert proxy.connections == 0


def test_our_own_proxy_setting_is_used_and_the_destination_is_still_vetted(web):
    site = web({})
    url = site.named("a.test")
    proxy = web({url + path: page for path, page in blog().items()}, address=INSIDE)
    address = proxy.url.replace("//", "//user:secret@")
    assert "private address" in crawl(url, names={"a.test": INSIDE}, proxy=address).stop.reason
    assert not proxy.log
    assert len(crawl(url, names={"a.test": "127.0.0.1"}, proxy=address).pages) == 20
    assert proxy.log[0].headers["Proxy-Authorization"] == "Basic dXNlcjpzZWNyZXQ="
    assert site.connections == 0
