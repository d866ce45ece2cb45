import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markup import PROSE, blog, extracted, paragraphs

from sitelens.core.extract.disguises import Undisguised, undisguise

RUSSIAN = "Стена в конце поля упала в феврале, а мы с соседом сложили её заново только к осени."


@pytest.mark.parametrize(
    ("plain", "swapped"),
    [
        ("o", "о"),
        ("aceopxyABI", "асеорхуАВІ"),
        ("ijsdh", "іјѕԁһ"),
        ("oAB", "οΑΒ"),
        ("av", "αν"),
        ("ouh", "օսհ"),
        ("ag", "ɑɡ"),
        ("TAW", "ᎢᎪᎳ"),
        ("ae", "𝖺𝖾"),
        ("e", "ｅ"),
        ("i", "ı"),
        ("l", "ǀ"),
        ("ld", "ⅼⅾ"),
        ("o", "\u0966"),
        ("lo", "\u0627\u0647"),
        (".,", "\u2024\u201a"),
        (".,", "\ua4f8\ua4f9"),
    ],
)
def test_look_alikes_are_folded_and_counted(plain, swapped):
    found = undisguise(PROSE.translate(str.maketrans(plain, swapped)))
    assert found.text == PROSE
    assert found.look_alikes.count >= 3


@pytest.mark.parametrize("every", [2, 4])
def test_a_latin_look_alike_in_some_of_the_words_is_folded(every):
    words = PROSE.split(" ")
    words[::every] = [word.replace("i", "ı") for word in words[::every]]
    found = undisguise(" ".join(words))
    assert (found.text, bool(found.look_alikes)) == (PROSE, True)


def test_latin_letters_in_russian_words_are_folded_to_cyrillic():
    found = undisguise(RUSSIAN.replace("ле", "лe").replace("ко", "кo"))
    assert found.text == RUSSIAN
    assert found.look_alikes.example == "конце, with latin small letter o"


@pytest.mark.parametrize("mark", "\u200b\u200c\u200d\u200e\u2060\u034f\ufe0f\u180e\xad\U000e0041")
def test_invisible_marks_are_removed_and_counted(mark):
    found = undisguise(PROSE.replace(" the ", f" t{mark}he "))
    assert found.text == PROSE
    assert found.invisible_marks.count == PROSE.count(" the ")
    assert found.invisible_marks.example == f"t[U+{ord(mark):04X}]he"


def test_words_written_backwards_under_an_override_are_turned_round():
    found = undisguise(PROSE.replace(" the ", " \u202eeht\u202c "))
    assert (found.text, bool(found.invisible_marks)) == (PROSE, True)


def test_words_written_backwards_in_a_bdo_element_are_turned_round():
    backwards = paragraphs().replace(" the ", ' <bdo dir="rtl">eht</bdo> ')
    page = extracted(blog(backwards))
    assert (page.prose, bool(page.signals.invisible_marks)) == (PROSE, True)


def test_marks_between_words_count_when_there_are_many():
    found = undisguise(PROSE.replace(" ", "\u200b "))
    assert (found.text, bool(found.invisible_marks)) == (PROSE, True)


@pytest.mark.parametrize(
    "text",
    [
        f"{PROSE} {RUSSIAN}",
        f"{RUSSIAN} Это PRщик с iPhone, а copy и OK.",
        f"{PROSE} The Russian сор means litter.",
        f"{PROSE} Ο τοίχος έπεσε και ο γείτονας τον έχτισε.",
        f"{PROSE} TNFα and IFNγ bind NF-κB at 5 μm, where α, ρ and ν are as in hν.",
        f"{PROSE} It is said /ˈstɑːn ɡeɪt/ in Kırıkkale.",
        f"{PROSE} הוא כותב וPython, and \u201aso\u2018 is 한국어로 or 第1章.",
        "הוא כותב וPython וRust וJava כל יום, ואחר כך הולך הביתה.",
        "石垣は2月に崩れ、Pythonで計算した。",
        f"{PROSE} {'Yıldız won. ' * 9}",
        f"{PROSE} We ate kısır, cacık and mantı in Kırıkkale.",
        "Tarlanın sonundaki duvar şubatta yıkıldı. Ali'nin babası ile Aslı'nın kızı, kır "
        "yolundaki kir içinde kalan taşları sıra sıra dizip yazın başında yeniden ördüler.",
    ],
    ids=range(12),
)
def test_real_foreign_words_and_notation_stay(text):
    assert undisguise(text) == Undisguised(text)


def test_typesetting_is_no_clue():
    text = PROSE.replace("ing ", "\xading ").replace("\n", " ❤\ufe0f\u200b\n")
    found = undisguise(text)
    assert (found.text, found.invisible_marks) == (PROSE.replace("\n", " ❤\n"), None)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.text("aoIl оаІжαοɑ𝖺ｅⅼﬁ\u0966\u202e\u0301\u200b\xad\n", max_size=30) | st.text(max_size=30)
)
def test_any_text_keeps_its_lines(text):
    assert undisguise(text).text.count("\n") == text.count("\n")
