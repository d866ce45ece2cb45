"""Small blogs on loopback, with prose that is ours to publish.

The LLM pages are assembled from sentences that a model wrote for these tests. The human pages are
the Python language reference, as the standard library carries it.
"""

import random
import re
import socket
from functools import cache
from html import escape
from pydoc_data.topics import topics

from crawling import Answer, Server, urlset

_PORTS_USED = set()
LLM_MARK = "Ultimately,"  # On every LLM page and no human one, for `cheap_worker` to go by.
SUBJECTS = """home composting, meal planning, remote work, indoor gardening, personal budgeting,
trail running, digital minimalism, sourdough baking, solar power, sleep hygiene, language learning,
smart lighting, email marketing, solo travel, time blocking, cloud storage, strength training,
water conservation, public speaking, pet nutrition, urban cycling, cold brewing, mindful journaling,
password management, furniture restoration, career coaching, film photography, retirement saving,
team communication, sustainable fashion, home insulation, customer retention, family camping,
content strategy, seasonal cooking, data privacy, morning stretching, project planning,
kitchen organization, wildlife watching, online tutoring, bicycle maintenance"""
OPENINGS = [
    "In today's fast-paced world, {x} has become more important than ever for {who}.",
    "Whether you're new to {x} or looking to refine your approach, this guide helps you {gain}.",
    "In an ever-evolving landscape, {x} offers {who} a powerful way to {gain}.",
]
SENTENCES = [
    "By understanding the fundamentals of {x}, you can make informed decisions and {gain}.",
    "One of the most significant benefits of {x} is its ability to help {who} {gain}.",
    "It's important to note that {x} isn't just about {thing}; it's about learning to {gain}.",
    "Additionally, incorporating {thing} into your {x} routine can help you {gain}.",
    "From {thing} to {other}, every aspect of {x} plays a crucial role in your success.",
    "The key to effective {x} lies in striking the right balance between {thing} and {other}.",
    "Moreover, {who} who embrace {x} often discover new opportunities to {gain}.",
    "While {x} may seem overwhelming at first, focusing on {thing} makes it far more manageable.",
    "Consider starting with {thing}, then gradually expand your {x} toolkit as you {gain}.",
    "A well-designed {x} strategy empowers {who} to {gain} without sacrificing {thing}.",
    "Let's explore how {thing} can transform your {x} journey and help you {gain}.",
    "Furthermore, leveraging {thing} ensures a seamless {x} experience for {who}.",
    "Remember, consistency is essential in {x}, and prioritizing {thing} fosters lasting results.",
    "With the right mindset and {thing}, {x} becomes a rewarding way to {gain}.",
    "To unlock the full potential of {x}, take the time to evaluate {thing} and {other}.",
    "This holistic approach to {x} not only enhances {thing} but also allows you to {gain}.",
]
CLOSING = LLM_MARK + " {x} is a journey rather than a destination, and it can help {who} {gain}."
WHO = ["busy professionals", "modern families", "beginners", "enthusiasts", "small businesses"]
GAINS = [
    *("save valuable time", "achieve your goals", "reduce daily stress", "build lasting habits"),
    *("boost overall productivity", "avoid common pitfalls", "stay ahead of the curve"),
    *("navigate challenges with confidence", "maximize long-term value", "elevate everyday life"),
]
THINGS = [
    *("careful planning", "actionable insights", "proven best practices", "realistic goals"),
    *("innovative tools", "regular reflection", "expert guidance", "a supportive community"),
    *("thoughtful preparation", "measurable progress", "sustainable routines", "clear priorities"),
]


def llm_articles(count):
    """Up to 42 pairs of a title and its paragraphs."""
    return [_llm_article(subject) for subject in re.split(r",\s", SUBJECTS)[:count]]


def _llm_article(subject):
    draw = random.Random(subject)
    sentences = []
    for template in [draw.choice(OPENINGS), *draw.sample(SENTENCES, 13), CLOSING]:
        thing, other = draw.sample(THINGS, 2)
        words = {"who": draw.choice(WHO), "gain": draw.choice(GAINS), "other": other}
        sentences.append(template.format(x=subject, thing=thing, **words))
    paragraphs = [" ".join(sentences[start : start + 3]) for start in range(0, 15, 3)]
    return f"The Ultimate Guide to {subject.title()}", paragraphs


@cache
def _reference_paragraphs():
    blocks = (block for _, text in sorted(topics.items()) for block in text.split("\n\n"))
    plain = (" ".join(block.replace("*", "").split()) for block in blocks if block[:1].isupper())
    return list(
        dict.fromkeys(p for p in plain if p.endswith(".") and len(p) > 200 and "__" not in p)
    )


def human_articles(count):
    """Up to 42 pairs of a title and its paragraphs."""
    paragraphs = _reference_paragraphs()
    return [(f"Notes on Python, part {n + 1}", paragraphs[5 * n : 5 * n + 5]) for n in range(count)]


_FOREIGN_WORDS = {
    "es": """el la los de que y en un una para con por pero como cuando mercado ciudad mañana
    vecinos trabajo camino historia familia escuela tiempo noche agua pueblo siempre después
    tiene hace quiere lleva encuentra pequeño nuevo antiguo también porque entonces""".split(),
    "sv": """och att det som en på är av för med till den har inte om ett men också efter staden
    morgonen grannarna arbetet vägen berättelsen familjen skolan tiden natten vattnet alltid
    sedan gör vill hittar liten gammal eftersom mycket någon""".split(),
}


def foreign_articles(language, count):
    """Articles of shuffled everyday words, which are enough to tell the language by."""
    draw, words = random.Random(language), _FOREIGN_WORDS[language]

    def paragraph():
        return " ".join(" ".join(draw.sample(words, 14)).capitalize() + "." for _ in range(5))

    return [(f"{draw.choice(words)} {n}", [paragraph() for _ in range(5)]) for n in range(count)]


def article_html(title, paragraphs, date="2025-03-01", head=""):
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta property="article:published_time" content="{date}">{head}</head><body>'
        f'<nav><a href="/">Home</a> <a href="/private/drafts">Drafts</a></nav>'
        f"<main><article><h1>{escape(title)}</h1>{body}</article></main></body></html>"
    )


def blog_routes(articles, head=""):
    """A post for each article, a tag page, and a page that robots.txt forbids."""
    routes = {
        f"/blog/post-{n}": article_html(*article, f"2025-{n % 12 + 1:02}-{n // 12 + 1:02}", head)
        for n, article in enumerate(articles)
    }
    routes |= dict.fromkeys(["/", "/tag/news", "/private/drafts"], article_html("A blog", []))
    return routes | {
        "/sitemap.xml": Answer(urlset(routes), type="application/xml"),
        "/robots.txt": Answer("User-agent: *\nDisallow: /private/\n", type="text/plain"),
    }


class Blog(Server):
    """`with Blog(llm_articles(20)) as blog:` gives `blog.url`, `blog.paths` and `blog.routes`."""

    def __init__(self, articles, head=""):
        super().__init__(blog_routes(articles, head))
        self.site = self.url.removeprefix("http://")

    def server_bind(self):
        # A port that came round again would be the same site, and its old result would be reused.
        super().server_bind()
        while self.server_address[1] in _PORTS_USED:
            self.socket.close()
            self.socket, self.server_address = socket.socket(), (self.server_address[0], 0)
            super().server_bind()
        _PORTS_USED.add(self.server_address[1])

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
