import pytest
from crawling import Answer, blog, crawl, hang_up, posts, redirect
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.crawl import site_files
from sitelens.core.crawl.http.reply import Reply

ADS = """# Our sellers
Google.com, PUB-123, DIRECT, f08c47fec0942fa0
google.com,pub-123,direct # again
openx.com, 5, RESELLER
#old.com, 9, DIRECT
ownerdomain=a.test
 exchange.example ,\t77 , Direct
"""
SELLERS = ("google.com, pub-123", "exchange.example, 77")


def css(text):
    return Answer(text, type="text/css")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_ads_txt_gives_its_direct_lines_however_it_was_saved(encoding, line_end):
    saved = ADS.partition("\n")[2].replace("\n", line_end).encode(encoding)
    assert site_files.parse_sellers(saved) == SELLERS


def test_ads_txt_is_asked_for_once_after_the_pages(web):
    server = web(blog() | {"/ads.txt": Answer(ADS, type="text/plain")})
    assert crawl(server.url, want=3, finish=True).summary.sellers == SELLERS
    assert server.paths.index("/ads.txt") == len(server.paths) - 1


@pytest.mark.parametrize(
    "routes",
    [
        {"/ads.txt": hang_up},
        {"/ads.txt": Answer(ADS, 500)},
        {"/ads.txt": Answer(status=429, headers=[("Retry-After", "100")])},
        {"/ads.txt": redirect("http://manager.test/ads.txt")},
        {"/ads.txt": ADS, "/robots.txt": "User-agent: *\nDisallow: /ads"},
    ],
)
def test_trouble_with_ads_txt_is_no_failure(web, routes):
    summary = crawl(web(blog() | routes).url, want=3, finish=True).summary
    assert (summary.sellers, summary.failures, summary.notes) == ((), 0, ())


def test_the_sites_own_sheets_come_with_each_page_and_are_fetched_once(web):
    other = web({"*": css("p {}")})
    head = f"""<link rel="stylesheet" href="/theme.css?v=1"><link rel=stylesheet href="/gone.css">
    <link rel="stylesheet" media="print" href="/print.css"><link rel=stylesheet href={other.url}/a>
    <link rel="stylesheet" media="print" onload="this.media='all'" href="/late.css">"""
    theme = "@import url('parts/base.css'); a {}"
    sheets = {"/theme.css": css(theme), "/parts/base.css": css("b {}"), "/late.css": css("é {}")}
    server = web(blog(3) | dict.fromkeys(posts(3), head) | sheets)
    result = crawl(server.url)
    assert {tuple(text for _, text in page.sheets) for page in result.pages} == {
        ("b {}", theme, "é {}")
    }
    assert sum(".css" in path for path in server.paths) == 4
    assert (other.log, result.summary.failures) == ([], 0)


def test_an_import_that_never_ends_is_passed_over():
    html = "<style>@import a" + " " * 3000 + "b; @import 'c';</style>"
    page = Reply("https://a.test/", 200, {}, html.encode())
    assert site_files.linked_sheets(page) == ["https://a.test/c"]


def test_endless_sheets_are_cut_off(web):
    def page(request):
        return "".join(f'<link rel=stylesheet href="/s?{request.path}{n}">' for n in range(500))

    server = web(blog() | dict.fromkeys(posts(20), page) | {"/s": css("a {}")})
    assert len(crawl(server.url).pages) == 20
    assert sum(path.startswith("/s?") for path in server.paths) == site_files.MAX_SHEETS


PIECES = [
    *"<link <style> <base rel=stylesheet href= @import url( ) ; > , a.com direct".split(),
    " ",
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join).map(str.encode))
def test_any_bytes_give_only_the_sites_own_sheets_and_whole_sellers(data):
    sheets = site_files.linked_sheets(Reply("https://a.test/", 200, {}, data))
    assert all("a.test/" in url for url in sheets)
    assert all(seller.count(",") == 1 for seller in site_files.parse_sellers(data))
