import asyncio
import json
import multiprocessing
from contextlib import closing

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from markup import PARAGRAPHS, PROSE, URL, blog, paragraphs, plain, reason
from temperamental import temperamental

from sitelens.core.cli import main
from sitelens.core.pipeline.page import extract_page
from sitelens.core.records.fetch import Fetched
from sitelens.core.records.page import Page
from sitelens.core.worker.extractors import Extractors, child_count

ACCENTED = "“We’ll go to the café,” she said — it’s only £3 for a crème brûlée."


@pytest.mark.parametrize(
    ("encoding", "header", "meta"),
    [
        ("utf-8", "", ""),
        ("utf-8-sig", "; charset=iso-8859-1", ""),
        ("utf-16", "", ""),
        ("cp1252", "; charset=iso-8859-1", ""),
        ("cp1252", "", '<meta charset="windows-1252">'),
        ("cp1252", "", ""),
        ("gb18030", "; charset=gb18030", '<meta charset="utf-8">'),
        ("utf-8", "; charset=nonsense", ""),
    ],
)
def test_encodings(encoding, header, meta):
    body = plain(paragraphs([*PARAGRAPHS, ACCENTED]), meta).encode(encoding)
    assert extract_page(URL, body, f"text/html{header}").prose == f"{PROSE}\n{ACCENTED}"


ATTRIBUTES = b" ".join(b"a%d=1" % number for number in range(50_000))
BAD = {
    "nothing": (b"", "empty"),
    "only a comment": (b" <!-- soon --> ", "empty"),
    "only tags": (b"<html><body><div></div>", "empty"),
    "too many bytes": (b"x" * 10_000_001, "too_large"),
    "too many elements": (b"<br>" * 100_001, "too_large"),
    "too many attributes": (b"<p " + ATTRIBUTES + b">Hello.", "too_large"),
    "those in disguise": (b'<script>"<!--"</script><P a=">"/' + ATTRIBUTES + b">", "too_large"),
    "those on a script": (b"<script " + ATTRIBUTES + b"></script>", "too_large"),
    "too many style tests": (
        b"<style>" + b"[a] i{opacity:0}" * 1000 + b"</style>" + b"<p><i>It held.</i>" * 1000,
        "too_large",
    ),
    "deep boxes": (b"<div>" * 50_000, "too_deep"),
    "deep spans": (b"<span>" * 600, "too_deep"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_page_has_a_reason(name):
    body, expected = BAD[name]
    assert reason(extract_page(URL, body, "text/html")) == expected


def test_a_script_that_looks_like_a_long_tag_is_no_bad_page():
    html = plain(paragraphs(), f"<script>if (a <b {ATTRIBUTES.decode()}) {{}}</script>")
    assert extract_page(URL, html.encode(), "text/html").prose == PROSE


def test_slow_pages_do_not_hold_up_another_sites():
    async def main():
        with closing(Extractors(temperamental, seconds=3)) as extractors:
            urls = ["sleep"] * child_count() + ["fine"]
            pages = [extractors.extract(Fetched(url, b"", ""), strict=False) for url in urls]
            tasks = list(map(asyncio.ensure_future, pages))
            first = await next(asyncio.as_completed(tasks))
            for child in multiprocessing.active_children():
                if child not in before:
                    child.kill()
            await asyncio.gather(*tasks)
            return first

    before = multiprocessing.active_children()
    assert asyncio.run(main()) == Page(url="fine")


PIECES = """<p> </p> <div> </div> <a\thref="http://[x"> </a> <h1> <h2> </h2> <table> <td> <th> <li>
    <br> <b> <sup> <pre> <aside> <noscript> <!-- -->
    <div\tclass="post\x01"> <time> <body> &#0; &#xFFFF;
    \x00 \u200b é 2024-13-45 Hello. <link\trel=canonical\thref="//["> <div\tid=comments>"""
soup = st.lists(st.sampled_from([*PIECES.replace("\n", " ").split(" "), PROSE]), max_size=40)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(soup.map(lambda pieces: "".join(pieces).encode()) | st.binary(max_size=200))
def test_any_soup_is_read_without_an_error(body):
    page = extract_page(URL, body, "text/html", thorough=True)
    assert reason(page) != "unreadable"
    assert 0 <= page.quality <= 1
    assert 0 <= page.confidence <= 1
    assert all(line in page.text for line in page.prose.splitlines())


def test_the_command_reads_html_and_json_lines(tmp_path):
    (tmp_path / "a.html").write_text(blog(paragraphs()), encoding="utf-16")
    rows = [{"url": "https://example.test/tag/x/", "html": paragraphs()}, {"html": ""}]
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = CliRunner().invoke(main, ["extract", *map(str, sorted(tmp_path.iterdir())), "--json"])
    article, tag, empty = map(json.loads, done.stdout.splitlines())
    assert {"page_type", "confidence", "quality", "used_fallback", "date"} < article.keys()
    assert (article["url"], article["prose"], article["rejected"]) == (None, PROSE, None)
    assert (tag["text"], tag["rejected"], empty["rejected"]) == (PROSE, "url", "empty")


@pytest.mark.parametrize("name", ["none.html", "empty.jsonl"])
def test_the_command_names_a_missing_or_empty_file(tmp_path, name):
    (tmp_path / "empty.jsonl").touch()
    done = CliRunner().invoke(main, ["extract", str(tmp_path / name)])
    assert (done.exit_code, done.stderr.count(name)) == (2, 1)


def test_extract_keeps_the_order_and_gives_the_pages_before_a_bad_line(tmp_path):
    urls = [f"https://a.example/post-{number}" for number in range(40)]
    lines = [json.dumps({"url": url, "html": f"<p>{PROSE}</p>"}) for url in urls]
    (tmp_path / "pages.jsonl").write_text("\n".join([*lines, "{bad"]), encoding="utf-8")
    done = CliRunner().invoke(main, ["extract", str(tmp_path / "pages.jsonl"), "--json"])
    assert [json.loads(line)["url"] for line in done.stdout.splitlines()] == urls
    assert (done.exit_code, "Line 41" in done.stderr) == (2, True)
