import asyncio
import json
import socket

import pytest
from crawling import Answer, crawl, posts, read_site, redirect, resolver
from playwright.async_api import BrowserType, Error

from sitelens.core.crawl import browser
from sitelens.core.crawl.crawler import Crawler

TEXT = "Built by a script. " * 20
SHELL = '<html><body><div id="app"></div><script src="/app.js"></script></body></html>'
APP = f"""fetch("/api?" + location.pathname).then(reply => reply.json())
    .then(links => app.innerHTML =
    links.map(link => `<a href="${{link}}">post</a>`).join("") + "<p>{TEXT}</p>")"""
INSIDE = "127.0.0.2"


def app():
    script = Answer(APP, type="text/javascript")
    links = {"/api?/": '["/blog"]', "/api?/blog": json.dumps(list(posts(2))), "/api": "[]"}
    return {"/app.js": script, **links, "*": SHELL}


@pytest.fixture(scope="module")
def render():
    if not browser.installed_browsers():
        pytest.skip("no Chromium is installed")
    with asyncio.Runner() as runner:
        crawler = Crawler(resolver=resolver({}))
        yield lambda url, **options: runner.run(
            read_site(crawler, url, render=True, browser="auto", **options)
        )
        runner.run(crawler.__aexit__())


def test_a_script_built_site_is_found_and_read(web, render):
    server = web(app())
    result = render(server.url)
    assert sorted(result.paths) == sorted(posts(2))
    assert all(page.rendered and TEXT.encode() in page.body for page in result.pages)
    assert server.paths.count("/app.js") == server.paths.count("/blog/post-0") == 1
    assert all(request.headers["User-Agent"].startswith("Sitelens/") for request in server.log)


def test_a_page_has_no_network_but_the_guarded_client(web, render):
    inside = web({"*": "secret"}, address=INSIDE)
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((INSIDE, 0))
        udp.setblocking(False)
        to, ws = inside.url, inside.url.replace("http", "ws")
        page = f"""<link rel="preconnect" href="{to}"><link rel="prefetch" href="{to}/p">
        <img src="{to}/i"><iframe src="{to}/f"></iframe><script src="{to}/s"></script><script>
        fetch("{to}/x"); fetch("/secret"); fetch("/post", {{method: "POST"}});
        navigator.sendBeacon("{to}/b"); new WebSocket("{ws}"); open("{to}/w");
        new WebSocket(location.origin.replace("http", "ws") + "/socket");
        new Worker(URL.createObjectURL(new Blob(['fetch("{to}/k"); new WebSocket("{ws}")'])));
        navigator.serviceWorker.register("/worker.js");
        const peer = new RTCPeerConnection(
            {{iceServers: [{{urls: "stun:{INSIDE}:{udp.getsockname()[1]}"}}]}});
        peer.createDataChannel(""); peer.setLocalDescription();
        fetch("/bounce").catch(() => document.body.append("{TEXT}".toUpperCase()))</script>"""
        server = web(
            {
                "/robots.txt": "User-agent: *\nDisallow: /secret",
                "/bounce": Answer(status=302, headers=[("Location", to)]),
                "/page": page,
            }
        )
        result = render(server.url, pages=[f"{server.url}/page"])
        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert TEXT.upper().encode() in result.pages[0].body
    assert inside.connections == 0
    assert server.paths == ["/robots.txt", "/page", "/bounce"]


@pytest.mark.parametrize(
    ("script", "seconds", "reason"),
    [
        ("for (;;);", 1, "render_failed"),
        ("kept = Array.from(Array(8), _ => new Uint8Array(1e8).fill(1))", 30, "render_failed"),
        (f"document.body.append('{TEXT}', new Comment('x'.repeat(6e6)))", 30, "too_large"),
    ],
    ids=["spins", "hoards", "swells"],
)
def test_a_page_that_runs_wild_is_dropped(web, render, script, seconds, reason):
    server = web({"/page": f"<body><script>{script}</script>"})
    result = render(server.url, pages=[f"{server.url}/page"], request_seconds=seconds)
    assert result.reason("/page") == reason


@pytest.mark.parametrize(
    ("choice", "said"), [("off", "is off"), ("/no/chromium", "none at /no/chromium")]
)
def test_with_no_browser_the_outcome_says_so(web, choice, said):
    stop = crawl(web(app()).url, browser=choice).stop
    assert stop.verdict == "not_enough_prose"
    assert "run the scripts" in stop.reason
    assert said in stop.reason


def test_a_browser_that_fails_in_its_sandbox_is_not_run_without_it(web, monkeypatch):
    sandboxed = []

    async def launch(self, **options):
        sandboxed.append(options["chromium_sandbox"])
        raise Error("No usable sandbox")

    monkeypatch.setattr(BrowserType, "launch", launch)
    monkeypatch.setattr(browser, "_is_root", lambda: False)
    assert "sandbox" in crawl(web(app()).url, browser="auto").stop.reason
    assert set(sandboxed) == {True}


def test_a_scripts_own_headers_reach_its_api_and_no_further(web, render):
    elsewhere = web({"*": Answer("{}", type="application/json")})

    def rows(request):
        return Answer(TEXT if request.headers["apikey"] == "public" else "")

    api = web({"/rows": rows, "/moved": redirect(f"{elsewhere.url}/there")})
    script = f"""const headers = {{apikey: "public", "X-HTTP-Method-Override": "DELETE"}};
    fetch("{api.url}/moved", {{headers}}).then(() => fetch("{api.url}/rows", {{headers}}))
        .then(reply => reply.text()).then(text => document.body.append(text.toUpperCase()))"""
    site = web({"/page": f"<body><script>{script}</script>"})
    (page,) = render(site.url, pages=[f"{site.url}/page"]).pages
    assert TEXT.upper().encode() in page.body
    assert not any("method" in name.lower() for request in api.log for name in request.headers)
    assert [request.headers.get("apikey") for request in elsewhere.log] == [None, None]


def test_browsers_are_found_where_macos_and_windows_keep_them(tmp_path, monkeypatch):
    programs = [
        tmp_path / "Microsoft/Edge/Application/msedge.exe",
        tmp_path / "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    ]
    for program in programs:
        program.parent.mkdir(parents=True)
        program.touch()
    for name in ("PATH", "HOME", "PROGRAMFILES(X86)"):
        monkeypatch.setenv(name, str(tmp_path))
    assert set(map(str, programs)) <= set(browser.installed_browsers())


def test_a_browser_that_will_not_start_is_quoted(web, tmp_path):
    broken = tmp_path / "chrome"
    broken.write_text("#!/bin/sh\necho 'libnss3.so: cannot open shared object file' >&2\nexit 127")
    broken.chmod(0o700)
    assert "libnss3.so" in crawl(web(app()).url, browser=str(broken)).stop.reason
