"""Clues to who runs a site, and to a chatbot's reply pasted whole."""

import re

from sitelens.core.extract.document import Document
from sitelens.core.records.page import Signals

# Each pattern opens with a literal, which makes searching a whole page quick.
_ADSENSE = re.compile(r"pub-\d{16}(?!\d)")
_ANALYTICS = (
    re.compile(r"""UA-(?<=["'=]UA-)\d{4,10}(?=-\d)"""),
    re.compile(r"""G(?<=["'=]G)(?:-(?=[A-Z]*\d)[A-Z0-9]{10}|TM-[A-Z0-9]{5,8})(?=["'&\\])"""),
)
_AMAZON_TAG = re.compile(r"tag=(?<=[?&;]tag=)([\w-]{2,40}-2[0-3])\b")
_CHATBOT_PHRASES = (
    "as an ai language model",
    "as a large language model",
    "as of my last knowledge update",
    "as of my last update",
    "my knowledge cutoff",
    "i cannot fulfill this request",
    "i can't fulfill this request",
    "i don't have access to real-time",
    "certainly! here",
    "sure! here's",
    "regenerate response",
    "oaicite",
    "[insert ",
)
_MOST_IDS = 10


def signals(document: Document, text: str) -> Signals:
    html, plain = document.html, text.lower().replace("’", "'")
    return Signals(
        generator=document.about.tags.get("generator", "").strip()[:100] or None,
        adsense_ids=tuple(f"ca-{found}" for found in _distinct(html, _ADSENSE)),
        analytics_ids=_distinct(html, *_ANALYTICS),
        affiliate_ids=_distinct(html, _AMAZON_TAG),
        chatbot_phrases=tuple(phrase for phrase in _CHATBOT_PHRASES if phrase in plain),
        hidden_text=document.hidden_text,
        look_alikes=document.letters.look_alikes,
        invisible_marks=document.letters.invisible_marks,
    )


def _distinct(html: str, *patterns: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(
        sorted({found for pattern in patterns for found in pattern.findall(html)})[:_MOST_IDS]
    )
