"""A text's sentences, and the passage of it that a language model reads."""

import re

_SENTENCE_END = re.compile(r"""[.?!…]+["'”’»)\]]*\s+|[。！？]+[」』”）]*\s*|\n\s*""")
# Sizes are in UTF-8 bytes, of which a token takes about five in English and in Chinese alike.
PASSAGE_BYTES = 1300
INTRODUCTION_BYTES = 1500
# The middle is rounded, so that a line of boilerplate more or less seldom moves the passage.
_STEP_BYTES = 500


def sentences(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end. Together they cover the whole text."""
    ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    if len(text) not in ends:
        ends.append(len(text))
    return list(zip([0, *ends], ends, strict=False))


def passage_start(text: str) -> int:
    """The start of a sentence from which a passage covers the middle of the text.

    An introduction or a summary is the part most often by another hand, so the passage starts
    after it wherever the text is long enough.
    """
    data = text.encode(errors="replace")
    spare = max(len(data) - PASSAGE_BYTES, 0)
    wanted = min(max(spare // 2 // _STEP_BYTES * _STEP_BYTES, INTRODUCTION_BYTES), spare)
    at = len(data[:wanted].decode(errors="ignore"))
    start = max((match.end() for match in _SENTENCE_END.finditer(text, 0, at)), default=0)
    # A text without full stops must not bring its opening back.
    return start if at - start < _STEP_BYTES else at
