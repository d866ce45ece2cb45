"""Human sites that play no part in fitting, as a corpus for `sitelens evaluate`.

python bench/unseen_sites.py DEBS NLTK_CORPORA > unseen.jsonl

DEBS is a folder of Debian documentation packages. Each one built before ChatGPT is a site, if it
has enough long pages. NLTK_CORPORA adds news, speeches and medicine leaflets.
"""

import argparse
import hashlib
import html
import io
import json
import re
import subprocess
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from sitelens.core.files import decode
from sitelens.core.records.verdict import CHATGPT_LAUNCH

MIN_WORDS = 250
PAGES = range(20, 41)

Site = tuple[str, str, list[str]]
"""Its name, its kind and the HTML of its pages."""


def manuals(folder: Path) -> Iterator[Site]:
    projects = set()
    for package in sorted(folder.glob("*.deb")):
        files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
        with tarfile.open(fileobj=io.BytesIO(files)) as archive:
            if str(date.fromtimestamp(max(member.mtime for member in archive))) >= CHATGPT_LAUNCH:
                continue
            pages = [
                decode(content.read())
                for member in archive
                if member.isfile()
                and member.name.endswith((".html", ".htm"))
                and (content := archive.extractfile(member))
            ]
        name = package.name.partition("_")[0]
        # Versions and parts of one manual are one author's work.
        project = re.split(r"[-\d]", re.sub(r"^python3?-", "", name))[0]
        if project not in projects and len(sampled(pages)) in PAGES:
            projects.add(project)
            yield name, "manual", pages


def collections(corpora: Path) -> Iterator[Site]:
    def read(pattern: str) -> list[str]:
        return [decode(path.read_bytes()) for path in sorted(corpora.glob(pattern))]

    for section in ("rural", "science"):
        stories = re.split(r"\n\s*\n", read(f"abc/{section}.txt")[0])
        yield f"abc-{section}", "news", [article(story, "\n") for story in stories]
    topics = defaultdict(list)
    for line in read("reuters/cats.txt")[0].splitlines():
        path, topic, *_ = line.split()
        topics[topic].append(article(decode((corpora / "reuters" / path).read_bytes()), r"\n {4,}"))
    yield from ((f"reuters-{topic}", "news", pages) for topic, pages in sorted(topics.items()))
    for name in ("inaugural", "state_union"):
        yield name, "speeches", [article(text, "\n") for text in read(f"{name}/*.txt")]
    leaflets = (re.findall(r"<BLOCK>(.*?)</BLOCK>", text, re.S) for text in read("pil/*.sgml"))
    yield "pil", "leaflets", ["".join(f"<p>{block}</p>" for block in own) for own in leaflets]


def article(text: str, paragraph_break: str) -> str:
    paragraphs = (" ".join(part.split()) for part in re.split(paragraph_break, text))
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs if paragraph)


def sampled(pages: list[str]) -> list[str]:
    def words(page: str) -> int:
        paragraphs = re.findall(r"<p\b[^>]*>(.*?)(?=</?(?:p|pre|div|table)\b)", page, re.S | re.I)
        return len(re.sub(r"<[^>]*>", "", " ".join(paragraphs)).split())

    long = {page for page in pages if words(page) >= MIN_WORDS}
    return sorted(long, key=lambda page: hashlib.sha256(page.encode()).digest())[: PAGES[-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("debs", type=Path)
    parser.add_argument("nltk_corpora", type=Path)
    options = parser.parse_args()
    for site, kind, pages in (*manuals(options.debs), *collections(options.nltk_corpora)):
        if len(chosen := sampled(pages)) in PAGES:
            for page in chosen:
                print(json.dumps({"site": site, "label": "human", "kind": kind, "html": page}))


if __name__ == "__main__":
    main()
