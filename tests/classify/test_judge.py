"""The shipped classifiers, on scores placed relative to their own boundaries."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sitelens.core.classify.classifier import UNCERTAIN_BAND, deciles, load_classifiers
from sitelens.core.errors import ModelError
from sitelens.core.records.verdict import ScoredPage, Verdict
from sitelens.core.service.detection import get_reference, judge_pages
from sitelens.core.settings import home


def scores_at(margin, detector, count=20, variant="small"):
    svm = load_classifiers(home())[variant].rule.svms[detector]
    scores = np.linspace(-1, 1, count) / abs(sum(svm.weights))
    return scores + (margin - svm.margin(deciles(scores))) / sum(svm.weights)


def site(style=-5.0, binoculars=-5.0, count=20, text="", **others):
    columns = {
        "style": scores_at(style, "style", count),
        "binoculars": scores_at(binoculars, "binoculars", count),
        **others,
    }
    return [
        ScoredPage(f"/blog/{n}", {name: scores[n] for name, scores in columns.items()}, text=text)
        for n in range(count)
    ]


@pytest.mark.parametrize(
    ("margins", "verdict", "decided_by", "note"),
    [
        ((-3, -4), Verdict.NO_LLM_SIGNAL, "style", None),
        ((-UNCERTAIN_BAND / 2, -4), Verdict.UNCERTAIN, "style", None),
        ((2, -4), Verdict.LLM_DOMINANT, "style", "Only the style"),
        ((-4, 0.2), Verdict.UNCERTAIN, "binoculars", None),
        ((-4, 3), Verdict.LLM_DOMINANT, "binoculars", "Only Binoculars"),
        ((1, 2), Verdict.LLM_DOMINANT, "binoculars", None),
    ],
)
def test_any_deciding_svm_flags(margins, verdict, decided_by, note):
    judgement = judge_pages(site(*margins))
    assert (judgement.verdict, judgement.decided_by) == (verdict, decided_by)
    assert judgement.margin == pytest.approx(max(margins))
    assert judgement.interval[0] < judgement.margin < judgement.interval[1]
    assert sum(judgement.decisions[decided_by].contributions) == pytest.approx(judgement.margin)
    assert [text.startswith(note) for text in judgement.notes] == [True] * bool(note)


def test_too_few_pages_give_a_leaning_and_then_nothing():
    leaning = judge_pages(site(style=4, count=14))
    assert (leaning.verdict, leaning.margin) == (Verdict.NOT_ENOUGH_PROSE, pytest.approx(4))
    assert "lean towards LLM. In tests with 14 pages" in leaning.trust
    assert judge_pages(site(style=4, count=4)).margin is None
    assert judge_pages([]).verdict is Verdict.NOT_ENOUGH_PROSE


def test_falcon_alone_must_survive_the_safety_shift():
    just_over = scores_at(0.01, "binoculars", variant="falcon")
    assert judge_pages(site(falcon_binoculars=just_over)).verdict is Verdict.UNCERTAIN
    assert judge_pages(site(falcon_binoculars=just_over - 0.03)).verdict is Verdict.LLM_DOMINANT
    assert judge_pages(site(falcon_nf4_binoculars=just_over - 0.3)).verdict is Verdict.NO_LLM_SIGNAL


def test_a_flag_by_falcon_alone_cites_falcons_errors():
    flagged = judge_pages(site(falcon_binoculars=scores_at(4, "binoculars", variant="falcon")))
    humans = load_classifiers(home())["falcon"].evaluation.errors.false_flags.sites
    assert "published Falcon-7B scores" in flagged.trust
    assert f"of {humans} known human sites" in flagged.trust


def half_and_half():
    cut = load_classifiers(home())["small"].rule.page_cut.score
    return [
        replace(page, scores=page.scores | {"style": cut + (3 if n >= 10 else -3) + n / 100})
        for n, page in enumerate(site())
    ]


def test_a_switch_of_date_is_named_and_shuffled_dates_are_not():
    def notes(days):
        dated = [
            replace(p, date=f"2025-03-{d + 1:02}")
            for p, d in zip(half_and_half(), days, strict=True)
        ]
        return " ".join(judge_pages(dated).notes)

    assert "10 of the 10 pages dated 2025-03-11 or later" in notes(range(20))
    assert "mixed" not in notes(np.random.default_rng(0).permutation(20))
    assert judge_pages(half_and_half()).llm_share == pytest.approx(0.5, abs=0.1)


def test_a_section_that_differs_is_named():
    pages = [
        replace(p, url=f"https://a.example/guides/{n}") if n >= 10 else p
        for n, p in enumerate(half_and_half())
    ]
    assert "pages under /" in judge_pages(pages).notes[0]


def test_a_flag_on_legal_text_carries_a_warning():
    text = "The licensee shall, pursuant to subsection 2 hereof, keep the records."
    assert "legal text" in judge_pages(site(style=3, text=text)).notes[0]
    assert judge_pages(site(text=text)).notes == ()


def test_a_users_classifier_is_used_unless_it_was_fitted_on_other_models(tmp_path, monkeypatch):
    monkeypatch.setenv("SITELENS_HOME", str(tmp_path))
    own = replace(load_classifiers(home())["small"], data=("own.jsonl",))
    own.save(tmp_path / "models")
    assert "own.jsonl" in get_reference().accuracy
    replace(own, models={"other/model": "1"}).save(tmp_path / "models")
    with pytest.raises(ModelError, match="other models"):
        judge_pages(site())


def test_the_shipped_classifier_keeps_its_false_flags_down():
    shipped = get_reference()
    assert shipped.detectors["style"].false_flags.errors == 0
    assert shipped.false_flags.errors <= 2
    assert shipped.misses.errors <= 0.03 * shipped.misses.sites


def test_the_accuracy_page_is_the_shipped_classifiers_own():
    page = (Path(__file__).parents[2] / "docs/accuracy.md").read_text(encoding="utf-8")
    assert page.strip().endswith(get_reference().accuracy.strip())


def test_a_minority_of_llm_pages_is_not_called_mostly_llm():
    pages = site(style=-3)
    pages[-7:] = [replace(page, scores=page.scores | {"style": 3.0}) for page in pages[-7:]]
    judgement = judge_pages(pages)
    assert (judgement.verdict, judgement.margin > 0) == (Verdict.UNCERTAIN, True)
    assert "but not most" in judgement.reason


def test_the_flag_is_credited_to_a_detector_that_fired():
    judgement = judge_pages(site(style=0.6, binoculars=0.9))
    assert (judgement.verdict, judgement.decided_by) == (Verdict.LLM_DOMINANT, "style")
    assert judgement.notes[0].startswith("Only the style")
