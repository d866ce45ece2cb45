import hashlib
import io
import logging
import threading
import traceback

import httpx
import pytest
from finished_jobs import finish
from search_engines import KEY, search_engines
from sites import llm_articles
from waiting import until

from sitelens import api
from sitelens.core.errors import InputError, WorkerError
from sitelens.core.intake.search import (
    ENGINES,
    STARTER_QUERIES,
    Search,
    SearchError,
    choose_engine,
    parse_queries,
)
from sitelens.core.records.lists import Survey
from sitelens.core.records.scan import JobSource, State
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.job_summary import survey_shares
from sitelens.core.service.exports import export
from sitelens.core.service.jobs import resume, stop_worker
from sitelens.core.service.preferences import load_settings, open_store
from sitelens.core.service.surveys import get_survey, submit_survey
from sitelens.core.settings import Settings
from sitelens.core.store.queries import create_survey
from sitelens.core.worker.surveys import run_survey

LINKS = {
    "many": [f"https://s{n}.example.com/page" for n in range(30)],
    "tea": ["https://a.example/1", "https://b.example/1", "ftp://x.example", "https://c.example/"],
    "pot": ["https://www.a.example/2", "https://a.example/3", "https://d.example/"],
}
BUSY = [(503, {})] * 4


@pytest.fixture
def engines(home):
    with search_engines(dict(LINKS)) as server:
        yield server


def ask(engines, engine, query):
    with httpx.Client() as client:
        return Search(engine, engines.secrets, client, 0).links(query)


def surveyed(engines, engine, *queries, job_id=None):
    """Ask as the worker does, but with no worker, so that no site is contacted."""
    source = JobSource({"survey": vars(Survey(engine, {})), "rescan": True})
    job_id = job_id or create_survey(open_store(), queries, Settings(delay=0), "", source)
    run_survey(open_store(), job_id, {job_id: engines.secrets}, threading.Event())
    return job_id


def test_queries_are_taken_in_sha_256_order_whatever_the_file_looks_like():
    starter = parse_queries(STARTER_QUERIES.read_bytes())
    digests = [hashlib.sha256(query.encode()).hexdigest() for query in starter]
    assert (len(starter), digests) == (100, sorted(digests))
    messy = "# mine\r\n" + "\r\n\r\n".join(f" {query} " for query in sorted(starter * 2))
    assert parse_queries(messy.encode("utf-16")) == starter


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\n", "no queries"),
        (b"tea\n" + b"a " * 51, "line 2"),
        (b"PK\x03\x04\0\0\x01", "isn't text"),
    ],
)
def test_a_bad_file_of_queries_names_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        parse_queries(data)


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_gives_twenty_results_in_order(engines, engine, caplog):
    caplog.set_level(logging.DEBUG)
    assert (ask(engines, engine, "many"), ask(engines, engine, "none")) == (LINKS["many"][:20], [])
    assert KEY not in caplog.text


def test_shares_count_sites_once_and_results_by_rank(engines):
    job_id = surveyed(engines, "brave", "tea", "pot")
    finish(
        job_id, [Verdict.LLM_DOMINANT, Verdict.UNCERTAIN, Verdict.BLOCKED, Verdict.NO_LLM_SIGNAL]
    )
    shares = survey_shares(get_survey(job_id), api.results(job_id))
    assert [(each.share, each.total) for each in (shares.sites, shares.results)] == [
        (1 / 3, 4),
        (3 / 5, 7),
    ]
    assert [share.share for share in shares.by_rank[:4]] == [1, 0.5, 0, None]
    out = io.BytesIO()
    export(job_id, "csv", out)
    assert b"pot,2,https://a.example/3,a.example,llm_dominant" in out.getvalue()


@pytest.mark.parametrize(
    ("engine", "replies", "cause"),
    [
        ("searxng", [(403, "Forbidden")], "search.formats"),
        (
            "searxng",
            [(200, {"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]})],
            "CAPTCHA",
        ),
        ("searxng", [(200, "<html>Sign in</html>")], "no search results"),
        ("brave", [(422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}})], "BRAVE_API_KEY"),
        ("brave", [(429, {})] * 4, "quota"),
        ("serpapi", [(200, {"error": f"Account {KEY} has run out of searches."})], "run out"),
    ],
)
def test_a_refusal_names_the_cause_and_never_the_key(engines, engine, replies, cause):
    engines.trouble["tea"] = list(replies)
    with pytest.raises(SearchError, match=cause) as caught:
        ask(engines, engine, "tea")
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_suspended_engine_or_a_failing_query_stops_no_survey(engines):
    engines.suspended = [["bing", "Suspended: CAPTCHA"]]
    engines.trouble = {"pot": list(BUSY), "many": [None, *BUSY], "broken": BUSY * 2}
    survey = get_survey(surveyed(engines, "searxng", "broken", "none", "pot", "tea", "many"))
    found = {query: len(sites) for query, sites in survey.ranked_sites.items()}
    assert found == {"pot": 3, "tea": 4, "many": 8}
    assert "503" in survey.skipped["broken"] and "CAPTCHA" in survey.skipped["none"]


def test_an_engine_that_is_down_costs_no_query(engines):
    engines.trouble = {"tea": BUSY * 2, "pot": BUSY * 2}
    with pytest.raises(SearchError, match="503"):
        surveyed(engines, "brave", "tea", "pot")
    survey = get_survey(surveyed(engines, "brave", job_id=1))
    assert (list(survey.ranked_sites), survey.skipped) == (["tea", "pot"], {})


def test_the_worker_asks_and_scans_and_a_spent_quota_loses_nothing(engines, blog, home):
    first, second = blog(llm_articles(16)), blog([])
    engines.links |= {"tea": [first.url], "pot": [first.url, second.url]}
    engines.trouble["pot"] = [(402, {})]
    job_id = submit_survey(["tea", "pot"], "brave", engines.secrets, load_settings())
    with pytest.raises(WorkerError, match="quota"):
        api.wait(job_id)
    assert [result.verdict for result in api.results(job_id)] == [Verdict.LLM_DOMINANT]

    resume(job_id, {})
    until(lambda: "BRAVE_API_KEY" in api.job(job_id).error)
    resume(job_id, engines.secrets)
    assert api.wait(job_id).state == State.DONE
    assert [result.site for result in api.results(job_id)] == [first.site, second.site]
    assert engines.asked.count("tea") == 1
    stop_worker()
    assert not [
        path for path in home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]


def test_an_engine_is_chosen_only_when_there_is_no_doubt():
    assert choose_engine(None, {"BRAVE_API_KEY": KEY}) == "brave"
    for name, secrets, cause in [
        (None, {}, "SEARXNG_URL"),
        (None, {"BRAVE_API_KEY": KEY, "SERPAPI_API_KEY": KEY}, "brave or serpapi"),
        ("brave", {}, "Set BRAVE_API_KEY"),
    ]:
        with pytest.raises(InputError, match=cause):
            choose_engine(name, secrets)
