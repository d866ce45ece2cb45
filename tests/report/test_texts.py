"""What is said of one page or text, and of the languages."""

import re
from dataclasses import replace

import lxml.html

from sitelens.core.records.reference import (
    DetectorReference,
    ErrorRate,
    LanguageErrors,
    PageErrors,
    Population,
    Reference,
)
from sitelens.core.records.verdict import Explanation, PageLabel, Sentence
from sitelens.core.report.markup import part, templates

NONE, SOME = ErrorRate(0, 12, 0.22), ErrorRate(3, 10, 0.6)
KNOWN = Population((0.0,), (), ())
REFERENCE = Reference(
    {"style": DetectorReference(False, True, KNOWN, KNOWN, NONE, SOME)},
    *((), (), 0.5, NONE, SOME, {}, ""),
    page_errors=PageErrors(ErrorRate(8, 2000, 0.01), ErrorRate(30, 1000, 0.04), 100, 50),
    page_cuts=(-0.2, 0.4),
    languages={
        "es": LanguageErrors(NONE, NONE, 0.99, NONE, NONE, passed=True),
        "ja": LanguageErrors(NONE, SOME, 0.9, NONE, SOME, passed=False),
    },
)


def words(name, *arguments):
    return " ".join(" ".join(lxml.html.fromstring(part(name, *arguments)).itertext()).split())


def test_a_label_comes_with_its_measured_errors():
    shown = words("texts.label_card", PageLabel.LLM, {"style": 1.0}, REFERENCE, "page", "es")
    assert "Spanish page" in shown
    assert "0.4% of human pages were labelled LLM (8 of 2,000)" in shown
    assert "3.0% of LLM pages were labelled Human (30 of 1,000)" in shown
    assert "5.0% of all pages were Unclear" in shown


def test_a_text_in_an_unmeasured_language_gets_a_marked_leaning_and_no_error_rate():
    unmeasured = replace(REFERENCE, measured=False)
    for score, side in [(0.2, "towards"), (0.0, "away from")]:
        shown = words("texts.label_card", None, {"style": score}, unmeasured, "text", "ru")
        assert "No label in Russian" in shown
        assert f"leans {side} LLM, but that leaning is unmeasured" in shown
        assert "%" not in shown


def test_each_language_has_its_own_counts():
    shown = words("method.languages", REFERENCE)
    assert "Spanish Verdicts 0 of 12 0 of 12 Japanese A leaning only 0 of 12 3 of 10" in shown


def test_shading_adds_no_spaces_to_a_script_that_has_none():
    text = "猫が座った。犬が走った。"
    explanation = Explanation("style", (Sentence(0, 6, 1.0), Sentence(6, 12, -1.0)), (), (0, 6))
    tree = lxml.html.fromstring(part("texts.explained", text, explanation, "ja"))
    [paragraph] = tree.xpath("//*[@lang='ja']/p")
    assert paragraph.text_content() == text
    assert "read 50% of the text" in tree.text_content()


def test_no_optional_words_run_into_the_next_line():
    """Jinja drops the line break after a tag, unless the tag ends in `+%}`."""
    loader = templates().loader
    for name in loader.list_templates():
        source = loader.get_source(templates(), name)[0]
        assert re.findall(r".*[\w.,:;”]\{% end\w+ %\}\n", source) == []
