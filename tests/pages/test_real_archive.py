"""A closed site judged from a real pywb, through the API and through the dashboard."""

import sys
from urllib.request import ProxyHandler, build_opener

import pytest
import real_archive
import worker_without_dns
from browsing import chromium, dashboard, settle, tab
from homes import using_home
from playwright.sync_api import expect
from real_archive import SITE
from sites import LLM_MARK

from sitelens import api
from sitelens.core.service.jobs import start_worker
from sitelens.core.worker import process


@pytest.fixture(scope="module")
def archive(request, tmp_path_factory):
    """The address of the collection, and a data folder whose worker uses it."""
    commands = real_archive.install(request.config.cache.mkdir("pywb"))
    with (
        real_archive.pywb(commands, tmp_path_factory.mktemp("pywb")) as url,
        pytest.MonkeyPatch.context() as patch,
        using_home(tmp_path_factory.mktemp("home")) as home,
    ):
        patch.setenv("SITELENS_WAYBACK_URL", url)
        patch.setattr(process, "COMMAND", (sys.executable, worker_without_dns.__file__))
        start_worker()
        yield url, home


def test_a_site_is_judged_as_it_was_and_each_link_shows_that_capture(archive):
    (scan,) = api.scan([SITE], source="wayback", before="2022-11-30")
    assert scan.verdict == "no_llm_signal"
    page = next(visit.page for visit in scan.pages if visit.scores)
    link = scan.crawl.captures[page.url]
    assert link == f"{archive[0]}/20210601120000/{page.url}"
    with build_opener(ProxyHandler({})).open(link.replace("/http://", "id_/http://")) as reply:
        shown = reply.read().decode()
    assert page.title in shown
    assert LLM_MARK not in shown


def test_the_dashboard_offers_the_archive_for_a_dead_site_and_reaches_a_verdict(archive):
    with dashboard(archive[1]) as url, chromium() as browser, tab(browser, url) as page:
        page.goto("/")
        settle(page)
        page.get_by_label("Domains or URLs").fill(SITE)
        page.get_by_role("button", name="Check", exact=True).click()
        page.get_by_role("button", name="Look in").first.click()
        expect(page.get_by_text("Mostly LLM-written").first).to_be_visible()
        settle(page)
    api.wait(api.jobs()[0].id)  # The screen may have shown only the first answer.
    scan = api.get_scan(api.history("closed.example.org")[0].scan_id)
    assert scan.verdict == "llm_dominant"
    assert all("/20250601120000/" in link for link in scan.crawl.captures.values())
