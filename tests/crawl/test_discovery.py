import gzip
from collections import Counter
from contextlib import aclosing

import pytest
from crawling import (
    Answer,
    blog,
    crawl,
    index,
    linking,
    posts,
    redirect,
    settings,
    target,
    urlset,
    with_crawler,
)

from sitelens.core.crawl.urls import draw_order
from sitelens.core.filter.urls import url_rejection


def linked_blog():
    paths = list(posts(40))
    tags = {f"/tag/t{n}/": linking(*paths[n::4]) for n in range(4)}
    chained = {path: linking(f"{path}-more") for path in paths}
    front = linking(*paths[:2], *tags, "/privacy/", "/a.pdf", "mailto:a@a.test", "//b.test/post")
    return {"/": front, **tags, **chained, "*": lambda r: "more" if "more" in r.path else None}


def test_a_site_with_a_sitemap_costs_three_requests_more_than_its_pages(web):
    server = web(blog(50))
    result = crawl(server.url, want=20)
    assert server.paths == ["/robots.txt", "/", "/sitemap.xml", *result.paths]
    assert (result.summary.found_by, result.summary.urls_found) == (("sitemap",), 50)
    assert server.log[0].headers["User-Agent"].startswith("Sitelens/")


def test_the_order_depends_on_the_seed_and_not_on_the_sitemaps_order(web):
    one, other = web(blog(50)), web(blog(50) | {"/sitemap.xml": urlset(reversed(posts(50)))})
    first = crawl(one.url, want=20).paths
    assert crawl(other.url, want=20).paths == first
    assert crawl(one.url, want=20, seed=1).paths != first


@pytest.mark.parametrize(
    "path", ["/sitemap_index.xml", "/wp-sitemap.xml", "/sitemap.txt", "/sitemap.xml.gz", "/feed"]
)
def test_the_usual_paths_are_tried_past_soft_404s(web, path):
    server = web({"*": "<html>Sorry" + " " * 1000, path: urlset(posts(20)), **posts(20)})
    assert len(crawl(server.url).pages) == 20


def test_robots_may_name_a_packed_index_on_another_host(web):
    site = web(posts(20))
    listed = [site.url + path for path in posts(20)] + ["http://other.test/blog/post-0"]
    store = web({"/i": gzip.compress(index(["/1.gz"]).encode()), "/1.gz": urlset(listed)})
    site.routes["/robots.txt"] = f"Sitemap: {store.url}/i"
    assert sorted(crawl(site.url).paths) == sorted(posts(20))


def test_sitemaps_that_refer_to_themselves_are_read_once(web):
    routes = {
        "/sitemap.xml": index(["/sitemap.xml", "/again.xml", "/other.xml"]),
        "/again.xml": redirect("/sitemap.xml"),
        "/other.xml": index(["/sitemap.xml", "/other.xml", "/posts.xml"]),
        "/posts.xml": urlset(posts(20)),
    }
    server = web(blog() | routes)
    assert len(crawl(server.url).pages) == 20
    assert max(Counter(server.paths).values()) == 1


def test_endless_indexes_end(web):
    server = web({"/": "", "*": lambda r: index(f"{r.path}{n}" for n in range(10))})
    assert not crawl(server.url).pages
    assert len(server.paths) <= 62


def test_a_million_urls_are_sampled_across_sitemaps_without_reading_them_all(web):
    def answer(request):
        _, kind, *rest = request.path.split("/")
        if kind == "year":
            return index(f"/month/{rest[0]}-{n}" for n in range(100))
        return urlset(posts(1000, f"/p/{rest[0]}")) if kind == "month" else "page"

    server = web({"/sitemap.xml": index(f"/year/{n}" for n in range(10)), "/": "", "*": answer})
    result = crawl(server.url, want=40)
    assert len({path.split("/")[2].split("-")[0] for path in result.paths}) >= 9
    assert sum(path.startswith("/month") for path in server.paths) == 10


def test_a_small_sitemap_gets_a_small_share(web):
    files = {"/a.xml": urlset(posts(3000, "/a")), "/b.xml": urlset(posts(300, "/b"))}
    server = web({"/sitemap.xml": index(files), **files, "*": "page", "/": ""})
    assert 3 <= sum(path.startswith("/b/") for path in crawl(server.url, want=100).paths) <= 18


def test_tag_and_product_sitemaps_wait_until_the_posts_run_out(web):
    files = [f"/post_tag-sitemap{n}.xml" for n in range(100)] + ["/post-sitemap.xml"]
    server = web(blog() | {"/sitemap.xml": index(files), "/post-sitemap.xml": urlset(posts(20))})
    assert len(crawl(server.url, want=20).pages) == 20
    assert not any("tag" in path for path in server.paths)


def test_translations_are_drawn_last(web):
    pages = posts(5, "/de") | posts(5, "/pt-BR") | posts(5, "/en-US")
    server = web({"/": "", "/sitemap.xml": urlset(pages), **pages})
    drawn = crawl(server.url).paths
    assert (set(drawn[:5]), set(drawn)) == (set(posts(5, "/en-US")), set(pages))


def test_spellings_of_one_page_count_once(web):
    server = web({"/": "", "/blog/a": "a", "/blog/b?id=1": "1", "/blog/b?id=2": "2"})
    spellings = ["/blog/a", "/blog/a#top", "/blog/a?utm_source=x&fbclid=1", "/blog/./a", "/old"]
    server.routes["/old"] = redirect("/blog/a")
    server.routes["/sitemap.xml"] = urlset([*spellings, "/blog/b?id=1", "/blog/b?gclid=5&id=2"])
    assert sorted(crawl(server.url).paths) == ["/blog/a", "/blog/b?id=1", "/blog/b?id=2"]
    assert server.paths.count("/blog/a") == 1


def test_ruled_out_addresses_are_reported_up_to_a_limit_and_never_requested(web):
    listed = [*posts(200), *posts(500, "/tag"), *posts(500, "/secret")]
    robots = "User-agent: *\nDisallow: /secret"
    server = web(blog(200) | {"/sitemap.xml": urlset(listed), "/robots.txt": robots})
    result = crawl(server.url, want=20)
    assert len(result.rejections) == 100
    assert {why.reason for why in result.rejections.values()} == {"url", "robots"}
    assert len(server.paths) == 23


def test_without_a_sitemap_links_are_followed_through_tag_pages(web):
    server = web(linked_blog())
    result = crawl(server.url)
    assert len(result.pages) == 80
    assert result.summary.found_by == ("links",)
    assert not {"/privacy/", "/a.pdf"} & set(server.paths)


def test_one_large_section_does_not_fill_a_sample_found_by_links(web):
    folders = ["/de", "/fr", "/es", "/pt", "/tag/a", "/tag/b"]
    hubs = {folder: linking(*posts(90, folder.replace("/tag", ""))) for folder in folders}
    server = web({"/": linking(*hubs), **hubs, "*": lambda r: "page" if "post" in r.path else None})
    assert {path.split("/")[1] for path in crawl(server.url, want=20).paths} == {"a", "b"}


def test_a_sitemap_that_leaves_out_the_posts_is_made_up_by_links(web):
    server = web(linked_blog() | {"/sitemap.xml": urlset(["/about-more"])})
    assert len(crawl(server.url).pages) == 81


def test_an_advertised_feed_is_read(web):
    items = "".join(f"<item><link>{path}</link></item>" for path in posts(20))
    front = '<link rel="alternate" type="application/rss+xml" href="/latest">'
    server = web({"/": front, "/latest": f"<rss><channel>{items}</channel></rss>", **posts(20)})
    result = crawl(server.url)
    assert (len(result.pages), result.summary.found_by) == (20, ("feed",))


def test_an_endless_calendar_ends_and_does_not_crowd_out_the_articles(web):
    articles = {f"/about-{'x' * n}": "article" for n in range(1, 21)}

    def month(request):
        number = int(request.path.partition("=")[2])
        return linking(*(f"/events?day={number + step}" for step in range(-30, 31)))

    server = web({"/": linking("/events?day=5000", *articles), "/events": month, **articles})
    result = crawl(server.url)
    assert len(result.pages) == 120
    assert set(articles) <= set(result.paths[:45])


def test_what_is_not_html_is_not_read(web):
    server = web(blog() | {"/blog/post-1": Answer("%PDF", type="application/pdf")})
    assert crawl(server.url).reason("post-1") == "not_html"


def test_a_resumed_scan_draws_the_same_pages_and_asks_only_for_new_ones(web):
    server = web(linked_blog())
    whole = crawl(server.url).pages
    stored = {page.url: page for page in whole[:30]}
    server.log.clear()

    async def resume(crawler):
        drawn = []
        site = await crawler.open(target(server.url), settings(), skip=url_rejection)
        async with aclosing(site):
            async for candidate in site.candidates():
                if candidate.url in stored:
                    site.remember(stored[candidate.url])
                else:
                    await site.fetch(candidate)
                drawn += [] if candidate.rejection else [candidate.url]
        return drawn

    assert with_crawler(resume) == [page.url for page in whole]
    assert not {server.url + path for path in server.paths} & stored.keys()


def test_a_sitemap_of_dead_pages_gives_way_to_the_sites_links(web):
    stale = urlset(posts(500, "/gone"))
    server = web({"/": linking(*posts(20)), "/sitemap.xml": stale, **posts(20)})
    assert len(crawl(server.url, want=20).pages) == 20
    assert sum("/gone" in path for path in server.paths) == 10


@pytest.mark.parametrize(("status", "incomplete"), [(500, True), (404, False)])
def test_a_sitemap_that_fails_is_reported(web, status, incomplete):
    server = web({"/": linking(*posts(3)), "/sitemap.xml": Answer(status=status), **posts(3)})
    summary = crawl(server.url).summary
    assert summary.incomplete == ("may be missing" in "".join(summary.notes)) == incomplete


def test_since_skips_what_the_sitemap_dates_earlier_even_if_it_is_linked(web):
    days = {"/old": "2020-01-01", "/new": "2025-06-01T08:00:00Z", "/undated": ""}
    entries = (
        f"<url><lastmod>{day}</lastmod><loc>{path}</loc></url>" for path, day in days.items()
    )
    sitemap = f"<urlset>{''.join(entries)}</urlset>"
    server = web({"/": linking(*days), "/sitemap.xml": sitemap, **dict.fromkeys(days, "Text")})
    result = crawl(server.url, since="2025-06-01")
    assert sorted(result.paths) == ["/new", "/undated"]
    assert "before 2025-06-01" in result.summary.notes[0]


def test_the_main_language_is_that_of_the_front_page(web):
    pages = posts(5, "/en") | posts(5, "/de")
    server = web({"/": '<html lang="de-AT">', "/sitemap.xml": urlset(pages), **pages})
    assert set(crawl(server.url, want=5).paths) == set(posts(5, "/de"))


def test_a_long_sitemap_is_drawn_in_one_order_to_its_end(web):
    listed = list(posts(300))
    server = web({"/": "", "/sitemap.xml": urlset(listed), "*": "page"})
    result = crawl(server.url)
    assert result.paths == sorted(listed, key=lambda path: draw_order(path, 0))
    assert result.summary.urls_found == 300
