import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelens.core.profiles.tokens import opening, pieces, plain_typography

PLAIN = 'She said "it\'s fine", twice, and left... Pages 3-4 are well-known.'


@pytest.mark.parametrize(
    "text",
    [
        "She said “it’s fine”—twice—and left… Pages 3–4 are well‑known.",
        'She said "it\'s fine" -- twice - and left...\n\nPages\u00a03-4 are **well-known** .',
    ],
)
def test_typography_does_not_reach_the_small_pair(text):
    assert opening(text, 64) == opening(PLAIN, 64)


def test_a_quoted_special_token_stays_text():
    assert 0 not in opening("It ends with <|endoftext|> here.", 64)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(max_size=80))
def test_the_pieces_are_the_tokens_read_and_lose_nothing(text):
    read, rest = pieces(text, 16)
    assert len(read) == len(opening(text, 16))
    assert "".join(read) + rest == plain_typography(text)
