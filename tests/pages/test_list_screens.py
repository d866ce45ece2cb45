import csv
import io
import json
import sys

import pytest
from browsing import chromium, dashboard, settle, tab
from click.testing import CliRunner
from finished_jobs import finished_job
from playwright.sync_api import expect
from search_engines import KEY, search_engines
from sites import human_articles, llm_articles
from streamlit.testing.v1 import AppTest

from sitelens import api
from sitelens.core.cli import main
from sitelens.core.intake.lists import read_pasted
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


def test_upload_run_review_and_download(shared_home, blog, tmp_path):
    llm, human = blog(llm_articles(16)), blog(human_articles(16))
    file = tmp_path / "links.csv"
    file.write_text(
        "Target URL;Source URL;Note\n"
        f"https://me.invalid/;{human.url};<img src=x onerror=alert(1)>\n"
        "https://me.invalid/;![x](https://pixel.invalid/x.png) y;\n"
        f"https://me.invalid/;{llm.url};=1+1\n",
        encoding="utf-16",
    )
    with dashboard(shared_home) as url, chromium() as browser, tab(browser, url) as page:
        page.goto("/list")
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_text("Rows skipped: 1")).to_be_visible()
        assert llm.paths == []
        page.get_by_role("button", name="Scan 2 sites").click()
        expect(page.get_by_text("Flagged: 1 of 2")).to_be_visible()
        expect(page.get_by_role("button", name="Rescore")).to_be_visible()
        settle(page)

        page.get_by_role("textbox", name="Find").fill(llm.site)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Showing 1 of 2")).to_be_visible()
        settle(page)
        page.get_by_test_id("stDataFrame").click(position={"x": 100, "y": 52})
        expect(page.get_by_role("heading", name=llm.site)).to_be_visible()
        page.get_by_role("button", name="Review").click()
        page.get_by_text("Overturn: No LLM signal found").click()
        page.get_by_role("textbox", name="Note").fill("I know the writer")
        page.get_by_role("button", name="Save review").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_text("Back to the list").click()
        expect(page.get_by_text("Flagged: 0 of 2")).to_be_visible()
        expect(page.get_by_text("Showing 1 of 2")).to_be_visible()

        page.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            page.get_by_role("button", name="Your rows with verdicts (CSV)").click()
        text = download.value.path().read_text(encoding="utf-8-sig")

    rows = list(csv.DictReader(io.StringIO(text), delimiter=";"))
    assert [(r["Note"], r["sitelens_verdict"], r["sitelens_review_note"]) for r in rows] == [
        ("<img src=x onerror=alert(1)>", "no_llm_signal", ""),
        ("", None, None),
        ("'=1+1", "llm_dominant", "I know the writer"),
    ]


def test_nothing_can_start_until_a_doubtful_column_is_chosen():
    app = screen("screen_list").run()
    app.text_area[0].set_value("Site A,Site B\na.com,c.com/1\nb.com,c.com/2\ne.com,d.com").run()
    assert "Choose the column" in app.warning[0].value
    assert [button.label for button in app.button] == ["Preview"]
    app.selectbox[0].select("Site B").run()
    assert list(app.dataframe[0].value["Site"]) == ["c.com", "d.com"]
    app.radio[0].set_value("pages").run()
    assert list(app.dataframe[0].value["Pages"]) == [2, 1]


def test_a_list_handed_over_by_the_first_screen_keeps_its_choices():
    app = screen("screen_list")
    app.session_state["handed_list"] = ("paths.txt", b"a.com/x\na.com/y")
    app.session_state["handed_choices"] = {"path_only": True, "rescan": True}
    app.run().run()
    assert list(app.dataframe[0].value["Site"]) == ["a.com/x", "a.com/y"]
    assert app.checkbox[0].value


def test_a_job_can_be_filtered_and_cancelled(home):
    job_id = finished_job(read_pasted("a.com b.com c.com"), [Verdict.BLOCKED, Verdict.UNCERTAIN])
    api.pause(job_id)
    app = screen("job")
    app.query_params["job"] = str(job_id)
    app.run().pills[0].set_value([Verdict.BLOCKED]).run()
    assert list(app.dataframe[0].value["Site"]) == ["a.com"]
    press(app, "Cancel")
    assert api.job(job_id).state == "cancelled"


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
