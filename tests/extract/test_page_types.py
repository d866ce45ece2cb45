import pytest
from markup import blog, extracted, paragraphs, plain, reason, teasers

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
