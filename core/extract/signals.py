"""Clues to who runs a site and how its text was made, apart from any detector."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from sitelens.core.extract.document import Document
from sitelens.core.extract.markup import Element
from sitelens.core.extract.outline import Block
from sitelens.core.records.page import Clue, Signals

# Each pattern opens with a literal, which makes searching a whole page quick.
_ADSENSE = re.compile(r"pub-(?<!host-pub-)\d{16}(?!\d)")  # A host's ID is the platform's.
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
_CHATBOT_TAG = re.compile(r"utm_source=(?:chatgpt|openai|perplexity|copilot\.com|claude\.ai)", re.I)
_MARKDOWN = re.compile(
    r"(?<![\w*])\*\*\w[^*\n]{0,150}\*\*(?![\w*])|^#{2,6} \w.{0,60}"
    r"|\[[^\[\]\n]{2,100}\]\((?:https?:/)?/[^\s()]{1,300}\)|^```\w*|\| ?:?-{3,}:? ?\|",
    re.M,
)
_CODE_TAGS = ("code", "kbd", "samp", "tt")

_AI = (
    r"(?:an? |our |generative )*(?:ai|a\.i\.|artificial intelligence|chatgpt|gpt-?\d\w*|claude"
    r"|gemini|llms?|(?:large )?language models?)(?!\w)"
)
_MADE = r"(?:generated|written|created|produced|drafted|authored|assisted|translated)"
_PARTLY = r"(?:(?:\w+ly|in part|partly|in whole or in part|auto) ?-?)?"
_BY_AI = (
    rf"{_PARTLY}(?:{_MADE}(?: and \w+| or \w+)? {_PARTLY}(?:by|with|using)"
    rf"(?: the)?(?: (?:help|aid|assistance|use|support) (?:of|from))? {_AI}|ai[- ]{_MADE})"
)
_WORK = r"(?:articles?|posts?|pages?|content|story|stories|text|reviews?|guides?|blog|(?:web)?site)"
_ON_THIS_SITE = r"(?:on|of|in) (?:this|our) (?:\w+)"
# The page must speak of itself: an article about AI uses all the same words.
_DISCLOSURE = re.compile(
    rf"\b(?:(?:this|our) (?:blog |news )?{_WORK}(?: {_ON_THIS_SITE})?"
    rf"|{_WORK} (?:here|{_ON_THIS_SITE}))"
    rf" (?:was|were|is|are|ha(?:s|ve) been|may (?:be|have been)|contains?) {_BY_AI}"
    rf"|^\W*(?:(?:note|disclosure|disclaimer)\W+)?(?:{_WORK} )?{_BY_AI}"
    rf"(?: {_WORK})?(?:,? (?:and )?(?:\w+[- ])?(?:reviewed|edited|checked)\b.{{0,40}})?\W*$"
    rf"|\b(?:we|i|this (?:web)?site) use[sd]? {_AI}(?: tools?)? to (?:help )?"
    rf"(?:write|generate|create|draft|produce) (?:this|our|these|some of our|the) {_WORK}"
    r"|\b(?:est[ea]|cet?|dieser?) (?:art[ií]\w+|conte\w+|text\w*|beitrag|inhalt)"
    r" (?:fue|foi|ha sido|a été|wurde) (?!nicht|ohne)[^.]{0,50}"
    r"\b(?:ia|ki|intelig[eê]ncia artificial|intelligence artificielle|künstlicher intelligenz)\b"
    r"|(?:この|本)記事は[^。]{0,20}ai[^。]{0,12}(?:生成|作成|執筆)(?:され|し)(?:まし|てい(?:ます|る))"
    r"|本文[由是][^。]{0,8}(?:ai|人工智能)[^。]{0,4}(?:生成|撰写|创作)"
    r"|이 (?:글|기사|포스트)[은는][^.]{0,20}(?:ai|인공지능)[^.]{0,15}(?:작성|생성)(?:되었|됐|했)"
)
_NAMES_OF_AI = "AI A.I IA KI GPT LLM Claude Gemini ntelig ntellig anguage 智能 지능".split()
_LONGEST_DISCLOSURE = 600  # characters in its paragraph

_JSON_AUTHOR = re.compile(
    r'"author"\s*+:[\s\[]*+(?:\{[^{}]{0,400}?"name"\s*+:\s*+)?("(?:[^"\\]|\\.){2,80}")'
)
_BYLINE = re.compile(r"(?:\b[Bb]y|^Author:) ((?:[A-Z][\w.'’-]+ ){1,2}[A-Z][\w'’-]+)")


def signals(document: Document, blocks: Sequence[Block]) -> Signals:
    """`blocks` is the page's main text."""
    html = document.html
    plain = "\n".join([block.text for block in blocks]).lower().replace("’", "'")
    return Signals(
        generator=document.about.tags.get("generator", "").strip()[:100] or None,
        adsense_ids=tuple(f"ca-{found}" for found in _distinct(html, _ADSENSE)),
        analytics_ids=_distinct(html, *_ANALYTICS),
        affiliate_ids=_distinct(html, _AMAZON_TAG),
        chatbot_phrases=tuple(phrase for phrase in _CHATBOT_PHRASES if phrase in plain),
        hidden_text=document.hidden_text,
        look_alikes=document.letters.look_alikes,
        invisible_marks=document.letters.invisible_marks,
        chatbot_links=_chatbot_links(document),
        raw_markdown=_raw_markdown(blocks),
        ai_disclosure=_ai_disclosure(document),
        author=_author(document),
    )


def _clue(found: list[str]) -> Clue | None:
    return Clue(len(found), found[0][:200]) if found else None


def _chatbot_links(document: Document) -> Clue | None:
    if "utm_source=" not in document.html:
        return None
    links = (link.get("href", "") for link in document.root.iter("a"))
    return _clue(list(filter(_CHATBOT_TAG.search, links)))


def _raw_markdown(blocks: Sequence[Block]) -> Clue | None:
    """Outside code, where a page may be teaching it."""
    lines = (
        "".join(part for part, holder, _ in block.parts if not _is_code(holder)).strip()
        for block in blocks
        if block.kind != "code"
        and any(mark in block.text for mark in ("**", "##", "](", "``", "--"))
    )
    return _clue(_MARKDOWN.findall("\n".join(lines)))


def _is_code(element: Element) -> bool:
    return element.tag in _CODE_TAGS or next(element.iterancestors(*_CODE_TAGS), None) is not None


def _ai_disclosure(document: Document) -> Clue | None:
    """Footers and bylines count, but not readers' comments, quotations or others' headlines."""
    page = document.layout
    names = [name for name in _NAMES_OF_AI if name in document.letters.text]
    return _clue(
        [
            block.text[max(found.start() - 40, 0) if found.start() > 80 else 0 :]
            for block in page.where(~page.foreign & ~page.teaser)
            if len(block.text) < _LONGEST_DISCLOSURE
            and any(map(block.text.__contains__, names))
            and block.kind not in ("quote", "code", "caption", "data", "cell")
            and (block.kind != "heading" or block.box.tag[0] != "h")
            and (block.kind != "item" or block.text.endswith("."))
            and block.linked < len(block.text)
            and (found := _DISCLOSURE.search(block.text.lower()))
            and not _is_quoted_or_supposed(block.text[: found.start()], block.text)
        ]
    )


def _is_quoted_or_supposed(before: str, whole: str) -> bool:
    is_supposed = re.search(
        r"""(?:["“‘']|\b(?:if|whether|no|none of(?: the)?|think) )$""", before, re.I
    )
    return bool(is_supposed) or whole.endswith("?")


def _author(document: Document) -> str | None:
    about, page = document.about, document.layout
    name = about.tags.get("author", "")
    if declared := _JSON_AUTHOR.search(about.linked_data):
        with suppress(ValueError):
            name = json.loads(declared[1]).encode(errors="replace").decode()
    near_title = (b.text for b in page.blocks[page.title + 1 : page.title + 6] if len(b.text) < 100)
    name = name or next((found[1] for found in map(_BYLINE.search, near_title) if found), "")
    return " ".join(name.split())[:80] or None


def _distinct(html: str, *patterns: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(
        sorted({found for pattern in patterns for found in pattern.findall(html)})[:_MOST_IDS]
    )
