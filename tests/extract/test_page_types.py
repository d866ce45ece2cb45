import pytest
from markup import PARAGRAPHS, asides, blog, extracted, paragraphs, plain, reason, teasers

CARDS = '<div class="product-card"><h3>Team</h3><span class="price">$20</span></div>' * 20
POSTS = f'<div class="thread-reply">{paragraphs()}</div>' * 4
MANUAL = f'<div class="docs-content">{paragraphs()}<pre>make wall</pre></div>'


def declared(kind):
    return f'<script type="application/ld+json">{{"@type": ["Thing", "{kind}"]}}</script>'


@pytest.mark.parametrize(
    ("path", "html", "expected"),
    [
        ("/pricing", plain(CARDS.replace("$", "")), "service"),
        ("/pricing", plain(CARDS), "service"),
        ("/docs/topics/walls/", plain(MANUAL), "documentation"),
        ("/en/5.1/topics/walls/", plain(MANUAL + "<pre>make gate</pre>" * 5), "documentation"),
        ("/thread/12/", plain(POSTS), "forum"),
        ("/blog/walls/", blog(paragraphs()), "article"),
        ("/walls/", blog(paragraphs()), "article"),
        ("/walls/", paragraphs(), "article"),
        ("/hammer/", plain(paragraphs(), declared("Product")), "product"),
        ("/collections/tools/", plain(CARDS), "collection"),
        ("/latest/", plain(teasers(12)), "listing"),
        ("/x/", plain("<p>Hello.</p>"), "other"),
    ],
    ids=lambda value: value[:24],
)
def test_page_type(path, html, expected):
    page = extracted(html, f"https://example.test{path}", thorough=True)
    assert page.page_type == expected
    assert (page.confidence < 0.35) == (expected == "other")


def test_a_page_that_its_type_rules_out_is_not_extracted():
    page = extracted(plain(POSTS), "https://example.test/thread/12/")
    assert (reason(page), page.text) == ("page_type", "")


@pytest.mark.parametrize("wrapper", ["div", "article", "span"])
@pytest.mark.parametrize("head", ["", declared("BlogPosting")])
def test_teasers_dressed_as_an_article_are_rejected(wrapper, head):
    page = extracted(plain(f"<article>{teasers(9, wrapper)}</article>", head))
    assert reason(page) in ("teasers", "page_type")


def test_a_review_that_links_its_headings_to_shops_is_an_article():
    review = teasers(7).replace('href="/', 'href="https://shop.test/')
    assert extracted(blog(review)).rejection is None


@pytest.mark.parametrize("length", [2, 7], ids=["excerpts", "long openings"])
def test_a_wordpress_archive_of_five_posts_is_rejected(length):
    posts = "".join(
        f'<article class="post-{n}1 post type-post hentry"><header><h2 class="entry-title">'
        f'<a href="https://www.example.test/walls-{n}/">Walls {n}</a></h2></header>'
        f'<div class="entry-content">{paragraphs(f"{text} {n}." for text in PARAGRAPHS[:length])}'
        f"{asides(1)}</div></article>"
        for n in range(5)
    )
    page = extracted(
        plain(f"<main><h1>Farming</h1>{posts}</main>"), "https://example.test/farming/"
    )
    assert reason(page) in ("teasers", "page_type")


def test_an_article_with_many_answers_in_an_faq_is_no_forum():
    faq = "".join(
        f'<div class="faq-item"><h3>Why {n}?</h3><div class="answer"><p>{text}</p></div></div>'
        for n, text in enumerate(PARAGRAPHS)
    )
    assert extracted(plain(faq), "https://example.test/walls/").page_type == "article"
