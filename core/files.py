"""Files that a user hands over: text in any encoding, and JSON Lines, plain or compressed."""

import gzip
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import chardet

from sitelens.core.errors import InputError


def encoding_of(data: bytes) -> str:
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


_UNPACK: dict[str, Callable[[bytes], bytes]] = {".gz": gzip.decompress, ".xz": lzma.decompress}


def is_json_lines(path: Path) -> bool:
    return path.suffix.lower() in (".jsonl", ".ndjson", ".json", *_UNPACK)


def file_text(path: Path) -> str:
    try:
        return decode(_UNPACK.get(path.suffix.lower(), bytes)(path.read_bytes()))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(
            f"{path} can't be read: {getattr(error, 'strerror', None) or error}."
        ) from error


def records(path: Path, *required: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object, after its place in the file. The `required` keys must hold strings."""
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(re.split(r"\r\n?|\n", file_text(path)), 1):
        if not line.strip():
            continue
        place = f"Line {number} of {path}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{place} is not a JSON object; the file needs one object a line.")
        for key in required:
            if not isinstance(record.get(key), str):
                raise InputError(f"{place} has no text under `{key}`.")
        yield place, record


def texts_in(path: Path) -> list[tuple[str, str]]:
    """A text file's text, or each line's `text`, after where it came from."""
    if is_json_lines(path):
        return [
            (place, record["text"].encode(errors="replace").decode())
            for place, record in records(path, "text")
        ]
    text = file_text(path)
    if "\0" in text:
        raise InputError(f"{path} is not plain text; save it as a .txt file.")
    return [(str(path), text)]
