"""Sites that a browser opens, however oddly they are served."""

import asyncio
import ssl
from ipaddress import ip_address

import pytest
import trustme
from crawling import Answer, blog, crawl, index, linking, posts, redirect, urlset

from sitelens.core.crawl.actions import changes_state
from sitelens.core.crawl.http.guard import Guard
from sitelens.core.crawl.links import refresh_target

NAMES = dict.fromkeys(["a.test", "old.test", "login.test", "consent.b.test"], "127.0.0.1")


def with_cookie(to):
    return Answer(status=302, headers=[("Location", to), ("Set-Cookie", "seen=1; Path=/")])


def test_a_cookie_redirect_is_followed_and_the_cookie_dies_with_the_scan(web):
    routes = blog()
    server = web(
        {"*": lambda r: routes.get(r.path) if r.headers["Cookie"] else with_cookie(r.path)}
    )
    assert [len(crawl(server.url).pages) for _ in range(2)] == [20, 20]
    assert sum("Cookie" not in request.headers for request in server.log) == 2


def test_a_bounce_through_a_login_host_is_judged_by_its_last_hop(web):
    site = web({})
    home = site.named("a.test")
    login = web({"/sso": lambda r: redirect(f"{home}/back?{r.path.partition('?')[2]}")})
    routes, bounced = blog(3), set()

    def bounce_once(request):
        if request.path in bounced or request.path.endswith((".txt", ".xml")):
            return routes.get(request.path)
        bounced.add(request.path)
        return redirect(f"{login.named('login.test')}/sso?{request.path}")

    site.routes |= {"*": bounce_once, "/back": lambda r: with_cookie(r.path.partition("?")[2])}
    result = crawl(home, names=NAMES)
    assert (result.summary.host, sorted(result.paths)) == ("a.test", sorted(posts(3)))


@pytest.mark.parametrize("robots", ["", "User-agent: *\nDisallow: /"])
@pytest.mark.parametrize("path", ["/", "/blog/"])
@pytest.mark.parametrize(("host", "kind"), [("consent.b.test", "consent"), ("login.test", "login")])
def test_a_consent_or_login_host_is_a_wall_and_no_move(web, host, kind, path, robots):
    gate = web({"/robots.txt": robots, "*": "<p>We value your privacy.</p>" * 200})
    away = redirect(f"{gate.named(host)}/?next=http%3A%2F%2Fa.test%2F")
    site = web(blog() | dict.fromkeys(["/"] if path == "/" else posts(20), away))
    stop = crawl(site.named("a.test"), names=NAMES).stop
    assert stop.verdict == "blocked"
    assert f"{kind} wall ({host}" in stop.reason


@pytest.mark.parametrize("pages", [["/"], posts(20)])
def test_so_is_a_consent_page_on_the_site_itself(web, pages):
    away = {path: redirect(f"/cookiewall/?to={path}") for path in pages}
    stop = crawl(web(blog() | away | {"/cookiewall/": "<p>We value your privacy.</p>"}).url).stop
    assert (stop.verdict, "consent wall" in stop.reason) == ("blocked", True)


def test_an_article_about_consent_is_not(web):
    moved = {"/blog/post-0": redirect("/ethics/consent/"), "/ethics/consent/": "Text"}
    assert crawl(web(blog(1) | moved).url).paths == ["/ethics/consent/"]


def test_a_sitemap_served_with_status_404_is_used(web):
    padded = urlset(posts(20)).replace("<url>", " " * 10_000 + "<url>")
    assert len(crawl(web(blog() | {"/sitemap.xml": Answer(padded, 404)}).url).pages) == 20


def test_sitemaps_that_name_an_old_host_are_used_and_that_host_is_left_alone(web):
    old = web({})
    was = old.named("old.test")
    maps = {
        "/robots.txt": f"Sitemap: {was}/all.xml",
        "/all.xml": index([f"{was}/posts.xml"]),
        "/posts.xml": urlset(was + path for path in posts(20)),
    }
    site = web({"/": "", **maps, **posts(20)})
    result = crawl(site.url, names=NAMES)
    assert (sorted(result.paths), old.log) == (sorted(posts(20)), [])
    assert "names old.test" in result.summary.notes[0]
    assert len(site.paths) == len(set(site.paths))


def test_a_sitemap_of_another_sites_pages_is_not(web):
    theirs = urlset("http://old.test" + path for path in posts(50, "/theirs"))
    site = web({"/": linking(*posts(3)), "/sitemap.xml": theirs, **posts(3)})
    result = crawl(site.url, names=NAMES)
    assert (len(result.pages), result.summary.notes) == (3, ())
    assert sum("theirs" in path for path in site.paths) == 3


@pytest.mark.parametrize(
    "content",
    ["0;url=/a", "0; URL='/a'", ' 10 , url = "/a"', "0;/a", "0.5; /a", ".1;url=/a", "0 url=/a"],
)
def test_every_legal_form_of_refresh(content):
    assert refresh_target(content) == "/a"
    assert refresh_target(content.strip()[0]) == ""


def test_a_page_that_only_refreshes_leads_to_the_page_meant(web):
    stubs = {
        "/blog/post-0": "<meta content='0;/new/a' http-equiv=REFRESH>",
        "/blog/post-1": Answer(headers=[("Refresh", "0; url=/new/b")]),
        "/blog/post-2": '<meta http-equiv="refresh" content="300;url=/blog/post-2">Live',
    }
    server = web(blog(3) | stubs | {"/new/a": "A", "/new/b": "B"})
    assert sorted(crawl(server.url).paths) == ["/blog/post-2", "/new/a", "/new/b"]
    assert server.paths.count("/blog/post-2") == 1


def test_html_with_no_content_type_is_html_and_other_files_are_not(web):
    untyped = {
        "/blog/post-0": Answer("\n<!DOCTYPE html><p>Text", type=""),
        "/blog/post-1": Answer("%PDF-1.4", type=""),
    }
    result = crawl(web(blog(2) | untyped).url)
    assert [page.content_type for page in result.pages] == ["text/html"]
    assert result.reason("post-1") == "not_html"


def test_odd_headers_lose_no_page(web):
    odd = {
        "/blog/post-0": Answer(status=301, headers=[("Location", "/moved")] * 2),
        "/blog/post-1": Answer("Text", headers=[("Content-Security-Policy", "a " * 10_000)]),
        "/blog/post-2": redirect("/café".encode().decode("latin-1")),
        "/blog/post-3": Answer("Text", type="text/html; charset=\xff"),
    }
    result = crawl(web(blog(4) | odd | {"/moved": "Text", "/caf%C3%A9": "Text"}).url)
    assert sorted(result.paths) == ["/blog/post-1", "/blog/post-3", "/caf%C3%A9", "/moved"]
    assert all(page.content_type.encode() for page in result.pages)


def test_the_systems_roots_are_trusted_and_an_incomplete_chain_is_named(web, monkeypatch, tmp_path):
    root = trustme.CA()
    root.cert_pem.write_to_path(tmp_path / "roots.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "roots.pem"))
    issued = root.create_child_ca().issue_cert("a.test")
    whole, leaf_only = (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) for _ in range(2))
    issued.configure_cert(whole)
    (tmp_path / "leaf.pem").write_bytes(
        issued.private_key_pem.bytes() + issued.cert_chain_pems[0].bytes()
    )
    leaf_only.load_cert_chain(tmp_path / "leaf.pem")
    good, bad = (
        crawl(f"https://a.test:{web(blog(3), tls=tls).port}", names=NAMES)
        for tls in (whole, leaf_only)
    )
    assert len(good.pages) == 3
    assert "leaves out an intermediate certificate" in bad.stop.reason


def test_ipv4_is_reached_behind_any_number_of_ipv6_addresses():
    async def resolver(host):
        return [*(f"fd00::{number}" for number in range(1, 9)), "127.0.0.1", "127.0.0.2"]

    tried = asyncio.run(Guard(resolver, ["fd00::/8", "127.0.0.0/8"], []).resolve("a.test", 80))
    assert [ip_address(each["host"]).version for each in tried] == [6, 4, 6, 4]


def test_with_no_outside_dns_the_proxy_resolves_public_names_only(web):
    proxy = web({"http://blog.example.org" + path: page for path, page in blog().items()})
    assert len(crawl("http://blog.example.org", proxy=proxy.url).pages) == 20
    proxy.log.clear()
    for inside in ("wiki", "wiki.corp", "127.0.0.2", "2130706434", "0x7f.2"):
        assert crawl(f"http://{inside}", proxy=proxy.url).stop
    assert not proxy.log


ACTIONS = """/shop/?add-to-cart=5 /?add_to_wishlist=5&_wpnonce=a /cart/?remove_item=a1
/cart/add?id=5 /cart/123:1 /checkout/cart/add/product/5/ /index.php?route=checkout/cart/add
/?action=yith-woocompare-add-product /wp-login.php?action=logout /logout /user/sign-out/
/posts/17/upvote /like/17 /vote.php?id=3 /?vote=up /unsubscribe/ /p?a=1&do=delete
/shop?wc-ajax=add_to_cart /index.php?title=A&action=watch /shop/?ADD%2DTO%2DCART=1
/cart.php?a=add&pid=1 /add-to-cart/blue-shoes /flag/flag/bookmarks/5?token=abc /?rate=5
/newsletter/confirm/9f8a7b6c5d4e3f2a1b /unsubscribe/abcdef123456 /?mylogout= /session/destroy
/?setCurrency=EUR /language/switch/de /forum/mark-read /wishlist/toggle/5 /posts/my-post/upvote
/Basket/AddItem?id=3 /?coupon_code=X /user/logout/confirm /?action=purge /cart?id=1;add=1
/?poll_vote=3 /add_cart.asp?id=3 /?Cart%5Badd%5D=1 /posts/5/rate/4 /vote/up/12
/Logout;jsessionid=1""".split()
ARTICLES = """/blog/how-to-add-to-cart /blog/how-to-unsubscribe /docs/sql/delete/ /2024/05/like/
/vote/why-it-matters /index.php?title=A&action=view /?p=5 /reviews/best-shopping-cart/
/report/2024 /blog/logout-best-practice /?address=3 /?do=article&id=4 /report/1234
/docs/change-language/ /docs/language/switch/ /api/session/destroy-all /?a=17 /?lang=en&p=5
/buy/refrigerators /vote/election-2024-results /docs/toggle/ /?mark=ford""".split()


def test_links_that_change_state_are_told_from_articles():
    found = [link for link in ACTIONS + ARTICLES if changes_state("https://a.test" + link)]
    assert found == ACTIONS


def test_no_link_redirect_or_listed_page_that_changes_state_is_requested(web):
    buttons = '<a rel=nofollow href="/x?qty=1">+</a> <a data-method=post href="/y">Go</a>'
    routes = {"/": linking(*ACTIONS, "/a", "/b") + buttons, "/a": "A", "/b": redirect(ACTIONS[0])}
    server = web(routes | {"/sitemap.xml": urlset(ACTIONS[:3])})
    assert crawl(server.url).paths == ["/a"]
    assert crawl(server.url, pages=[server.url + ACTIONS[0]]).reason("=5") == "changes_state"
    assert not {*ACTIONS, "/x?qty=1", "/y"} & set(server.paths)
