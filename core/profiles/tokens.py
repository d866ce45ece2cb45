"""Text to the tokens that a profile reads, without torch."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from tokenizers import Tokenizer

from sitelens.core.profiles.downloads import fetch
from sitelens.core.profiles.models import Model, Profile, main_profile, profile

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("‘’‚‛′", "'")
    | dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff`", "")
)
_DASH = re.compile(r" ?(?:[—―]|-{2,})+ ?| - ")
_SPACE_BEFORE_STOP = re.compile(r" (?=[,.;:?!](?: |$))")
# Well over prose's 4 to 5, and it keeps a huge text from costing more than a page.
_CHARACTERS_PER_TOKEN = 12


def tokenizer(profile_name: str = "") -> Tokenizer:
    """Of the named profile, or of the main one."""
    return _load(_profile(profile_name).observer)


def _profile(name: str) -> Profile:
    return profile(name) if name else main_profile()


@cache
def _load(model: Model) -> Tokenizer:
    folder = fetch(model, ["tokenizer.json"])
    loaded = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # A page that quotes "<|endoftext|>" is still text.
    loaded.encode_special_tokens = True
    return loaded


def count_tokens(text: str) -> int:
    return len(tokenizer().encode_batch_fast([text], add_special_tokens=False)[0])


def plain_typography(text: str) -> str:
    """Take out what a theme or a find-and-replace can change, so that no verdict rests on it."""
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS).replace("**", "")
    return _SPACE_BEFORE_STOP.sub("", _DASH.sub(", ", " ".join(text.split())))


def opening(text: str, limit: int, profile_name: str = "") -> list[int]:
    """The first tokens of a text, as the profile's models get them."""
    text = text[: limit * _CHARACTERS_PER_TOKEN].encode(errors="replace").decode()
    if _profile(profile_name).plain_typography:
        text = plain_typography(text)
    return tokenizer(profile_name).encode(text, add_special_tokens=False).ids[:limit]


def pieces(text: str, limit: int | None = None, profile_name: str = "") -> tuple[list[str], str]:
    """The text of each token that the profile reads, and the rest."""
    limit = limit or _profile(profile_name).token_limit
    text = plain_typography(text)
    encoding = tokenizer(profile_name).encode(
        text[: limit * _CHARACTERS_PER_TOKEN], add_special_tokens=False
    )
    ends = [0, *(end for _, end in encoding.offsets[:limit])]
    return [text[start:end] for start, end in pairwise(ends)], text[ends[-1] :]
