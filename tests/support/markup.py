"""A short article, and themes to put it in."""

from sitelens.core.pipeline.page import extract_page

URL = "https://example.test/blog/mending-a-wall/"
TITLE = "Can anyone mend a dry stone wall?"
PARAGRAPHS = [
    "The wall at the bottom of our field fell over in February, and for most of the spring we "
    "pretended that the sheep had not noticed the gap it left behind.",
    "A neighbour showed me how to sort the stones by size before lifting any of them. It took a "
    "whole morning, and it felt like no progress at all until we started to build.",
    "The largest go at the base, with their length running into the wall rather than along it. "
    "That looks wasteful, but it is the reason old walls outlive the people who made them.",
    "Each course has to cover the joints of the one below, and the hollow in the middle is packed "
    "with small, sharp pieces that lock together when they settle under the weight.",
    "Halfway up we laid three long slabs right through from one face to the other. My back still "
    "remembers the second of them, which had been lying in a ditch since the flood.",
    "By Sunday evening the top was on. You can tell our stretch from the rest because it has no "
    "moss yet, and because it bulges slightly where I stopped checking the string line.",
    "Would I do it again? I think so, though next time I will buy better gloves and begin before "
    "the nettles have grown tall enough to hide every stone that we need.",
]
PROSE = "\n".join(PARAGRAPHS)
ASIDE = (
    "Our little team has been writing about country life for years, and we love to hear from "
    "readers with stories of their own about number {}."
)


def paragraphs(texts=PARAGRAPHS):
    return "".join(f"<p>{text}</p>" for text in texts)


def asides(count):
    return paragraphs(ASIDE.format(number) for number in range(count))


def teasers(count=8, wrapper="div"):
    return "".join(
        f'<{wrapper}><h2><a href="/blog/{number}/">Walls {number}</a></h2>'
        f"<p>{PARAGRAPHS[number % len(PARAGRAPHS)]} This is part {number}.</p></{wrapper}>"
        for number in range(count)
    )


def plain(content, head=""):
    return f"<html><head>{head}</head><body>{content}</body></html>"


def blog(content, head=""):
    menu = "".join(f'<li class="menu-item"><a href="/{n}/">Part {n}</a></li>' for n in range(12))
    return plain(
        f"""<header class="site-header masthead"><div class="branding logo">Field Notes</div>
        <nav class="primary-navigation"><ul>{menu}</ul></nav></header>
        <div class="wrapper container has-sidebar"><main id="primary" class="column eight">
        <article class="post hentry status-publish tag-cookies"><h1 class="entry-title">{TITLE}</h1>
        <div class="entry-meta byline">A farmer wrote this one wet afternoon.</div>
        <div class="entry-content clearfix">{content}</div>
        <div class="author-bio box">{asides(1)}</div></article>
        <section class="related-posts row">{teasers(3)}</section>
        <div id="comments" class="area depth">{asides(30)}</div></main>
        <div class="sidebar widget four secondary">{asides(12)}</div></div>
        <div class="cookie-banner fixed bottom">{asides(2)}</div>
        <footer class="colophon inner dark">{asides(1)}</footer>""",
        head,
    )


def extracted(html, url=URL, **options):
    return extract_page(url, html.encode(), "text/html; charset=utf-8", **options)


def reason(page):
    return page.rejection and page.rejection.reason
