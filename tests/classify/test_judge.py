"""The shipped classifiers, on scores placed relative to their own boundaries."""

import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.classify.judge import label_page
from sitelens.core.classify.rule import UNCERTAIN_BAND, deciles
from sitelens.core.errors import ModelError
from sitelens.core.records.verdict import PageLabel, ScoredPage, Verdict
from sitelens.core.service.detection import get_reference, judge_pages
from sitelens.core.settings import home

HUMAN, LLM = -0.9, 0.9


def scores_at(margin, detector, count=20, variant="small"):
    svm = load_classifiers(home())[variant].rule.svms[detector]
    scores = np.linspace(-1, 1, count) / abs(sum(svm.weights))
    return scores + (margin - svm.margin(deciles(scores))) / sum(svm.weights)


def pages_of(text="", language="en", **columns):
    return [
        ScoredPage(f"/blog/{n}", dict(zip(columns, row, strict=True)), None, text, language)
        for n, row in enumerate(zip(*columns.values(), strict=True))
    ]


def site(human=20, llm=0, text="", **others):
    scores = np.repeat([HUMAN, LLM], [human, llm]) + np.arange(human + llm) / 1000
    return pages_of(text, combined=scores, **others)


@pytest.mark.parametrize(
    ("human", "llm", "verdict", "settled"),
    [
        (20, 0, Verdict.NO_LLM_SIGNAL, True),
        (19, 1, Verdict.NO_LLM_SIGNAL, True),
        (18, 2, Verdict.NO_LLM_SIGNAL, False),
        (15, 5, Verdict.MIXED, True),
        (13, 7, Verdict.MIXED, False),
        (11, 9, Verdict.MIXED, False),
        (8, 12, Verdict.MIXED, False),
        (4, 16, Verdict.LLM_DOMINANT, True),
        (0, 20, Verdict.LLM_DOMINANT, True),
        (0, 5, Verdict.LLM_DOMINANT, True),
        (5, 0, Verdict.NO_LLM_SIGNAL, True),
        (0, 4, Verdict.NOT_ENOUGH_PROSE, True),
        (0, 0, Verdict.NOT_ENOUGH_PROSE, True),
    ],
)
def test_the_verdict_follows_the_share_of_llm_pages(human, llm, verdict, settled):
    judgement = judge_pages(site(human, llm))
    assert (judgement.verdict, judgement.settled) == (verdict, settled)
    if verdict != Verdict.NOT_ENOUGH_PROSE:
        low, high = judgement.share_interval
        assert judgement.llm_share == pytest.approx(llm / (human + llm), abs=0.03)
        assert low <= judgement.llm_share <= high
        assert sum(judgement.decisions["combined"].contributions) == pytest.approx(judgement.margin)


def test_a_site_just_short_of_the_line_is_uncertain():
    judgement = judge_pages(pages_of(combined=scores_at(-UNCERTAIN_BAND / 2, "combined")))
    assert (judgement.verdict, judgement.settled) == (Verdict.UNCERTAIN, False)
    assert judgement.interval[0] < judgement.margin < judgement.interval[1]


def test_fewer_pages_never_bring_the_line_nearer():
    caution = load_classifiers(home())["small"].rule.svms["combined"].caution
    steps = [caution[pages] for pages in range(5, 15)]
    assert (steps, steps[-1] >= 0) == (sorted(steps, reverse=True), True)


def test_words_alone_clear_a_site_and_a_page_but_accuse_neither():
    known = load_classifiers(home())
    assert judge_pages(pages_of(phrasing=[HUMAN] * 8)).verdict is Verdict.NO_LLM_SIGNAL
    for scores in ([LLM] * 20, [HUMAN] * 7 + [LLM]):
        judgement = judge_pages(pages_of(phrasing=scores))
        assert (judgement.verdict, judgement.settled) == (Verdict.UNCERTAIN, False)
    assert label_page({"phrasing": LLM}, "en", known) is PageLabel.UNCLEAR
    assert label_page({"phrasing": HUMAN}, "en", known) is PageLabel.HUMAN
    assert label_page({"combined": LLM, "phrasing": LLM}, "en", known) is PageLabel.LLM


def test_falcon_alone_must_survive_its_shift_and_cites_its_own_errors():
    just_over = scores_at(0.01, "binoculars", variant="falcon")
    assert judge_pages(site(falcon_binoculars=just_over)).verdict is Verdict.UNCERTAIN
    assert judge_pages(site(falcon_nf4_binoculars=just_over - 1)).verdict is Verdict.NO_LLM_SIGNAL
    flagged = judge_pages(site(falcon_binoculars=just_over - 0.03))
    humans = load_classifiers(home())["falcon"].evaluation.errors.false_flags.sites
    assert (flagged.verdict, flagged.llm_share) == (Verdict.LLM_DOMINANT, None)
    assert "published Falcon-7B scores" in flagged.trust
    assert f"of {humans} known human sites" in flagged.trust


def test_a_language_cites_its_own_errors_or_gets_only_a_leaning():
    for code, tested in get_reference().languages.items():
        judgement = judge_pages(pages_of(language=code, multilingual_style=[LLM] * 20))
        assert (judgement.verdict is Verdict.LLM_DOMINANT, judgement.margin > 0) == (
            tested.passed,
            True,
        )
        assert (f"of {tested.false_flags.sites} known human" in judgement.trust) == tested.passed


def test_a_switch_of_date_is_named_and_shuffled_dates_are_not():
    def notes(days):
        pages = zip(site(10, 10), days, strict=True)
        return judge_pages([replace(p, date=f"2025-03-{d + 1:02}") for p, d in pages]).notes

    assert "10 of the 10 pages dated 2025-03-11 or later" in notes(range(20))[0]
    assert notes(np.random.default_rng(0).permutation(20)) == ()


def test_a_section_that_differs_is_named():
    pages = [
        replace(p, url=f"https://a.example/guides/{n}") if n >= 10 else p
        for n, p in enumerate(site(10, 10))
    ]
    assert "pages under /" in judge_pages(pages).notes[0]


def test_a_flag_on_legal_text_carries_a_warning():
    text = "The licensee shall, pursuant to subsection 2 hereof, keep the records."
    assert "legal text" in judge_pages(site(0, 20, text)).notes[0]
    assert judge_pages(site(text=text)).notes == ()


def test_a_classifier_of_the_first_format_judges_as_it_did(tmp_path, monkeypatch):
    monkeypatch.setenv("SITELENS_HOME", str(tmp_path))
    (tmp_path / "models").mkdir()
    packed = Path(__file__).with_name("first-format-small.json.xz").read_bytes()
    (tmp_path / "models/small.json").write_bytes(lzma.decompress(packed))

    def judged(style, binoculars, count=20):
        columns = {"style": style, "binoculars": binoculars}
        judgement = judge_pages(pages_of(**{n: scores_at(m, n, count) for n, m in columns.items()}))
        return judgement.verdict, judgement.decided_by, round(judgement.margin, 6)

    assert judged(-3, -4) == (Verdict.NO_LLM_SIGNAL, "style", -3)
    assert judged(3, -4) == (Verdict.LLM_DOMINANT, "style", 3)
    assert judged(-4, 3) == (Verdict.LLM_DOMINANT, "binoculars", 3)
    assert judged(-4, 0.2) == (Verdict.UNCERTAIN, "binoculars", 0.2)
    assert judged(3, -4, 14) == (Verdict.NOT_ENOUGH_PROSE, "style", 3)
    assert load_classifiers(tmp_path)["small"].rule.start_of("A sentence. " * 500) == 0
    assert "2 of 120" in get_reference().accuracy


def test_a_users_classifier_is_used_unless_it_was_fitted_on_other_models(tmp_path, monkeypatch):
    monkeypatch.setenv("SITELENS_HOME", str(tmp_path))
    own = replace(load_classifiers(home())["small"], data=("own.jsonl",))
    own.save(tmp_path / "models")
    assert "own.jsonl" in get_reference().accuracy
    replace(own, models={"other/model": "1"}).save(tmp_path / "models")
    with pytest.raises(ModelError, match="other models"):
        judge_pages(site())


def test_the_shipped_classifier_keeps_its_errors_down():
    shipped = get_reference()
    assert shipped.false_flags.errors == 0
    assert shipped.misses.errors <= 0.03 * shipped.misses.sites
    labels = shipped.page_errors.human_called_llm
    assert labels.errors <= 0.01 * labels.sites


@pytest.mark.xfail(strict=True, reason="It flags 97.7%: one more site lies right on the line.")
def test_the_shipped_classifier_flags_98_percent_of_llm_sites():
    misses = get_reference().misses
    assert misses.errors <= 0.02 * misses.sites


def test_the_accuracy_page_is_the_shipped_classifiers_own():
    page = (Path(__file__).parents[2] / "docs/accuracy.md").read_text(encoding="utf-8")
    assert page.strip().endswith(get_reference().accuracy.strip())
