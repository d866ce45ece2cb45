"""Runs a page's scripts in a headless Chromium whose only network is the guarded client."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import psutil
from playwright import async_api as playwright

from sitelens.core.crawl.http.client import HEADERS, MAX_PAGE_BYTES, Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import normalise
from sitelens.core.crawl.walls import bot_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import Reason

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = (
    # What slips past interception meets a proxy that isn't there, and can resolve nothing.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
MAX_TABS = 2
MAX_TAB_BYTES = 512 * 2**20
WATCH_SECONDS = 0.1


class Browser:
    def __init__(self) -> None:
        self._tabs = asyncio.Semaphore(MAX_TABS)
        self._starting = asyncio.Lock()
        self._running: dict[str, playwright.Browser] = {}
        self._exits = AsyncExitStack()

    async def close(self) -> None:
        await self._exits.aclose()

    @asynccontextmanager
    async def context(self, choice: str) -> AsyncIterator[playwright.BrowserContext]:
        """A fresh profile for one page. `choice` is the browser setting."""
        async with self._starting:
            if choice not in self._running or not self._running[choice].is_connected():
                self._running[choice] = await self._launch(choice)
        browser = self._running[choice]
        async with self._tabs, AsyncExitStack() as exits:
            context = await browser.new_context(
                service_workers="block", accept_downloads=False, user_agent=HEADERS["User-Agent"]
            )
            exits.push_async_callback(context.close)
            session = await browser.new_browser_cdp_session()
            exits.push_async_callback(session.detach)
            exits.callback(asyncio.create_task(_limit_memory(session)).cancel)
            await context.route_web_socket("**/*", lambda socket: socket.close())
            yield context

    async def _launch(self, choice: str) -> playwright.Browser:
        if choice == "off":
            raise no_browser("the browser setting is off. Set it to auto")
        # With no path, Playwright looks for the Chromium that it installs itself.
        path = next(filter(None, map(shutil.which, NAMES)), None) if choice == "auto" else choice
        driver = await playwright.async_playwright().start()
        try:
            browser = await driver.chromium.launch(
                executable_path=path, args=FLAGS, chromium_sandbox=not _is_root()
            )
        except playwright.Error as error:
            await driver.stop()
            raise no_browser(
                "no usable browser was found. Install a Chromium that can start with its sandbox "
                "on, or give its path in the browser setting"
            ) from error
        self._exits.push_async_callback(driver.stop)
        self._exits.push_async_callback(browser.close)
        return browser


def no_browser(why: str) -> FetchError:
    return FetchError(Reason.NEEDS_BROWSER, f"a browser has to run the scripts first, and {why}")


def _is_root() -> bool:
    """Chromium refuses to run as root with its sandbox on."""
    return hasattr(os, "geteuid") and os.geteuid() == 0


async def _limit_memory(session: playwright.CDPSession) -> None:
    """End any tab that grows too large. V8's own limit doesn't count buffers or the DOM."""
    with suppress(playwright.Error):
        while True:
            for process in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                with suppress(psutil.Error):
                    tab = psutil.Process(process["id"])
                    # A confined browser may number its processes differently from us.
                    ours = process["type"] == "renderer" and psutil.Process() in tab.parents()
                    if ours and tab.memory_info().rss > MAX_TAB_BYTES:
                        tab.kill()
            await asyncio.sleep(WATCH_SECONDS)


MAX_REQUESTS = 60
MAX_LOADED_BYTES = 20 * 2**20
EMPTY_TEXT = 200
POLL_SECONDS = 0.1
# Counted in polls that the page answered, so a stall on a busy machine isn't taken for quiet.
QUIET_POLLS = 3
QUIET_POLLS_IF_EMPTY = 20
SETTLING_SHARE = 0.8  # Of the time limit. The rest is for reading a page that never settles.
NEEDED = ("script", "xhr", "fetch")
# A page can redefine any method, but not the length of a string.
GET_HTML = f"""(html => typeof html == "string" && html.length <= {MAX_PAGE_BYTES} ? html : "")
    (document.documentElement.outerHTML)"""
GET_TEXT_LENGTH = 'document.readyState == "complete" ? document.body?.innerText.length | 0 : null'


class Renderer:
    """Renders one site's pages, and keeps the scripts that they share."""

    def __init__(self, browser: Browser, client: Client, robots: Robots) -> None:
        self._browser = browser
        self._client = client
        self._robots = robots
        self._scripts: dict[str, Reply] = {}
        self._missing_browser: FetchError | None = None

    async def render(self, url: str, body: bytes, content_type: str) -> bytes:
        """The page's HTML, in UTF-8, once it has settled."""
        if self._missing_browser:
            raise self._missing_browser
        self._client.check_time()
        seconds = self._client.settings.request_seconds
        try:
            async with self._browser.context(self._client.settings.browser) as context:
                with self._client.on_the_clock():
                    async with asyncio.timeout(seconds):
                        html = await _Tab(self, body, content_type).show(context, url, seconds)
        except FetchError as error:
            self._missing_browser = error
            raise
        except (TimeoutError, playwright.Error) as error:
            raise FetchError(
                Reason.RENDER_FAILED, "its scripts hung or crashed the browser"
            ) from error
        if not html:
            raise FetchError(Reason.TOO_LARGE, "its scripts built a page too large to read")
        return html.encode(errors="replace")

    async def load(self, url: str, *, is_script: bool) -> Reply:
        reply = self._scripts.get(url) or await self._client.get(url, check=self._robots.check)
        if reply.truncated or bot_wall(reply):  # Running a wall's challenge would be evading it.
            raise FetchError(Reason.RENDER_FAILED, "a script couldn't be loaded")
        kept = sum(len(script.body) for script in self._scripts.values())
        if is_script and kept + len(reply.body) <= MAX_LOADED_BYTES:
            self._scripts[url] = reply
        return reply


class _Tab:
    def __init__(self, renderer: Renderer, body: bytes, content_type: str) -> None:
        self._renderer = renderer
        self._document: bytes | None = body
        self._content_type = content_type
        self._wanted: asyncio.Queue[playwright.Route] = asyncio.Queue()
        self._requests = 0
        self._unanswered = 0

    async def show(self, context: playwright.BrowserContext, url: str, seconds: float) -> str:
        deadline = time.monotonic() + seconds * SETTLING_SHARE
        await context.route("**/*", self._intercept)
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        # A crashed tab answers nothing, but a closed one fails the call that waits on it.
        page.on("crash", lambda _: context.close())
        loader = asyncio.create_task(self._load_in_turn())
        try:
            await page.goto(url, wait_until="commit")
            await self._settle(session, deadline)
            return str(await _evaluate(session, GET_HTML) or "")
        finally:
            loader.cancel()

    async def _settle(self, session: playwright.CDPSession, deadline: float) -> None:
        """Wait until nothing is loading and the text has stopped changing."""
        quiet, last_length = 0, None
        while time.monotonic() < deadline:
            length = await _evaluate(session, GET_TEXT_LENGTH)
            busy = self._unanswered or length is None or length != last_length
            quiet, last_length = 0 if busy else quiet + 1, length
            has_text = isinstance(length, int) and length >= EMPTY_TEXT
            if quiet >= (QUIET_POLLS if has_text else QUIET_POLLS_IF_EMPTY):
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _intercept(self, route: playwright.Route) -> None:
        kind = route.request.resource_type
        with suppress(playwright.Error):  # The tab may have closed.
            if kind == "document" and self._document is not None:
                body, self._document = self._document, None
                await route.fulfill(body=body, content_type=self._content_type)
            elif kind == "stylesheet":  # Bundlers give up on a page whose styles fail to load.
                await route.fulfill(body="", content_type="text/css")
            elif kind in NEEDED and route.request.method == "GET" and self._requests < MAX_REQUESTS:
                self._requests += 1
                self._unanswered += 1
                self._wanted.put_nowait(route)
            else:
                await route.abort("aborted")

    async def _load_in_turn(self) -> None:
        """One request at a time, so that the byte limit holds and none outlives the tab."""
        loaded = 0
        while True:
            route = await self._wanted.get()
            url, reply = normalise(route.request.url), None
            if url and loaded < MAX_LOADED_BYTES:
                with suppress(FetchError, SiteUnavailable):
                    is_script = route.request.resource_type == "script"
                    reply = await self._renderer.load(url, is_script=is_script)
                    loaded += len(reply.body)
            with suppress(playwright.Error):
                if reply:
                    await route.fulfill(
                        status=reply.status, body=reply.body, content_type=reply.content_type
                    )
                else:
                    await route.abort()
            self._unanswered -= 1


async def _evaluate(session: playwright.CDPSession, expression: str) -> object:
    answer = await session.send("Runtime.evaluate", {"expression": expression})
    return answer["result"].get("value")
