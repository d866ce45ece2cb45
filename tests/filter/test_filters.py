from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markup import PARAGRAPHS, PROSE, URL, blog, extracted, paragraphs, reason

from sitelens.core.filter import gopher
from sitelens.core.filter.language import language
from sitelens.core.filter.repeats import sift
from sitelens.core.filter.rules import first_broken
from sitelens.core.filter.urls import url_rejection
from sitelens.core.pipeline.page import extract_page
from sitelens.core.profiles.tokens import count_tokens

FRENCH = "Le mur au fond du pré est tombé en février, et nous avons attendu l'été pour le relever."
GERMAN = "Die Mauer am Ende der Wiese fiel im Februar um, und wir bauten sie im Sommer wieder auf."
RULED_OUT = """/ /index.html /en/ /blog/ /blog/index.php /2024/05/ /tag/stone/ /tags /category/a/b/
    /author/sam/ /search?q=x /?s=walls /blog/page/2/ /walls?page=3 /wp-login.php /my-account/orders
    /privacy-policy/ /terms-of-service.html /a.PDF /feed/ /js/app.js /?cat=4 /?gclid=1
    /cookies/ /en/privacy /account/ /account/orders/ /search/walls/ /blog/search?q=x"""
ALLOWED = """/blog/walls/ /walls/index.html /?p=12 /index.php?title=Walls /2024/05/walls/
    /blog/privacy-for-farmers/ /category/farm/how-to-mend-walls/ /archives/123 /docs/topics/db/
    /blog/intro-to-node.js /blog/search-engines/ /walls?utm_source=x /terms-every-waller-knows
    /account/how-to-open-a-bank-account/ /blog/cookies/ /recipes/cookies/ /cookies/oat-and-raisin/
    /search/how-search-engines-rank-pages/ /blog/privacy/ /docs/search/"""


@pytest.mark.parametrize("path", RULED_OUT.split())
def test_addresses_that_hold_no_article(path):
    assert url_rejection(f"https://example.test{path}").reason == "url"


@pytest.mark.parametrize("path", ALLOWED.split())
def test_addresses_that_may(path):
    assert url_rejection(f"https://example.test{path}") is None


def test_a_reply_that_is_not_html():
    page = extract_page(URL, b"%PDF", "application/pdf")
    assert page.rejection.detail == "the reply is application/pdf, not text/html"


def test_a_short_page_says_how_short():
    page = extracted(paragraphs(PARAGRAPHS[:2]))
    assert page.rejection.detail == f"{count_tokens(page.text)} tokens, needs over 200"


def numbered(pattern, count=200):
    return " ".join(pattern.format(number) for number in range(count))


def linked(text):
    return f'<a href="/x">{text[:50]}</a>{text[50:]}'


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (paragraphs(map(linked, PARAGRAPHS)), "links"),
        (paragraphs() + paragraphs(linked(text[:75]) for text in PARAGRAPHS * 2), None),
        (paragraphs(numbered(f"{n}1{{}}", 20) + "." for n in range(9)), "few_letters"),
        (paragraphs(text[:-1] for text in PARAGRAPHS), "few_sentences"),
        (paragraphs(f"“{text[:-1]}”" for text in PARAGRAPHS), None),
        (paragraphs(PARAGRAPHS * 3), "repetitive"),
    ],
    ids=["links", "link lines are dropped", "digits", "no stops", "quotes", "repeats"],
)
def test_page_filters(html, expected):
    assert reason(extracted(html)) == expected


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (f"<pre>{'stones.sort(); ' * 40}</pre>", "code"),
        ("<ul>" + "<li>One more flat stone</li>" * 30 + "</ul>", "lists"),
        ("", "short_blocks"),
    ],
    ids=lambda value: value[:12],
)
def test_block_rules_reject_only_when_strict(extra, expected):
    html = blog(paragraphs() + extra)
    assert (reason(extracted(html)), reason(extracted(html, strict=True))) == (None, expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PROSE, None),
        (numbered("dry stone w{}"), "repetitive"),
        (PARAGRAPHS[0], "word_count"),
        (numbered("extraordinarily{}"), "word_length"),
        (f"{PROSE} {numbered('#wall{}', 40)}", "symbols"),
        (f"{PROSE} {numbered('10{}', 90)}", "few_letters"),
        (numbered("stone{}"), "few_stop_words"),
        ("\n".join(f"• {text}" for text in PARAGRAPHS), "bullets"),
        ("\n".join(f"{text}.." for text in PARAGRAPHS), "ellipses"),
        ("\nYes.\n".join(PARAGRAPHS), "repeated_lines"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_gopher_rules(text, expected):
    rejection = first_broken(gopher.limits("en"), gopher.measure(text, "en"))
    assert (rejection and rejection.reason) == expected


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["a", "bb", "ccc"]), min_size=1, max_size=60))
def test_repeated_ngrams_match_a_plain_count(words):
    measures = gopher.measure(" ".join(words), "en")
    for n in range(5, 11):
        grams = [words[at : at + n] for at in range(len(words) - n + 1)]
        covered = {at + k for at, gram in enumerate(grams) if gram in grams[:at] for k in range(n)}
        share = sum(len(words[at]) for at in covered) / len("".join(words))
        assert measures[f"repeated_{n}grams"] == pytest.approx(share)


def test_languages_are_the_same_from_every_thread():
    texts = [
        PROSE,
        FRENCH,
        GERMAN,
        "12 34 !?",
        "",
        "Stone walls need good foundations.",
        "ok si no",
    ]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(language, texts * 4))
    assert found[:6] == ["en", "fr", "de", None, None, "en"]
    assert found == found[: len(texts)] * 4


def other_page(name):
    return "\n".join(numbered(f"{name}{line}x{{}}", 20) + "." for line in range(12))


def test_an_edited_copy_is_rejected_and_the_original_kept_whole():
    first, second = sift([PROSE, "Well now. " + PROSE.replace("Sunday", "Monday")])
    assert (first, second.reason) == (PROSE, "duplicate")


def test_boilerplate_is_cut_from_every_page_that_has_it():
    pages = [other_page("a"), other_page("b"), other_page("c")]
    assert sift([f"{PARAGRAPHS[0]}\n{page}" for page in pages]) == pages


def test_a_page_left_short_by_that_is_rejected():
    boilerplate = "\n".join(PARAGRAPHS[:3])
    kept, cut = sift([f"{boilerplate}\n{other_page('a')}", PROSE])
    assert (kept, cut.reason) == (other_page("a"), "too_short")


STOCK = {
    "a paragraph": "Welcome to our guide to {}, written by a team that has spent many years in the "
    "hills, and checked against the best advice that we could find before it was published.",
    "a short line": "Thank you for reading about {}, and do share it with a friend.",
    "twice over": "If you came for {0}, you are in the right place, because nobody has written "
    "more about {0} than the people who run this site.",
}
TITLES = ["mending dry stone walls", "hanging a gate", "laying hedges in winter", "ponds"]


@pytest.mark.parametrize("name", STOCK)
def test_boilerplate_with_each_pages_title_in_it_is_cut(name):
    pages = [other_page(letter) for letter in "abcd"]
    stocked = [f"{STOCK[name].format(t)}\n{page}" for t, page in zip(TITLES, pages, strict=True)]
    assert sift(stocked) == pages


def test_a_stock_sentence_is_cut_from_inside_paragraphs():
    pages = [other_page(letter).capitalize().replace("\n", " ") for letter in "abc"]
    assert sift([f"{PARAGRAPHS[0]} {page}" for page in pages]) == pages


@pytest.mark.parametrize(
    "ending",
    [
        ". 🌱",
        "! 🎉🎉",
        " 👍🏽",
        ". :)",
        ".[1]",
        ". [2][3]",
        ".¹",
        ".12",
        ".【4†source】",
        ". (nih.gov)",
    ],
)
def test_a_paragraph_may_end_in_an_emoji_or_a_citation(ending):
    lines = [text[:-1] + ending for text in PARAGRAPHS]
    page = extracted(paragraphs(lines))
    assert (page.rejection, page.prose) == (None, "\n".join(lines))


def test_a_paragraph_that_trails_off_keeps_its_sentences():
    assert extracted(paragraphs([" ".join(PARAGRAPHS) + " / AFP"])).prose == " ".join(PARAGRAPHS)
