import gzip
import threading
import time
import zlib
from functools import cache
from itertools import chain, repeat

import brotli
import psutil
import pytest
import zstandard
from crawling import Answer, blog, crawl, posts, redirect, urlset

from sitelens.core.crawl import robots

MEGABYTE = bytes(2**20)


@pytest.fixture(autouse=True)
def within_300_mb_of_idle(request):
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    yield
    done.set()
    assert max(sizes) - sizes[0] < 300e6


@cache
def gzip_bomb():
    """A gigabyte of zeros. After a full flush every further block is the same."""
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + block * 1023


@cache
def brotli_bomb():
    packer = brotli.Compressor(quality=1)
    return b"".join(packer.process(MEGABYTE) for _ in range(400)) + packer.finish()


def packed(body, encoding):
    return Answer(body, headers=[("Content-Encoding", encoding)])


def drip(_):
    return Answer(time.sleep(0.1) or b"x" for _ in range(600))


def endless_headers(request):
    request.wfile.write(b"HTTP/1.1 200 OK\r\n")
    while True:
        request.wfile.write(b"X-More: " + b"x" * 1000 + b"\r\n")


HOSTILE = {
    "gzip bomb": (lambda _: packed(gzip_bomb(), "gzip"), "too_large"),
    "bomb in a bomb": (lambda _: packed(gzip.compress(gzip_bomb()), "gzip, gzip"), "too_large"),
    "brotli bomb": (lambda _: packed(brotli_bomb(), "br"), "too_large"),
    "zstd bomb": (lambda _: packed(zstandard.compress(MEGABYTE) * 1000, "zstd"), "too_large"),
    "many layers": (packed(b"", "gzip," * 50), "bad_encoding"),
    "damaged": (packed(b"plain", "gzip"), "bad_encoding"),
    "unknown packing": (packed(b"\x1f\x9d", "compress"), "bad_encoding"),
    "endless body": (lambda _: Answer(repeat(MEGABYTE)), "too_large"),
    "endless error": (lambda _: Answer(repeat(MEGABYTE), 404), "http_error"),
    "endless headers": (endless_headers, "connection"),
    "endless redirect body": (
        lambda _: Answer(repeat(MEGABYTE), 302, headers=[("Location", "/missing")]),
        "http_error",
    ),
    "redirect loop": (redirect("/blog/post-0"), "redirect"),
    "endless redirects": (lambda request: redirect(request.path + "?x"), "redirect"),
    "redirect to a file": (redirect("file:///nowhere"), "redirect"),
    "redirect to nonsense": (redirect("http://[x:99999/"), "redirect"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_page_is_dropped_and_the_rest_are_read(web, case):
    answer, reason = HOSTILE[case]
    result = crawl(web(blog(3) | {"/blog/post-0": answer}).url)
    assert (result.reason("post-0"), len(result.pages)) == (reason, 2)


@pytest.mark.parametrize(
    "answer",
    [
        packed(gzip.compress(b"text") + b"junk", "GZIP"),
        packed(zlib.compress(b"text"), "deflate"),
        packed(zlib.compress(b"text", wbits=-15), "deflate"),
        packed(zstandard.compress(b"te") + zstandard.compress(b"xt"), "zstd"),
        packed(b"text", "none"),
        Answer(brotli.compress(b"text"), headers=[("Content-Encoding", e) for e in ("br", "")]),
    ],
)
def test_an_honestly_packed_page_is_unpacked(web, answer):
    assert crawl(web(blog(1) | {"/blog/post-0": answer}).url).pages[0].body == b"text"


def test_a_drip_times_out_though_each_byte_comes_in_time(web):
    server = web({"/blog/post-0": drip})
    stop = crawl(server.url, pages=[f"{server.url}/blog/post-0"], request_seconds=1).stop
    assert stop.verdict == "unreachable"
    assert "within 1 s" in stop.reason


def test_a_slow_site_ends_at_the_site_limit(web):
    server = web(blog() | dict.fromkeys(posts(20), lambda _: time.sleep(0.1) or "slow"))
    result = crawl(server.url, site_seconds=0.5)
    assert len(result.pages) <= 5
    assert result.stop.remedies == ("more_time",)


ENTITIES = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
START = urlset(posts(3)).removesuffix("</urlset>").encode()
SITEMAPS = {
    "entity bomb": f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{ENTITIES}]>'.encode()
    + START
    + b"<url><loc>&e11;</loc></url></urlset>",
    "gzip bomb": lambda _: gzip.compress(gzip.compress(START + b" " * 60 * 2**20, 1)),
    "endless": lambda _: Answer(chain([START], repeat(b" " * 2**20))),
    "endless comment": lambda _: Answer(chain([START, b"<!--"], repeat(b"&" * 2**20))),
    "endless nesting": lambda _: Answer(chain([START], repeat(b"<a>" * 2**18))),
}


@pytest.mark.parametrize("case", SITEMAPS)
def test_a_hostile_sitemap_yields_what_came_before_the_trap(web, case):
    result = crawl(web(blog(3) | {"/sitemap.xml": SITEMAPS[case]}).url)
    assert sorted(result.paths) == sorted(posts(3))


def test_a_bomb_as_robots_or_sitemap_is_only_an_empty_file(web):
    bombs = {"/robots.txt": packed(gzip_bomb(), "gzip"), "/sitemap.xml": gzip_bomb()}
    server = web(blog() | bombs | {"/sitemap_index.xml": urlset(posts(20))})
    assert len(crawl(server.url).pages) == 20


def test_robots_txt_cannot_multiply_its_rules_or_match_for_ever(web, monkeypatch):
    agents = "".join(f"User-agent: a{n}\n" for n in range(6000))
    rules = "".join(f"Disallow: /*{n}*z\n" for n in range(6000))
    server = web(blog(5) | {"/robots.txt": f"{agents}User-agent: *\n{rules}"})
    assert len(crawl(server.url).pages) == 5
    monkeypatch.setattr(robots, "MAX_MATCHING_SECONDS", 0.0)
    assert "too many rules" in crawl(server.url).stop.reason
