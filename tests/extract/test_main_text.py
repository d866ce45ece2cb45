import numpy as np
import pytest
from markup import (
    PARAGRAPHS,
    PROSE,
    TITLE,
    URL,
    asides,
    blog,
    extracted,
    paragraphs,
    plain,
    reason,
    teasers,
)

from sitelens.core.extract.document import open_document
from sitelens.core.extract.main_text import is_scrap
from sitelens.core.extract.perceptron import Perceptron, shipped
from sitelens.core.pipeline.page import Models

ARTICLE = paragraphs()
FIRST, REST = paragraphs(PARAGRAPHS[:2]), paragraphs(PARAGRAPHS[2:])
NOTICE = (
    "<div><p>We use cookies to improve your experience and to measure how the site is used, as "
    "our policy explains.</p><p>Necessary cookies are always on, and you can withdraw your consent "
    "to all the others at any time in the settings.</p></div>"
)
LINK_TABLE = "<table>{}</table>".format(
    "".join(
        f'<tr><td><a href="/{n}">A story about wall number {n} and its gate</a></td></tr>'
        for n in range(40)
    )
)
THEMES = {
    "a bare fragment": ARTICLE,
    "a full blog": blog(ARTICLE),
    "a title that is no heading": plain(f"<p>{TITLE}</p>{ARTICLE}", f"<title>{TITLE}</title>"),
    "split over siblings": blog(
        f'<div class="chunk">{FIRST}</div><div class="ad">{asides(1)}</div>'
        f'<div class="chunk">{REST}</div>'
    ),
    "split over content boxes": plain(
        f'<div class="article-body">{FIRST}</div><div><div class="article-body">{REST}</div></div>'
    ),
    "inside an aside": plain(f"<main><h1>Walls</h1></main><aside>{ARTICLE}</aside>"),
    "inside a form": plain(f'<form id="aspnetForm">{ARTICLE}</form>'),
    "a layout table": plain(
        f'<table><tr><td><a href="/">Home</a></td><td>{ARTICLE}</td></tr></table>'
    ),
    "line breaks alone": plain("<div>" + "<br><br>".join(PARAGRAPHS) + "</div>"),
    "an unnamed cookie notice": plain(f"{NOTICE}<div>{ARTICLE}</div>"),
    "unnamed teasers below": plain(f"<article>{ARTICLE}<div>{teasers(3)}</div></article>"),
    "only in noscript": plain(f'<div id="app"></div><noscript>{ARTICLE}</noscript>'),
    "a stray end of page": plain(f"{FIRST}</body></html>{REST}"),
    "unclosed tags": "<div><font>" * 200 + "".join(f"<p>{text}" for text in PARAGRAPHS),
    "a chapter on cookies": plain(
        f'<section id="http"><h1>HTTP</h1>{FIRST}'
        f'<section id="cookies"><h2>Cookies</h2>{REST}</section></section>'
    ),
}


@pytest.mark.parametrize("theme", THEMES)
def test_every_theme_gives_the_same_prose(theme):
    page = extracted(THEMES[theme])
    assert (page.rejection, page.prose) == (None, PROSE)
    assert page.quality > 0.5


@pytest.mark.parametrize(
    "extra",
    [
        "<h2>Is it worth the trouble?</h2>",
        "<p><strong>Is it worth the trouble?</strong></p>",
        "<pre>print('The wall is up.') # and it stays up.</pre>",
        "<table><tr><th>Stone</th></tr><tr><td>It splits well in frost.</td></tr></table>",
        "<figure><img src=a.jpg><figcaption>The gap in March.</figcaption></figure>",
        "<p><img src=a.jpg></p><p><em>The gap in March.</em></p>",
        "<p>Photo by a passing walker.</p>",
        "<blockquote><p>Good fences make good neighbours.</p></blockquote>",
        '<p><a href="/gates/">Next, learn how to hang a gate.</a></p>',
        '<p style="display: none">Nobody can see this sentence.</p>',
        "<p>A line without a full stop</p>",
    ],
)
def test_only_the_authors_sentences_are_prose(extra):
    assert extracted(blog(FIRST + extra + REST)).prose == PROSE


@pytest.mark.parametrize(
    ("html", "line"),
    [
        (
            "<p>Use <code>lime</code>, <b>not</b> <a href=/c>cem</a>ent.</p>",
            "Use lime, not cement.",
        ),
        ("<p>It\n  was&nbsp;“fi&shy;ne.”</p>", "It was “fine.”"),
        ("<ul><li>Wear gloves (thick ones.)</li></ul>", "Wear gloves (thick ones.)"),
        ("<p>It held.<sup><a href=#n1>1</a></sup></p>", "It held."),
        ("<p>It was wrapped<br>by hand.</p>", "It was wrapped by hand."),
        ("<p>It is a cafe&#x301;.</p>", "It is a café."),
        ("<p><span>T</span><span>he end.</span></p>", "The end."),
    ],
)
def test_inline_markup_becomes_plain_text(html, line):
    assert extracted(blog(ARTICLE + html)).prose == f"{PROSE}\n{line}"


def test_the_main_text_keeps_headings_and_code_but_not_the_theme():
    text = extracted(blog(f"{FIRST}<h2>Sorting</h2><pre>stones.sort()</pre>{REST}")).text
    assert "Sorting\nstones.sort()" in text
    assert "country life" not in text


def test_a_cookie_notice_is_never_what_comes_out():
    page = extracted(plain(NOTICE * 5))
    assert (page.text, reason(page)) == ("", "empty")


def test_a_table_of_links_is_extracted_whole_as_a_listing():
    page = extracted(plain("<p>Welcome.</p>" + LINK_TABLE), "https://example.test/x", thorough=True)
    assert page.page_type == "listing"
    assert page.text.count("A story about wall") == 40


@pytest.mark.parametrize(
    ("content", "expected"),
    [(ARTICLE, True), (LINK_TABLE, True), ("<p>A short page.</p>", False)],
    ids=["under 15% outside links", "under 5% counting links", "too little to tell"],
)
def test_fallback_triggers(content, expected):
    page = open_document(URL, f"<p>Hello.</p>{content}".encode(), "text/html").layout
    everything = np.ones(len(page.blocks), dtype=bool)
    assert is_scrap(page, np.arange(len(page.blocks)) == 0, everything) == expected
    assert not is_scrap(page, everything, everything)


def test_a_model_that_picks_a_scrap_is_overruled():
    shuns_links = Perceptron({"linked": 0}, [(np.array([[-40.0]]), np.array([20.0]))])
    models = Models(shipped("page_types"), shuns_links)
    page = extracted(plain("<p>Welcome.</p>" + LINK_TABLE), thorough=True, models=models)
    assert page.used_fallback
    assert page.text.count("A story about wall") == 40
    assert page.quality < 0.1
