import asyncio
import gzip
import json
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import brotli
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
    redirect,
    with_crawler,
)

from sitelens.core.crawl.archives import commoncrawl, wayback
from sitelens.core.crawl.http import guard

SITE = "http://blog.example.org"
CDX = "/cdx/search/cdx"
MEMENTO = ("Memento-Datetime", "Tue, 01 Jun 2021 12:00:00 GMT")
EXCLUDED = "org.archive.util.io.RuntimeIOException: AdministrativeAccessControlException: Blocked"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    for module, name in [
        (wayback, "INDEX_DELAY"),
        (wayback, "REPLAY_DELAY"),
        (commoncrawl, "DELAY"),
    ]:
        monkeypatch.setattr(module, name, 0)
    for module, name in [
        (wayback, "INDEX"),
        (wayback, "SPARE_INDEX"),
        (wayback, "REPLAY"),
        (commoncrawl, "TERMS"),
    ]:
        terms = replace(getattr(module, name), back_off=0, pause_if_refused=0.05)
        monkeypatch.setattr(module, name, terms)


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda address: address.is_loopback)


def terms(request):
    return parse_qs(urlsplit(request.path).query)


def wayback_routes(site=SITE):
    def cdx(request):
        asked = terms(request)
        rows = [["20210601120000", site + path] for path in posts(20)]
        if "matchType" not in asked:
            rows = [row for row in rows if row[1] == asked["url"][0]]
        inside = asked.get("from", ["0"])[0] <= "20210601" <= asked["to"][0]
        return json.dumps([["timestamp", "original"], *rows] if inside else [])

    page = brotli.compress(b"<p>As it was</p>")
    return {CDX: cdx, "*": Answer(page, headers=[MEMENTO, ("Content-Encoding", "br")])}


def from_wayback(archive, **options):
    return crawl(SITE, source="wayback", wayback_url=archive.url, **options)


def live_with_archive(site, archive, host="blog.example.org", **options):
    names = {host: "127.0.0.1"}
    return crawl(
        site.named(host), names=names, wayback_url=archive.url, ask_archive=True, **options
    )


def test_with_no_sitemap_the_archive_names_pages_that_are_then_read_live(web, loopback_is_public):
    site = web({"/": linking("/blog/post-0"), **posts(20)})
    rows = [["20260101000000", site.named("www.blog.example.org") + path] for path in posts(20)]
    archive = web({CDX: json.dumps([["timestamp", "original"], *rows, [], ["resume-key"]])})
    result = live_with_archive(site, archive)
    assert (len(result.pages), result.summary.found_by) == (20, ("links", "wayback"))
    (asked,) = map(terms, archive.log)
    assert (asked["matchType"], asked["limit"]) == (["host"], ["2000"])
    assert asked["filter"] == ["statuscode:200", "mimetype:text/html"]
    assert asked["from"] < asked["to"]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "[]",
        "<html>Temporarily offline",
        Answer(EXCLUDED, 403),
        Answer(status=429),
        Answer(status=504),
    ],
)
def test_the_archives_failure_never_fails_a_scan(web, loopback_is_public, answer):
    archive = web({CDX: answer})
    result = live_with_archive(web({"/": linking(*posts(20)), **posts(20)}), archive)
    assert len(result.pages) == 20
    assert archive.log


def test_the_archive_is_not_asked_by_default_or_when_there_are_pages_enough(
    web, loopback_is_public
):
    archive = web({})
    assert live_with_archive(web(blog(20)), archive, want=5).pages
    site = web({"/": linking(*posts(2)), **posts(2)})
    names = {"blog.example.org": "127.0.0.1"}
    assert crawl(site.named("blog.example.org"), names=names, wayback_url=archive.url).pages
    assert not archive.log


@pytest.mark.parametrize("host", ["127.0.0.1", "wiki", "wiki.corp", "wiki.example.org"])
@pytest.mark.parametrize("source", ["live", "wayback", "commoncrawl"])
def test_no_archive_hears_of_a_private_host(web, host, source):
    site, archive = web({"/": linking(*posts(2)), **posts(2)}), web({})
    urls = {"wayback_url": archive.url, "commoncrawl_index_url": archive.url}
    result = crawl(
        site.named(host), names={host: "127.0.0.1"}, source=source, ask_archive=True, **urls
    )
    assert len(result.pages) == 2 if source == "live" else "public host" in result.stop.reason
    assert not archive.log


def test_a_dead_site_is_read_from_wayback_within_the_index_rate(web, monkeypatch):
    monkeypatch.setattr(wayback, "INDEX_DELAY", 0.2)
    archive = web(wayback_routes())
    result = from_wayback(archive)
    assert sorted(page.url for page in result.pages) == sorted(SITE + path for path in posts(20))
    assert result.pages[0].body == b"<p>As it was</p>"
    assert f"/web/20210601120000id_/{SITE}/blog/post-0" in archive.paths
    assert "2021-06-01" in result.summary.notes[0]
    assert archive.log[1].at - archive.log[0].at >= 0.2


def test_before_leaves_out_that_day_and_later(web):
    archive = web(wayback_routes())
    assert len(from_wayback(archive, before="2021-06-02").pages) == 20
    assert "earlier_date" in from_wayback(archive, before="2021-06-01").stop.remedies


def test_only_true_captures_from_before_the_date_count(web):
    replay = f"/web/20210601120000id_/{SITE}/blog/post-"
    later = ("Memento-Datetime", "Mon, 01 Jan 2024 00:00:00 GMT")
    odd = {
        f"{replay}0": "This URL has been excluded from the Wayback Machine.",
        f"{replay}1": redirect("/later"),
        "/later": Answer("Rewritten", headers=[later]),
        f"{replay}2": redirect(f"{SITE}/blog/post-2"),
        f"{replay}3": Answer("This domain is for sale", headers=[MEMENTO]),
        f"{replay}4": redirect("/web/20210601120000id_/http://other.example.org/post"),
        f"{replay}5": redirect(f"/web/20210501000000id_/{SITE}/blog/post-5"),
    }
    result = from_wayback(web(wayback_routes() | odd), before="2022-11-30")
    reasons = [result.reason(f"post-{n}") for n in range(5)]
    assert reasons == ["not_archived", "not_archived", "not_archived", "parked", "off_site"]
    assert len(result.pages) == 15


def test_hand_picked_pages_come_from_the_archive_too(web):
    result = from_wayback(web(wayback_routes()), pages=[f"{SITE}/blog/post-3", f"{SITE}/new"])
    assert (result.paths, result.reason("/new")) == (["/blog/post-3"], "not_archived")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("[]", "holds no page"),
        (Answer(EXCLUDED, 403), "excluded"),
        (Answer("", 403, headers=[("X-Archive-Wayback-Runtime-Error", EXCLUDED)]), "excluded"),
        (Answer(status=504), "status 504"),
        (Answer(status=429, headers=[("Retry-After", "3600")]), "wait"),
    ],
)
def test_wayback_as_the_source_says_why_it_has_nothing(web, answer, said):
    stop = from_wayback(web({CDX: answer})).stop
    assert stop.verdict == "unreachable"
    assert said in stop.reason


def warc(body, header=""):
    head = f"WARC/1.0\r\nWARC-Type: response\r\n{header}\r\nHTTP/1.1 200 OK\r\n"
    http = "Content-Type: text/html; charset=UTF-8\r\nX-Crawler-Content-Encoding: gzip\r\n\r\n"
    return gzip.compress(f"{head}{http}{body}\r\n\r\n".encode())


@pytest.fixture
def common_crawl(web):
    """Crawls of 2024 and 2021 hold the site. That of 2023 doesn't."""
    server, file = web({}), b""
    crawls = []
    for year in (2024, 2023, 2021):
        api = f"/CC-MAIN-{year}-10-index"
        dates = {"from": f"{year}-03-01T00:00:00", "to": f"{year}-03-14T00:00:00"}
        crawls.append({"id": f"CC-MAIN-{year}-10", "cdx-api": server.url + api, **dates})
        rows = []
        for number, path in enumerate(posts(20) if year != 2023 else ()):
            record = warc(f"In\r\n\r\n{year}", "" if number else "WARC-Truncated: length\r\n")
            place = {"filename": "crawl-data/1.warc.gz", "offset": len(file), "length": len(record)}
            row = {"url": SITE + path, "timestamp": f"{year}0305000000", "status": 200, **place}
            rows.append(json.dumps({name: str(value) for name, value in row.items()}))
            file += record
        server.routes[api] = "\n".join(rows) or Answer('{"message": "No Captures found"}', 404)

    def part(request):
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        return Answer(file[first : last + 1], 206, "application/octet-stream")

    server.routes |= {"/collinfo.json": json.dumps(crawls), "/crawl-data/1.warc.gz": part}
    return server


def from_common_crawl(server, **options):
    urls = {"commoncrawl_index_url": server.url, "commoncrawl_data_url": server.url}
    return crawl(SITE, source="commoncrawl", **urls, **options)


@pytest.mark.parametrize(
    ("before", "year"), [("", b"2024"), ("2024-03-05", b"2021"), ("2022-11-30", b"2021")]
)
def test_common_crawl_gives_the_newest_whole_copy_before_the_date(common_crawl, before, year):
    result = from_common_crawl(common_crawl, before=before)
    assert [page.body for page in result.pages] == [b"In\r\n\r\n" + year] * 19
    assert result.reason("post-0") == "too_large"
    asked = terms(common_crawl.log[1])
    assert asked["url"] == ["blog.example.org/*"]
    assert asked["filter"] == ["=status:200", "=mime:text/html"]


@pytest.mark.parametrize(
    ("path", "answer", "said"),
    [
        ("/collinfo.json", "<html>", "can't be read"),
        ("/collinfo.json", "[]", "holds no page"),
        ("/collinfo.json", Answer(status=502), "status 502"),
        ("/CC-MAIN-2024-10-index", Answer(status=503), "status 503"),
        ("/crawl-data/1.warc.gz", Answer(warc("another site's page")), "status 200"),
    ],
)
def test_common_crawl_says_why_it_has_nothing(common_crawl, path, answer, said):
    common_crawl.routes[path] = answer
    result = from_common_crawl(common_crawl)
    assert said in result.stop.reason
    assert not result.pages


def test_a_domains_last_years_are_read_before_its_earlier_ones(web):
    rows = [["20210601120000", SITE + path] for path in posts(20)]
    rows += [["20120601120000", SITE + path] for path in posts(60, "/old-owner")]
    archive = web(wayback_routes() | {CDX: json.dumps([["timestamp", "original"], *rows])})
    paths = from_wayback(archive).paths
    assert (set(paths[:20]), len(paths)) == (set(posts(20)), 80)


def test_all_scans_share_one_connection_to_wayback(web):
    moved = {
        f"/web/20210601120000id_/{SITE}/blog/post-0": Answer(
            "Moved", 302, headers=[("Location", "/a")]
        )
    }
    archive = web(wayback_routes() | moved)

    async def three(crawler):
        def scan():
            return read_site(crawler, SITE, source="wayback", wayback_url=archive.url)

        return [*await asyncio.gather(scan(), scan()), await scan()]

    assert [len(result.pages) for result in with_crawler(three)] == [20] * 3
    assert archive.connections == 1


def test_the_index_is_tried_again_and_given_longer_than_a_page(web):
    routes = wayback_routes()
    slow = lambda request: time.sleep(0.7) or routes[CDX](request)  # noqa: E731
    index = in_turn(Answer(status=504), hang_up, Answer(status=429), slow, routes[CDX])
    archive = web(routes | {CDX: index})
    result = from_wayback(archive, request_seconds=0.6, want=1)
    assert (len(result.pages), result.summary.incomplete) == (1, False)
    assert archive.log[3].at - archive.log[2].at >= 0.05
    assert sum(CDX in path for path in archive.paths) == 5


@pytest.mark.parametrize("failure", [hang_up, Answer(status=504)])
def test_wayback_keeps_its_captures_when_a_later_query_fails(web, failure):
    rows = [["20260101000000", SITE + path] for path in posts(20)]
    index = in_turn(json.dumps([["timestamp", "original"], *rows]), failure)
    result = from_wayback(web(wayback_routes() | {CDX: index}))
    assert (len(result.pages), result.summary.incomplete) == (20, True)


@pytest.mark.parametrize("failure", [hang_up, Answer(status=503)])
def test_so_does_common_crawl(common_crawl, failure):
    common_crawl.routes["/CC-MAIN-2023-10-index"] = failure
    result = from_common_crawl(common_crawl)
    assert (len(result.pages), result.summary.incomplete) == (19, True)
    assert "2024-10-index?url=" in result.summary.captures[result.pages[0].url]


def test_a_pages_link_is_to_the_capture_that_the_archive_really_sent(web):
    earlier = Answer("Text", headers=[("Memento-Datetime", "Sat, 01 May 2021 00:00:07 GMT")])
    archive = web(wayback_routes() | {f"/web/20210601120000id_/{SITE}/blog/post-0": earlier})
    links = from_wayback(archive).summary.captures
    assert links[f"{SITE}/blog/post-0"] == f"{archive.url}/web/20210501000007/{SITE}/blog/post-0"
    assert links[f"{SITE}/blog/post-1"] == f"{archive.url}/web/20210601120000/{SITE}/blog/post-1"


def test_a_capture_comes_with_the_style_sheets_that_the_archive_has(web):
    links = ["/a.css", "/lost.css", "https://cdn.example.org/b.css"]
    page = Answer("".join(f"<link rel=stylesheet href={to}>" for to in links), headers=[MEMENTO])
    replay, sheet = "/web/20210601120000id_/", Answer("a {}", type="text/css", headers=[MEMENTO])
    kept = [SITE + links[0], links[2]]
    sheets = {replay + url: sheet for url in kept} | {replay + SITE + links[1]: Answer(status=404)}
    archive = web(wayback_routes() | {"*": page} | sheets)
    result = from_wayback(archive, want=2)
    assert [[url for url, _ in page.sheets] for page in result.pages] == [kept] * 2
    assert (sum(".css" in path for path in archive.paths), result.summary.failures) == (3, 0)
