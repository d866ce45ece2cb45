"""A blog whose titles, addresses, tags and text all try to run a script or to call another host."""

from html import escape
from urllib.parse import quote

from crawling import Answer, urlset
from sites import Blog, article_html, llm_articles

BAIT = (
    "</script><script>alert(1)</script><img src=//bait.invalid/a onerror=alert(2)> "
    '![b](http://bait.invalid/b) [c](javascript:alert(3)) <a href="javascript:alert(4)">d</a>'
)


def hostile_blog():
    head = f'<meta name="generator" content="{escape(BAIT)}">'
    blog = Blog([])
    # In a path, the bait comes back whenever the address is decoded for display.
    folder = quote('<a href="javascript:alert(5)">![e](e)', safe="")
    posts = {
        f"/{folder}/post-{number}": article_html(
            f"{BAIT} {title}", [f"Try {title} with {BAIT} today.", *paragraphs], head=head
        )
        for number, (title, paragraphs) in enumerate(llm_articles(16))
    }
    posts["/" + quote(BAIT, safe="")] = article_html(BAIT, [BAIT], head=head)
    sitemap = urlset([*posts, "javascript:alert(6)"])
    blog.routes |= posts | {"/sitemap.xml": Answer(sitemap, type="application/xml")}
    return blog
