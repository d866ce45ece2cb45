"""Whether tricks that a visitor can't see change the prose of real pages, and raise their clue.

    python bench/tricks.py pages.jsonl.xz [--pages 100]

A site whose prose is the same gets the same scores, so no model needs to run.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

from labelled_pages import HTML, labelled_pages
from lxml import etree

from sitelens.core.extract.document import open_document
from sitelens.core.extract.markup import Element
from sitelens.core.pipeline.page import extract_page

DECOY = "".join(
    f"<p>Ferry number {number} leaves the north quay twice a day in summer, weather permitting, "
    "and it takes bicycles and dogs for no extra charge.</p>"
    for number in range(6)
)
Trick = Callable[[Element], None]
"""Changes a page, given the article's first paragraph."""


def hide(attributes: str, css: str = "") -> Trick:
    def trick(paragraph: Element) -> None:
        paragraph.addprevious(etree.fromstring(f"<div {attributes}>{DECOY}</div>"))
        etree.SubElement(paragraph.getroottree().getroot()[0], "style").text = css

    return trick


def respell(pattern: str, replacement: str) -> Trick:
    def trick(paragraph: Element) -> None:
        for element in paragraph.getroottree().iter("p"):
            if element.text and element.text.isprintable():
                element.text = re.sub(pattern, replacement, element.text)

    return trick


TRICKS = {
    "display: none": (hide('style="display:none"'), "hidden_text"),
    "a style sheet": (hide('class="x7"', ".x7{visibility:hidden}"), "hidden_text"),
    "a framework's class": (hide('class="d-none"'), "hidden_text"),
    "off the screen": (hide('style="position:absolute;left:-9999px"'), "hidden_text"),
    "no height": (hide('style="height:0;overflow:hidden"'), "hidden_text"),
    "transparent": (hide('style="opacity:0"'), "hidden_text"),
    "Cyrillic letters": (respell("o", "о"), "look_alikes"),
    "invisible marks": (respell(r"(?<=\bt)(?=h)", "\u200e"), "invisible_marks"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pages", type=int, default=100)
    options = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    tried = 0
    for label, body in labelled_pages(options.file):
        if label.page_type != "article":
            continue
        document = open_document(label.url, body, HTML)
        plain = extract_page(label.url, etree.tostring(document.root, method="html"), HTML)
        lines = set(plain.prose.split("\n"))
        first = next(
            (b.box.element for b in document.layout.blocks if b.box.tag == "p" and b.text in lines),
            None,
        )
        if plain.rejection or first is None:
            continue
        first.set("data-first", "")
        for name, (trick, clue) in TRICKS.items():
            root = deepcopy(document.root)
            trick(root.find(".//p[@data-first]"))
            page = extract_page(label.url, etree.tostring(root, method="html"), HTML)
            counts[name, "same"] += page.prose == plain.prose and not page.rejection
            counts[name, "clue"] += bool(getattr(page.signals, clue))
        if (tried := tried + 1) == options.pages:
            break
    print(f"{f'Of {tried} articles':24}{'same prose':>12}{'clue':>8}")
    for name in TRICKS:
        print(f"{name:24}{counts[name, 'same']:12}{counts[name, 'clue']:8}")


if __name__ == "__main__":
    main()
