import hashlib
import io
import logging
import traceback

import pytest
from finished_jobs import finish
from search_engines import KEY, search_engines

from sitelens import api
from sitelens.core.errors import InputError
from sitelens.core.intake.search import (
    ENGINES,
    STARTER_QUERIES,
    SearchError,
    choose_engine,
    read_queries,
)
from sitelens.core.records.lists import Survey
from sitelens.core.records.verdict import Verdict
from sitelens.core.report.job_summary import Share, survey_shares
from sitelens.core.service.exports import export
from sitelens.core.service.surveys import search
from sitelens.core.settings import Settings
from sitelens.core.store.jobs import create_job

LINKS = {
    "many": [f"https://s{n}.example.com/page" for n in range(30)],
    "tea": ["https://a.example/1", "https://b.example/1", "ftp://x.example", "https://c.example/"],
    "pot": ["https://www.a.example/2", "https://a.example/3", "https://d.example/"],
}


@pytest.fixture
def engines(home):
    with search_engines(LINKS) as server:
        yield server


def ask(engines, engine, *queries):
    return search(queries, engine, engines.secrets, delay=0, progress=lambda _: None)


def test_queries_are_taken_in_sha_256_order_whatever_the_file_looks_like():
    starter = read_queries(STARTER_QUERIES.read_bytes())
    digests = [hashlib.sha256(query.encode()).hexdigest() for query in starter]
    assert (len(starter), digests) == (100, sorted(digests))
    messy = "# mine\r\n" + "\r\n\r\n".join(f" {query} " for query in sorted(starter * 2))
    assert read_queries(messy.encode("utf-16")) == starter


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
        read_queries(data)


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_gives_twenty_results_in_order(engines, engine, caplog):
    caplog.set_level(logging.DEBUG)
    found = ask(engines, engine, "many", "nothing")
    sites = [f"s{n}.example.com" for n in range(20)]
    assert found.source.details["survey"]["ranked_sites"] == {"many": sites, "nothing": []}
    assert [target.site for target in found.targets] == sites
    assert KEY not in caplog.text + repr(found)


def test_shares_count_sites_once_and_results_by_rank(engines):
    found = ask(engines, "brave", "tea", "pot")
    job_id = create_job(found.targets, Settings(), found.name, found.source, None)
    finish(
        job_id, [Verdict.LLM_DOMINANT, Verdict.UNCERTAIN, Verdict.BLOCKED, Verdict.NO_LLM_SIGNAL]
    )
    shares = survey_shares(Survey(**api.job_source(job_id).details["survey"]), api.results(job_id))
    assert (shares.sites, shares.results) == (Share(1, 3, 4), Share(3, 5, 7))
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


def test_a_survey_cut_short_asks_no_query_twice(engines):
    engines.trouble["pot"] = [(402, {}), (429, {})]
    with pytest.raises(SearchError, match="go on from query 2"):
        ask(engines, "brave", "tea", "pot")
    assert len(ask(engines, "brave", "tea", "pot").targets) == 4
    assert engines.asked.count("tea") == 1


def test_an_engine_is_chosen_only_when_there_is_no_doubt():
    assert choose_engine(None, {"BRAVE_API_KEY": KEY}) == "brave"
    for name, secrets, cause in [
        (None, {}, "SEARXNG_URL"),
        (None, {"BRAVE_API_KEY": KEY, "SERPAPI_API_KEY": KEY}, "brave or serpapi"),
        ("brave", {}, "Set BRAVE_API_KEY"),
    ]:
        with pytest.raises(InputError, match=cause):
            choose_engine(name, secrets)
