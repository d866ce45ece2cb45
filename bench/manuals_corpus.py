"""Debian 12's translated manuals as a corpus of human sites, for `sitelens calibrate`.

python bench/manuals_corpus.py > manuals.jsonl

Without them, the multilingual classifier learns that translated technical prose is an LLM's.
It runs `apt-get download`, so it needs Debian 12. The Debian Administrator's Handbook is left out,
to check the result on.
"""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sitelens.core.files import decode

# Each manual's packages, by their endings. A manual is one owner, whatever its language.
MANUALS = {
    "aptitude-doc": "es fr",
    "debian-faq": "de fr ja ko pt zh-cn",
    "debian-reference": "de es fr pt zh-cn",
    "gimp-help": "de es pt-br",
    "installation-guide": "amd64",
    "maint-guide": "de es fr ja zh-cn",
}
# The installation guide has a folder for each language.
FOLDERS = "de es fr ja ko pt zh_CN".split()
LONGEST_PAGES = 24


def sites(manual: str, ending: str) -> Iterator[tuple[str, list[Path]]]:
    package = f"{manual}-{ending}"
    with TemporaryDirectory() as scratch:
        subprocess.run(
            ["apt-get", "download", package], cwd=scratch, check=True, capture_output=True
        )
        subprocess.run(["dpkg-deb", "-x", *Path(scratch).glob("*.deb"), scratch], check=True)
        pages = [path for path in sorted(Path(scratch).rglob("*.html")) if not path.is_symlink()]
        if manual != "installation-guide":
            yield package, pages
            return
        for name in FOLDERS:
            yield f"{manual}-{name}", [path for path in pages if path.parent.name == name]


def main() -> None:
    for manual, endings in MANUALS.items():
        about = {"label": "human", "group": manual, "set": "human-manual", "kind": "manual"}
        for ending in endings.split():
            for site, pages in sites(manual, ending):
                by_prose = sorted(pages, key=lambda path: -path.read_bytes().count(b"<p>"))
                for path in by_prose[:LONGEST_PAGES]:
                    print(json.dumps({"site": site, **about, "html": decode(path.read_bytes())}))


if __name__ == "__main__":
    main()
