"""Undoes what changes a text for a detector but not for a reader.

That is letters swapped for look-alikes, and characters that are never drawn.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import regex

from sitelens.core.records.page import Clue

_IGNORABLE = r"\p{Default_Ignorable_Code_Point}"
_INVISIBLE = regex.compile(rf"[{_IGNORABLE}]+")
_ALPHABET = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
# Emoji, Arabic and Indic scripts need joiners, and editors leave stray marks between words.
_BROKEN_WORD = regex.compile(rf"(?<!{_ALPHABET}){_ALPHABET}++(?:[{_IGNORABLE}]++{_ALPHABET}++)+")
_BESIDE_WORD = regex.compile(
    rf"(?<!{_ALPHABET}){_ALPHABET}++[.,]? ?[{_IGNORABLE}--\xad]+", regex.V1
)
# After a right-to-left override, letters that were written backwards are drawn forwards.
_BACKWARDS = regex.compile(r"\u202e([\p{Latin}\p{P}\d ]+)(?=\u202c|$)", regex.M)
_SOFT_HYPHEN, _BLANK_BRAILLE = "\xad", "\u2800"
_SHORTEST_HYPHENATED = 4  # letters

_LETTER = r"[\p{Cased_Letter}\p{Lisu}\u2170-\u217f]"
_ORDINARY = r"[\x00-\u024f\u0259\u1e00-\u1eff\ufb00-\ufb06]"
_ORDINARY_RUN = re.compile(r"[\x00-\xac\xae-\u024f]+")
_FEW_RARE = 0.05
_WORD = regex.compile(rf"(?:{_LETTER}\p{{M}}*)+")
_UNUSUAL_LETTER = regex.compile(rf"[{_LETTER}--{_ORDINARY}]", regex.V1)
# What words are folded to: the letters of each script that are in everyday use.
_EVERYDAY = {
    "LATIN": regex.compile(r"[A-Za-z]"),
    "CYRILLIC": regex.compile(r"[\u0400-\u045f]"),
    "GREEK": regex.compile(r"[\u0391-\u03c9]"),
}
_SYMBOLS = frozenset("αγινρσυϱ")  # Science joins these to Latin names.
_PHONETIC_MARKS = regex.compile("[ˈˌː]")
# Letters and digits of scripts that have no case, and marks that pass for a stop or a comma.
_CASELESS = regex.compile(r"[[\p{Lo}\p{Nd}\u2024\u201a\ua4f8\ua4f9]--[\x00-\xff]]", regex.V1)
_STOPS = {"\u2024": ".", "\ua4f8": ".", "\u201a": ",", "\ua4f9": ","}
_CASELESS_WORD = regex.compile(r"[\p{L}\p{Nd}]++(?:[\u2024\u201a](?!\S))?")
_BEYOND_ASCII = re.compile(r"[\xc0-\u024f]")
_FEWEST_WITHIN_LATIN, _LEAST_SHARE_OF_ACCENTS = 8, 0.75
_MOSTLY_ASCII = 0.8
_FEWEST = 3  # One or two are slips of the keyboard.


@dataclass(frozen=True)
class Undisguised:
    text: str
    look_alikes: Clue | None = None
    invisible_marks: Clue | None = None


def undisguise(text: str) -> Undisguised:
    """The text as a reader takes it. Line breaks stay where they are."""
    if text.isascii():
        return Undisguised(text)
    marks = None
    characters = "".join(set(rare := _ORDINARY_RUN.sub("", text)))  # far fewer than in the text
    if _INVISIBLE.search(characters):
        marks = _invisible_marks(text)
        if "\u202e" in characters:
            text = _BACKWARDS.sub(lambda found: found[1][::-1], text)
        text = _INVISIBLE.sub("", text)
    text = unicodedata.normalize("NFC", text.replace(_BLANK_BRAILLE, " "))
    text, look_alikes = _fold_cased(text, rare, characters)
    # Hebrew, Arabic and others join their particles to Latin names, so the text must be Latin.
    if len(rare) < (1 - _MOSTLY_ASCII) * len(text) and _CASELESS.search(characters):
        text, more = _fold_caseless(text, characters)
        look_alikes = look_alikes or more
    text, more = _fold_within_latin(text)
    return Undisguised(text, look_alikes or more, marks)


def _fold_within_latin(text: str) -> tuple[str, Clue | None]:
    """A language that really has such a letter, as Turkish does, has plenty of accents too."""
    counts = Counter(_BEYOND_ASCII.findall(text))
    twins = {
        letter: twin
        for letter, count in counts.items()
        if count >= _FEWEST_WITHIN_LATIN
        and not unicodedata.decomposition(letter)
        and letter.isalpha()
        and (twin := _nearest(letter, "LATIN"))
    }
    if sum(counts[letter] for letter in twins) <= _LEAST_SHARE_OF_ACCENTS * counts.total():
        return text, None
    table = str.maketrans(twins)
    changed = [(old, new) for old in text.split() if (new := old.translate(table)) != old]
    # A name that comes up again and again is no disguise.
    if len(set(changed)) < _FEWEST_WITHIN_LATIN:
        return text, None
    return text.translate(table), _look_alikes(changed)


def _fold_cased(text: str, rare: str, characters: str) -> tuple[str, Clue | None]:
    if not (unusual := "".join(_UNUSUAL_LETTER.findall(characters))):
        return text, None
    if len(rare) > _FEW_RARE * len(text):
        return _fold(text)
    # The text is plainly in Latin letters, so only the lines that have others need a look.
    lines = text.split("\n")
    places = [at for at, line in enumerate(lines) if any(letter in line for letter in unusual)]
    folded, look_alikes = _fold("\n".join(lines[at] for at in places), "LATIN")
    for at, line in zip(places, folded.split("\n"), strict=False):
        lines[at] = line
    return "\n".join(lines), look_alikes


def _fold_caseless(text: str, characters: str) -> tuple[str, Clue | None]:
    """Only in words that have two ASCII letters, and are all ASCII once they are folded."""
    twins = {
        ord(odd): twin
        for odd in _CASELESS.findall(characters)
        if (twin := _STOPS.get(odd) or _twin(odd, "LATIN"))
    }
    changed = []

    def fold(found: regex.Match[str]) -> str:
        old, new = found[0], found[0].translate(twins)
        if old == new or not new.isascii() or len(re.findall("[A-Za-z]", old)) < 2:
            return old
        changed.append((old, new))
        return new

    folded = _CASELESS_WORD.sub(fold, text) if twins else text
    if len(changed) < _FEWEST:
        return text, None
    # Once a letter is known to be swapped, it is swapped in the short words too.
    swapped = {ord(odd): twins[ord(odd)] for old, _ in changed for odd in old if not odd.isascii()}
    folded = _CASELESS_WORD.sub(
        lambda found: new if (new := found[0].translate(swapped)).isascii() else found[0], folded
    )
    return folded, _look_alikes(changed)


def _look_alikes(changed: list[tuple[str, str]]) -> Clue:
    old, new = changed[0]
    letter = next((letter for letter in old if letter not in new), old[0])
    return Clue(len(changed), f"{new[:40]}, with {unicodedata.name(letter, '?').lower()}")


def _invisible_marks(text: str) -> Clue | None:
    found = [word for word in _BROKEN_WORD.findall(text) if not _is_hyphenated(word)]
    found += [reversed_words[0] for reversed_words in _BACKWARDS.finditer(text)]
    if len(found) < _FEWEST:
        found = _BESIDE_WORD.findall(text)
        if len(found) < max(10, 0.03 * text.count(" ")):
            return None
    return Clue(len(found), _spelled_out(found[0], _INVISIBLE))


def _is_hyphenated(word: str) -> bool:
    """Typesetting plug-ins mark where a long word may be broken."""
    parts = word.split(_SOFT_HYPHEN)
    is_long = sum(map(len, parts)) >= _SHORTEST_HYPHENATED
    return is_long and not _INVISIBLE.search("".join(parts))


def _spelled_out(word: str, characters: regex.Pattern[str]) -> str:
    return characters.sub(lambda found: f"[U+{ord(found[0][0]):04X}]", word[:40])


def _fold(text: str, main: str = "") -> tuple[str, Clue | None]:
    written = _WORD.findall(text)
    counts = Counter(written)
    spellings = {word: _spellings(word) for word in counts}
    votes: Counter[str] = Counter()
    for word, options in spellings.items():
        if len(options) == 1:
            votes[next(iter(options))] += counts[word]
    main = main or max(_EVERYDAY, key=votes.__getitem__)

    mixed = {word: plain for word in counts if (plain := _in_its_own_script(word, main))}
    if _PHONETIC_MARKS.search(text):
        mixed = {w: plain for w, plain in mixed.items() if "PHONETIC" not in map(_script, w)}
    folds = {word: plain for word, plain in mixed.items() if not _may_be_notation(word)}
    # Once a letter is known to be swapped, it is swapped in the doubtful words too.
    swapped: set[str] = set()
    if sum(counts[word] for word in folds) >= _FEWEST:
        swapped = {old for word, plain in folds.items() for old in set(word) - set(plain)}
        folds |= {word: plain for word, plain in mixed.items() if not swapped.isdisjoint(word)}
    plain_words = [folds.get(word, word) for word in written]
    whole = [
        at
        for at in _wholly_swapped(written, spellings, main)
        if not (swapped.isdisjoint(written[at]) and all(map(_is_symbol, written[at])))
    ]
    if swapped or len(whole) >= _FEWEST:
        for at in whole:
            plain_words[at] = spellings[written[at]][main]

    changed = [(old, new) for old, new in zip(written, plain_words, strict=True) if old != new]
    replacements = map(_unstyled, plain_words)
    folded = _WORD.sub(lambda _: next(replacements), text)
    return folded, _look_alikes(changed) if len(changed) >= _FEWEST else None


def _in_its_own_script(word: str, main: str) -> str | None:
    """A word that mixes scripts, in that of the text if it can be, or else in its commonest."""
    scripts = Counter(map(_script, word))
    del scripts["INHERITED"]
    if len(scripts) < 2:
        return None
    options = _spellings(word)
    if main in scripts and main in options:
        return options[main]
    commonest, count = scripts.most_common(1)[0]
    return options.get(commonest) if 2 * count > scripts.total() else None


def _wholly_swapped(
    written: list[str], spellings: dict[str, dict[str, str]], main: str
) -> list[int]:
    """Places of words made only of look-alikes, unless they stand among real foreign words."""
    foreign = [main not in spellings[word] for word in written]
    found: list[int] = []
    run: list[int] = []
    for at, word in enumerate([*written, ""]):
        if word and (foreign[at] or all(_script(letter) != main for letter in word)):
            run.append(at)
            continue
        if not any(foreign[each] for each in run):
            found += run
        run = []
    # Latin words are at home in every script's text, and a styled word is only a font.
    return [at for at in found if _script(written[at][0]) not in ("LATIN", "STYLED")]


def _is_symbol(letter: str) -> bool:
    return letter in _SYMBOLS or _script(letter) == "PHONETIC"


def _may_be_notation(word: str) -> bool:
    """Science and dictionaries mix scripts in short words on purpose."""
    unusual = _UNUSUAL_LETTER.findall(word)
    small_letters = sum("a" <= letter <= "z" for letter in word)
    return all(map(_is_symbol, unusual)) and small_letters < (3 if word[-1] in unusual else 2)


def _unstyled(word: str) -> str:
    """Full-width and mathematical letters are ordinary ones in another font."""
    is_styled = not word.isascii() and "STYLED" in map(_script, word)
    return unicodedata.normalize("NFKC", word) if is_styled else word


@lru_cache(maxsize=8192)
def _spellings(word: str) -> dict[str, str]:
    """By script, for each one that all of the word's letters belong to or look like."""
    found = {}
    for script in _EVERYDAY:
        letters = [_twin(letter, script) for letter in word]
        if all(letters):
            found[script] = "".join(letters)
    return found


@lru_cache(maxsize=8192)
def _script(letter: str) -> str:
    from confusable_homoglyphs.categories import alias

    script = alias(letter)
    if script != "LATIN" and script != "COMMON":
        return str(script)
    if not _UNUSUAL_LETTER.match(letter):
        return "LATIN"
    return "PHONETIC" if unicodedata.normalize("NFKC", letter) == letter else "STYLED"


@lru_cache(maxsize=8192)
def _twin(letter: str, script: str) -> str:
    """The letter of `script` that it looks like by Unicode's confusables data (UTS 39), or ""."""
    if _script(letter) in (script, "INHERITED"):
        return letter
    base, *accents = list(unicodedata.normalize("NFKD", letter))
    if base != letter:
        twin = _twin(base, script)
        return twin and unicodedata.normalize("NFC", twin + "".join(accents))
    return _nearest(letter, script)


def _nearest(letter: str, script: str) -> str:
    # The data links each letter to one model of its shape, so twins are up to two steps apart.
    near = _confusables(letter)
    twins = sorted(filter(_EVERYDAY[script].fullmatch, near.union(*map(_confusables, near))))
    return min(twins, key=lambda twin: twin.isupper() != letter.isupper(), default="")


def _confusables(letter: str) -> set[str]:
    from confusable_homoglyphs.confusables import confusables_data

    # The data has each right-to-left letter between direction marks, where the library misses it.
    found = confusables_data.get(letter) or confusables_data.get(f"\u200e{letter}\u200e", [])
    return {twin["c"] for twin in found} if len(letter) == 1 else set()
