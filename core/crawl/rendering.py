"""Runs a page's scripts in the browser, and answers their requests with the guarded client."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from playwright import async_api as playwright

from sitelens.core.crawl.browser import Browser
from sitelens.core.crawl.http.client import MAX_PAGE_BYTES, Client
from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.robots import Robots
from sitelens.core.crawl.urls import normalise
from sitelens.core.crawl.walls import bot_wall
from sitelens.core.records.fetch import SiteUnavailable
from sitelens.core.records.rejection import Reason

# The client sets these itself, or they would turn a GET into something else.
WITHHELD_HEADER = re.compile(
    r"host|user-agent|cookie|accept-encoding|connection|keep-alive|upgrade|te|expect|if-.*"
    r"|transfer-encoding|content-length|sec-.*|proxy-.*|.*method.*|x-forwarded-.*"
)
# The body has been unpacked, the client keeps the cookies, and Playwright answers for CORS.
SPENT_HEADER = re.compile(
    r"content-(encoding|length)|transfer-encoding|connection|set-cookie|access-control-allow-.*"
    r"|link|alt-svc|nel|report.*"
)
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

    async def load(self, url: str, headers: Mapping[str, str], *, is_script: bool) -> Reply:
        reply = self._scripts.get(url) or await self._client.get(
            url, check=self._robots.check, headers=_without(WITHHELD_HEADER, headers)
        )
        if reply.truncated or bot_wall(reply):  # Running a wall's challenge would be evading it.
            raise FetchError(Reason.RENDER_FAILED, "a script couldn't be loaded")
        kept = sum(len(script.body) for script in self._scripts.values())
        if is_script and reply.ok and kept + len(reply.body) <= MAX_LOADED_BYTES:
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
                    reply = await self._renderer.load(
                        url, route.request.headers, is_script=is_script
                    )
                    loaded += len(reply.body)
            with suppress(playwright.Error):
                if reply:
                    headers = _without(SPENT_HEADER, reply.headers)
                    await route.fulfill(status=reply.status, body=reply.body, headers=headers)
                else:
                    await route.abort()
            self._unanswered -= 1


def _without(unwanted: re.Pattern[str], headers: Mapping[str, str]) -> dict[str, str]:
    named = ((name.lower(), value) for name, value in headers.items())
    return {
        name: value for name, value in named if value.isascii() and not unwanted.fullmatch(name)
    }


async def _evaluate(session: playwright.CDPSession, expression: str) -> object:
    answer = await session.send("Runtime.evaluate", {"expression": expression})
    return answer["result"].get("value")
