from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.profiles.passages import PASSAGE_BYTES, passage_start, sentences

INTRODUCTION = "This opening is by another hand and runs on for ten words. " * 18
BODY = "The body of the page goes on for a good while after it. "
texts = st.lists(st.sampled_from(["word ", "Ende. ", "何。", "\n", "é" * 90, '?" ', "\ud800"])).map(
    "".join
)


def test_the_passage_leaves_out_two_hundred_words_on_top_and_the_ending_of_a_long_page():
    for sentences_in_body in (26, 60, 300):
        text = INTRODUCTION + BODY * sentences_in_body
        assert text[passage_start(text) :].startswith(BODY)
    assert 0.4 < passage_start(text) / len(text) < 0.5


def test_a_short_text_is_read_from_its_start():
    assert passage_start(BODY * 20) == 0


@settings(max_examples=100, derandomize=True, deadline=None)
@given(texts, st.integers(1, 40))
def test_sentences_lose_nothing_and_a_passage_is_as_long_as_the_text_allows(text, times):
    text *= times
    assert "".join(text[start:end] for start, end in sentences(text)) == text
    size, rest = (
        len(part.encode(errors="replace")) for part in (text, text[passage_start(text) :])
    )
    assert rest >= min(size, PASSAGE_BYTES)
