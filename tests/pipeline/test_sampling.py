"""How many pages and which detectors a scan spends, and which pages count."""

import pytest
from scanning import posts_asked, run, scored_urls
from sites import article_html, foreign_articles, human_articles, llm_articles

from sitelens.core.profiles.detectors import Cost
from sitelens.core.records.verdict import PageLabel, Verdict


def costs(result):
    return {cost for _, cost in result.scored}


def test_a_quick_scan_clears_a_human_site_on_eight_pages_without_a_model(blog):
    site = blog(human_articles(30))
    result = run(site.url, depth="quick")
    assert (result.judgement.verdict, result.judgement.depth) == (Verdict.NO_LLM_SIGNAL, "quick")
    assert (len(posts_asked(site)), costs(result)) == (8, {Cost.WORDS})
    assert {visit.label for visit in result.visits.values() if visit.scores} == {PageLabel.HUMAN}


def test_a_quick_scan_never_flags_without_style(blog):
    site = blog(llm_articles(30))
    result = run(site.url, depth="quick")
    assert (result.judgement.verdict, result.judgement.decided_by) == ("llm_dominant", "combined")
    assert (len(posts_asked(site)), costs(result)) == (8, {Cost.WORDS, Cost.OBSERVER})


def test_completing_a_quick_scan_equals_a_full_one_and_asks_only_for_what_is_missing(blog):
    site = blog(llm_articles(30))
    completed = run(site.url, earlier=run(site.url, depth="quick"), depth="full")
    assert len(posts_asked(site)) == 20
    full = run(site.url, depth="full")
    assert (scored_urls(completed), completed.judgement) == (scored_urls(full), full.judgement)


@pytest.mark.parametrize("depth", ["quick", "full"])
def test_a_third_of_llm_posts_is_mixed_and_not_mostly_llm(blog, depth):
    judgement = run(blog(human_articles(22) + llm_articles(10)).url, depth=depth).judgement
    low, high = judgement.share_interval
    assert (judgement.verdict, low < 10 / 32 < high) == (Verdict.MIXED, True)


def test_more_pages_are_drawn_while_the_share_may_be_either_side_of_a_half(blog):
    result = run(blog(human_articles(25) + llm_articles(25)).url)
    assert (result.judgement.verdict, result.funnel.scored) == (Verdict.MIXED, 40)


def test_the_first_answer_comes_long_before_the_last_page(blog):
    result = run(blog(llm_articles(30)).url)
    pages, first = result.interim[0]
    assert (first.verdict, pages < 12) == (Verdict.LLM_DOMINANT, True)


def test_a_listed_page_gets_its_own_label_and_stays_out_of_the_sample(blog):
    site = blog(human_articles(30))
    title, paragraphs = llm_articles(1)[0]
    site.routes["/blog/guest-post"] = article_html(title, paragraphs)
    sampled = scored_urls(run(site.url, depth="quick"))[0]
    listed = [f"{site.url}/blog/guest-post", sampled, f"{site.url}/blog/gone"]
    result = run(site.url, listed=listed, depth="quick")
    guest, own, gone = ({v.url: v for v in result.visits.values()}[url] for url in listed)
    assert (guest.label, guest.listed) == (PageLabel.LLM, True)
    assert (own.label, own.listed, "combined" in own.scores) == (PageLabel.HUMAN, False, True)
    assert (gone.label, gone.rejection.reason) == (None, "http_error")
    assert (result.judgement.verdict, result.funnel.scored) == (Verdict.NO_LLM_SIGNAL, 8)
    assert result.conclusion.reusable


def test_since_judges_only_what_was_published_from_that_day(blog):
    site = blog(human_articles(30) + llm_articles(8))
    for n, article in enumerate(llm_articles(8), 30):
        site.routes[f"/blog/post-{n}"] = article_html(*article, "2026-06-01" if n > 30 else "")
    result = run(site.url, since="2026-01-01")
    assert (result.judgement.verdict, result.funnel.scored) == (Verdict.LLM_DOMINANT, 7)
    assert (result.funnel.dropped["before_since"], result.funnel.dropped["undated"]) == (30, 1)


def test_a_site_is_judged_in_its_main_language_and_the_others_are_named(blog):
    result = run(blog(foreign_articles("es", 14) + human_articles(3)).url)
    assert (result.judgement.language, result.funnel.scored) == ("es", 14)
    assert "Spanish" in result.judgement.reason
    assert "set aside: English (3)" in " ".join(result.judgement.notes)
    assert set(result.judgement.decisions) == {"multilingual_style"}


def test_a_stray_foreign_page_costs_an_english_site_no_second_model(blog):
    for seed in range(4):
        result = run(blog(foreign_articles("es", 2) + human_articles(6)).url, seed=seed)
        assert {language for language, _ in result.scored} == {"en"}


def test_an_untested_language_gets_a_leaning_that_flags_nothing(blog):
    result = run(blog(foreign_articles("sv", 8)).url)
    judgement = result.judgement
    assert (judgement.verdict, judgement.margin is None) == (Verdict.NOT_ENOUGH_PROSE, False)
    assert ("Swedish" in judgement.reason, "unmeasured" in judgement.trust) == (True, True)
    assert {visit.label for visit in result.visits.values()} == {None}
