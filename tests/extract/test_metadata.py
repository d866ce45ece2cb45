import pytest
from markup import TITLE, URL, blog, extracted, paragraphs, plain

from sitelens.core.records.page import Signals


@pytest.mark.parametrize(
    ("head", "dateline", "url", "expected"),
    [
        (
            '<meta property="article:published_time" content="2024-03-05T23:00:00Z">',
            "",
            URL,
            "2024-03-05",
        ),
        (
            '<script type="application/ld+json">{"datePublished": "2021-07-09"}</script>',
            "",
            URL,
            "2021-07-09",
        ),
        ("", '<p><time datetime="2019-11-02">Saturday</time></p>', URL, "2019-11-02"),
        ("", "<p>Posted on March 3rd, 2020 | Updated May 1, 2023</p>", URL, "2020-03-03"),
        ("", "<p>9 Sept. 2018</p>", URL, "2018-09-09"),
        ("", "", "https://example.test/2017/06/30/walls/", "2017-06-30"),
        ('<meta property="article:modified_time" content="2024-03-05">', "", URL, None),
        ('<meta name="date" content="2999-01-01">', "", URL, None),
        ("", "<p>Last updated: May 1, 2023</p>", URL, None),
        ("", "<p>The flood came on 8 May 2015.</p>", URL, None),
        ("", "<p>01/02/2024</p>", URL, None),
        ("", '<img src="/uploads/2020/01/02/a.jpg"><p>© 2023</p>', URL, None),
        ("", "", "https://example.test/2017/06/walls/", None),
        ("", "<p>2/24/2021</p>", URL, "2021-02-24"),
        ("", "<p>03.10.2021</p>", URL, "2021-10-03"),
        ("", "<p>5 de marzo de 2021</p>", URL, "2021-03-05"),
        ("", "<p>5. März 2021</p>", URL, "2021-03-05"),
        ("", "<p>1er juillet 2021</p>", URL, "2021-07-01"),
        ("", "<p>2021年3月5日</p>", URL, "2021-03-05"),
        ("", "<p>2021년 3월 5일</p>", URL, "2021-03-05"),
        ("", "<p>2021-02-30</p>", URL, None),
    ],
)
def test_the_date_is_stated_or_none(head, dateline, url, expected):
    assert extracted(plain(f"<h1>Walls</h1>{dateline}{paragraphs()}", head), url).date == expected


def dated(day):
    return f'<time datetime="{day}">{day}</time>'


@pytest.mark.parametrize(
    ("below", "expected"),
    [
        (f'<div class="wp-block-post-date">{dated("2022-08-14")}</div>', "2022-08-14"),
        (f'<footer class="entry-footer">Published {dated("2022-08-14")}</footer>', "2022-08-14"),
        ("<p>Posted on April 13, 2023</p>", "2023-04-13"),
        (f'<div id="comments"><p>{dated("2022-08-14")}</p></div>', None),
        (f'<aside><p class="post-date">{dated("2022-08-14")}</p></aside>', None),
        (f'<ul><li><a href="/gates/">Gates</a> {dated("2022-08-14")}</li></ul>', None),
        (f"<p>{dated('2022-08-14')}</p><p>{dated('2021-01-02')}</p>", None),
        (f"<p>Updated {dated('2022-08-14')}</p>", None),
    ],
    ids=range(8),
)
def test_a_date_under_the_article_must_be_its_own(below, expected):
    assert extracted(plain(f"<h1>Walls</h1>{paragraphs() * 2}{below}")).date == expected


POSTED = '<time datetime="2022-08-14T09:30:00+00:00">August 14, 2022</time>'
BLOCK_META = f"""<div class="wp-block-template-part"><div class="wp-block-columns">
    <div class="wp-block-column"><div class="wp-block-group">{{}}
    <div class="wp-block-post-date">{POSTED}</div>{{}}
    <div class="taxonomy-category wp-block-post-terms"><a href="/category/farm/">Farm</a></div>
    </div></div></div></div>"""
COMMENTED = """<a href="#comment-1">
    <time datetime="2023-02-01T10:00:00+00:00">February 1, 2023 at 10:00 am</time></a>"""
BLOCK_COMMENTS = f"""<div class="wp-block-comments"><h2 id="comments">One response</h2>
    <ol class="wp-block-comment-template"><li id="comment-1" class="comment even depth-1">
    <div class="wp-block-comment-date">{COMMENTED}</div><p>Lovely wall.</p></li></ol></div>"""
WORDPRESS_THEMES = {
    "Twenty Twenty-One": f"""<footer class="entry-footer default-max-width"><div class="posted-by">
        <span class="posted-on">Published
        {POSTED.replace("<time", '<time class="entry-date published updated"')}</span>
        <span class="byline">By <a href="/author/ann/" rel="author">Ann</a></span></div></footer>
        <div id="comments" class="comments-area"><ol class="comment-list"><li class="comment">
        <div class="comment-metadata">{COMMENTED}</div><p>Lovely wall.</p></li></ol></div>""",
    "Twenty Twenty-Two": BLOCK_META.format("", "") + BLOCK_COMMENTS,
    "Twenty Twenty-Three": BLOCK_META.format("<p>Posted</p>", "<p>in</p>") + BLOCK_COMMENTS,
}


@pytest.mark.parametrize("theme", WORDPRESS_THEMES)
def test_wordpress_dates_a_post_below_it_and_above_its_dated_comments(theme):
    post = f'<h1>Walls</h1><div class="entry-content">{paragraphs() * 2}</div>'
    assert extracted(plain(f"<main>{post}{WORDPRESS_THEMES[theme]}</main>")).date == "2022-08-14"


def test_title_and_canonical():
    page = extracted(
        blog(
            paragraphs(),
            f'<title>{TITLE} | Field Notes</title><link rel="canonical" href="../wall/">',
        )
    )
    assert (page.title, page.canonical) == (TITLE, "https://example.test/blog/wall/")


def test_owner_signals():
    head = """<meta name="generator" content="Hugo 0.120">
        <script src="/ads.js?client=ca-pub-1234567890123456"></script>
        <script>gtag('config', 'G-AB12CD34EF'); ga('create', "UA-123456-2");
        x('GTM-K9ZX12')</script>"""
    extra = """<p>As an AI language model, I like the G-SHOCK2100X
        <a href="https://shop.test/dp/1?a=1&amp;tag=walls-20">watch</a>.</p>"""
    assert extracted(blog(paragraphs() + extra, head)).signals == Signals(
        "Hugo 0.120",
        ("ca-pub-1234567890123456",),
        ("G-AB12CD34EF", "GTM-K9ZX12", "UA-123456"),
        ("walls-20",),
        ("as an ai language model",),
    )


def test_only_an_empty_shell_needs_scripts():
    script = '<noscript>Please enable JavaScript.</noscript><script src="/app.js"></script>'
    assert extracted(
        plain(f'<nav><a href="/">Home</a></nav><div id="root"></div>{script}')
    ).needs_scripts
    assert not extracted(plain(paragraphs() + script)).needs_scripts
    assert not extracted(plain("<p>Soon.</p>")).needs_scripts
