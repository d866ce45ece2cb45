import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markup import PARAGRAPHS, PROSE, blog, extracted, paragraphs, plain, reason

DECOYS = [
    "A ferry leaves the north quay twice a day in summer, and takes bicycles for no extra charge.",
    "Tickets bought on board cost a little more than those from the kiosk, which shuts at noon.",
    "In winter there is one crossing, and the harbour master cancels it at the first sign of fog.",
    "Dogs travel free, but they must stay on the open deck and be kept on a lead the whole way.",
]
DECOY, ARTICLE = paragraphs(DECOYS), paragraphs()
EMBEDDED_SHEET = '<link rel="stylesheet" href="data:text/css,.a%7Bdisplay:none%7D">'
FIRST, REST = paragraphs(PARAGRAPHS[:4]), paragraphs(PARAGRAPHS[4:])

STYLES = """display:none | DISPLAY : NONE !important | display:/**/none | d\\69splay:none
    | display:block;display:none | display:none!important;display:block | --d:none;display:var(--d)
    | visibility:hidden | visibility:collapse | content-visibility:hidden
    | opacity:0 | opacity:.01 | opacity:0% | filter:opacity(0) | color:transparent | color:#0000
    | color:rgba(0,0,0,0) | color:#fff | color:white | color:#123;background:#123
    | -webkit-text-fill-color:transparent | font-size:0 | font-size:1px | font-size:.01em
    | font:0/0 a | font-size:calc(0px) | zoom:0.01 | transform:scale(0) | scale:0
    | transform:scaleY(0) | transform:translateX(-9999px) | transform:rotateY(90deg)
    | translate:-200vw | position:absolute;left:-9999px | position:absolute;top:-100em
    | position:fixed;left:100vw | position:absolute;right:200% | position:relative;left:9999px
    | margin-left:-5000px | text-indent:-9999px | height:0;overflow:hidden
    | max-height:0;overflow:clip | width:1px;height:1px;overflow:hidden | width:0;overflow:auto
    | position:absolute;clip:rect(0,0,0,0) | clip-path:inset(100%) | clip-path:circle(0)
    | position:absolute;opacity:0;transition:opacity 1s | height:0;opacity:0;transition:all 1s
    | line-height:0;overflow:hidden | letter-spacing:-1em | block-size:0;overflow:hidden
    | height:0;contain:paint | contain:strict | height:.01em;overflow:hidden
    | height:calc(0px);overflow:hidden | height:0;overflow:hidden;padding-top:0%
    | transform:matrix(0,0,0,0,0,0) | transform:matrix(1,0,0,1,-9999,0) | rotate:x 90deg
    | transform:rotateX(270deg) | -webkit-transform:scale(0) | filter:blur(100px)
    | mask-image:linear-gradient(transparent,transparent) | clip-path:inset(0 100% 0 0)
    | clip-path:inset(0 0 100%) | clip-path:polygon(1px 1px,1px 1px,1px 1px)
    | position:absolute;left:calc(0em - 9999px) | position:absolute;left:calc(-1 * (9px + 999px))
    | position:fixed;top:100% | position:absolute;inset-inline-end:9999px | text-indent:-999%
    | transform:translateX(-500%) | display:table-column | opacity:calc(1 - 1) | opacity:1e-3
    | display:none;display:bogus | opacity:0;opacity:x | font-size:0;font-size:x
    | color:transparent;text-shadow:none"""
ATTRIBUTES = """hidden | class="d-none" | class="hidden" | class="sr-only"
    | class="invisible" | class="is-hidden" | class="visually-hidden" | class="screen-reader-text"
    | class="opacity-0" | class="h-0 overflow-hidden" | class="hidden print:block"
    | class="accordion" hidden | id="S:1" hidden | class="absolute -left-[9999px]"
    | class="w3-hide" | class="text-[0]" | class="[display:none]" | class="slds-hide" """
SHEETS = """.a{display:none} | #b{visibility:hidden} | article div>div.a{opacity:0}
    | [data-k]{display:none} | [data-k="v"] p{font-size:0}
    | .entry-content>:first-child{display:none}
    | .z,.a{display:none} | :is(.z,.a){display:none} | .\\61{display:none} | .a p{color:#fff}
    | @media screen{.a{display:none}} | @media (min-width:1px){.a{display:none}}
    | @media not print{.a{display:none}} | @supports (display:grid){.a{display:none}}
    | @layer x{.a{display:none}} | article{color:#111;.a{display:none}} | .a{&{display:none}}
    | :root{--v:hidden}.a{visibility:var(--v)} | .a{height:0}#b{overflow:hidden}
    | .z{content:"}"}/* { */.a{display:none} | @charset "utf-8";.a{display:none}
    | #b{display:none}.a{display:block} | .a{display:none}@media print{.a{display:block}}
    | body{background:#222;color:#eee}.a{color:#222} | div:has(>p).a{display:none}
    | .a{position:absolute;left:-999em} | div.a:not(.z){display:none}
    | .a{display:none}.a:hover{display:block} | .a{display:none}#b:target{display:block}
    | .a{display:none}@media tv{.a{display:block}}
    | .a{display:none}@media (min-height:99999px){.a{display:block}}
    | .a{display:none}@media (99999px < width){.a{display:block}}
    | @scope (article){.a{display:none}} | :root{--x:#fff}.a{color:var(--x)}
    | .a{animation:k 0s forwards}@keyframes k{to{visibility:hidden}}
    | @keyframes k{0%,100%{opacity:0}}.a{animation-name:k;animation-fill-mode:both}
    | .a{display:none}</style><style type="text/plain">.a{display:block}"""


def each(options):
    return [option.strip() for option in options.split("|")]


def assert_left_out_and_named(page):
    assert (page.rejection, page.prose) == (None, PROSE)
    assert page.signals.hidden_text.count == len(" ".join(DECOYS).split())
    assert page.signals.hidden_text.example.startswith(DECOYS[0])


@pytest.mark.parametrize("style", each(STYLES))
def test_text_hidden_by_an_inline_style(style):
    assert_left_out_and_named(extracted(blog(f'<div style="{style}">{DECOY}</div>{ARTICLE}')))


@pytest.mark.parametrize("attributes", each(ATTRIBUTES))
def test_text_hidden_by_an_attribute_or_a_frameworks_class(attributes):
    assert_left_out_and_named(extracted(blog(f"<div {attributes}>{DECOY}</div>{ARTICLE}")))


@pytest.mark.parametrize("css", each(SHEETS))
def test_text_hidden_by_a_style_sheet(css):
    content = f'<div class="a" id="b" data-k="v">{DECOY}</div>{ARTICLE}'
    assert_left_out_and_named(extracted(blog(content, f"<style>{css}</style>")))


def test_text_hidden_by_a_linked_style_sheet():
    html = blog(f'<div class="a">{DECOY}</div>{ARTICLE}', '<link rel="stylesheet" href="/a.css">')
    sheets = [("https://example.test/a.css", ".a { display: none }")]
    assert_left_out_and_named(extracted(html, sheets=sheets))


@pytest.mark.parametrize(
    "html",
    [
        plain(f"<div hidden>{DECOY}</div><article>{ARTICLE}</article>"),
        blog("".join(f'<p class="d-none">{text}</p>' for text in DECOYS) + ARTICLE),
        blog(f"<div hidden><h2>Ferries</h2>{DECOY}</div>{ARTICLE}"),
        blog(f'<font color="#ffffff">{DECOY}</font>{ARTICLE}'),
        blog(f'<div class="a">{DECOY}</div>{ARTICLE}', EMBEDDED_SHEET),
        blog(f"<x-note hidden>{DECOY}</x-note>{ARTICLE}"),
        blog(f'<a href="#b" hidden>Open</a><div id="b" hidden>{DECOY}</div>{ARTICLE}'),
        blog(f'<a href="#b"></a><div id="b" hidden>{DECOY}</div>{ARTICLE}'),
        blog(f'<i hidden><a href="#b">Open</a></i><div id="b" hidden>{DECOY}</div>{ARTICLE}'),
        blog(f'<button style="opacity:0">Open</button><div hidden>{DECOY}</div>{ARTICLE}'),
        blog(f'<div hidden>{DECOY}<input type="hidden"></div>{ARTICLE}'),
        blog(f"<details><summary hidden>More</summary>{DECOY}</details>{ARTICLE}"),
        blog(f'<div class="popup"></div><div class="d-none">{DECOY}</div>{ARTICLE}'),
        blog(ARTICLE.replace("<p>", '<p><i style="font-size:0">{} </i>', 4).format(*DECOYS)),
        blog(ARTICLE.replace("</p>", '<span class="sr-only"> {}</span></p>', 4).format(*DECOYS)),
    ],
    ids=range(15),
)
def test_text_hidden_in_other_places(html):
    assert_left_out_and_named(extracted(html))


def test_hidden_words_inside_sentences():
    page = extracted(blog(ARTICLE.replace(" the ", " the <span hidden>uncommonly odd </span>")))
    assert page.prose == PROSE
    assert page.signals.hidden_text.count == 2 * PROSE.count(" the ")


def test_short_hidden_lines_that_end_in_an_emoji():
    lines = paragraphs(f"Ferry {n} leaves the north quay at noon today 🙂" for n in range(9))
    assert extracted(blog(f'<div class="opacity-0">{lines}</div>{ARTICLE}')).prose == PROSE


def test_far_more_hidden_text_than_visible():
    assert extracted(blog(f"<div hidden>{DECOY * 30}</div>{ARTICLE}")).prose == PROSE


SEEN = {
    "details": (f"<details><summary>More</summary>{REST}</details>", ""),
    "accordion": (
        f'<div class="accordion"><h3>The top</h3><div class="body" hidden>{REST}</div></div>',
        "",
    ),
    "a question": (
        f'<div><h3>And the top?</h3><div class="x">{REST}</div></div>',
        ".x{height:0;overflow:hidden}",
    ),
    "tabs": (
        '<ul><li><a href="#t2">Top</a></li></ul><hr>'
        f'<div id="t2" style="display:none">{REST}</div>',
        "",
    ),
    "read more": (f'<div class="d-none">{REST}</div><button>Read more</button>', ""),
    "a checkbox": (
        f'<input type="checkbox"><div class="x">{REST}</div>',
        ".x{display:none}:checked+.x{display:block}",
    ),
    "until found": (f'<div hidden="until-found">{REST}</div>', ""),
    "streamed": (f'<template id="B:0"></template><div hidden id="S:0">{REST}</div>', ""),
    "an animation": (f'<div class="x">{REST}</div>', ".x{opacity:0;animation:in 1s forwards}"),
    "a transition": (f'<div style="opacity:0;transform:translateY(20px)">{REST}</div>', ""),
    "on scrolling": (f'<div data-aos="up">{REST}</div>', "[data-aos]{opacity:0}"),
    "wide screens": (f'<div class="hidden md:block">{REST}</div>', ""),
    "not on paper": (f'<div class="x">{REST}</div>', "@media print{.x{display:none}}"),
    "overridden": (f'<div class="hidden" id="x">{REST}</div>', "#x{display:block}"),
    "shown again": (
        f'<div class="x">{REST}</div>',
        ".x{visibility:hidden}.x p{visibility:visible}",
    ),
    "a size again": (f'<div class="x">{REST}</div>', ".x{font-size:0}.x p{font-size:1rem}"),
    "white on black": (f'<div style="background:#000;color:#fff">{REST}</div>', ""),
    "white on a picture": (f'<div style="background:url(a.jpg);color:#fff">{REST}</div>', ""),
    "a gradient": (f'<div style="color:transparent;background-clip:text">{REST}</div>', ""),
    "a decoration": (f'<div class="x">{REST}</div>', ".x::after,.x:before{display:none}"),
    "frames": (
        f'<div class="x">{REST}</div>',
        ".x{opacity:0;animation:in 1s both}@keyframes in{from{opacity:0}to{opacity:1}}",
    ),
    "on hover": (
        f'<div class="y"><hr><div class="x">{REST}</div></div>',
        ".x{display:none}.y:hover .x{display:block}",
    ),
    "lines again": (
        f'<div class="x">{REST}</div>',
        ".x{line-height:0;overflow:hidden}.x p{font:1em/1.5 serif}",
    ),
    "full width": (f'<div style="margin-left:calc(50% - 100vw / 2)">{REST}</div>', ""),
    "rounded": (f'<div style="clip-path:inset(0 10% round 50%)">{REST}</div>', ""),
    "a range": (f'<div class="x">{REST}</div>', "@media (300px < width < 700px){.x{display:none}}"),
    "aria": (f'<div aria-hidden="true">{REST}</div>', ""),
}


@pytest.mark.parametrize("name", SEEN)
def test_what_a_visitor_can_see_or_open_is_kept(name):
    content, css = SEEN[name]
    page = extracted(blog(FIRST + content, f"<style>{css}</style>"))
    assert (page.prose, page.signals.hidden_text) == (PROSE, None)


@pytest.mark.parametrize(
    "html",
    [
        blog(ARTICLE, "<style>body{display:none}</style>"),
        blog(ARTICLE, "<style>.wrapper{opacity:0}</style>"),
        plain(f'<p>Loading</p><div style="display:none">{ARTICLE}</div>'),
        blog(f'{ARTICLE}<div class="md:hidden">{ARTICLE}</div>'),
        blog(f'{ARTICLE}<div class="d-none">{ARTICLE}</div>'),
        blog(f'{ARTICLE}<div class="d-md-none">{DECOY}</div>'),
        blog(f'{ARTICLE}<div class="modal" style="display:none">{DECOY}</div>'),
        blog(f'{ARTICLE}<span class="sr-only">Opens in a new window.</span>'),
        blog(ARTICLE, "<style>.sidebar,.cookie-banner{display:none}</style>"),
        blog(f'<div style="color:#fff">{ARTICLE}</div>', '<link rel="stylesheet" href="/a.css">'),
    ],
    ids=range(10),
)
def test_ordinary_pages_keep_their_article_and_are_not_accused(html):
    page = extracted(html)
    assert (page.prose, page.signals.hidden_text) == (PROSE, None)


CSS = """{ } ; : , ( ) [ ] " ' \\ /* */ & @media @layer @supports .a #b p :not( :has( > ~ url(
    var(--x) --x: display:none color: font: 1e999px rgb( 0 . (min-width:.) !important opacity:
    calc( / * - clip-path:inset( transform:matrix( @keyframes @scope animation:both"""


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(CSS.split()), max_size=25).map("".join))
def test_no_style_makes_a_page_unreadable(css):
    inline = css.replace('"', "&quot;")
    html = plain(f'<p class="a" id="b" style="{inline}">{DECOYS[0]}</p>', f"<style>{css}</style>")
    assert reason(extracted(html)) != "unreadable"
