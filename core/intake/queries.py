"""The queries of a survey."""

import hashlib
import unicodedata
from pathlib import Path

from sitelens.core.errors import InputError
from sitelens.core.text_files import decode

STARTER_QUERIES = Path(__file__).with_name("how-to-queries.txt")
MAX_BYTES = 20_000_000
# Brave's limits, which are the tightest.
MAX_CHARACTERS = 400
MAX_WORDS = 50


def read_queries(data: bytes) -> list[str]:
    """The distinct queries of a file that has one on each line, in the order of their SHA-256."""
    if len(data) > MAX_BYTES:
        raise InputError(f"The file of queries is over the limit of {MAX_BYTES // 10**6} MB.")
    text = unicodedata.normalize("NFC", decode(data))
    if "\0" in text:
        raise InputError("The file of queries isn't text; save it with one query on each line.")
    queries = set()
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        query = " ".join(words)
        if not query or query.startswith("#"):
            continue
        if len(query) > MAX_CHARACTERS or len(words) > MAX_WORDS:
            limit = f"{MAX_WORDS} words or {MAX_CHARACTERS} characters"
            raise InputError(f"The query on line {number} is over the limit of {limit}.")
        queries.add(query)
    if not queries:
        raise InputError("The file holds no queries; put one on each line.")
    return sorted(queries, key=lambda query: hashlib.sha256(query.encode()).digest())
