"""The charts, the shading and the evidence report, without a browser."""

import gzip
from dataclasses import replace
from datetime import timedelta

import lxml.html
import pytest
from homes import sitelens
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import Blog, human_articles, llm_articles

from sitelens import api
from sitelens.core.profiles.models import variants
from sitelens.core.records.page import Clue
from sitelens.core.records.scan import Review
from sitelens.core.records.verdict import Decision, Explanation, Sentence, Verdict
from sitelens.core.report import shading, wording
from sitelens.core.report.charts import crawl_charts, score_charts
from sitelens.core.report.evidence import evidence_report
from sitelens.core.report.markup import part
from sitelens.core.report.pages import (
    around_deciles,
    featured_detectors,
    most_llm_first,
    original,
    score_ranks,
)
from sitelens.core.service.evidence import recheck_scan

ADSENSE = '<ins class="adsbygoogle" data-ad-client="ca-pub-7301958264071835"></ins>'


@pytest.fixture(scope="module")
def scans(shared_home):
    with Blog(llm_articles(16), ADSENSE) as llm, Blog(human_articles(3), ADSENSE) as thin:
        return api.scan([llm.url, thin.url], depth="full")


@pytest.fixture
def scan(scans):
    return scans[0]


def words_of(document):
    tree = lxml.html.fromstring(document)
    for hidden in tree.xpath("//script | //style"):
        hidden.drop_tree()
    return " ".join(tree.text_content().split())


def report_of(scan):
    return evidence_report(scan, recheck_scan(scan), [], {})


def test_the_report_holds_what_is_needed_to_check_it(scans, tmp_path):
    scan, thin = scans
    api.review(scan.scan_id, Verdict.NO_LLM_SIGNAL, "Written by the owner's aunt.")
    done = sitelens("report", scan.site, "-o", tmp_path / "report.html", "--warc")
    assert done.returncode == 0, done.stderr
    saved = gzip.decompress((tmp_path / "report.warc.gz").read_bytes()).decode()
    assert all(visit.url in saved and visit.page.title in saved for visit in scan.sample)
    words = words_of((tmp_path / "report.html").read_text("utf-8"))
    fetched = [visit for visit in scan.pages if visit.sha256]
    for wanted in [
        "Mostly LLM-written",
        scan.reason,
        "overturned “Mostly LLM-written” to “No LLM signal found”",
        "Written by the owner's aunt.",
        "seed 0",
        f"flagged {wording.rate(api.reference().false_flags)} human sites",
        "pub-7301958264071835 is on 1 other scanned site",
        *scan.models.values(),
        *(visit.url for visit in scan.pages),
        *(visit.sha256 for visit in fetched),
        *(visit.fetched_at.isoformat(timespec="seconds") for visit in fetched),
    ]:
        assert wanted in words
    assert thin.site not in words


def test_other_sites_are_named_only_on_request_or_in_the_lists_report(scans, tmp_path):
    scan, thin = scans
    api.review(scan.scan_id)  # A list's report names only the networks that hold a standing flag.
    for arguments, name in [
        ([scan.site, "--networks"], f"{wording.file_stem(scan)}.html"),
        (["--job", scan.job_id], f"sitelens-{scan.job_id}-report.html"),
    ]:
        done = sitelens("report", *arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert thin.site in words_of((tmp_path / name).read_text("utf-8"))


def test_the_first_page_needs_no_statistics(scan):
    [summary] = lxml.html.fromstring(report_of(scan)).xpath("//*[@id='summary']")
    words = " ".join(summary.text_content().split())
    assert api.reference().limits
    for wanted in ["16 labelled LLM", *api.reference().limits]:
        assert wanted in words
    for jargon in ["margin", "decile", "svm", "cross-valid", "token", "--"]:
        assert jargon not in words.lower()


@pytest.mark.parametrize(
    ("detectors", "whole", "passage"),
    [(["phrasing"], True, False), (["style"], False, True), (["style", "phrasing"], True, True)],
)
def test_what_was_read_follows_from_the_scores_when_no_reading_is_kept(
    scan, detectors, whole, passage
):
    pages = tuple(replace(v, scores=dict.fromkeys(detectors, 1.0)) for v in scan.sample)
    bare = replace(scan, pages=pages, judgement=None)
    words = words_of(evidence_report(bare, recheck_scan(scan), [], {}))
    assert ("from start to end" in words, "read one passage" in words) == (whole, passage)


def test_how_a_scan_was_made_is_told_without_code_names(scan):
    picked = replace(
        scan,
        target=replace(scan.target, pages=(scan.sample[0].url,)),
        crawl=replace(scan.crawl, found_by=("warc",)),
        scorer="small in bfloat16 on CPU; without falcon (no GPU)",
    )
    words = words_of(part("provenance", picked))
    for wanted in ["1 page, picked by hand", "the WARC files", "small model set on CPU, at"]:
        assert wanted in words
    assert wording.site_names([replace(scan, view="warc")]) == [f"{scan.site} · From saved pages"]


def test_a_page_that_was_left_out_is_marked_and_never_quoted(scan):
    first, second, *_ = most_llm_first(scan, scan.decided_by)
    marked = tuple(replace(visit, left_out=visit == first) for visit in scan.pages)
    words = words_of(report_of(replace(scan, pages=marked)))
    assert f"The most LLM-like page: {second.page.title}" in words
    assert first.page.title not in words
    assert words.count("Left out by an analyst") == 1


def test_hidden_text_is_named_beside_the_verdict(scan):
    visit = scan.sample[0]
    signals = replace(visit.page.signals, hidden_text=Clue(300, "Unseen words"))
    hiding = replace(scan, pages=(replace(visit, page=replace(visit.page, signals=signals)),))
    assert "Hidden text, on 1 page." in words_of(part("remarks", hiding, recheck_scan(scan)))
    assert "Unseen words" in part("texts.page_facts", hiding.pages[0])


def test_a_listed_page_has_its_own_label_and_is_no_part_of_the_sample(scan):
    named = replace(scan.sample[0], listed=True)
    target = replace(scan.target, listed=(named.url, "http://gone.example/a"))
    listing = replace(scan, target=target, pages=(named, *scan.sample[1:]))
    words = words_of(report_of(listing))
    assert f"{named.url} LLM http://gone.example/a Not fetched" in words
    assert "15 labelled LLM" in words


def test_a_rescore_is_dated_by_its_pages(scan):
    fetched = scan.finished_at - timedelta(days=400)
    words = words_of(report_of(replace(scan, rescored=True, fetched_at=fetched)))
    assert f"from pages fetched on {wording.when(fetched)}" in words
    assert "Scanned" not in words


def test_a_scan_that_was_completed_weeks_later_gives_both_days(scan):
    fetched = scan.finished_at - timedelta(days=20)
    late = replace(scan, fetched_at=fetched)
    assert f"Scanned between {wording.day(fetched)} and" in words_of(part("masthead", late))
    assert f"Begun {wording.day(fetched)}" in words_of(part("result_rows", [late], ["A"]))


def test_a_reason_from_the_first_release_gives_no_command_line_advice(scans):
    reason = "A bot wall answered. You can judge an archived copy with --source wayback."
    words = words_of(report_of(replace(scans[1], reason=reason, judgement=None)))
    assert "A bot wall answered." in words
    assert ("--source" in words, "Judge the Wayback Machine's copy" in words) == (False, True)


def test_a_lists_report_marks_a_page_that_was_left_out(scans):
    scan = scans[0]
    api.review(scan.scan_id)
    api.leave_out(scan.scan_id, scan.sample[0].position)
    words = words_of(api.list_report(scan.job_id))
    api.leave_out(scan.scan_id, scan.sample[0].position, False)
    assert "With 1 page left out" in words


def test_a_mixed_site_gives_its_share_and_interval(scan):
    mixed = replace(scan, verdict=Verdict.MIXED, llm_share=0.4, share_interval=(0.25, 0.55))
    for words in map(words_of, (report_of(mixed), part("verdict", mixed))):
        assert all(each in words for each in ("Partly LLM-written", "40%", "25% to 55%"))


def test_a_leaning_in_another_language_is_marked_as_unmeasured(scan):
    russian = replace(scan, verdict=Verdict.NOT_ENOUGH_PROSE, language="ru")
    words = words_of(part("verdict", russian))
    assert "No verdict in Russian" in words
    assert "Unmeasured leaning" in words
    assert "LLM-written pages" not in words
    assert "error rate on them is unmeasured" in words_of(report_of(russian))
    same = replace(scan.judgement, verdict=russian.verdict)
    one_less = replace(recheck_scan(scan), left_out=1, without=same)
    assert "still be “No verdict in Russian”" in words_of(part("remarks", russian, one_less))


def test_a_lists_error_rates_are_not_claimed_for_earlier_classifiers(scan, monkeypatch):
    api.review(scan.scan_id)
    monkeypatch.setattr("sitelens.core.report.recheck._is_outdated", lambda *_: True)
    assert "don't describe 1 flagged site" in words_of(api.list_report(scan.job_id))


def test_agreeing_that_a_site_was_blocked_confirms_no_later_verdict(scan):
    blocked = Review(Verdict.BLOCKED, "", Verdict.BLOCKED, scan.finished_at)
    reviewed = replace(scan, review=blocked)
    assert "confirmed" not in part("result_rows", [reviewed], [scan.site])
    assert "confirmed" not in words_of(report_of(reviewed))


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
    ("learned", "statistical", "wanted"),
    [(1, 1, "2 of 2 on the LLM side"), (1, -1, "don't clear a site"), (-1, 1, "very predictable")],
)
def test_disagreement_is_explained(scan, learned, statistical, wanted):
    margins = {"style": learned, "binoculars": statistical, "entropy": statistical}
    decisions = {name: Decision((), m, (), name == "style") for name, m in margins.items()}
    words = wording.agreement(replace(scan, judgement=replace(scan.judgement, decisions=decisions)))
    assert words.startswith("The verdict rests on the Style score.")
    assert wanted in words


def test_binoculars_stands_beside_the_detector_that_decided(scan):
    assert featured_detectors(scan) == [scan.decided_by, "binoculars"]


def test_a_scan_from_before_labels_keeps_its_own_verdict_and_charts(scan):
    def old(by_detector):
        return by_detector and {name: by_detector[name] for name in ("style", "binoculars")}

    left_out = replace(scan, pages=tuple(replace(v, left_out=v.position < 3) for v in scan.pages))
    assert not recheck_scan(left_out).outdated
    older = replace(
        left_out,
        decided_by="style",
        share_interval=None,
        judgement=replace(scan.judgement, decisions=old(scan.judgement.decisions)),
        pages=tuple(replace(v, scores=old(v.scores), label=None) for v in left_out.pages),
    )
    words, known = words_of(report_of(older)), recheck_scan(older).reference
    for wanted in ["Mostly LLM-written", "classifiers have changed", "Deciles: Style"]:
        assert wanted in words
    assert "It wrongly flagged" not in words
    traces = [score_charts.histogram(older, known, n).figure.data for n in ("style", "binoculars")]
    assert list(map(len, traces)) == [1, 3]


def test_only_a_web_address_becomes_a_link(scan):
    visit = scan.sample[0]
    assert original(visit, scan) == visit.url
    assert "<a" not in part("texts.address", replace(visit, url="javascript:alert(1)"), scan)


def test_an_archived_page_links_to_the_capture_that_was_scored(scan):
    visit = scan.sample[0]
    capture = f"https://archive.example/web/20210304050607/{visit.url}"
    archived = replace(scan, crawl=replace(scan.crawl, captures={visit.page.url: capture}))
    assert original(visit, archived) == capture


def test_sentences_are_shaded_by_their_part_and_keep_their_paragraphs():
    text = "One cat.\nTwo dogs sat. 猫が座った。\nThe end."
    sentences = (Sentence(0, 8, -0.2), Sentence(9, 22, 0.5), Sentence(23, 29, 0.01))
    explanation = Explanation("combined", sentences, (("dogs", 1.0), ("cat", -1.0)), (9, 22))
    paragraphs = shading.by_sentence(text, explanation)
    assert [[(span.text, span.shade) for span in spans] for spans in paragraphs] == [
        [("One cat.", -2)],
        [("Two dogs sat.", 3), (" ", 0), ("猫が座った。", 0)],
        [("The end.", 0)],
    ]
    assert [[s.text for s in spans] for spans in shading.excerpt(paragraphs, 10)] == [
        ["Two dogs sat."]
    ]
    assert shading.phrases(explanation) == (["dogs"], ["cat"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab .\n—“é😀<猫", min_size=1), st.lists(st.integers(0, 20), max_size=8))
def test_shading_loses_no_text(text, cuts):
    cuts.sort()
    sentences = tuple(Sentence(a, b, a - 5.0) for a, b in zip(cuts[::2], cuts[1::2], strict=False))
    paragraphs = shading.by_sentence(text, Explanation("combined", sentences, (), None))
    shown = "".join(span.text for spans in paragraphs for span in spans)
    assert "".join(shown.split()) == "".join(text.split())


def test_the_detectors_of_every_variant_have_names():
    deciders = dict.fromkeys(variants()[variant].prefix + "binoculars" for variant in variants())
    assert len(set(map(wording.detector_name, wording.in_order(deciders)))) == len(variants())
