"""Bytes to text, for every file that a user hands over."""

import chardet


def decode(data: bytes) -> str:
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )
    return data.decode(found["encoding"] or "utf-8", errors="replace")
