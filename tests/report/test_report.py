"""The charts, the shading and the evidence report, without a browser."""

from dataclasses import replace

import lxml.html
import pytest
from homes import sitelens
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sites import Blog, human_articles, llm_articles

from sitelens import api
from sitelens.core.profiles.models import variants
from sitelens.core.profiles.tokens import pieces, plain_typography
from sitelens.core.records.verdict import Decision, Verdict
from sitelens.core.report import wording
from sitelens.core.report.charts import crawl_charts, score_charts
from sitelens.core.report.evidence import recheck
from sitelens.core.report.markup import part
from sitelens.core.report.pages import around_deciles, original, score_ranks
from sitelens.core.report.shading import shade

ADSENSE = '<ins class="adsbygoogle" data-ad-client="ca-pub-1234567890123456"></ins>'


@pytest.fixture(scope="module")
def scans(shared_home):
    with Blog(llm_articles(16), ADSENSE) as llm, Blog(human_articles(3), ADSENSE) as thin:
        return api.scan([llm.url, thin.url])


@pytest.fixture
def scan(scans):
    return scans[0]


def words_of(document):
    tree = lxml.html.fromstring(document)
    for hidden in tree.xpath("//script | //style"):
        hidden.drop_tree()
    return " ".join(tree.text_content().split())


def test_the_report_holds_what_is_needed_to_check_it(scans, tmp_path):
    scan, thin = scans
    api.review(scan.scan_id, Verdict.NO_LLM_SIGNAL, "Written by the owner's aunt.")
    done = sitelens("report", scan.site, "-o", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    words = words_of((tmp_path / "report.html").read_text("utf-8"))
    fetched = [visit for visit in scan.pages if visit.sha256]
    for wanted in [
        "Mostly LLM-written",
        scan.reason,
        "overturned “Mostly LLM-written” to “No LLM signal found”",
        "Written by the owner's aunt.",
        "seed 0",
        f"flagged {wording.rate(api.reference().false_flags)} human sites",
        "pub-1234567890123456 is on 1 other scanned site",
        *scan.models.values(),
        *(visit.url for visit in scan.pages),
        *(visit.sha256 for visit in fetched),
        *(visit.fetched_at.isoformat(timespec="seconds") for visit in fetched),
    ]:
        assert wanted in words
    assert thin.site not in words


def test_a_site_without_a_verdict_gets_a_report_without_a_margin(scans):
    words = words_of(api.report(scans[1].scan_id))
    assert "Not enough prose" in words
    assert "Why pages were dropped" in words
    assert "Margin" not in words


def test_a_report_that_cannot_be_written_gets_one_sentence(scan, tmp_path):
    for site, folder, cause in [
        ("unscanned.example", tmp_path, "no finished scan"),
        (scan.site, tmp_path / "missing", "Can't write"),
    ]:
        done = sitelens("report", site, "-o", folder / "report.html")
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_report_replaces_only_a_report_unless_told_to(scan, tmp_path):
    path = tmp_path / "notes.html"
    path.write_text("My notes")
    assert sitelens("report", scan.site, "-o", path).returncode == 2
    assert path.read_text() == "My notes"
    assert sitelens("report", scan.site, "-o", path, "--overwrite").returncode == 0
    assert sitelens("report", scan.site, "-o", path).returncode == 0


@pytest.mark.parametrize("detector", ["style", "binoculars"])
def test_each_bar_stands_for_the_pages_that_it_counts(scan, detector):
    bars = score_charts.histogram(scan, api.reference(), detector).figure.data[-1]
    scores = {v.position: v.scores[detector] for v in scan.pages if v.scores}
    groups = [[int(position) for position in among.split(",")] for among in bars.customdata]
    assert sorted(position for group in groups for position in group) == sorted(scores)
    for middle, height, group in zip(bars.x, bars.y, groups, strict=True):
        assert height == len(group) / len(scores)
        assert all(abs(scores[position] - middle) < bars.width for position in group)


@pytest.mark.parametrize(("detector", "label"), [("style", "LLM →"), ("binoculars", "people →")])
def test_charts_mark_which_way_means_llm(scan, detector, label):
    figure = score_charts.histogram(scan, api.reference(), detector).figure
    [right] = [note.text for note in figure.layout.annotations if note.x == 1]
    assert label in right


def test_a_decile_lies_between_the_pages_that_it_opens(scan):
    for decile, visits in zip(scan.deciles["style"], around_deciles(scan, "style"), strict=True):
        assert visits[0].scores["style"] - 1e-9 <= decile <= visits[-1].scores["style"] + 1e-9


def test_the_publishing_rate_adds_up_by_month(scan):
    days = (("2022-10-02", 1), ("2023-05-01", 40), ("2023-05-09", 2))
    chart = crawl_charts.publishing(replace(scan, crawl=replace(scan.crawl, sitemap_dates=days)))
    assert chart.figure.data[0].y == (1, 42)
    assert "40 on the busiest (2023-05-01)" in chart.guide


def test_a_page_is_ranked_towards_the_llm_end_of_each_detector():
    low = score_ranks({"style": -99.0, "binoculars": -99.0}, api.reference())
    assert [(row.detector, row.beyond_human) for row in low] == [("style", 0), ("binoculars", 1)]


@pytest.mark.parametrize(
    ("style", "binoculars", "start"),
    [
        (-1, -1, "No deciding"),
        (1, 1, "The deciding detectors agree"),
        (1, -1, "Style flags"),
        (-1, 1, "Binoculars flags"),
    ],
)
def test_disagreement_is_explained(scan, style, binoculars, start):
    margins = {"style": style, "binoculars": binoculars, "entropy": 5}
    decisions = {name: Decision((), m, (), name != "entropy", m > 0) for name, m in margins.items()}
    judgement = replace(scan.judgement, decisions=decisions)
    judged = replace(scan, judgement=judgement, margin=max(style, binoculars))
    assert wording.agreement(judged).startswith(start)


def test_a_verdict_from_other_classifiers_is_marked(scan):
    left_out = replace(scan, pages=tuple(replace(v, left_out=v.position < 3) for v in scan.pages))
    assert not recheck(left_out, api.rejudge).outdated
    older = replace(scan, margin=scan.margin + 0.1)
    assert "classifiers have changed" in part("remarks", older, recheck(older, api.rejudge))


def test_only_a_web_address_becomes_a_link(scan):
    visit = scan.pages[0]
    assert original(visit, scan) == visit.url
    assert "<a" not in part("address", replace(visit, url="javascript:alert(1)"), scan)
    archived = replace(scan, settings=replace(scan.settings, source="wayback", before="2022-11-30"))
    assert original(visit, archived).endswith(f"/web/20221130/{visit.url}")


def test_shading_keeps_paragraphs_and_sets_apart_what_was_not_read():
    shaded = shade("One cat.\nTwo dogs sat.\nThe end.", lambda _: [0.0, 9.0, 0.5, 3.0, 6.0])
    assert shaded.read == [[("One", 0), (" cat", 4), (".", 0)], [(" Two", 2), (" dogs", 3)]]
    assert shaded.unread == ["sat.", "The end."]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab .\n—“é😀<-", min_size=1), st.integers(1, 12))
def test_shading_loses_no_text(text, limit):
    tokens, _ = pieces(text, limit)
    assume(tokens)
    shaded = shade(text, lambda _: [1.0] * len(tokens))
    shown = [token for paragraph in shaded.read for token, _ in paragraph] + shaded.unread
    assert "".join(shown).replace(" ", "") == plain_typography(text).replace(" ", "")


def test_the_detectors_of_every_variant_have_names():
    deciders = dict.fromkeys(variants()[variant].prefix + "binoculars" for variant in variants())
    assert len(set(map(wording.detector_name, wording.in_order(deciders)))) == len(variants())
