import sys

import pytest
from search_engines import search_engines
from sites import llm_articles
from streamlit.testing.v1 import AppTest
from warcs import blog_records, packed

from sitelens import api
from sitelens.core.records.verdict import Verdict

pytestmark = pytest.mark.usefixtures("shared_home")


@pytest.fixture
def screen(monkeypatch):
    # AppTest leaves its script as `__main__`, which every process spawned later would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    source = "from sitelens.pages import {0}; {0}.render()"
    return lambda name: AppTest.from_string(source.format(name), default_timeout=120).run()


def test_an_uploaded_warc_becomes_a_job_and_another_file_names_the_cause(screen):
    app = screen("warc_upload")
    app.file_uploader[0].set_value([("a.csv", b"domain\na.example\n", "text/csv")]).run()
    assert "no WARC file" in app.button[0].click().run().error[0].value

    saved = packed(blog_records("a.example", llm_articles(16)))
    app.file_uploader[0].set_value([("a.warc.gz", saved, "application/gzip")]).run()
    assert not app.button[0].click().run().exception
    app.button[0].click().run()
    (job,) = [api.wait(job.id) for job in api.jobs() if job.name == "a.warc.gz"]
    assert (job.name, job.verdicts) == ("a.warc.gz", {Verdict.LLM_DOMINANT: 1})


def test_a_survey_carries_on_once_its_screen_has_gone(screen, blog, monkeypatch):
    site = blog(llm_articles(16))
    with search_engines({"tea": [site.url]}) as engines:
        for name in engines.secrets:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("SEARXNG_URL", engines.secrets["SEARXNG_URL"])
        app = screen("survey")
        app.file_uploader[0].set_value(("queries.txt", b"tea\n", "text/plain")).run()
        assert not app.button[0].click().run().exception
        assert api.wait(api.jobs()[0].id).verdicts == {Verdict.LLM_DOMINANT: 1}
