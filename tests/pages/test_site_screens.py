"""The dashboard in a real browser. `tab` fails any test that meets an alert or another host."""

import re
from functools import partial
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import httpx
import psutil
import pytest
from browsing import (
    PATIENCE_MS,
    button,
    choose_from_menu,
    chromium,
    click_on,
    dashboard,
    heading,
    settle,
    tab,
)
from homes import using_home
from hostile import BAIT, hostile_blog
from playwright.sync_api import expect
from sites import Blog, human_articles, llm_articles

from sitelens import api
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.gpu import profile_offers

TABS = ["Detectors", "Decision", "Dates and sections", "Pages", "Other clues", "History", "Scores"]
# Whatever is wider than the screen, or is cut off by its own box.
CUT_OFF = """() => [...document.querySelectorAll(
        '[class^=sl-], .sl-rows li > *, [data-testid=stPlotlyChart] text')]
    .filter(each => each.checkVisibility() && !each.closest('.sl-scroll'))
    .filter(each => each.getBoundingClientRect().right > innerWidth
        || each instanceof HTMLElement && each.scrollWidth > each.clientWidth + 1)
    .map(each => each.textContent.trim().slice(0, 60))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def served(shared_home):
    with (
        hostile_blog() as hostile,
        Blog(human_articles(18)) as human,
        Blog(human_articles(12) + llm_articles(8)) as mixed,
    ):
        # What every page repeats isn't scored, so only one keeps the bait in its text.
        for path in [path for path in hostile.routes if "/post-" in path][1:]:
            hostile.routes[path] = re.sub("<p>Try .*?</p>", "", hostile.routes[path], count=1)
        scans = api.scan([hostile.url, human.url, mixed.url], depth="full")
        with dashboard(shared_home) as url:
            yield SimpleNamespace(
                url=url, hostile=scans[0], human=scans[1], mixed=scans[2], blog=human
            )


@pytest.fixture(scope="module")
def page(browser, served):
    """One tab for all, since a new one has to load the whole dashboard again."""
    with tab(browser, served.url) as page:
        yield page


def check(page, address, click="click"):
    page.get_by_role("link", name="Check a site").first.click()
    page.get_by_label("Domains or URLs").fill(address)
    settle(page)
    getattr(button(page, "Check"), click)()


def row_of(page, site):
    page.get_by_role("link", name="Check a site").first.click()
    expect(heading(page, "Earlier scans")).to_be_visible()
    return page.locator(".sl-rows li", has_text=site).first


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
    assert_inert(page)
    [visit] = [visit for visit in scan.sample if BAIT in visit.text]
    page.goto(f"/page?scan={scan.scan_id}&page={visit.position}")
    expect(page.locator(".sl-shaded")).to_contain_text(BAIT)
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
    page.get_by_label("Your name").fill("Reviewer A")
    button(page, "Save review").click()
    expect(page.locator(".sl-remarks")).to_contain_text("The owner told us.")
    expect(page.locator(".sl-remarks")).to_contain_text("Reviewer A overturned")
    stored = api.get_scan(scan.scan_id)
    assert (stored.verdict, stored.margin) == (Verdict.NO_LLM_SIGNAL, scan.margin)
    assert stored.review.verdict == Verdict.LLM_DOMINANT

    with Blog(llm_articles(18)) as rewritten:
        served.blog.routes |= rewritten.routes
    choose_from_menu(page, "Rescan")
    expect(heading(page, "Mostly LLM-written")).to_be_visible()
    expect(page.locator(".sl-remarks")).to_contain_text("The verdict has changed")
    expect(page.locator(".sl-remarks")).to_contain_text("With 1 page left out")
    button(page, "Review").click()
    page.get_by_label("Note").fill("The owner told us twice.")
    button(page, "Save review").click()
    expect(page.locator(".sl-remarks")).to_contain_text("The owner told us twice.")
    assert api.get_scan(scan.scan_id).review.verdict == Verdict.LLM_DOMINANT
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_text(f"{scan.pages_scored} pages with changed text")).to_be_visible()

    choose_from_menu(page, "Rescore")
    expect(page.locator(".sl-byline")).to_contain_text("from pages fetched on")
    page.get_by_role("tab", name="History").click()
    expect(page.get_by_text("The site wasn't visited.")).to_be_visible()
    settle(page)
    expect(page.get_by_text("unchanged")).to_have_count(0)
    choose_from_menu(page, "Delete")
    button(page, "Delete for good").click()
    expect(heading(page, "Earlier scans")).to_be_visible()
    later, earlier = api.history(scan.site)

    page.goto(f"/compare?scan={later.scan_id}&scan={earlier.scan_id}&scan=999&scan=x")
    click_on(page, page.locator(".st-key-pages .trace").last.locator(".point").first)
    expect(page).to_have_url(re.compile(rf"/page\?scan={earlier.scan_id}&among="))


def test_a_second_check_says_that_it_reused_the_first_and_can_be_deleted(page, blog):
    site = blog(human_articles(16))
    page.goto("/")
    check(page, site.url, "dblclick")
    expect(heading(page, "No LLM signal found")).to_be_visible()
    assert len(api.history(site.site)) == 1
    check(page, site.url)
    expect(page.get_by_text("that result was reused")).to_be_visible()
    settle(page)
    choose_from_menu(page, "Delete")
    button(page, "Delete for good").click()
    expect(heading(page, "Earlier scans")).to_be_visible()
    assert api.history(site.site) == []


def test_a_running_scan_gives_a_first_answer_and_a_stopped_one_reads_as_cancelled(page, blog):
    site, stopped = blog(llm_articles(20)), Event()

    def held_near_the_end(html, _):
        if sum("/post-" in path for path in site.paths) > 16:
            stopped.wait(PATIENCE_MS / 1000)
        return html

    posts = {path: html for path, html in site.routes.items() if "/post-" in path}
    site.routes |= {path: partial(held_near_the_end, html) for path, html in posts.items()}
    [result] = api.results(api.submit(site.url, api.load_settings(request_seconds=600)))
    page.goto(f"/site?scan={result.scan_id}")
    expect(page.locator(".sl-interim")).to_contain_text("Mostly LLM-written")
    button(page, "Stop").last.click()
    expect(heading(page, "This scan was cancelled")).to_be_visible()
    stopped.set()
    expect(row_of(page, site.site)).to_contain_text("Cancelled")


def test_back_returns_to_the_screen_that_was_left(page, served):
    def there_and_back(go, arrival):
        settle(page)
        before = page.url, page.locator("h1").inner_text()
        go()
        expect(page).to_have_url(re.compile(arrival))
        expect(page.locator("h1")).not_to_have_text(before[1])
        settle(page)
        page.go_back()
        expect(page.locator("h1")).to_have_text(before[1])
        settle(page)
        assert page.url == before[0]

    page.goto(f"/site?scan={served.mixed.scan_id}")
    page.get_by_role("tab", name="Pages").click()
    page.get_by_role("radio", name="LLM", exact=True).click()
    links = page.locator(".sl-pages a")
    expect(links).to_have_count(8)
    links.first.focus()
    page.keyboard.press("Tab")
    page.locator(".sl-pages th").first.click()
    there_and_back(links.first.click, "/page")
    expect(links).to_have_count(8)
    there_and_back(page.get_by_role("link", name="Method").click, "/method$")

    scans = (served.hostile, served.human, served.mixed)
    page.goto("/compare?" + "&".join(f"scan={scan.scan_id}" for scan in scans))
    there_and_back(lambda: click_on(page, page.locator(".st-key-pages .point").last), "/page")
    expect(page.locator(".sl-rows li")).to_have_count(3)
    there_and_back(page.locator(".sl-rows a").last.click, "/site")


def test_too_few_pages_get_buttons_and_no_command_line_advice(page, blog):
    site = blog(human_articles(2))
    del site.routes["/sitemap.xml"]
    [scan] = api.scan(site.url)
    page.goto(f"/site?scan={scan.scan_id}")
    expect(button(page, "Ask archive.org for addresses")).to_be_visible()
    expect(page.get_by_text("That sends its name to archive.org.")).to_be_visible()
    settle(page)
    assert not re.search(r"--[a-z]|sitelens [a-z]", page.get_by_test_id("stMain").inner_text())
    button(page, "Judge one path").click()
    page.get_by_label("The address that its articles are under").fill(f"{site.url}/blog/")
    button(page, "Check").click()
    expect(page.locator(".sl-byline")).to_contain_text("Only pages under /blog")


def test_a_quickly_screened_site_gets_its_full_evidence_in_one_click(page, blog):
    [scan] = api.scan(blog(human_articles(20)).url, depth="quick")
    assert scan.pages_scored < 20
    page.goto(f"/site?scan={scan.scan_id}&tab=Detectors")
    settle(page)
    button(page, "Get the full evidence").click()
    expect(page.locator(".sl-squares a")).to_have_count(20)
    expect(page.locator(".sl-detectors")).to_contain_text("Binoculars")
    expect(page.locator(".sl-byline")).not_to_contain_text("Screened quickly")


@pytest.mark.parametrize("width", [1024, 390])
def test_nothing_is_cut_off_on_a_narrow_screen(browser, served, width):
    scan = served.mixed
    api.review(scan.scan_id, Verdict.NO_LLM_SIGNAL, "")
    with tab(browser, served.url, viewport={"width": width, "height": 800}) as page:
        page.goto("/")
        expect(page.locator(".sl-rows")).to_be_visible()
        assert page.evaluate(CUT_OFF) == []
        page.goto(f"/site?scan={scan.scan_id}")
        expect(heading(page, "Partly LLM-written")).to_be_visible()
        settle(page)
        assert page.evaluate(CUT_OFF) == []


def test_bad_input_gets_a_sentence_and_a_list_goes_to_its_preview(page, served):
    page.goto("/site?scan=nonsense")
    expect(heading(page, "No such scan")).to_be_visible()
    page.get_by_role("link", name="Check a site").last.click()
    box = page.get_by_label("Domains or URLs")
    for typed, answer in [("", "Give a domain"), ("![a](//bait.invalid)", "![a](//bait.invalid)")]:
        box.fill(typed)
        button(page, "Check").click()
        expect(page.get_by_role("alert")).to_contain_text(answer)
    box.fill("one.example,two.example")
    box.press("Enter")
    expect(button(page, "Scan 2 sites")).to_be_visible()

    page.get_by_role("link", name="Check a site").click()
    expect(box).to_be_visible()
    settle(page)
    page.locator("input[type=file]").first.set_input_files(
        Path(__file__).parents[1] / "uploads/hosts.txt"
    )
    expect(page.get_by_text("Sites to scan")).to_be_visible()

    page.get_by_role("link", name="Method").click()
    flags = api.reference().false_flags
    expect(page.get_by_text(f"flagged {flags.errors} of {flags.sites} human")).to_be_visible()
    assert page.locator("table:visible").count() == 0
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Days to reuse a result", exact=True).fill("7")
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert api.load_settings().reuse_days == 7
    [falcon] = profile_offers(api.load_settings())
    expect(button(page, "Use Falcon")).to_be_enabled(enabled=falcon.fits)


def test_a_path_and_an_archive_can_be_chosen(page, served):
    page.goto("/")
    button(page, "Archive, date and path").click()
    expect(page.get_by_text("Only pages published since")).to_be_visible()
    page.get_by_role("radio", name="Wayback Machine").click()
    page.get_by_text("Judge only the pages under").click()
    expect(page.get_by_text("This path only")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_label("Domains or URLs").fill(f"{served.blog.url}/blog/")
    button(page, "Check").click()
    expect(page.locator(".sl-byline")).to_contain_text("Only pages under /blog")
    expect(page.locator(".sl-byline")).to_contain_text("As kept by the Wayback Machine")
    # An archive is never asked about a private address, so this scan fails, with a way on.
    expect(button(page, "Scan the live site")).to_be_visible()
    expect(row_of(page, "/blog")).to_contain_text("As kept by the Wayback Machine")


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


def test_from_an_empty_home_screen_to_a_shaded_page_and_a_report(browser, tmp_path):
    """With the real models, and with no private address allowed."""
    with (
        using_home(tmp_path),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.delenv("SITELENS_ALLOW_PRIVATE")
        with dashboard(tmp_path) as url, tab(browser, url, bypass_csp=False) as page:
            first_look(page, tmp_path)


def first_look(page, folder):
    page.goto("/")
    button(page, "Scan the demonstration sites").click()
    expect(heading(page, "Demonstration sites")).to_be_visible()
    [job] = api.jobs()
    api.wait(job.id)
    assert {result.site: result.verdict for result in api.results(job.id)} == {
        "everyday-guides.example": Verdict.LLM_DOMINANT,
        "changed-hands.example": Verdict.MIXED,
        "database-notes.example": Verdict.NO_LLM_SIGNAL,
    }
    row_of(page, "everyday-guides.example").get_by_role("link").click()
    expect(heading(page, "Mostly LLM-written")).to_be_visible()
    expect(page.get_by_text("Deciles: Binoculars")).to_be_visible()
    settle(page)
    report = download_report(page, folder)

    page.locator(".sl-squares a").first.click()
    expect(heading(page, "Reads like an LLM")).to_be_visible()
    expect(page.locator(".sl-shaded .sl-part3").first).to_be_visible()
    expect(page.locator(".sl-phrases span").first).to_be_visible()
    page.get_by_role("tab", name="Surprise").click()
    expect(page.locator(".sl-surprise .sl-shade3").first).to_be_visible()

    page.get_by_role("link", name="Check a text").click()
    page.get_by_label("Text", exact=True).fill(" ".join([BAIT, *llm_articles(1)[0][1]]))
    button(page, "Score the text").click()
    expect(page.locator(".sl-shaded")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator(".sl-verdict")).to_contain_text("of human pages were labelled LLM")
    settle(page)
    assert_inert(page)

    page.goto(report)
    expect(heading(page, "Mostly LLM-written")).to_be_visible()
    expect(page.locator("[data-figure]:not(:has(.main-svg))")).to_have_count(0)
    expect(page.locator("article:has(.sl-passage)")).to_have_count(3)
    expect(page.locator("#summary")).to_contain_text(re.compile(r"\d+% of a typical page"))
