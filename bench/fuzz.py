"""Fuzz one of the crawler's parsers with atheris (`pip install atheris`).

    python bench/fuzz.py sitemap -max_total_time=600

The parsers are sitemap, url and archive. Further arguments go to libFuzzer.
"""

import gzip
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sitelens", "urllib.parse", "idna"]):
    from sitelens.core.crawl.archives import commoncrawl, wayback
    from sitelens.core.crawl.http.reply import FetchError, Reply
    from sitelens.core.crawl.links import PageLinks
    from sitelens.core.crawl.robots import parse_rules
    from sitelens.core.crawl.sitemaps import parse_sitemap
    from sitelens.core.crawl.urls import draw_order, in_scope, normalise, page_key, untracked
    from sitelens.core.records.target import platform_scope, site_key

from yarl import URL

BASE = "https://a.test/dir/page"


def check_link(link: str) -> None:
    draw_order(link, 0)
    if url := normalise(link, BASE):
        assert normalise(url) == url
        assert url.isascii() and url.isprintable() and " " not in url
        assert (URL(url, encoded=True).raw_host or "?") in url.split("/")[2]
        assert page_key(untracked(url)) == page_key(url)
        assert in_scope(url, "")
        site_key(url, platform_scope(url))


def sitemap(data: bytes) -> None:
    found, page = parse_sitemap(data), PageLinks(data)
    for link in found.pages + found.children + page.links:
        check_link(link)
    rules = parse_rules(Reply(BASE, 200, {}, data))
    rules.allow(BASE)
    assert rules.delay >= 0


def url(data: bytes) -> None:
    check_link(data.decode(errors="surrogateescape"))


def archive(data: bytes) -> None:
    for capture in commoncrawl.parse_index(data):
        assert normalise(f"{BASE}/{capture.record[0]}") == f"{BASE}/{capture.record[0]}"
        check_link(capture.url)
    for capture in wayback.parse_pywb_index(data):
        check_link(capture.url)
    with suppress(FetchError):
        for capture in wayback.parse_index(data):
            check_link(capture.url)
    with suppress(FetchError):
        commoncrawl.parse_crawls(data, "2030")
    with suppress(FetchError):
        commoncrawl.parse_record(BASE, data)


URLSET = b"<urlset><url><loc>/a?b&amp;c&#233;</loc><lastmod>2025-01-01</lastmod></url></urlset>"
WARC = b"WARC/1.0\r\nWARC-Truncated: length\r\n\r\nHTTP/1.1 200 OK\r\nContent-Type: a\r\n\r\nb"
SEEDS = {
    sitemap: [
        URLSET,
        gzip.compress(URLSET),
        b"<s:sitemapindex xmlns:s='a'><sitemap><loc><![CDATA[/b]]></loc></sitemap><!-- -->",
        b"<rss><item><link>/c</link></item></rss>",
        b'<feed><entry><link rel="alternate" href="/d"/></entry></feed>',
        b"\xef\xbb\xbfhttps://a.test/e\r\nhttp://a.test/f",
        b'<base href="/"><meta http-equiv="refresh" content="0;url=/g"><a href="h"><script>',
        b"User-agent: *\nDisallow: /*a$\nCrawl-delay: 1\nRequest-rate: 1/5s\nSitemap: /i",
    ],
    url: [
        b"HTTP://u:p@www.A.test.:80/a/%2e%2e/index.html;b?utm_source=c&d#e",
        b"//[::ffff:1.2.3.4%25a]:1/",
        "https://bücher.test/é".encode(),
        b"https://medium.com/@a/../b",
    ],
    archive: [
        b'[["timestamp","original"],["20210601120000","http://a.test/"],[],["key"]]',
        b'{"url":"http://a.test/","timestamp":"20210601120000","filename":"a/b.gz",'
        b'"offset":"0","length":"9"}\n',
        b'[{"cdx-api":"http://a.test/index","from":"2021-03-01T00:00:00"}]',
        WARC,
        gzip.compress(WARC),
    ],
}

if __name__ == "__main__":
    parsers = {parser.__name__: parser for parser in SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in parsers:
        sys.exit(__doc__)
    parser = parsers[sys.argv[1]]
    corpus = Path(tempfile.mkdtemp(prefix="sitelens-fuzz-"))
    for number, seed in enumerate(SEEDS[parser]):
        (corpus / str(number)).write_bytes(seed)
    options = [str(corpus), "-timeout=10", "-print_final_stats=1", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *options], atheris.instrument_func(parser))
    atheris.Fuzz()
