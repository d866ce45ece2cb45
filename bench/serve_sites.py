"""Serve the sites of a labelled corpus as blogs, each on a loopback address of its own.

    python bench/serve_sites.py --corpus sites.jsonl.xz --count 200 --latency 0.1 > sites.csv &

It prints `url,site,label,discovery` for each site and serves until it is stopped. The sites take
turns at how their posts are found: by a sitemap, by a packed index that robots.txt names, or by
links alone. It needs Linux, where every address in 127.0.0.0/8 is this machine's.

A benchmark can instead write `with serving(corpus, count=200, latency=0.1) as sites:`.
"""

import argparse
import asyncio
import csv
import gzip
import json
import lzma
import random
import resource
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import lxml.html

Row = dict[str, Any]
Theme = tuple[str, str, str]
"""The HTML before a page's own head, between that and its content, and after its content."""

DISCOVERY = ("sitemap", "sitemap-index", "links")
SECTIONS = ("news", "guides", "notes")
HTML, XML, TEXT = "text/html; charset=utf-8", "application/xml", "text/plain"
PLAIN_THEME = ('<!doctype html><html lang="en"><head>', "</head><body><main>", "</main></body>")
MENU = "".join(f'<a href="/tag/{name}/">{name}</a> ' for name in SECTIONS)
MENU += '<a href="/privacy/">Privacy</a> <a href="/private/drafts/">Drafts</a>'
SLOT = "SITELENS-SLOT"
# What a real page says of its own article, which would be untrue of the one put in its place.
ARTICLE_DETAILS = "//title|//h1|//time|//meta|//base|//link|//script[contains(@type, 'json')]"
MAX_THEMES = 60


def read_rows(path: Path) -> Iterator[Row]:
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
        yield from map(json.loads, lines)


def theme_of(page: Row) -> Theme | None:
    """A real page without its article, and with no link that leads to a real host."""
    root = lxml.html.document_fromstring(page["html"].encode(errors="replace"))
    holders = {paragraph.getparent() for paragraph in root.iter("p")}
    in_order = [element for element in root.iter() if element in holders]
    if not in_order or root.find("head") is None:
        return None
    article = max(in_order, key=lambda each: sum(len(p.text_content()) for p in each.findall("p")))
    article[:], article.text = [], SLOT
    prose = [each for each in root.iter("p", "li") if len(each.text_content()) > 200]
    for element in [*root.xpath(ARTICLE_DETAILS), *prose]:
        if SLOT not in element.text_content():
            element.drop_tree()
    for element in root.xpath("//*[@href or @src]"):
        for name in {"href", "src"} & set(element.attrib):
            element.set(name, "about:" + element.get(name).encode("ascii", "ignore").decode()[:200])
    root.find("head").text = SLOT
    parts = ("<!doctype html>" + lxml.html.tostring(root, encoding="unicode")).split(SLOT)
    return (parts[0], parts[1], parts[2]) if len(parts) == 3 else None


def read_themes(path: Path) -> list[Theme]:
    def usable() -> Iterator[Theme]:
        for page in read_rows(path):
            with suppress(ValueError):  # lxml refuses the control characters on some pages.
                if page["page_type"] == "article" and (theme := theme_of(page)):
                    yield theme

    return list(islice(usable(), MAX_THEMES))


@dataclass
class Blog:
    origin: str
    pages: Sequence[Row]
    discovery: str
    theme: Theme

    @cached_property
    def posts(self) -> dict[str, Row]:
        return {f"/blog/post-{number}/": page for number, page in enumerate(self.pages)}

    def file(self, path: str) -> tuple[str, str | bytes] | None:
        """The content type and body at a path."""
        if path in self.posts:
            return HTML, self._post(self.posts[path])
        section = path.removeprefix("/tag/").removesuffix("/")
        if section in SECTIONS:
            return HTML, self._listing([*self.posts][SECTIONS.index(section) :: len(SECTIONS)])
        match path, self.discovery:
            case "/", _:
                return HTML, self._listing([*self.posts][:5])
            case (("/privacy/" | "/private/drafts/"), _):
                return HTML, self._themed("Small print", "<p>There is nothing here.</p>")
            case "/robots.txt", discovery:
                named = f"Sitemap: {self.origin}/maps/all.xml\n" * (discovery == "sitemap-index")
                return TEXT, f"User-agent: *\nDisallow: /private/\n{named}"
            case "/sitemap.xml", "sitemap":
                return XML, self._sitemap()
            case "/maps/all.xml", "sitemap-index":
                entry = f"<sitemap><loc>{self.origin}/maps/posts.xml.gz</loc></sitemap>"
                return XML, f"<sitemapindex>{entry}</sitemapindex>"
            case "/maps/posts.xml.gz", "sitemap-index":
                return "application/gzip", gzip.compress(self._sitemap().encode())
        return None

    def _sitemap(self) -> str:
        paths = ["/", *self.posts, "/tag/news/", "/privacy/", "/private/drafts/"]
        entries = "".join(f"<url><loc>{self.origin}{path}</loc></url>" for path in paths)
        return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'

    def _post(self, page: Row) -> str:
        if "<html" in page["html"][:2000].lower():
            return page["html"]
        title, day = _title(page), page.get("date")
        head = f'<meta property="article:published_time" content="{day}">' if day else ""
        return self._themed(title, f"<article><h1>{title}</h1>{page['html']}</article>", head)

    def _listing(self, paths: list[str]) -> str:
        items = (f'<li><a href="{path}">{_title(self.posts[path])}</a></li>' for path in paths)
        return self._themed("Posts", f"<h1>Posts</h1><ul>{''.join(items)}</ul>")

    def _themed(self, title: str, content: str, head: str = "") -> str:
        start, middle, end = self.theme
        head = f'<meta charset="utf-8"><title>{title}</title>{head}'
        return f"{start}{head}{middle}<nav>{MENU}</nav>{content}{end}"


def _title(page: Row) -> str:
    return escape(str(page.get("title") or "Untitled"))


class Hosting:
    """What the blogs share: the latency, the log, the random failures and the outage."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._log = options.log and options.log.open("a", buffering=1)
        self._chance = random.Random(0)
        self._requests = 0
        self._connections: set[asyncio.StreamWriter] = set()
        self._outage_is_due = asyncio.Event()

    async def run(self, blogs: dict[str, Blog], announce: str) -> None:
        servers = await self._listen(blogs)
        print(announce, flush=True)
        await self._outage_is_due.wait()
        for each in (*servers, *self._connections):
            each.close()
        await asyncio.sleep(self._options.outage)
        await self._listen(blogs)
        await asyncio.Event().wait()

    async def _listen(self, blogs: dict[str, Blog]) -> list[asyncio.Server]:
        return [
            await asyncio.start_server(partial(self._converse, blog), host, self._options.port)
            for host, blog in blogs.items()
        ]

    async def _converse(
        self, blog: Blog, requests: asyncio.StreamReader, replies: asyncio.StreamWriter
    ) -> None:
        self._connections.add(replies)
        with suppress(OSError, EOFError, asyncio.LimitOverrunError):
            # Anything else, such as a TLS greeting, is hung up on.
            while await requests.readexactly(4) == b"GET ":
                path = (await requests.readuntil(b"\r\n\r\n")).split()[0].decode("latin-1")
                self._note(replies.get_extra_info("sockname")[0], path)
                await asyncio.sleep(self._options.latency)
                if not (reply := self._reply(blog, path)):
                    break
                replies.write(reply)
                await replies.drain()
        self._connections.remove(replies)
        replies.close()

    def _note(self, host: str, path: str) -> None:
        if self._log:
            print(json.dumps({"time": time.time(), "host": host, "path": path}), file=self._log)
        self._requests += 1
        if self._options.outage and self._requests == self._options.outage_after:
            self._outage_is_due.set()

    def _reply(self, blog: Blog, path: str) -> bytes | None:
        """None means hanging up."""
        found = blog.file(path.partition("?")[0])
        status: int | None = 200 if found else 404
        if self._chance.random() < self._options.failures:
            status, found = self._chance.choice([500, 502, 503, None]), None
        if status is None:
            return None
        kind, body = found or (HTML, f"<h1>Error {status}</h1>")
        body = body.encode(errors="replace") if isinstance(body, str) else body
        head = f"HTTP/1.1 {status} \r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
        return head.encode() + body


def chosen_sites(options: argparse.Namespace) -> list[list[Row]]:
    """The pages of each site to serve. Past the size of the corpus, sites come round again."""
    by_name = defaultdict(list)
    for corpus in options.corpus:
        for page in read_rows(corpus):
            by_name[page["site"]].append(page)
    names = options.site or random.Random(0).sample(sorted(by_name), len(by_name))
    sites = [by_name[name] for name in names]
    count = options.count or len(sites)
    if (share := options.llm_share) is None:
        return list(islice(cycle(sites), count))
    llm = cycle([pages for pages in sites if pages[0]["label"] == "llm"])
    human = cycle([pages for pages in sites if pages[0]["label"] != "llm"])
    return [next(llm if int((n + 1) * share) > int(n * share) else human) for n in range(count)]


@contextmanager
def serving(corpus: Path | str, **options: object) -> Iterator[list[dict[str, str]]]:
    """Serve from another process, and give the rows that it prints. Options are as in --help."""
    command = [sys.executable, __file__, f"--corpus={corpus}"]
    command += [f"--{k.replace('_', '-')}={v}" for k, v in options.items() if v is not None]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            lines = iter(lambda: server.stdout.readline().strip(), "")
            if not (rows := list(csv.DictReader(lines))):
                sys.exit("The site server did not start.")
            yield rows
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--corpus", type=Path, action="append", required=True, help="pages as JSON lines")
    add("--site", action="append", help="serve this site of the corpus (repeatable)")
    add("--count", type=int, help="how many sites to serve")
    add("--llm-share", type=float, help="the share of them that are labelled llm")
    add("--port", type=int, default=8700)
    add("--latency", type=float, default=0.0, help="seconds before each reply")
    add("--themes", type=Path, help="labelled real pages, whose full-size markup goes round posts")
    add("--failures", type=float, default=0.0, help="the share of requests that fail at random")
    add("--outage", type=float, default=0.0, help="seconds for which every server goes away")
    add("--outage-after", type=int, default=1, help="how many requests come before the outage")
    add("--log", type=Path, help="append a JSON line for each request to this file")
    options = parser.parse_args()

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    themes = cycle(read_themes(options.themes) if options.themes else [PLAIN_THEME])
    blogs, rows = {}, ["url,site,label,discovery"]
    for number, pages in enumerate(chosen_sites(options)):
        host, discovery = f"127.3.{number // 250}.{number % 250 + 1}", DISCOVERY[number % 3]
        blogs[host] = Blog(f"http://{host}:{options.port}", pages, discovery, next(themes))
        rows.append(f"{blogs[host].origin}/,{pages[0]['site']},{pages[0]['label']},{discovery}")
    # The empty line tells a reader that the list is whole.
    asyncio.run(Hosting(options).run(blogs, "\n".join([*rows, ""])))


if __name__ == "__main__":
    main()
