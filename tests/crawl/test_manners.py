import asyncio
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from crawling import Answer, blog, crawl, posts, read_site, redirect, with_crawler

from sitelens.core.crawl.http.pacing import retry_after

DENY_ALL = "User-agent: *\nDisallow: /\n"


def gaps(server):
    return [later.at - earlier.at for earlier, later in pairwise(server.log)]


@pytest.mark.parametrize(
    "robots",
    [
        DENY_ALL,
        "\ufeff" + DENY_ALL,
        DENY_ALL.replace("\n", "\r"),
        "User-agent: *\nAllow: /\n\nUser-agent: SiteLens/0.1\nDisallow: /",
        "# padding\n" * 50_000 + DENY_ALL + "# padding\n" * 50_000,
        Answer(status=500),
        Answer(status=429),
    ],
    ids=["plain", "bom", "cr", "by name", "long", "500", "429"],
)
def test_a_site_that_forbids_crawling_is_blocked_and_asked_nothing_else(web, robots):
    server = web(blog() | {"/robots.txt": robots})
    stop = crawl(server.url).stop
    assert stop.verdict == "blocked"
    assert "robots.txt" in stop.reason
    assert set(server.paths) == {"/robots.txt"}


@pytest.mark.parametrize(
    "robots",
    [
        Answer(DENY_ALL, 403),
        Answer(DENY_ALL, 401),
        redirect("/robots.txt"),
        "User-agent: pages\nUser-agent: site\nUser-agent: sitelens-news\nDisallow: /",
        DENY_ALL + "Allow: /blog/\nAllow: /sitemap.xml$",
        "User-agent: *\nCrawl-delay: nan",
        "User-agent: *\nCrawl-delay: -5",
    ],
)
def test_a_site_that_does_not_is_read(web, robots):
    assert len(crawl(web(blog() | {"/robots.txt": robots}).url).pages) == 20


def test_rules_fetched_through_redirects_bind_the_first_host(web):
    other = web({f"/{n}": redirect(f"/{n + 1}") for n in range(4)} | {"/4": DENY_ALL})
    server = web(blog() | {"/robots.txt": redirect(f"{other.url}/0")})
    assert crawl(server.url).stop.verdict == "blocked"


def test_a_redirect_does_not_lead_to_a_forbidden_path(web):
    robots = "User-agent: *\nDisallow: /secret"
    server = web(blog() | {"/robots.txt": robots, "/blog/post-1": redirect("/x/../secret")})
    assert crawl(server.url).reason("post-1") == "robots"
    assert not any("secret" in path for path in server.paths)


def test_crawl_delay_is_kept(web):
    server = web(blog() | {"/robots.txt": "User-agent: *\nCrawl-delay: 0.1"})
    result = crawl(server.url, want=2)
    assert min(gaps(server)) >= 0.1
    assert "0.1 s" in result.summary.notes[0]


def test_a_crawl_delay_too_long_to_finish_is_reported_at_once(web):
    server = web(blog() | {"/robots.txt": "User-agent: *\nCrawl-delay: 86400"})
    stop = crawl(server.url).stop
    assert (stop.verdict, server.paths) == ("blocked", ["/robots.txt"])
    assert "86400 s" in stop.reason


def test_scans_of_one_host_share_its_queue(web):
    server = web(blog())

    async def together(crawler):
        hosts = ["a.test", "www.a.test", "a.test"]
        scans = [read_site(crawler, server.named(host), want=2, delay=0.03) for host in hosts]
        return await asyncio.gather(*scans)

    results = with_crawler(together, {"a.test": "127.0.0.1", "www.a.test": "127.0.0.1"})
    assert [len(result.pages) for result in results] == [2, 2, 2]
    assert min(gaps(server)) >= 0.03


def test_retry_after_is_waited_out(web):
    answers = iter([Answer(status=429, headers=[("Retry-After", "1")]), "the page"])
    server = web(blog(1) | {"/blog/post-0": lambda _: next(answers)})
    assert crawl(server.url, want=1).pages[0].body == b"the page"
    assert gaps(server)[-1] >= 1


def test_retry_after_may_be_a_date_or_nonsense():
    assert retry_after(formatdate(time.time() + 500, usegmt=True)) == pytest.approx(500, abs=60)
    assert retry_after("Thu, 01 Jan 1970 00:00:00 GMT") == 0
    assert {retry_after(header) for header in ("", "-1", "nan", "soon", "²")} == {None}


def test_a_long_retry_after_ends_this_scan_and_holds_off_the_next(web):
    server = web(blog() | {"/": Answer(status=503, headers=[("Retry-After", "7200")])})

    async def twice(crawler):
        return [await read_site(crawler, server.url) for _ in range(2)]

    assert [result.stop.verdict for result in with_crawler(twice)] == ["blocked", "blocked"]
    assert server.paths == ["/robots.txt", "/"]


def test_without_retry_after_the_pause_doubles_and_then_the_site_is_left(web):
    server = web(blog() | dict.fromkeys(posts(20), Answer(status=429)))
    assert "slow_down" in crawl(server.url).stop.remedies
    assert len(server.paths) == 6
    assert gaps(server)[-2] >= 0.02
    assert gaps(server)[-1] >= 0.04


CAPTCHA = '<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=%2F">'
WALLS = [
    ("Cloudflare", Answer("", 403, headers=[("cf-mitigated", "challenge")])),
    ("Cloudflare", Answer("<title>Just a moment...</title><script>_cf_chl_opt={}</script>", 503)),
    ("Anubis", Answer('<script id="anubis_challenge">{}</script><p>Making sure…</p>')),
    ("Akamai", Answer("<h1>Access Denied</h1>", 403, headers=[("Server", "AkamaiGHost")])),
    ("Sucuri", Answer("<script>var sucuri_cloudproxy_js=''</script>", 307)),
    ("AWS WAF", Answer("", 202, headers=[("x-amzn-waf-action", "challenge")])),
    ("SiteGround", Answer(CAPTCHA, 202, headers=[("sg-captcha", "challenge")])),
    ("SiteGround", Answer(CAPTCHA)),
    ("Imunify360", Answer("<title>One moment, please...</title><script>fetch('/c')</script>")),
    ("Imperva", Answer('<script src="/_Incapsula_Resource?SWJIYLWA=1"></script><body></body>')),
    ("Vercel", Answer("Checkpoint", 429, headers=[("x-vercel-mitigated", "challenge")])),
    ("Imunify360", Answer("<title lang=en>\n  One moment,  please&hellip;</title>")),
    ("Imperva", Answer("<title>Pardon Our Interruption</title>")),
    ("DataDome", Answer('<script src="https://ct.captcha-delivery.com/c.js"></script>', 403)),
    ("HUMAN", Answer('<div id="px-captcha"></div>', 403)),
    ("DDoS-Guard", Answer("<title>DDoS-Guard</title>", 403)),
    ("Wordfence", Answer("<em>Generated by Wordfence at Mon, 4 Jan 2027</em>", 503)),
    ("F5", Answer("The requested URL was rejected. Please consult with your administrator.")),
    ("Fastly", Answer("<title>Client Challenge</title>")),
    ("LiteSpeed", Answer("<title>Bot Verification</title>")),
    ("unknown make", Answer("<title>Checking your browser before accessing a.test</title>")),
    ("unknown make", Answer("<title>Are you a robot?</title><script>fetch('/c')</script>")),
]


@pytest.mark.parametrize(("maker", "wall"), WALLS)
def test_a_bot_wall_is_named_and_not_pressed(web, maker, wall):
    server = web({"*": wall})
    stop = crawl(server.url).stop
    assert stop.verdict == "blocked"
    assert maker in stop.reason
    assert set(server.paths) <= {"/robots.txt", "/"}
    assert len(server.paths) <= 2


def test_a_wall_in_front_of_the_posts_ends_the_scan_unscored(web):
    server = web(blog() | dict.fromkeys(posts(20), WALLS[2][1]))
    result = crawl(server.url)
    assert (result.stop.verdict, result.pages, len(server.paths)) == ("blocked", [], 6)


def test_a_site_that_refuses_everything_is_blocked(web):
    stop = crawl(web({"*": Answer("No", 403)}).url).stop
    assert stop.verdict == "blocked"
    assert "403" in stop.reason


def test_ordinary_pages_behind_cloudflare_or_about_walls_are_read(web):
    script = '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'
    essay = "<p>It sets _cf_chl_opt, and says this domain is for sale.</p>" * 50
    behind = Answer(script, headers=[("Server", "cloudflare"), ("cf-ray", "1")])
    guarded = '<script src="/app.js"></script><script src="/_Incapsula_Resource?a"></script>'
    server = web(
        blog()
        | {"/blog/post-3": "<title>Just a moment of calm</title>"}
        | {"/blog/post-2": guarded, "/": essay, "/blog/post-0": essay, "/blog/post-1": behind}
    )
    assert len(crawl(server.url).pages) == 20


@pytest.mark.parametrize(
    "page",
    [
        '<script>window.location.href="/lander"</script>',
        '<script src="/adsense/domains/caf.js"></script>',
        "<h1>This domain is for sale</h1><a href='/offer'>Make an offer</a>",
        "<h1>Coming soon</h1>",
        redirect("https://www.hugedomains.com/domain_profile.cfm"),
    ],
)
def test_a_parked_domain_is_reported(web, page):
    routes = {"/": page} if isinstance(page, Answer) else {"*": page}
    stop = crawl(web(routes).url).stop
    assert stop.verdict == "unreachable"
    assert stop.remedies == ("earlier_date",)
