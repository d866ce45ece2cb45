"""Finds and starts a headless Chromium that has no network of its own."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import psutil
from playwright import async_api as playwright

from sitelens.core.crawl.http.connections import HEADERS
from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.records.rejection import Reason

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
# macOS and Windows keep their browsers off the path.
MAC_FOLDERS = ("/Applications", "~/Applications")
MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
WINDOWS_PROGRAMS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
COMPLAINT = re.compile(r"\[err\]\s*(?:\[[^\]]*\]\s*)?(.+)")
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
            raise no_browser("the browser setting is off")
        causes = []
        driver = await playwright.async_playwright().start()
        # With no path, Playwright looks for the Chromium that it installs itself.
        for path in [*installed_browsers(), None] if choice == "auto" else [choice]:
            try:
                browser = await driver.chromium.launch(
                    executable_path=path, args=FLAGS, chromium_sandbox=not _is_root()
                )
            except playwright.Error as error:
                causes.append(_why_not_started(path, error.message))
            else:
                self._exits.push_async_callback(driver.stop)
                self._exits.push_async_callback(browser.close)
                return browser
        await driver.stop()
        raise no_browser(causes[0])


def installed_browsers() -> list[str]:
    folders = filter(None, map(os.environ.get, WINDOWS_FOLDERS))
    places = [Path(folder, program) for folder in folders for program in WINDOWS_PROGRAMS]
    places += [
        Path(folder, f"{app}.app/Contents/MacOS/{app}").expanduser()
        for app in MAC_APPS
        for folder in MAC_FOLDERS
    ]
    return [*filter(None, map(shutil.which, NAMES)), *(str(at) for at in places if at.is_file())]


def _why_not_started(path: str | None, message: str) -> str:
    if "executable doesn't exist" in message.lower():
        return f"there is none at {path}" if path else "no Chrome, Edge or Chromium was found"
    name = path or "Playwright's Chromium"
    if re.search(r"usable sandbox|sandboxing failed|suid sandbox", message, re.IGNORECASE):
        return f"{name} can't start with its sandbox on, and isn't run without it"
    complaint = COMPLAINT.search(message)
    said = complaint[1] if complaint else message.partition("\n")[0]
    return f"{name} wouldn't start ({said.strip()[:200]})"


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
