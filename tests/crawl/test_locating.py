import ssl

import pytest
import trustme
from crawling import Answer, blog, crawl, hang_up, linking, posts, redirect, urlset

from sitelens.core.crawl.locate import addresses_to_try
from sitelens.core.records.target import platform_scope, site_key


@pytest.mark.parametrize(
    ("url", "scheme_given", "tried"),
    [
        ("https://a.test/", False, "https://a https://www.a http://a http://www.a"),
        ("https://www.a.test/", False, "https://www.a https://a http://www.a http://a"),
        ("https://a.test/", True, "https://a https://www.a"),
        ("http://a.test/", True, "http://a http://www.a https://a https://www.a"),
    ],
)
def test_https_comes_first_and_is_never_downgraded_if_typed(url, scheme_given, tried):
    assert addresses_to_try(url, scheme_given) == [f"{each}.test/" for each in tried.split()]


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://www.a.test/post", "a.test"),
        ("https://a.test:443/", "a.test"),
        ("http://[::1]:8700/", "[::1]:8700"),
        ("https://medium.com/@ann/a-post-1f", "medium.com/@ann"),
        ("https://medium.com/", "medium.com"),
        ("https://sites.google.com/view/ann/home", "sites.google.com/view/ann"),
    ],
)
def test_a_site_has_one_name_and_a_writer_on_a_platform_is_a_site(url, key):
    assert site_key(url, platform_scope(url)) == key


def test_a_bare_domain_falls_back_to_http_and_www(web):
    server = web(blog())
    result = crawl(f"a.test:{server.port}", names={"www.a.test": "127.0.0.1"})
    assert len(result.pages) == 20
    assert result.summary.url == server.named("www.a.test") + "/"
    assert not result.summary.notes


@pytest.mark.parametrize(
    "move", [redirect, lambda to: f'<meta http-equiv="Refresh" content="0; URL={to}">']
)
def test_a_move_is_followed_and_the_new_host_gets_the_verdict(web, move):
    new = web(blog())
    old = web({"*": move(new.named("new.test") + "/")})
    result = crawl(old.named("old.test"), names={"old.test": "127.0.0.1", "new.test": "127.0.0.1"})
    assert (result.summary.host, len(result.pages)) == ("new.test", 20)
    assert "old.test" in result.summary.notes[0]
    assert "/robots.txt" in new.paths


def test_a_scope_keeps_to_its_path(web):
    pages = posts(3, "/@ann") | posts(3, "/@annette") | {"/@ann/away": redirect("/@annette/post-0")}
    listed = [*pages, "/@ann/%2e%2e/@annette/post-1"]
    server = web({"/@ann": linking(), "/sitemap.xml": urlset(listed), **pages})
    result = crawl(f"{server.url}/@ann/post-1", scope="/@ann")
    assert sorted(result.paths) == ["/@ann", *posts(3, "/@ann")]
    assert result.summary.site.endswith("/@ann")
    assert result.reason("/away") == "off_site"
    assert [path for path in server.paths if "annette" in path] == ["/@annette/post-0"]


def test_hand_picked_pages_are_the_only_ones_read(web):
    server = web(blog() | {"/robots.txt": "User-agent: *\nDisallow: /blog/post-2"})
    result = crawl(server.url, pages=[f"{server.url}/blog/post-{n}" for n in (7, 2, 3)])
    assert server.paths == ["/robots.txt", "/blog/post-7", "/blog/post-3"]
    assert result.reason("post-2") == "robots"


def test_a_name_that_does_not_resolve_is_unreachable():
    stop = crawl("gone.test").stop
    assert stop.verdict == "unreachable"
    assert "Check the spelling" in stop.reason


def test_three_connection_errors_end_a_site(web):
    dead = web({"*": hang_up})
    dying = web({"/robots.txt": "", "/": "", "/sitemap.xml": urlset(posts(20)), "*": hang_up})
    assert crawl(dead.url).stop.verdict == crawl(dying.url).stop.verdict == "unreachable"
    assert len(dead.paths) == 3
    assert len({path for path in dying.paths if "post" in path}) == 3


def test_a_few_broken_pages_do_not(web):
    server = web(blog() | {"/blog/post-1": hang_up, "/blog/post-2": Answer(status=500)})
    assert len(crawl(server.url).pages) == 18


def test_a_site_with_no_page_at_all_says_what_it_answered(web):
    stop = crawl(web({}).url).stop
    assert stop.verdict == "unreachable"
    assert "status 404" in stop.reason


def test_tls_is_verified_against_the_name(web):
    authority = trustme.CA()
    served, trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("a.test").configure_cert(served)
    authority.configure_trust(trusting)
    server = web(blog(), tls=served)
    names = {"a.test": "127.0.0.1", "b.test": "127.0.0.1"}

    untrusted = crawl(f"https://a.test:{server.port}", names=names)
    misnamed = crawl(f"b.test:{server.port}", names=names, tls=trusting)
    assert "lacks the root" in untrusted.stop.reason
    assert "certificate is not valid" in misnamed.stop.reason
    assert not server.log
    assert len(crawl(f"a.test:{server.port}", names=names, tls=trusting).pages) == 20


def test_a_refresh_for_browsers_without_scripts_is_no_move(web):
    plea = web({"*": "Please turn JavaScript on."})
    refresh = f'<noscript><meta http-equiv="refresh" content="0;url={plea.url}/"></noscript>'
    assert len(crawl(web(blog() | {"/": refresh}).url).pages) == 20
    assert not plea.log


def test_a_bare_domain_that_answers_404_gives_way_to_www(web):
    routes = blog()
    server = web({"*": lambda r: routes.get(r.path) if "www." in r.headers["Host"] else None})
    names = dict.fromkeys(["a.test", "www.a.test"], "127.0.0.1")
    assert len(crawl(server.named("a.test"), names=names).pages) == 20


def test_a_renamed_path_is_followed_and_a_closed_one_is_not(web):
    news = posts(3, "/news")
    moves = {"/blog": redirect("/news/"), "/closed": redirect("/")}
    server = web({"/": linking(*news), "/news/": linking(*news), **news, **moves})
    assert crawl(f"{server.url}/blog", scope="/blog").summary.site.endswith("/news")
    assert not crawl(f"{server.url}/closed", scope="/closed").pages


def test_one_broken_link_does_not_make_a_small_site_unreachable(web):
    assert crawl(web({"/": linking("/old-page")}).url).stop is None
