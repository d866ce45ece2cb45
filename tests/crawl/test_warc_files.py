import gzip
import io
import random
import zipfile

import brotli
import pytest
from warcs import HTML, packed, record

from sitelens.core.crawl.warc.index import WarcIndex, places_in, seekable_parts
from sitelens.core.crawl.warc.records import reply_at
from sitelens.core.errors import InputError
from sitelens.core.records.target import Target

PAGES = {
    f"https://a.example/{n}": f"<html><p>{random.Random(n).randbytes(300).hex()}".encode()
    for n in range(12)
}
RECORDS = [record(url, body) for url, body in PAGES.items()]


def index_of(folder, *contents):
    paths = [folder / f"{n}.warc" for n in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    parts = [part for path in paths for part in seekable_parts(path, folder)]
    (folder / "index.db").unlink(missing_ok=True)
    index = WarcIndex(folder)
    index.build(place for part in parts for place in places_in(part))
    return index


def bodies(index):
    found = {}
    for target in index.targets():
        for place in index.saved_site(target, 0).places.values():
            with open(place.file, "rb") as file:  # noqa: PTH123
                found[place.url] = reply_at(file, place.offset).unpacked().body
    return found


def wacz(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("pages/pages.jsonl", "{}")
        archive.writestr("archive/data.warc.gz", content)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"".join(RECORDS), id="plain"),
        pytest.param(packed(RECORDS), id="gzipped by record"),
        pytest.param(gzip.compress(b"".join(RECORDS)), id="gzipped whole"),
        pytest.param(gzip.compress(packed(RECORDS)), id="gzipped twice"),
        pytest.param(wacz(packed(RECORDS)), id="wacz"),
    ],
)
def test_every_packing_gives_the_same_pages(tmp_path, content):
    index = index_of(tmp_path, content)
    assert (bodies(index), index.counts()) == (PAGES, (1, 12, 0))


def test_a_wacz_that_was_cut_short_gives_the_pages_that_it_has(tmp_path):
    assert bodies(index_of(tmp_path, wacz(packed(RECORDS))[:-30])) == PAGES


def test_a_damaged_member_of_a_wacz_does_not_cost_the_later_ones(tmp_path):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for number in range(3):
            archive.writestr(f"{number}.warc.gz", packed(RECORDS[number::3]))
    assert (
        bodies(index_of(tmp_path, out.getvalue().replace(b"1.warc.gz", b"?.warc.gz", 1))) == PAGES
    )


def test_a_file_that_would_fill_the_disk_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("sitelens.core.crawl.warc.index.LEAST_ROOM", 2**20)
    bomb = gzip.compress(gzip.compress(RECORDS[0] * 2 + bytes(2**23)))
    with pytest.raises(InputError, match="over 200 times its size"):
        index_of(tmp_path, wacz(bomb))


def test_a_huge_record_is_passed_over_and_records_that_have_no_offset_are_counted(tmp_path):
    video = record("https://a.example/v", bytes(2**23), headers=["Content-Type: video/mp4"])
    assert bodies(index_of(tmp_path, video + b"".join(RECORDS))) == PAGES
    content = packed([video, *RECORDS[:9], b"".join(RECORDS[9:])])
    assert index_of(tmp_path, content).counts() == (1, 9, 1)


BODY = b"<!doctype html><p>Caf\xe9</p>"
ZIPPED = gzip.compress(BODY)


@pytest.mark.parametrize(
    ("headers", "sent"),
    [
        (["Content-Encoding: br"], brotli.compress(BODY)),
        (
            ["Content-Encoding: gzip", "Transfer-Encoding: Chunked"],
            b"%x\r\n%s\r\n0\r\n\r\n" % (len(ZIPPED), ZIPPED),
        ),
        (["X-Crawler-Content-Encoding: gzip", "X-Crawler-Transfer-Encoding: chunked"], BODY),
        (["Content-Encoding: gzip", "Transfer-Encoding: chunked", "X-Café: é"], BODY),
    ],
)
def test_a_body_is_unpacked_however_it_was_saved(tmp_path, headers, sent):
    saved = record("<https://a.example/x>", sent, headers=[HTML, *headers])
    assert bodies(index_of(tmp_path, saved)) == {"https://a.example/x": BODY}


def test_pages_are_grouped_by_site_across_files_and_the_best_copy_wins(tmp_path):
    index = index_of(
        tmp_path,
        packed(
            [
                record("http://www.a.example/x/", "<html>old", day="2020-01-01"),
                record("https://medium.com/@one/post", "<html>one"),
                record("https://a.example/logo", "PNG", headers=["Content-Type: image/png"]),
                record("https://gone.example/", "<html>", status="301 Moved"),
                record("https://a.example/asked", "", kind="request"),
            ]
        ),
        record("https://a.example/x", "<html>new") + record("https://medium.com/@two/p", "<html>2"),
        record("https://a.example/x", "<html>busy", status="503 Busy", day="2026-01-01"),
    )
    assert [t.site for t in index.targets()] == ["a.example", "medium.com/@one", "medium.com/@two"]
    assert list(bodies(index).values()) == [b"<html>new", b"<html>one", b"<html>2"]


def test_a_huge_site_is_sampled_and_keeps_the_pages_that_were_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sitelens.core.crawl.warc.index.MAX_DRAWN", 3)
    index = index_of(tmp_path, packed(RECORDS))
    site = Target("a.example", "https://a.example/")
    drawn = [index.saved_site(site, seed) for seed in (0, 0, 1)]
    assert (len(drawn[0].places), drawn[0].pages) == (3, 12)
    assert drawn[0] == drawn[1] != drawn[2]
    named = Target("a.example", "https://a.example/", pages=tuple(PAGES))
    assert len(index.saved_site(named, 0).places) == 12


@pytest.mark.parametrize("gzipped", [True, False])
def test_damage_costs_only_its_own_records_and_is_counted(tmp_path, gzipped):
    draw = random.Random(0)
    for _ in range(40):
        records = [gzip.compress(each) if gzipped else each for each in RECORDS]
        broken = draw.sample(range(0, 12, 2), 3) if draw.random() < 0.8 else [11]
        for n in broken:
            at = draw.randrange(len(records[n]) // 2, len(records[n]) - 20)
            rest = draw.choice([b"", records[n][at + 9 :], draw.randbytes(9) + records[n][at:]])
            records[n] = records[n][:at] + rest
        index = index_of(tmp_path, b"".join(records))
        sound = {url: body for n, (url, body) in enumerate(PAGES.items()) if n not in broken}
        assert (bodies(index), index.counts()[2]) == (sound, len(broken))


def test_no_change_to_a_header_makes_the_reader_fail(tmp_path):
    draw = random.Random(1)
    for _ in range(300):
        changed = bytearray(RECORDS[0])
        for _ in range(draw.randint(1, 4)):
            changed[draw.randrange(260)] = draw.choice(b"\0\r\n :9\xff[<")
        (path := tmp_path / "one.warc").write_bytes(packed([bytes(changed), RECORDS[1]]))
        assert list(places_in(path))[-1].url == "https://a.example/1"


@pytest.mark.parametrize(("few", "offered"), [(2, 2), (1, 1)])
def test_other_hosts_sheets_are_offered_in_files_that_have_few(tmp_path, monkeypatch, few, offered):
    monkeypatch.setattr("sitelens.core.crawl.warc.index.FEW_SHEETS", few)
    urls = ["https://static.a.example/a.css", "https://cdn.example/b.css"]
    sheets = [record(url, "a {}", headers=["Content-Type: text/css"]) for url in urls]
    index = index_of(tmp_path, packed([*sheets, RECORDS[0]]))
    saved = index.saved_site(next(index.targets()), 0)
    assert {place.url for place in saved.sheets.values()} == set(urls[:offered])
