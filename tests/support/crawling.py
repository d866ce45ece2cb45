"""Loopback web servers that can misbehave, and a crawl of them with a stand-in resolver."""

import asyncio
import socket
import threading
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from sitelens.core.crawl.crawler import Crawler
from sitelens.core.filter.urls import url_rejection
from sitelens.core.records.fetch import CrawlSummary, Fetched, SiteUnavailable
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings

NOWHERE = "http://archive.invalid"


@dataclass
class Answer:
    body: bytes | str = b""
    status: int = 200
    type: str = "text/html"
    headers: list = field(default_factory=list)


@dataclass
class Request:
    path: str
    headers: dict
    at: float


def redirect(to):
    return Answer(status=301, headers=[("Location", to)])


def hang_up(request):
    raise ConnectionResetError


def in_turn(*answers):
    """Each answer once, and the last from then on."""
    waiting = list(answers)

    def answer(request):
        chosen = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return chosen(request) if callable(chosen) else chosen

    return answer


def linking(*links):
    return "<html><body>" + "".join(f'<a href="{link}">link</a>' for link in links)


def urlset(links):
    return "<urlset>" + "".join(f"<url><loc>{link}</loc></url>" for link in links) + "</urlset>"


def index(links):
    entries = "".join(f"<sitemap><loc>{link}</loc></sitemap>" for link in links)
    return f"<sitemapindex>{entries}</sitemapindex>"


def posts(count, folder="/blog"):
    return {f"{folder}/post-{number}": f"<p>Post {number}</p>" for number in range(count)}


def blog(count=20):
    return {"/": linking(), "/sitemap.xml": urlset(posts(count)), **posts(count)}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            # A TLS greeting on a plain port would leave us waiting for a line's end.
            if self.server.tls or self.connection.recv(1, socket.MSG_PEEK) != b"\x16":
                super().handle()

    def do_GET(self):
        self.server.log.append(Request(self.path, dict(self.headers), time.monotonic()))
        routes = self.server.routes
        answer = routes.get(self.path, routes.get(self.path.split("?")[0], routes.get("*")))
        if callable(answer):
            answer = answer(self)
        if answer is None:
            answer = Answer("Not found", 404)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        self.send_response_only(answer.status)
        for name, value in [("Content-Type", answer.type)] * bool(answer.type) + answer.headers:
            self.send_header(name, value)
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        if isinstance(body, bytes):
            self.send_header("Content-Length", len(body))
            body = [body]
        else:
            self.close_connection = True
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    do_POST = do_CONNECT = do_GET


class Server(ThreadingHTTPServer):
    """Routes map a path, or `*`, to a body, an Answer, or a function of the request."""

    def __init__(self, routes, address="127.0.0.1", tls=None):
        super().__init__((address, 0), Handler)
        self.routes, self.tls, self.log, self.connections = routes, tls, [], 0
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{address}:{self.port}"
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        self.socket.bind(self.server_address)  # The inherited one looks up a name.
        self.server_address = self.socket.getsockname()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def named(self, host):
        return f"http://{host}:{self.port}"

    @property
    def paths(self):
        return [request.path for request in self.log]


def resolver(names):
    async def resolve(host):
        if host not in names:
            raise socket.gaierror(host)
        return names[host].split()

    return resolve


@dataclass
class Result:
    pages: list[Fetched] = field(default_factory=list)
    rejections: dict = field(default_factory=dict)
    summary: CrawlSummary | None = None
    stop: SiteUnavailable | None = None

    @property
    def paths(self):
        return ["/" + page.url.split("/", 3)[3] for page in self.pages]

    def reason(self, path):
        return next(why.reason for url, why in self.rejections.items() if url.endswith(path))


def settings(**changes):
    archives = ["wayback_url", "commoncrawl_index_url", "commoncrawl_data_url"]
    usual = {"delay": 0, "allow_private": ("127.0.0.1/32",), "browser": "off"}
    return Settings(**usual | dict.fromkeys(archives, NOWHERE) | changes)


def target(address, scope="", pages=()):
    url = address if "://" in address else f"https://{address}"
    return Target(urlsplit(url).hostname, url, url == address, scope, tuple(pages))


async def read_site(
    crawler, address, *, scope="", pages=(), want=640, render=False, finish=False, **changes
):
    result = Result()
    try:
        site = await crawler.open(
            target(address, scope, pages), settings(**changes), skip=url_rejection
        )
        async with aclosing(site), aclosing(site.candidates()) as candidates:
            async for candidate in candidates:
                fetched = await site.fetch(candidate)
                if render and isinstance(fetched, Fetched):
                    fetched = await site.render(fetched)
                if isinstance(fetched, Fetched):
                    result.pages.append(fetched)
                else:
                    result.rejections[candidate.url] = fetched
                if len(result.pages) == want:
                    break
            if finish:
                await site.finish()
            result.summary = site.summary
    except SiteUnavailable as stop:
        result.stop = stop
    return result


def with_crawler(work, names=None, tls=None):
    async def main():
        async with Crawler(resolver=resolver(names or {}), tls=tls) as crawler:
            return await work(crawler)

    return asyncio.run(main())


def crawl(address, *, names=None, tls=None, **options):
    return with_crawler(lambda crawler: read_site(crawler, address, **options), names, tls)
