import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markup import PROSE, blog, extracted, paragraphs, reason

from sitelens.core.filter.language import token_count
from sitelens.core.filter.repeats import sift
from sitelens.core.profiles.tokens import count_tokens
from sitelens.core.records.languages import language_name

# The same sentence in each language.
SENTENCES = {
    "es": "El muro del campo se cayó en febrero y las ovejas salieron con prisa.",
    "de": "Die Mauer fiel im Februar um, und der Nachbar sagte: „Das wird teuer.“",
    "fr": "Le mur du pré est tombé en février, et le voisin a dit : « Quel dommage ! »",
    "pt": "O muro do campo caiu em fevereiro e as ovelhas saíram com muita pressa.",
    "ru": "Стена в конце поля упала в феврале, и овцы ушли на дорогу.",
    "ja": "畑の石垣は二月に崩れて、羊たちが道へ出てしまった。",
    "zh": "田里的石墙在二月倒了，羊群都跑到路上去了。",
    "ko": "들판의 돌담이 이월에 다 무너져서 그 양들은 길을 따라 나갔다.",
    "hi": "खेत की दीवार फरवरी में गिर गई और भेड़ें सड़क पर चली गईं।",
    "th": "กำแพงหินท้ายทุ่งพังลงในเดือนกุมภาพันธ์และฝูงแกะก็เดินออกไปบนถนน",
}


def article(code, count=24, seed=0):
    """Lines that open with the sentence's words in a new order and end as it does."""
    draw, sentence = random.Random(seed), SENTENCES[code]
    gap = " " if " " in sentence else ""
    *words, last = re.findall(r"\S+(?: ! »)?" if gap else r".{2,3}$|.{1,2}", sentence)
    return [gap.join([*draw.sample(words, len(words)), last]) for _ in range(count)]


@pytest.mark.parametrize("code", SENTENCES)
def test_a_page_is_kept_with_its_language(code):
    sentences = article(code)
    lines = [" ".join(sentences[at : at + 3]) for at in range(0, len(sentences), 3)]
    page = extracted(blog(paragraphs(lines)))
    assert (page.rejection, page.language, page.prose) == (None, code, "\n".join(lines))
    assert language_name(code).isalpha() and language_name(code) != code


@pytest.mark.parametrize("code", SENTENCES)
def test_as_much_is_needed_in_every_script(code):
    assert 10 <= token_count(SENTENCES[code], code) <= 17
    assert reason(extracted(paragraphs(article(code, 8)))) == "too_short"


@pytest.mark.parametrize("code", ["ja", "zh", "ko"])
def test_repetition_is_found_without_spaces(code):
    assert reason(extracted(paragraphs([SENTENCES[code] * 30]))) == "repetitive"
    original = "".join(article(code))
    assert sift([original, SENTENCES[code] + original])[1].reason == "duplicate"


def test_traditional_chinese_with_english_terms_is_chinese():
    text = "我們用 Python 和 PostgreSQL 計算這道石牆需要多少塊石頭。"
    assert extracted(paragraphs([text])).language == "zh"


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PROSE.split()[:20], *" \n \n.'“é1🌱", "'s", "\t"])).map("".join))
def test_counting_english_by_the_word_is_exact(text):
    assert token_count(text, "en") == count_tokens(text)
