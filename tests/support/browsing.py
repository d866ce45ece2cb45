"""A real dashboard and a real browser, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def dashboard(home):
    """Run `sitelens` from an empty folder, on the store in `home`, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("sitelens"), "--port", str(port)]
    env = os.environ | {"SITELENS_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            assert url in server.stdout.readline()
            yield url
        finally:
            server.terminate()


@contextmanager
def chromium():
    """Hold this for one module at most: Playwright runs an event loop on the calling thread."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            # Nor may the browser's own background requests leave this machine.
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@contextmanager
def tab(browser, url, **options):
    """A laptop-sized tab. It fails on leaving if it met a script's alert or asked another host."""
    # The dashboard's content policy is set aside, so that it can't hide a failure to escape.
    defaults = {"viewport": {"width": 1366, "height": 800}, "bypass_csp": True}
    strays = []

    def refuse(route):
        strays.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=url, **defaults | options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda address: not address.startswith((f"{url}/", "file:")), refuse)
        context.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        yield context.new_page()
    assert not strays, strays


def settle(page):
    """Wait until the screen is wholly drawn, and fail if it shows an exception."""
    page.wait_for_function(
        """() => document.querySelector('[data-test-script-state=notRunning] h1')
            && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')
            && [...document.querySelectorAll('[data-testid=stPlotlyChart]')]
                .every(chart => chart.querySelector('.main-svg'))"""
    )
    assert page.get_by_test_id("stException").all_inner_texts() == []


def drawn(page, selector, text=""):
    """Settle once this shows. It is checked on every frame, as Playwright's own waits back off."""
    shows = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
    page.wait_for_function(shows, arg=[selector, text])
    settle(page)


def button(page, name):
    return page.get_by_role("button", name=name)


def heading(page, name):
    return page.get_by_role("heading", name=name)


def choose_from_menu(page, name):
    button(page, "More").click()
    page.get_by_role("menuitem", name=name).click()


def click_on(page, mark):
    """Plotly takes clicks on a layer above its marks."""
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)
