import csv
import json
import sys
from datetime import date

import pytest
from browsing import chromium, dashboard, drawn, settle, tab
from click.testing import CliRunner
from finished_jobs import finished_job
from playwright.sync_api import expect
from search_engines import KEY, search_engines
from sites import human_articles, llm_articles
from streamlit.testing.v1 import AppTest

from sitelens import api
from sitelens.core.cli import main
from sitelens.core.intake.lists import read_list
from sitelens.core.records.verdict import Verdict

pytestmark = pytest.mark.usefixtures("shared_home")


@pytest.fixture(autouse=True)
def _restore_main_module(monkeypatch):
    """AppTest leaves its script as `__main__`, which every process spawned later would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


def screen(name):
    source = f"from sitelens.pages import {name}; {name}.render()"
    return AppTest.from_string(source, default_timeout=120)


def press(app, label):
    return next(button for button in app.button if button.label == label).click().run()


MARKUP = "<img src=x onerror=alert(1)> ![x](https://pixel.invalid/x.png)"
ANALYTICS = '<script>gtag("config", "G-7QK2M9ZP41")</script>'


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name, exact=True).first.click()
    return started.value.path().read_text(encoding="utf-8-sig")


def test_a_placement_report_goes_through_the_queue_to_exclusions_and_a_report(
    shared_home, blog, tmp_path
):
    articles = [(f"{MARKUP} {title}", text) for title, text in llm_articles(16)]
    flagged = [blog(articles, ANALYTICS if number < 2 else "") for number in range(4)]
    sites = [*flagged, *(blog(human_articles(16)) for _ in range(25)), blog([])]
    # 4,000.50, 3,000.50, 2,000.50 and 1,000.50 on the flagged sites, 100 on each of the next 25.
    costs = [f"{number}.000,50 €" for number in (4, 3, 2, 1)] + ["100,00 €"] * 25 + ["--"]
    rows = [f"{site.url};Site;{cost};=1+1" for site, cost in zip(sites, costs, strict=True)]
    rows += ["com.example.games;Mobile application;7,00 €;", "Total;;12.509,00 €;"]
    file = tmp_path / "[x](y) <b>placements.csv"
    names = f"Placement;Type;Cost {MARKUP.replace('/', '')};Note"
    file.write_text("\n".join(["Placement report", names, *rows]), encoding="utf-16")

    with dashboard(shared_home) as url, chromium() as browser, tab(browser, url) as page:
        page.goto("/list")
        page.locator("input[type=file]").first.set_input_files(file)
        expect(page.get_by_text("Rows skipped: 3")).to_be_visible()
        assert flagged[0].paths == []
        page.get_by_role("button", name="Scan 30 sites").click()
        expect(page.get_by_role("button", name="Rescore")).to_be_visible()
        expect(page.get_by_text("Flagged: 4 of 29")).to_be_visible()
        expect(page.get_by_text("80.0% of €12,502.00")).to_be_visible()
        settle(page)

        page.get_by_role("combobox", name="Sort").click()
        page.get_by_role("option", name="Largest amount first").click()
        page.get_by_text("Not reviewed").click()
        expect(page.get_by_text("Showing 29 of 30")).to_be_visible()
        page.get_by_role("button", name="Review 4").click()
        drawn(page, "h1", flagged[0].site)
        assert "queue_sort=Largest" in page.url
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        expect(page.get_by_text("Network 1: 2 sites")).to_be_visible()
        page.get_by_role("textbox", name="Your name").fill("Ann <b>")
        page.get_by_role("heading", name=flagged[0].site).click()
        settle(page)
        for key, following in [("y", 1), ("s", 2)]:
            page.keyboard.press(key)
            drawn(page, "h1", flagged[following].site)
        page.get_by_role("textbox", name="Note").fill(f"I know the writer {MARKUP}")
        page.get_by_role("button", name="Overturn").click()
        drawn(page, "h1", flagged[3].site)
        page.go_back()
        drawn(page, "h1", flagged[2].site)
        page.reload()
        drawn(page, ".sl-own", "Ann <b> overturned")
        page.keyboard.press("ArrowRight")
        drawn(page, "h1", flagged[3].site)
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_text("3 reviewed, 1 not reviewed")).to_be_visible()
        page.get_by_role("button", name="Go to the list").click()
        expect(page.get_by_text("Flagged: 3 of 29")).to_be_visible()
        expect(page.get_by_text("Showing 26 of 30")).to_be_visible()
        settle(page)

        address = page.url
        page.get_by_role("button", name="Review 1").click()
        drawn(page, "h1", flagged[1].site)
        page.go_back()
        expect(page.get_by_text("Showing 26 of 30")).to_be_visible()
        settle(page)

        # Back from a site finds the filter and the sort as they were.
        page.get_by_test_id("stDataFrame").click(position={"x": 36, "y": 52})
        drawn(page, "h1", flagged[1].site)
        page.go_back()
        expect(page.get_by_text("Showing 26 of 30")).to_be_visible()
        assert page.url == address
        settle(page)

        page.set_viewport_size({"width": 390, "height": 800})
        badge = page.locator(".sl-site-rows .sl-badge").first.bounding_box()
        assert badge["x"] + badge["width"] <= 390
        expect(page.get_by_test_id("stDataFrame")).to_be_hidden()
        page.set_viewport_size({"width": 1024, "height": 800})

        page.get_by_role("button", name="Download").click()
        exclusions, table = download(page, "Google Ads exclusions"), download(page, "CSV")
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Report").click()
        page.get_by_role("button", name="Gather the full evidence").click()
        (report := tmp_path / "report.html").write_text(
            download(page, "Download the report"), "utf-8"
        )
        page.goto(report.as_uri())
        figures = page.locator(".sl-headlines dd").all_inner_texts()
        entries = page.locator(".sl-entry h3 > :first-child").all_inner_texts()
        words = page.inner_text("body")

    blocked = [flagged[number].site for number in (0, 1, 3)]
    assert (exclusions.split(), entries) == (sorted(blocked), blocked)
    # 4,000.50 + 3,000.50 + 1,000.50 of 10,002 + 25 * 100.
    assert figures == [
        *("3 sites", "10.3% of those judged", "0 sites", "0.0% of those judged"),
        *("29 sites", "of 30 in the list", "€8,001.50", "64.0% of the total"),
        *("€0.00", "0.0% of the total", "€8,001.50", "64.0% of €12,502.00"),
    ]
    for text in (file.name, "Network 1: 2 sites", "Ann <b> confirmed", f"the writer {MARKUP}"):
        assert text in words
    assert "Screened quickly" not in words
    overturned = list(csv.DictReader(table.splitlines()[1:], delimiter=";"))[2]
    assert (overturned["Note"], overturned["sitelens_reviewer"]) == ("'=1+1", "Ann <b>")


def test_nothing_can_start_until_a_doubtful_column_is_chosen():
    app = screen("screen_list").run()
    app.text_area[0].set_value("Site A,Site B\na.com,c.com/1\nb.com,c.com/2\ne.com,d.com").run()
    assert "Choose the column" in app.warning[0].value
    assert not any(button.label.startswith("Scan") for button in app.button)
    app.selectbox[0].select("Site B").run()
    assert list(app.dataframe[0].value["Site"]) == ["c.com", "d.com"]
    app.radio[0].set_value("pages").run()
    assert list(app.dataframe[0].value["Listed pages"]) == [2, 1]


def test_a_list_handed_over_by_the_first_screen_keeps_its_choices():
    app = screen("screen_list")
    app.session_state["handed_list"] = ("paths.txt", b"a.com/x\na.com/y")
    app.session_state["handed_choices"] = {"path_only": True, "rescan": True}
    app.run().run()
    assert list(app.dataframe[0].value["Site"]) == ["a.com/x", "a.com/y"]
    assert app.checkbox[0].value


def test_a_list_of_one_site_keeps_its_depth_and_date_and_is_listed_afterwards(home, blog):
    app = screen("screen_list").run()
    app.text_area[0].set_value(blog([]).url).run()
    app.radio[1].set_value("full")
    app.date_input[0].set_value(date(2025, 1, 2))
    press(app, "Scan 1 site")
    [job] = api.jobs()
    assert (job.settings.depth, job.settings.since) == ("full", "2025-01-02")
    assert list(screen("screen_list").run().dataframe[0].value["Name"]) == [job.name]


def test_a_job_can_be_filtered_and_cancelled(home):
    job_id = finished_job(read_list("a.com b.com c.com"), [Verdict.BLOCKED, Verdict.UNCERTAIN])
    api.pause(job_id)
    app = screen("job")
    app.query_params["job"] = str(job_id)
    app.run().pills[0].set_value([Verdict.BLOCKED]).run()
    assert list(app.dataframe[0].value["Site"]) == ["a.com"]
    app.pills[0].set_value([]).run()
    assert app.dataframe[0].value["Verdict"].iloc[-1] == ["Paused"]
    press(app, "Cancel")
    assert app.dataframe[0].value["Verdict"].iloc[-1] == ["Cancelled"]


def test_discover_scans_each_ranked_site_once_and_stores_no_key(shared_home, blog, tmp_path):
    llm, human = blog(llm_articles(16)), blog(human_articles(16))
    queries = tmp_path / "queries.txt"
    queries.write_text("tea\npot\n")
    with search_engines({"tea": [llm.url, human.url], "pot": [f"{llm.url}/x"]}) as engines:
        arguments = ["discover", str(queries), "--engine", "serpapi", "--json"]
        result = CliRunner().invoke(main, arguments, env=engines.secrets)
    *sites, summary = map(json.loads, result.stdout.splitlines())
    assert {site["site"] for site in sites} == {llm.site, human.site}
    assert summary["sites"]["share"] == 0.5
    assert [rank["share"] for rank in summary["by_rank"]] == [1, 0]
    stored = b"".join(file.read_bytes() for file in shared_home.rglob("*") if file.is_file())
    assert KEY.encode() not in stored + result.output.encode()
