"""Lists as tools and people really write them."""

import base64
import gzip
import io
import json
import tracemalloc
import zlib
from pathlib import Path
from urllib.parse import quote

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.errors import InputError
from sitelens.core.intake.lists import read_file, read_list
from sitelens.core.intake.targets import parse_target
from sitelens.core.records.lists import APP, HIDDEN_PLACEMENT, PLATFORM_PAGE, PackedSheet
from sitelens.core.records.target import MAX_LISTED_PAGES

UPLOADS = Path(__file__).parents[1] / "uploads"


def sites(content, **options):
    return " ".join(target.site for target in read_list(content, **options).targets)


def book(fill):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as workbook:
        fill(workbook, workbook.add_worksheet("Sites"))
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ranks-with-hash.csv", "alpha.com beta.org gamma.net"),
        ("domain-beside-source.csv", "alpha.com beta.org gamma.net delta.com omega.org"),
        ("remarks-in-cells.csv", "one.com two.com three.com four.com alpha.com beta.org gamma.net"),
        ("placements-that-are-not-sites.csv", "recipes.com"),
        ("backlinks-wrapped-or-on-platforms.csv", "farm.org old.org farm.net"),
        ("blocklist-path-rules-widened.txt", "shop.com/blog farm.org art.net/ann art.net/bob"),
    ],
)
def test_each_awkward_sample_gives_its_sites(name, expected):
    assert sites((UPLOADS / name).read_bytes()) == expected.replace(".", ".example.")


@pytest.mark.parametrize(
    "text",
    [
        "#1 a.com\n#2. b.com\n# 2024 list, from c.com\n#d.com",
        "#1;a.com\n#2;b.com",
        "#\tDomain\n#1\ta.com\n#2\tb.com",
        "# 1,a.com\n# 2,b.com",
        "#,Source,Target\n1,a.com,me.com\n2,b.com,me.com",
        "Tag,Domain\n#travel,a.com\n#food,b.com",
        "Change,Domain\n#N/A,a.com\n!,b.com",
        "Domain,DR\na.com,1\n#c.com,2\nb.com,3",
        "Domain,Source\na.com,tool.com\nb.com,tool.org",
        "Lead source,Website\ntool.com,a.com\n,b.com",
        "Blog,Found from,Target URL\na.com,tool.com,me.com/a\nb.com,tool.org,me.com/b",
        "Source,URL\nhttps://a.com/1,https://me.com/a\nhttps://b.com/2,https://me.com/b",
        "Site,N\na.com (DR 40),1\nb.com [paid],2",
        "Site;N\na.com(was c.com);1,5\nb.com -> d.com;2,5",
        'Site,N\n"a.com;",1\nb.com*,2',
        "Site,N\n1. a.com,1\nNEW: b.com,2\nTotal: c.com,3\nMade with tool.com,",
        "Site,N\nAnn's blog (a.com),1\nBob's blog - b.com,2",
        'Site,N\n"a.com, b.com",1',
        'Site,N\n"a.com\nb.com",1',
        'Site,N\n[A](https://a.com),1\n"=HYPERLINK(""https://b.com"",""B, Inc."")",2',
        "Site,N\na.com see also c.com,1\nb.com: ask Mr.Smith,2",
        "a.com (was c.com, then d.com)\nb.com - found on tool.com today",
        "a.com，b.com",
        "['a.com', 'b.com']",
        "#1: Ann (a.com)\n#2: Bob (b.com)",
        "Rank,Domain,Avg.\n#x1,a.com,1\n#x2,b.com,2",
        "Domain,Referrer\na.com,google.com\nb.com,bing.com",
        "Site,N\na.com—travel,1\nb.com,2\nWord.io - iOS (123456),4\nSource: c.com,3",
        "Site,N\n<b>a.com</b><br>b.com,1",
        "Domain,Type\na.com,App\nb.com,Blog",
        "Placement,Type\na.com,Site\nslither.io,Mobile application\nb.com,Mobile web",
        "App/URL,Environment\na.com,Web\nhole.io,App\nb.com,Web optimized for device",
        "Placement,N\na.com,1\nMobile App: Paper.io (iTunes App Store),2\nb.com,3",
        "a.com\nmobileapp::2-com.example.games\nMobile App: Paper.io (Google Play)\nb.com",
        "a.com\ncom.king.candycrushsaga\njp.naver.line.android\nuk.co.example.news\nb.com",
        "a.com\n8a7f.anonymous.google\ntpc.googlesyndication.com\nb.com",
        "a.com\nhttps://play.google.com/store/apps/details?id=x\nyoutube.com/video/x\nb.com",
        "a.com\nhttps://uk.linkedin.com/posts/ann_x\ninstagram.com/p/x\nbit.ly/x\nb.com",
        "a.com\nmedium.com/p/12ab\nquora.com/Why\nhttps://docs.google.com/document/d/1\nb.com",
        "Title: Mine\nHomepage: https://c.com/\n||a.com^\n||b.com/*",
        "||a.com^\n||c.com/*/ads/*\n||d.com/ad.js\n*://e.com/?author=3*\n/f\\.com/\n*://*.b.com/*",
        "$discard,site=a.com\n$boost,site=c.com\n$downrank=2,site=b.com",
    ],
)
def test_only_the_sites_are_taken(text):
    assert sites(text) == "a.com b.com"


@pytest.mark.parametrize(
    "text",
    [
        "a.com, b.com\nc.com, d.com",
        "a.com,b.com,\nc.com,d.com",
        "a.com, b.com\na.com, c.com\nd.com",
        "https://a.com/x, https://b.com/y\nhttps://c.com/z, https://d.com/w",
        "a.com;b.com;c.com\nd.com",
        "a.com b.com\nc.com d.com",
        "https://a.com/, https://b.com/\nhttps://c.com/, https://d.com/",
        "Please check:\na.com, b.com, n/a\nc.com, d.com",
        "a.com (DR 4), b.com (DR 5)\nc.com (DR 6), d.com",
    ],
)
def test_several_addresses_to_a_line_are_all_taken(text):
    assert sites(text) == "a.com b.com c.com d.com"


@pytest.mark.parametrize(
    "site", ["de.example.org", "net.tutsplus.com", "es.example.shop", "com.au", "linkedin.com"]
)
def test_a_domain_that_resembles_an_app_or_is_a_platform_is_still_a_site(site):
    assert sites(site) == site


@pytest.mark.parametrize(
    "rule",
    [
        "*://*.a.com/blog/*",
        "https://a.com/blog/*",
        "*://a.com/blog*",
        "a.com/blog/*",
        "||a.com/blog^$doc",
        "||a.com/blog/",
        "|https://www.a.com/blog/|",
        'g.com##a[href*="a.com/blog"]:upward(div)',
    ],
)
def test_a_path_rule_stays_a_path(rule):
    [target] = read_list(rule).targets
    assert (target.site, target.listed) == ("a.com/blog", ())


PAGE = "https://my-farm.example.org/p"
CODED = quote(PAGE, safe="")


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://www.google.co.uk/url?sa=t&q=&url={CODED}&usg=x",
        "https://www.google.com/amp/s/my-farm.example.org/p",
        "https://my--farm-example-org.cdn.ampproject.org/c/s/my-farm.example.org/p",
        "https://my--farm-example-org.translate.goog/p?_x_tr_sl=en",
        f"https://translate.google.com/translate?sl=en&u={CODED}",
        f"https://webcache.googleusercontent.com/search?q=cache:AbCdEfGhIjKl:{PAGE}+&cd=1",
        f"http://web.archive.org/web/20200101000000id_/{PAGE}",
        "web.archive.org/web/2020*/https:/my-farm.example.org/p",
        f"https://archive.ph/2021.05.01-120000/{PAGE}",
        f"https://l.facebook.com/l.php?u={CODED}&h=x",
        f"https://www.youtube.com/redirect?event=x&q={CODED}",
        f"https://eur01.safelinks.protection.outlook.com/?url=https://href.li/?{PAGE}&data=x",
        f"https://urldefense.com/v3/__{PAGE}__;!!x$",
        "https://urldefense.proofpoint.com/v2/url?u=https-3A__my-2Dfarm.example.org_p&d=x",
        f"https://www.bing.com/ck/a?u=a1{base64.urlsafe_b64encode(PAGE.encode()).decode()}",
        f"https://r.search.yahoo.com/_ylt=x/RV=2/RU={CODED}/RK=2",
    ],
)
def test_a_wrapped_address_stands_for_the_one_inside(wrapped):
    assert parse_target(wrapped).url == PAGE


def test_an_ordinary_page_that_mentions_another_is_not_unwrapped():
    assert sites(f"https://a.com/share?url={CODED}\nhttps://b.com/web/2020/{PAGE}") == "a.com b.com"


def test_rows_that_are_no_sites_say_why():
    reasons = [
        row.reason for row in read_file(UPLOADS / "placements-that-are-not-sites.csv").skipped
    ]
    assert reasons == [HIDDEN_PLACEMENT, APP]
    post = "https://www.linkedin.com/pulse/ten-tips"
    with pytest.raises(InputError, match=PLATFORM_PAGE):
        read_list(post)
    assert read_list(post, exact_pages=True).targets[0].pages == (post,)


def test_listed_pages_are_kept_up_to_a_cap_and_front_pages_are_not():
    urls = [f"https://a.com/{number}" for number in range(MAX_LISTED_PAGES + 2)]
    fronts = ["a.com", "b.com/?utm_source=x", "b.com/index.html", "medium.com/@ann/"]
    found = read_list("\n".join([*fronts, *urls, "c.com/?p=1"]))
    assert [target.listed for target in found.targets] == [
        tuple(urls[:MAX_LISTED_PAGES]),
        (),
        (),
        ("https://c.com/?p=1",),
    ]


def test_a_remark_is_no_part_of_a_listed_page():
    found = read_list("URL,N\nhttps://a.com/x (paid),1\nhttps://b.com/my page_(1),2")
    assert [t.listed for t in found.targets] == [
        ("https://a.com/x",),
        ("https://b.com/my%20page_(1)",),
    ]


def test_hidden_sheets_are_passed_over():
    def fill(workbook, sheet):
        sheet.write_column(2, 1, ["Site", "a.com", "b.com"])
        for hide in ("hide", "very_hidden"):
            other = workbook.add_worksheet()
            other.write_column(0, 0, ["Source URL", "c.com", "d.com", "e.com", "f.com", "g.com"])
            getattr(other, hide)()

    found = read_list(book(fill))
    assert [(target.row, target.site) for target in found.targets] == [(4, "a.com"), (5, "b.com")]


@pytest.mark.parametrize("column", [0, 2])
def test_an_address_may_be_a_link_behind_a_name(column):
    def fill(_, sheet):
        sheet.write_url(1, column, "https://tool.com/help", string="Site")
        sheet.write_url(2, column, "https://a.com/post", string="Ann's blog")
        sheet.write_formula(3, column, '=HYPERLINK("https://b.com/?x=1&y=2","Bob")', None, "Bob")
        sheet.write_url(4, column, "https://tool.com/report/c.com", string="c.com")
        sheet.write_url(5, column, "mailto:dee@d.com", string="Dee")

    found = read_list(book(fill))
    urls = ["https://a.com/post", "https://b.com/?x=1&y=2", "https://c.com/"]
    assert [target.url for target in found.targets] == urls
    assert found.sheet.start.rows[2][column] == "Ann's blog"


def test_a_gzipped_list_is_read():
    assert sites(gzip.compress(b"1,a.com\n2,b.com\n")) == "a.com b.com"


def test_a_sheet_in_the_first_stored_format_opens():
    stored = {"rows": [["Domain"], ["a.com"]], "header": 0, "sites": [None, "a.com"]}
    sheet = PackedSheet(zlib.compress(json.dumps(stored | {"delimiter": ";"}).encode()))
    assert list(sheet) == [(["Domain"], None, ""), (["a.com"], "a.com", "")]


def test_a_long_list_is_not_held_in_memory():
    def kept(count):
        data = b"".join(b"%d,site%d.example.com\n" % (n, n) for n in range(count))
        tracemalloc.start()
        found = read_list(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (len(found.targets), found.targets[-1].row) == (count, count)
        return peak

    kept(10)
    assert kept(12_000) - kept(6000) < 6000 * 100


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["", " (DR 4)", " - see x.org now", ",", " [b]"])))
def test_remarks_never_change_the_sites(remarks):
    cells = [f"s{n}.com{remark}" for n, remark in enumerate(["", *remarks])]
    expected = " ".join(f"s{n}.com" for n in range(len(cells)))
    assert sites("Site,N\n" + "\n".join(f'"{cell}",1' for cell in cells)) == expected
    assert sites("\n".join(cells)) == expected
