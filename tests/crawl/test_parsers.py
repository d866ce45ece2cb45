import gzip
import json
from contextlib import suppress
from xml.sax.saxutils import escape

import pytest
from crawling import index, urlset
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from sitelens.core.crawl.archives import commoncrawl, wayback
from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.crawl.links import PageLinks
from sitelens.core.crawl.sitemaps import MAX_ENTRIES, parse_sitemap
from sitelens.core.crawl.urls import normalise, page_key
from sitelens.core.records.target import site_key

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
A, B = "https://a.test/x?p=1&copy=2", "https://a.test/é"
PLAIN = urlset([escape(A), B])


@pytest.mark.parametrize(
    "file",
    [
        PLAIN,
        '\ufeff\n\n<?xml version="1.0" encoding="UTF-8"?><!-- made by a plugin -->' + PLAIN,
        "<b>Warning</b>: headers already sent" + PLAIN + "<script>junk",
        PLAIN.replace("<urlset>", '<urlset xmlns="urn:wrong">'),
        PLAIN.replace("<", "<s:").replace("<s:/", "</s:"),
        PLAIN.replace("</loc>", "</loc><image:image><image:loc>/i</image:loc></image:image>"),
        PLAIN.removesuffix("</url></urlset>"),
        urlset([A, B]),
        urlset([f"\n <![CDATA[{A}]]> ", "https://a.test/&#233;"]),
        gzip.compress(gzip.compress(PLAIN.encode())) + b"junk",
        PLAIN.replace("<loc>", "").replace("</loc>", ""),
        PLAIN.replace("<url>", "").replace("</url>", ""),
        f"<rss><item><guid>{A}</guid></item><item><guid isPermaLink='false'>/7</guid></item>"
        f"<item><guid>/?p=8</guid><link>{B}</link></item></rss>",
        f"<feed><entry><id>{A}</id></entry><entry><id>tag:a,1</id></entry><entry><link href='/r'/>"
        f"<feedburner:origLink>{B}</feedburner:origLink></entry></feed>",
        f"\ufeff{A}\r\n\r\n{B}\r\n",
        f"<rss><channel><link>/</link><item><link>{A}</link></item><item><link>{B}</link></item>",
        f'<feed><link href="/"/><entry><link href="{escape(A)}"/><link rel="edit" href="/e"/>'
        f'</entry><entry><link rel="alternate" href="{B}"/></entry></feed>',
    ],
)
def test_a_broken_sitemap_reads_like_a_clean_one(file):
    assert parse_sitemap(file if isinstance(file, bytes) else file.encode()).pages == [A, B]


@pytest.mark.parametrize(
    "file",
    [
        "<sitemapindex><sitemap>/a</sitemap><sitemap><lastmod/></sitemap><sitemap/></sitemapindex>",
        "<sitemapindex><sitemap> /a <lastmod>2025-01-01</lastmod></sitemap></sitemapindex>",
        "<sitemapindex><url><loc>/a</loc></url></sitemapindex>",
        "<sitemapindex><loc>/a</loc></sitemapindex>",
        "<urlset><sitemap><loc>/a</loc></sitemap></urlset>",
    ],
)
def test_a_broken_index_reads_like_a_clean_one(file):
    sitemap = parse_sitemap(file.encode())
    assert (sitemap.children, sitemap.pages) == (["/a"], [])


def test_an_html_page_or_damaged_gzip_is_no_sitemap():
    assert not parse_sitemap(b"\x1f\x8b damaged").pages
    assert not parse_sitemap(f"<html><body>\n{A}\n<url><loc>{B}</loc></url>".encode()).pages


def test_an_external_entity_is_not_read(tmp_path):
    (tmp_path / "secret").write_text("leaked")
    doctype = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    assert parse_sitemap((doctype + urlset(["/&x;"])).encode()).pages == ["/&x;"]


def test_dates_are_counted_by_day_and_entries_are_capped():
    dates = ["2025-03-01", " 2025-03-01T10:00:00+00:00", "2025-13-45", "yesterday"]
    entries = "".join(f"<url><loc>/a</loc><lastmod>{day}</lastmod></url>" for day in dates)
    assert parse_sitemap(f"<urlset>{entries}</urlset>".encode()).days == {"2025-03-01": 2}
    assert len(parse_sitemap(urlset(range(MAX_ENTRIES + 9)).encode()).pages) == MAX_ENTRIES


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=20).map("".join)


links = st.lists(st.text("ab/?=&;#<>é€\"'", max_size=12).map("https://a.test/".__add__))
markup = soup(*"<urlset> <url> </url> <loc> </loc> <![CDATA[ ]]> <!-- & &#0; <a href=".split())
addresses = soup("http://", "//", "a.test", "/", "..", "%2e", "?", "#", "@", ":", "[::1]", "\r\n")
json_values = st.recursive(
    st.none() | st.floats() | st.sampled_from(["timestamp", "original", "20210601120000", A, "7"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["url", "timestamp", "filename", "offset", "length", "from", "cdx-api"]
            ),
            inner,
        )
    ),
    max_leaves=12,
)


@seeded
@given(links, st.booleans())
def test_a_sitemap_gives_back_the_links_put_in(listed, packed):
    pages, children = (kind(map(escape, listed)).encode() for kind in (urlset, index))
    assert parse_sitemap(gzip.compress(pages) if packed else pages).pages == listed
    assert parse_sitemap(children).children == listed


@seeded
@given(markup)
def test_any_markup_can_be_read(text):
    data = f"<urlset>{text}".encode()
    assert all(parse_sitemap(data).pages + PageLinks(data).links)


@pytest.mark.parametrize(
    ("link", "url"),
    [
        ("../b c#top", "https://a.test/b%20c"),
        ("HTTP://User:pw@WWW.A.test.:80", "http://www.a.test/"),
        ("//bücher.test/ü?q=é", "https://xn--bcher-kva.test/%C3%BC?q=%C3%A9"),
        ("https://a.test/x/%2E%2e/y", "https://a.test/y"),
        ("/a\r\nHost: b", "https://a.test/aHost:%20b"),
        ("http://[0::1]:8700", "http://[::1]:8700/"),
        ("javascript:alert(1)", None),
        ("http://a.test:70000/", None),
        ("http://a b/", None),
        ("/" + "x" * 2000, None),
    ],
)
def test_links_are_normalised(link, url):
    assert normalise(link, "https://a.test/dir/page") == url


@seeded
@given(soup("a.test", "A", "/", "/b", ".", "..", "~", "-", ":80", "é").map("https://a".__add__))
def test_a_plain_address_comes_out_as_it_would_the_long_way(link):
    assert normalise(link) == normalise(f" {link}")


@seeded
@given(addresses)
def test_a_normal_url_is_stable_and_means_the_same_to_the_http_client(link):
    if url := normalise(link, "https://a.test/dir/"):
        assert normalise(url) == url
        assert url.isascii() and url.isprintable() and " " not in url
        assert site_key(url).strip("[").startswith(URL(url, encoded=True).raw_host)
        tracked = url + ("&" if "?" in url else "?") + "utm_source=x"
        assert page_key(tracked) == page_key(url)


@seeded
@given(json_values.map(lambda value: json.dumps(value).encode()) | st.binary())
def test_an_archives_reply_gives_sound_addresses_or_a_named_failure(data):
    found = [capture.url for capture in commoncrawl.parse_index(data)]
    found += [capture.url for capture in wayback.parse_pywb_index(data)]
    with suppress(FetchError):
        found += [capture.url for capture in wayback.parse_index(data)]
    with suppress(FetchError):
        found += commoncrawl.parse_crawls(data, "2030")
    assert all(normalise(url) == url for url in found)


@seeded
@given(links)
def test_the_archives_indexes_give_back_their_rows(listed):
    stamp, expected = "20210601120000", [normalise(link) for link in listed]
    table = json.dumps([["timestamp", "original"], *([stamp, link] for link in listed)])
    place = {"timestamp": stamp, "filename": "a/b.warc.gz", "offset": "0", "length": "9"}
    lines = "\n".join(json.dumps({"url": link, **place}) for link in listed)
    assert [found.url for found in wayback.parse_index(table.encode())] == expected
    assert [found.url for found in commoncrawl.parse_index(lines.encode())] == expected


@seeded
@given(soup("\r\n", "\r\n\r\n", "Content-Type: x").map(str.encode))
def test_a_warc_record_gives_back_its_body(body):
    record = b"WARC/1.0\r\n\r\nHTTP/1.1 200 OK\r\ncontent-type: text/html\r\n\r\n%b\r\n\r\n" % body
    page = commoncrawl.parse_record(A, gzip.compress(record))
    assert (page.body, page.content_type) == (body, "text/html")
