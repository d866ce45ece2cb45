import pytest
from crawling import Answer, blog, crawl, hang_up, redirect

from sitelens.core.crawl.ads_txt import parse_sellers

ADS = """# Our sellers
Google.com, PUB-123, DIRECT, f08c47fec0942fa0
google.com,pub-123,direct # again
openx.com, 5, RESELLER
#old.com, 9, DIRECT
ownerdomain=a.test
 exchange.example ,\t77 , Direct
"""
SELLERS = ("google.com, pub-123", "exchange.example, 77")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_ads_txt_gives_its_direct_lines_however_it_was_saved(encoding, line_end):
    saved = ADS.partition("\n")[2].replace("\n", line_end).encode(encoding)
    assert parse_sellers(saved) == SELLERS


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


def test_only_whole_lines_give_sellers():
    assert parse_sellers(b"a.com, direct\n, 5, direct\na.com, 5,\ndirect\n\xff\0") == ()
