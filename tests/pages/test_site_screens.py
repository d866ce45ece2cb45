"""The dashboard in a real browser. `tab` fails any test that meets an alert or another host."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
from browsing import chromium, dashboard, settle, tab
from homes import using_home
from hostile import BAIT, hostile_blog
from playwright.sync_api import expect
from sites import Blog, human_articles, llm_articles

from sitelens import api
from sitelens.core.records.verdict import Verdict

TABS = ["Detectors", "Decision", "Dates and sections", "Pages", "Other clues", "History", "Scores"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def served(shared_home):
    with hostile_blog() as hostile, Blog(human_articles(18)) as human:
        scans = api.scan([hostile.url, human.url])
        with dashboard(shared_home) as url:
            yield SimpleNamespace(url=url, hostile=scans[0], human=scans[1], blog=human)


@pytest.fixture
def page(browser, served):
    with tab(browser, served.url) as page:
        yield page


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


def assert_inert(page):
    assert page.locator("a[*|href^=javascript], a[href*='//bait'], img[src*=bait]").count() == 0


def download_report(page, folder):
    with page.expect_download() as download:
        button(page, "Download report").click()
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path.as_uri()


def test_a_hostile_site_is_only_text_from_a_cold_deep_link_to_its_report(page, served, tmp_path):
    scan = served.hostile
    api.review(scan.scan_id, None, BAIT)
    page.goto(f"/site?scan={scan.scan_id}&tab=History")
    expect(page.get_by_text("How this scan was made")).to_be_visible()
    expect(page.locator(".sl-remarks")).to_contain_text(BAIT)
    for name in TABS:
        page.get_by_role("tab", name=name).click()
        expect(page.get_by_role("tabpanel", name=name).locator("p").first).to_be_visible()
        settle(page)
        assert_inert(page)
    report = download_report(page, tmp_path)

    page.get_by_role("tab", name="Dates and sections").click()
    sections = page.locator(".st-key-sections")
    expect(sections.locator(".xtick")).to_contain_text("%3Ca")
    click_on(page, sections.locator(".point").first)
    expect(page.locator("h1")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator(".sl-prose")).to_contain_text("![b](http://bait.invalid/b)")
    assert_inert(page)

    page.goto(report)
    expect(page.locator("[data-figure]:not(:has(.main-svg))")).to_have_count(0)
    expect(page.locator(".sl-clues")).to_contain_text("<script>alert(1)</script>")
    assert_inert(page)


def test_leaving_out_reviewing_rescanning_comparing_and_deleting(page, served):
    scan = served.human
    page.goto(f"/page?scan={scan.scan_id}")
    button(page, "Next").click()
    expect(page.get_by_text(re.compile(r"^2 of \d+ pages"))).to_be_visible()
    settle(page)
    button(page, "Leave it out").click()
    expect(page.get_by_text("With 1 page left out")).to_be_visible()

    page.get_by_role("link", name=scan.site).first.click()
    expect(heading(page, "No LLM signal found")).to_be_visible()
    button(page, "Review").click()
    page.get_by_text("Overturn: Mostly LLM-written").click()
    page.get_by_label("Note").fill("The owner told us.")
    button(page, "Save review").click()
    expect(page.locator(".sl-remarks")).to_contain_text("The owner told us.")
    stored = api.get_scan(scan.scan_id)
    assert (stored.verdict, stored.margin) == (Verdict.NO_LLM_SIGNAL, scan.margin)
    assert stored.review.verdict == Verdict.LLM_DOMINANT

    with Blog(llm_articles(18)) as rewritten:
        served.blog.routes |= rewritten.routes
    choose_from_menu(page, "Rescan")
    expect(heading(page, "Mostly LLM-written")).to_be_visible()
    expect(page.locator(".sl-remarks")).to_contain_text("The verdict has changed")
    expect(page.locator(".sl-remarks")).to_contain_text("The owner told us.")
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_text(f"{scan.pages_scored} pages with changed text")).to_be_visible()

    choose_from_menu(page, "Rescore")
    expect(page).to_have_url(re.compile(rf"scan={scan.scan_id + 2}\b"))
    expect(page.get_by_role("tab", name="Scores")).to_be_visible()
    settle(page)
    choose_from_menu(page, "Delete")
    button(page, "Delete for good").click()
    expect(heading(page, "Earlier scans")).to_be_visible()
    later, earlier = api.history(scan.site)

    page.goto(f"/compare?scan={later.scan_id}&scan={earlier.scan_id}&scan=999&scan=x")
    click_on(page, page.locator(".st-key-pages .trace").last.locator(".point").first)
    expect(page).to_have_url(re.compile(rf"/page\?scan={earlier.scan_id}&among="))


def test_bad_input_gets_a_sentence_and_a_list_goes_to_its_preview(page, served):
    page.goto("/site?scan=nonsense")
    expect(heading(page, "No such scan")).to_be_visible()
    page.get_by_role("link", name="Check a site").last.click()
    box = page.get_by_label("Domains or URLs")
    for typed, answer in [("", "Give a domain"), ("![a](//bait.invalid)", "![a](//bait.invalid)")]:
        box.fill(typed)
        button(page, "Check").click()
        expect(page.get_by_role("alert")).to_contain_text(answer)
    box.fill("one.example, two.example")
    box.press("Enter")
    expect(button(page, "Scan 2 sites")).to_be_visible()

    page.get_by_role("link", name="Check a site").click()
    expect(box).to_be_visible()
    settle(page)
    page.locator("input[type=file]").set_input_files(
        Path(__file__).parents[1] / "uploads/hosts.txt"
    )
    expect(page.get_by_text("Sites to scan")).to_be_visible()

    page.get_by_role("link", name="Method").click()
    flags = api.reference().false_flags
    expect(page.get_by_text(f"flagged {flags.errors} of {flags.sites} human")).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Days to reuse a result", exact=True).fill("7")
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert api.load_settings().reuse_days == 7


def test_a_path_and_an_archive_can_be_chosen(page, served):
    page.goto("/")
    button(page, "Archive, date and path").click()
    page.get_by_role("radio", name="Wayback Machine").click()
    page.get_by_text("Judge only the pages under").click()
    expect(page.get_by_text("This path only")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_label("Domains or URLs").fill(f"{served.blog.url}/blog/")
    button(page, "Check").click()
    expect(page.locator(".sl-byline")).to_contain_text("Only pages under /blog")
    expect(page.locator(".sl-byline")).to_contain_text("As kept by the Wayback Machine")
    # An archive is never asked about a private address, so this scan fails, with a way on.
    expect(button(page, "Try again")).to_be_visible()


def test_the_server_is_for_this_machine_alone(served):
    port = httpx.URL(served.url).port
    listening = [
        connection.laddr.ip
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE
        for connection in child.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.laddr.port == port
    ]
    assert listening == ["127.0.0.1"]
    with httpx.Client(trust_env=False) as client:
        assert client.get(served.url, headers={"Host": "rebound.example"}).status_code == 400
        assert "default-src 'self'" in client.get(served.url).headers["Content-Security-Policy"]


def test_from_a_typed_domain_to_a_shaded_page_and_a_report(browser, real_scans, tmp_path):
    # The real models score this scan, from the readings that they left in their cache.
    for cached in real_scans.home.glob("readings.db*"):
        shutil.copy(cached, tmp_path)
    with (
        using_home(tmp_path),
        dashboard(tmp_path) as url,
        tab(browser, url, bypass_csp=False) as page,
    ):
        page.goto("/")
        page.get_by_label("Domains or URLs").fill(real_scans.llm.url)
        button(page, "Check").click()
        expect(page.get_by_text("The scan carries on if you close this tab.")).to_be_visible()
        expect(heading(page, "Mostly LLM-written")).to_be_visible()
        settle(page)
        report = download_report(page, tmp_path)

        click_on(page, page.locator(".st-key-first-bars .bars .point").first)
        expect(page.locator("h1")).to_contain_text("The Ultimate Guide")
        expect(page.locator(".sl-shaded .sl-shade3").first).to_be_visible()

        page.get_by_role("link", name="Check a text").click()
        page.get_by_label("Text", exact=True).fill(f"{BAIT} {llm_articles(1)[0][1][0]}")
        button(page, "Score the text").click()
        expect(page.locator(".sl-shaded")).to_contain_text("<script>alert(1)</script>")
        settle(page)
        assert_inert(page)

        page.goto(report)
        expect(heading(page, "Mostly LLM-written")).to_be_visible()
        expect(page.locator("[data-figure]:not(:has(.main-svg))")).to_have_count(0)
        expect(page.locator(".sl-shaded")).to_have_count(3)
        assert not any(path.startswith("/private") for path in real_scans.llm.paths)
