import csv
import io
import json
import zipfile
from datetime import date
from pathlib import Path

import pytest
import xlsxwriter
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.cli import main
from sitelens.core.errors import InputError
from sitelens.core.files import decode
from sitelens.core.intake.columns import AmbiguousColumn
from sitelens.core.intake.lists import read_file, read_list
from sitelens.core.intake.tables import MAX_ROWS
from sitelens.core.intake.targets import parse_target
from sitelens.core.intake.uploads import MAX_BYTES
from sitelens.core.records.lists import PackedSheet

UPLOADS = Path(__file__).parents[1] / "uploads"
EXPECTED = json.loads((UPLOADS / "expected.json").read_bytes())
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def hosts(found):
    return [target.host for target in found.targets]


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return out.getvalue()


def saved(rows, delimiter=",", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, quoting=quoting).writerows(rows)
    return out.getvalue().encode()


@pytest.mark.parametrize(
    ("text", "url", "site"),
    [
        ("Example.COM.", "https://example.com/", "example.com"),
        (" HTTP://www.example.com/A?b=1#c ", "http://www.example.com/A?b=1", "example.com"),
        ("http://127.1.0.1:8700/", "http://127.1.0.1:8700/", "127.1.0.1:8700"),
        ("[::1]:8000", "https://[::1]:8000/", "[::1]:8000"),
        ("localhost:8000", "https://localhost:8000/", "localhost:8000"),
        ("hxxps[://]example[.]com", "https://example.com/", "example.com"),
        ("example (dot) com", "https://example.com/", "example.com"),
        ("faß.de", "https://xn--fa-hia.de/", "xn--fa-hia.de"),
        ("ｅｘａｍｐｌｅ。ｃｏｍ", "https://example.com/", "example.com"),
        ("medium.com/@ann/post", "https://medium.com/@ann/post", "medium.com/@ann"),
        ("example.com/a[.]b", "https://example.com/a.b", "example.com"),
    ],
)
def test_an_address_is_made_absolute(text, url, site):
    target = parse_target(text)
    assert (target.url, target.site) == (url, site)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "Give a domain"),
        ("not a domain", "not a domain"),
        ("kettles", "not a domain"),
        ("31.20", "not a domain"),
        ("http://2130706433/", "not a domain"),
        ("javascript:alert(1)", "not a domain"),
        ("ftp://example.com", "not an http"),
        ("ann@example.com", "email"),
        ("report.pdf", "file name"),
        ("example.com:70000", "port"),
        ("https://ann:hunter2@example.com", "^(?!.*hunter2).*password"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_target(text)


RESAVINGS = {
    "utf-8-sig": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "old mac line ends": lambda text: "\r".join(text.splitlines()).encode(),
    "capitals": lambda text: text.upper().encode(),
    "empty rows": lambda text: "\r\n\r\n".join(["", *text.splitlines()]).encode(),
    "titles": lambda text: f"Weekly export\nMade by,Ann\nPeriod: 2026\n\n{text}".encode(),
    "zip": lambda text: zipped(**{"a/list.csv": text, "__MACOSX/a/._list.csv": "x", "README": ""}),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_its_hosts(name):
    assert hosts(read_file(UPLOADS / name)) == EXPECTED[name]


@pytest.mark.parametrize("how", RESAVINGS)
@pytest.mark.parametrize("name", [name for name in EXPECTED if not name.endswith(".zip")])
def test_a_resaved_sample_gives_the_same_hosts(name, how):
    text = decode((UPLOADS / name).read_bytes())
    assert hosts(read_list(RESAVINGS[how](text))) == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_saved_by_a_spreadsheet_gives_the_same_hosts(name):
    rows = [row.cells for row in read_file(UPLOADS / name).sheet]
    files = [saved(rows, delimiter) for delimiter in ",;\t|"]
    for data in [*files, saved(rows, quoting=csv.QUOTE_ALL), workbook(Sheet1=rows)]:
        assert hosts(read_list(data)) == EXPECTED[name], data


@pytest.mark.parametrize(
    "text",
    [
        "a.com b.com",
        "a.com,b.com",
        "https://a.com/x,https://b.com/y",
        "https://a.com/x,y\nhttps://b.com/x,y",
        "1. [A](https://a.com/x) is odd\n2. Look at b.com.",
        "| Site | DR |\n|---|---|\n| a.com | 1 |\n| b.com | 2 |",
        "0.0.0.0 a.com b.com\n::1 localhost ip6-loopback",
        "10.0.0.1 a.com\n10.0.0.2 b.com",
        "domain:a.com\naddress=/b.com/0.0.0.0\n@*://c.com/*\nc.com##.advert",
        'g.com,h.com##a[href*="a.com"]\n||b.com^$domain=g.com|h.com',
        "Target URL,Source URL\nhttps://me.com/,https://a.com/\nhttps://me.org/,https://b.com/",
        "URL To,URL From\nme.com,a.com\nme.com,b.com",
        "Ziel-URL;Quell-URL\nme.com;a.com\nme.org;b.com",
        "me.com,a.com\nme.com,b.com",
        "https://a.com/x https://me.com/\nhttps://b.com/x https://me.com/",
        "Referring IP,Domain\n1.2.3.4,a.com\n1.2.3.5,b.com",
        "Report for,me.com\nDomain,Visits\na.com,1\nb.com,2",
        "Backlinks of me.com\nme.com\nSource,Target\na.com,me.com\nb.com,me.com",
        "Target,DR\na.com,1\nb.com,2",
        "Domain,URL\na.com,https://a.com/x\nb.com,https://b.com/y",
        "url,site\nhttp://a.com/,c.com\nhttp://b.com/,d.com",
        'Domain,Note\na.com,"never closed\nb.com,fine',
        'Note,Domain\n"two\nlines, c.com",a.com\nfine,b.com',
        "Domain,Visits\na.com,1\nDomain,Visits\nb.com,2",
    ],
)
def test_only_the_listed_sites_are_taken(text):
    assert hosts(read_list(text)) == ["a.com", "b.com"]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("Site A,Site B\na.com,c.com\nb.com,d.com", "site b"),
        ("a.com\tc.com\nb.com\td.com", "2"),
        ("Source URL,Target URL\n,c.com\n,d.com", "Target URL"),
    ],
)
def test_where_a_guess_could_be_wrong_it_asks(text, choice):
    with pytest.raises(AmbiguousColumn, match=r"(?i)choose"):
        read_list(text)
    assert hosts(read_list(text, column=choice)) == ["c.com", "d.com"]


def test_an_unknown_column_is_answered_with_the_real_ones():
    with pytest.raises(InputError, match="these do: 'Source url', 'Target url'"):
        read_file(UPLOADS / "backlinks-semicolon.csv", column="Anchor")


def test_every_row_left_out_has_a_reason():
    found = read_list("Report\nDomain,N\na.com,1\n,2\nann@b.com,3\n\nwww.a.com/,4\nb.com,5")
    assert [(target.row, target.host) for target in found.targets] == [(3, "a.com"), (8, "b.com")]
    assert [(row.row, row.reason) for row in found.skipped] == [
        (1, "above the column names"),
        (4, "no address in this column"),
        (5, "an email address or a login"),
        (7, "the same site as row 3"),
    ]
    assert [row.site for row in found.sheet] == [
        None,
        None,
        "a.com",
        None,
        None,
        None,
        "a.com",
        "b.com",
    ]
    assert list(PackedSheet(found.sheet.packed())) == list(found.sheet)


def test_a_list_of_urls_means_sites_or_pages_or_paths(tmp_path):
    file = tmp_path / "urls.txt"
    file.write_text("https://a.com/1\nhttps://b.com/1\nhttps://a.com/2\nhttps://a.com/1#top")
    assert [target.pages for target in read_file(file).targets] == [(), ()]
    assert [target.pages for target in read_file(file, exact_pages=True).targets] == [
        ("https://a.com/1", "https://a.com/2"),
        ("https://b.com/1",),
    ]
    assert [row.site for row in read_file(file, path_only=True).sheet] == [
        "a.com/1",
        "b.com/1",
        "a.com/2",
        "a.com/1",
    ]


def test_a_workbook_keeps_its_values_and_asks_between_sheets():
    rows = [["Domain", "DR", "Seen"], ["a.com", 7, date(2026, 1, 2)]]
    found = read_list(workbook(Notes=[["Read me"]], Sites=rows))
    assert found.sheet.start.rows[1] == ["a.com", 7, "2026-01-02"]
    with pytest.raises(AmbiguousColumn, match="'May: Domain' or 'June: Domain'"):
        read_list(workbook(May=rows, June=[["Domain"], ["b.com"]]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"Domain,Note\n", "No domain or URL"),
        (lambda: b"%PDF-1.7 example.com", "PDF"),
        (lambda: b"\xd0\xcf\x11\xe0 example.com", "old or password-protected"),
        (lambda: b'[{"source": "a.com", "target": "me.com"}]', "JSON"),
        (lambda: b'<!DOCTYPE html>\n<a href="https://a.com">Sign in to b.com </a>', "web page"),
        (lambda: zipped(**{"a.csv": "a.com"})[:-30], "damaged"),
        (lambda: zipped(**{"a.csv": "a.com", "b.csv": "b.com"}), "2 lists"),
        (lambda: zipped(**{"a.zip": zipped(**{"a.csv": "a.com"})}), "holds no"),
        (lambda: zipped(**{"bomb.csv": bytes(MAX_BYTES + 1)}), "200 MB"),
        (lambda: b"a.com\n" * (MAX_ROWS + 2), "5,000,000 rows"),
        (lambda: b"a.com " * 200_000, "1,000,000 characters"),
        (lambda: workbook(Far={0: ["a.com"], 200_000: [*[None] * 400, "x"]}), "cells"),
        (
            lambda: zipped(**{"xl/workbook.xml": "", "s": '<row r="9000000"><c><v>1</v></c>'}),
            "rows",
        ),
    ],
)
def test_a_file_that_cant_be_read_names_the_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        read_list(make())


def test_the_command_prints_targets_and_explains_the_rest():
    result = CliRunner().invoke(main, ["targets", str(UPLOADS / "plain-list.txt"), "--json"])
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record["host"] for record in records] == EXPECTED["plain-list.txt"]
    assert [record["row"] for record in records] == [1, 3, 5]
    assert "the same site as row 1" in result.stderr


FRAGMENTS = ["a.com", "http://", "||", "0.0.0.0", "Domain", "Target", "medium.com/", "xn--", "ü"]


@quick
@given(st.lists(st.sampled_from([*FRAGMENTS, *'\n\n,;\t "#[]:@/^*.1']) | st.text(max_size=3)))
def test_any_text_gives_sound_targets_or_one_sentence(fragments):
    try:
        found = read_list("".join(fragments))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert found.targets
        assert all(parse_target(target.url).site == target.site for target in found.targets)


@quick
@given(
    st.lists(st.text('ab ,;"\t\n=', max_size=8), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.permutations(range(3)),
)
def test_notes_and_column_order_never_change_the_sites(notes, delimiter, order):
    rows = [["Note", "Source URL", "Target URL"]]
    rows += [[note, f"https://s{n}.com/p", "https://me.com/"] for n, note in enumerate(notes)]
    data = saved([[row[index] for index in order] for row in rows], delimiter)
    assert hosts(read_list(data)) == [f"s{n}.com" for n in range(len(notes))]


@pytest.mark.parametrize(
    "text",
    [
        "Domain,Source URL\nc.com,https://tool.com/1\nd.com,https://tool.org/2",
        "Source,URL\nhttps://c.com/1,https://e.com/\nhttps://d.com/1,https://f.com/",
        "Found on,URL\nhttps://c.com/1,https://me.com/a\nhttps://d.com/1,https://me.com/b",
    ],
)
def test_a_columns_name_alone_does_not_decide_between_different_sites(text):
    with pytest.raises(AmbiguousColumn):
        read_list(text)


def test_the_command_line_refuses_in_one_printable_line(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        for name in ("\x1b]0;title\x07a.csv", "b.csv"):
            archive.writestr(name, "a.com")
    for arguments in ([str(tmp_path / "two.zip")], ["--bogus"], []):
        done = CliRunner().invoke(main, ["targets", *arguments])
        assert (done.exit_code, done.stderr.rstrip().isprintable()) == (2, True)


@pytest.mark.parametrize(
    ("text", "sites"),
    [
        ("address=/a.com/b.com/0.0.0.0\nserver=/c.com/", ["a.com", "b.com", "c.com"]),
        ("https://b%C3%BCcher.de/\nhttps://a.com%2Fb.com/", ["xn--bcher-kva.de"]),
        ("a.com\nphoto.webp\nlogo.svg", ["a.com"]),
    ],
)
def test_no_site_is_lost_or_made_up(text, sites):
    assert [target.site for target in read_list(text).targets] == sites
