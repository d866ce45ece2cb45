from itertools import pairwise

import pytest
from crawling import Answer, blog, crawl, hang_up, in_turn, posts, redirect
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.crawl.http import client
from sitelens.core.crawl.http.reply import Reply
from sitelens.core.crawl.style_sheets import MAX_SHEETS, linked_sheets
from sitelens.core.crawl.urls import normalise

THREE = ["/a.css", "/b.css", "/c.css"]


def css(text):
    return Answer(text, type="text/css")


def styled(*links, pages=3):
    head = "".join(f'<link rel="stylesheet" href="{link}">' for link in links)
    return blog(pages) | dict.fromkeys(posts(pages), head)


def texts(result):
    return {tuple(text for _, text in page.sheets) for page in result.pages}


def test_sheets_come_with_each_page_and_are_fetched_once(web):
    head = """<link rel="stylesheet" href="/theme.css?v=1"><link rel=stylesheet href="/gone.css">
    <link rel="stylesheet" media="print" href="/print.css">
    <link rel="stylesheet" media="print" onload="this.media='all'" href="/late.css">"""
    theme = "@import url('parts/base.css'); a {}"
    sheets = {"/theme.css": css(theme), "/parts/base.css": css("b {}"), "/late.css": css("é {}")}
    server = web(blog(3) | dict.fromkeys(posts(3), head) | sheets)
    result = crawl(server.url)
    assert (texts(result), result.summary.failures) == ({("b {}", theme, "é {}")}, 0)
    assert sum(".css" in path for path in server.paths) == 4


def test_imports_are_followed_through_redirects_and_loops(web):
    first, second = "@IMPORT 'b.css' layer(x);", "@import '/a.css'; @import 'c.css';"
    sheets = {"/v2/a.css": css(first), "/v2/b.css": css(second), "/v2/c.css": css("c {}")}
    server = web(styled("/a.css") | {"/a.css": redirect("/v2/a.css")} | sheets)
    assert texts(crawl(server.url)) == {("c {}", second, first)}


def test_no_folders_name_keeps_a_sheet_from_being_fetched(web):
    links = ["/wp-includes/a.css", "/fonts/b.css"]
    server = web(styled(*links) | dict.fromkeys(links, css("a {}")))
    assert texts(crawl(server.url)) == {("a {}", "a {}")}


def test_another_hosts_sheets_are_fetched_under_its_rules_and_retried(web):
    flaky = in_turn(Answer(status=500), css("a {}"))
    cdn = web({"/robots.txt": "User-agent: *\nDisallow: /b", "/a.css": flaky, "*": css("b {}")})
    result = crawl(web(styled(f"{cdn.url}/b.css", f"{cdn.url}/a.css")).url)
    assert (texts(result), cdn.paths) == ({("a {}",)}, ["/robots.txt", "/a.css", "/a.css"])
    assert not any("Referer" in request.headers for request in cdn.log)


@pytest.mark.parametrize(
    ("more", "is_noted"),
    [
        ({"/robots.txt": "User-agent: *\nDisallow: /a.css"}, True),
        ({"/a.css": Answer(status=403)}, True),
        ({"/a.css": Answer(status=404)}, False),
        ({}, False),
    ],
)
def test_a_sheet_that_is_kept_from_crawlers_is_noted(web, more, is_noted):
    result = crawl(web(styled("/a.css") | {"/a.css": css("a {}")} | more).url)
    assert any("/a.css is closed to crawlers" in note for note in result.summary.notes) == is_noted


def test_another_host_that_is_down_is_given_up_and_is_no_failure(web):
    cdn = web({"*": hang_up})
    result = crawl(web(styled(*(cdn.url + path for path in THREE))).url)
    assert (len(result.pages), result.summary.failures) == (3, 0)
    assert cdn.paths == ["/robots.txt"] * 2


def test_a_sheet_cannot_lead_to_a_closed_address(web):
    closed = web({"*": css("a {}")}, address="127.0.0.2")
    assert (texts(crawl(web(styled(f"{closed.url}/a.css")).url)), closed.connections) == ({()}, 0)


def test_a_private_site_is_scanned_without_asking_a_public_host(web, monkeypatch):
    monkeypatch.setattr(client, "is_public", lambda address: str(address) == "127.0.0.2")
    cdn = web({"*": css("a {}")}, address="127.0.0.2")
    result = crawl(web(styled(f"{cdn.url}/a.css")).url, allow_private=("127.0.0.0/8",))
    assert (texts(result), cdn.connections) == ({()}, 0)


@pytest.mark.parametrize(("robots", "delay"), [("User-agent: *\nCrawl-delay: 0.05", 0), ("", 0.05)])
def test_sheets_keep_the_delay_as_pages_do(web, robots, delay):
    server = web(styled(*THREE) | dict.fromkeys(THREE, css("a {}")) | {"/robots.txt": robots})
    crawl(server.url, want=1, delay=delay)
    assert min(later.at - earlier.at for earlier, later in pairwise(server.log[-4:])) >= 0.05


def test_an_import_that_never_ends_is_passed_over():
    html = "<style>@import a" + " " * 3000 + "b; @import 'c';</style>"
    page = Reply("https://a.test/", 200, {}, html.encode())
    assert linked_sheets(page) == ["https://a.test/c"]


def test_endless_sheets_are_cut_off(web):
    def page(request):
        return "".join(f'<link rel=stylesheet href="/s?{request.path}{n}">' for n in range(500))

    server = web(blog() | dict.fromkeys(posts(20), page) | {"/s": css("a {}")})
    assert len(crawl(server.url).pages) == 20
    assert sum(path.startswith("/s?") for path in server.paths) == MAX_SHEETS


PIECES = [
    *"<link <style> <base rel=stylesheet href= @import url( ) ; > //a.test".split(),
    " ",
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join).map(str.encode))
def test_any_bytes_give_only_web_addresses(data):
    sheets = linked_sheets(Reply("https://a.test/", 200, {}, data))
    assert [normalise(url) for url in sheets] == sheets
