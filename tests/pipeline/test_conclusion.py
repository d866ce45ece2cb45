import re
from datetime import UTC, datetime

import pytest
from crawling import target

from sitelens.core.crawl.health import unavailable
from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.pipeline.conclusion import conclude
from sitelens.core.records.fetch import CrawlSummary
from sitelens.core.records.rejection import Reason, Rejection
from sitelens.core.records.scan import Visit
from sitelens.core.records.verdict import Judgement, Verdict
from sitelens.core.settings import Settings

NOW = datetime.now(UTC)


def concluded(verdict, scored, dropped=(), *, stopped=None, language="", settings=None, **crawl):
    fates = [{"scores": {}}] * scored + [{"rejection": Rejection(why, "")} for why in dropped]
    visits = [Visit(position=n, url="", fetched_at=NOW, **fate) for n, fate in enumerate(fates)]
    judgement = Judgement(Verdict(verdict), "Its own reason.", language=language)
    summary = CrawlSummary("a.test", "https://a.test/", "a.test", **crawl)
    return conclude(judgement, visits, summary, stopped, target("a.test"), settings or Settings())


@pytest.mark.parametrize(
    ("verdict", "scored", "dropped", "crawl", "reusable"),
    [
        ("not_enough_prose", 1, [Reason.TOO_SHORT, Reason.HTTP_ERROR], {}, True),
        ("not_enough_prose", 1, [Reason.SERVER_ERROR], {}, False),
        ("not_enough_prose", 1, [], {"failures": 1}, False),
        ("not_enough_prose", 20, [], {"failures": 1}, False),
        ("uncertain", 40, [Reason.TIMEOUT], {"failures": 1}, False),
        ("llm_dominant", 20, [Reason.TIMEOUT], {"failures": 1}, True),
        ("llm_dominant", 20, [Reason.TIMEOUT] * 9, {}, False),
        ("no_llm_signal", 20, [], {"failures": 1, "incomplete": True}, False),
    ],
)
def test_a_result_that_a_failure_may_have_caused_says_so_and_is_not_reused(
    verdict, scored, dropped, crawl, reusable
):
    conclusion = concluded(verdict, scored, dropped, **crawl)
    judgement = conclusion.judgement
    says_so = "may have caused" in " ".join([judgement.reason, *judgement.notes])
    assert (judgement.verdict, conclusion.reusable) == (verdict, reusable)
    assert says_so == ("try_again" in judgement.remedies) == (not reusable)


@pytest.mark.parametrize(
    ("settings", "remedies"),
    [
        (Settings(), ("ask_archive", "judge_path")),
        (Settings(ask_archive=True), ("judge_path",)),
        (Settings(source="wayback"), ("other_archive",)),
    ],
)
def test_too_few_pages_come_with_the_ways_to_find_more(settings, remedies):
    assert concluded("not_enough_prose", 2, settings=settings).judgement.remedies == remedies


def test_a_language_without_verdicts_keeps_its_own_reason():
    conclusion = concluded("not_enough_prose", 20, language="fi")
    assert (conclusion.judgement.reason, conclusion.judgement.remedies) == ("Its own reason.", ())


@pytest.mark.parametrize("reason", Reason)
def test_no_stored_reason_names_an_option_and_each_remedy_gives_valid_settings(reason):
    stop = unavailable(FetchError(reason, "it failed"))
    conclusion = concluded("not_enough_prose", 0, [reason], stopped=stop)
    assert not conclusion.reusable
    assert not re.search(r"--\w|`|_", conclusion.judgement.reason + reason.label)
    for remedy in conclusion.judgement.remedies:
        assert Settings(**remedy.changes(Settings()) or {})
