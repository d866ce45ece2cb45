"""Length and words, measured so that they mean the same in every writing system."""

import re

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_WORD = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^\s{UNSPACED}]+")
_BEYOND_ALPHABETS = re.compile(r"[\u0e00-\u19ff\u3000-\ud7ff\U00020000-\U0003ffff]")
# About how many characters of English say as much as one of these.
_DENSE_SCRIPTS = (
    (regex.compile(r"\p{Han}+"), 3.0),
    (regex.compile(r"\p{Hangul}+"), 2.4),
    (regex.compile(r"[\p{Hiragana}\p{Katakana}ー]+"), 1.6),
)


def english_length(text: str) -> float:
    """About how many characters the text would take in English."""
    if _is_alphabetic(text):
        return len(text)
    return len(text) + sum(
        (weight - 1) * sum(map(len, script.findall(text))) for script, weight in _DENSE_SCRIPTS
    )


def words(text: str) -> list[str]:
    """In scripts that are written without spaces, each character stands for a word."""
    return text.split() if _is_alphabetic(text) else _WORD.findall(text)


def _is_alphabetic(text: str) -> bool:
    return text.isascii() or not _BEYOND_ALPHABETS.search(text)
