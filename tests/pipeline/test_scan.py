"""The loop in this process: a real crawl and real filters, with stand-in scores."""

import pytest
from cheap_worker import CheapScorer
from crawling import Answer, urlset
from scanning import posts_asked, run, scored_urls
from sites import article_html, human_articles, llm_articles

from sitelens.core.pipeline.visits import DEAD_RUN, enough_tried
from sitelens.core.records.verdict import Verdict


def test_sampling_stops_at_twenty_pages_and_follows_the_seed(blog):
    site = blog(llm_articles(40))
    first = run(site.url)
    assert first.judgement.verdict == Verdict.LLM_DOMINANT
    assert first.funnel.scored == len(posts_asked(site)) == 20
    assert not {"/private/drafts", "/tag/news"} & set(site.paths)
    assert scored_urls(run(site.url)) == scored_urls(first)
    assert set(scored_urls(run(site.url, seed=1))) != set(scored_urls(first))


@pytest.mark.parametrize("with_sitemap", [True, False])
def test_a_resumed_scan_asks_for_no_page_twice_and_ends_the_same(blog, with_sitemap):
    site = blog(llm_articles(30))
    if not with_sitemap:
        del site.routes["/sitemap.xml"]
        site.routes["/"] = '<a href="/blog/post-0">First</a> <a href="/blog/post-1">Second</a>'
        for n in range(30):
            links = "".join(f'<a href="/blog/post-{m % 30}">More</a>' for m in (n + 2, n * 7))
            site.routes[f"/blog/post-{n}"] = site.routes[f"/blog/post-{n}"].replace(
                "</nav>", f"{links}</nav>"
            )
    whole = run(site.url)
    site.log.clear()
    resumed = run(site.url, earlier=run(site.url, limit=11))
    assert len(posts_asked(site)) == len(set(posts_asked(site))) == 20
    assert scored_urls(resumed) == scored_urls(whole)
    assert resumed.judgement == whole.judgement


def test_text_that_the_site_repeats_is_not_in_what_any_page_is_scored_on(blog):
    footer = "Sign up for the newsletter and we will send you a new guide every single week."
    site = blog([(title, [footer, *body]) for title, body in llm_articles(15)])
    scored = [visit for visit in run(site.url).visits.values() if visit.scores]
    assert len(scored) == 15
    assert all(footer in visit.page.prose and footer not in visit.text for visit in scored)
    assert [visit.scores for visit in scored] == CheapScorer().scores([v.text for v in scored])


def test_an_unscorable_page_is_replaced(blog):
    site = blog(llm_articles(25))
    last = [visit for visit in run(site.url).visits.values() if visit.scores][-1]
    result = run(site.url, unscorable=[last.text])
    assert (result.funnel.scored, result.funnel.dropped["unscorable"]) == (20, 1)


@pytest.mark.parametrize(("canonical", "scored"), [("/blog/post-0", 1), ("/", 6)])
def test_pages_with_one_canonical_link_count_once_unless_it_is_careless(blog, canonical, scored):
    articles = [("One title", body) for _, body in llm_articles(6)]
    site = blog(articles, f'<link rel="canonical" href="{canonical}">')
    assert run(site.url).funnel.scored == scored


def test_five_plain_pages_get_a_verdict_and_four_an_account_of_the_pages(blog):
    assert run(blog(llm_articles(5)).url).judgement.verdict == Verdict.LLM_DOMINANT
    result = run(blog([*llm_articles(4), ("A note", ["Back soon."])]).url)
    assert result.judgement.verdict == Verdict.NOT_ENOUGH_PROSE
    assert "a verdict needs 5. Pages: 8 found, 5 visited." in result.judgement.reason
    assert "Forbidden by robots.txt: 1." in result.judgement.reason
    assert result.conclusion.reusable


def test_a_large_site_with_no_prose_is_given_up_early(blog):
    site = blog([])
    links = [f"/blog/note-{n}" for n in range(2000)]
    site.routes |= {"/sitemap.xml": urlset(links), "*": article_html("A note", ["Back soon."])}
    result = run(site.url)
    assert result.judgement.verdict == Verdict.NOT_ENOUGH_PROSE
    assert 100 < len(posts_asked(site)) < 120


def test_dead_links_are_chased_only_until_there_is_a_full_sample(blog):
    site = blog(llm_articles(15))
    del site.routes["/sitemap.xml"]
    site.routes["/"] = "".join(f'<a href="/blog/post-{n}">A post</a>' for n in range(15))
    # Translations are drawn last.
    site.routes["/"] += "".join(f'<a href="/de/blog/gone-{n}">A post</a>' for n in range(60))
    assert run(site.url).judgement.verdict == Verdict.LLM_DOMINANT
    assert sum("gone" in path for path in site.paths) == DEAD_RUN


def test_a_mostly_stale_sitemap_still_gives_a_whole_sample(blog):
    site = blog(llm_articles(30))
    site.routes["/sitemap.xml"] = urlset([f"/blog/post-{n}" for n in range(330)])
    assert run(site.url).funnel.scored == 20
    assert not enough_tried(passed=16, visited=200, remaining=130, dead_links=30)


@pytest.mark.parametrize(
    ("passed", "visited", "remaining", "stop"),
    [
        (0, 39, 1, False),
        (2, 50, 10, True),
        (4, 50, 10, False),
        (2, 50, None, False),
        (5, 200, 5000, False),
        (14, 600, None, False),
        (16, 639, None, False),
        (16, 640, None, True),
    ],
)
def test_when_to_stop_visiting(passed, visited, remaining, stop):
    assert enough_tried(passed, visited, remaining) == stop


@pytest.mark.parametrize(("served", "verdict"), [(4, "blocked"), (16, "llm_dominant")])
def test_a_site_that_shuts_the_door_midway_is_judged_only_with_enough_pages(blog, served, verdict):
    site = blog(llm_articles(40))
    for path, html in site.routes.items():
        if path.startswith("/blog/"):
            site.routes[path] = lambda _, html=html: (
                html if len(posts_asked(site)) <= served else Answer("No", 403)
            )
    result = run(site.url)
    assert (result.judgement.verdict, result.funnel.scored) == (verdict, served)
    assert "status 403" in " ".join([result.judgement.reason, *result.judgement.notes])
    assert not result.conclusion.reusable


def test_hand_picked_pages_are_all_scored_and_marked(blog):
    site = blog(human_articles(8) + llm_articles(30))
    picked = [f"{site.url}/blog/post-{n}" for n in range(8, 33)]
    result = run(site.url, pages=picked)
    assert scored_urls(result) == picked
    assert "picked by hand" in result.judgement.notes[0]


def test_script_built_pages_with_no_browser_say_so(blog):
    site = blog(llm_articles(5))
    shell = '<html><body><div id="root"></div><script src="/app.js"></script></body></html>'
    site.routes |= {f"/blog/post-{n}": shell for n in range(5)}
    result = run(site.url)
    assert result.funnel.dropped["needs_browser"] == 5
    assert "built by scripts" in result.judgement.reason
    assert not result.conclusion.reusable


def test_script_built_pages_are_rendered_and_stored_as_rendered(blog):
    site = blog(llm_articles(1))
    script = f"document.querySelector('#root').innerHTML = `{site.routes['/blog/post-0']}`"
    site.routes |= {
        "/blog/post-0": '<html><body><div id="root"></div><script src="/app.js"></script></html>',
        "/app.js": Answer(script, type="text/javascript"),
    }
    result = run(site.url, pages=[f"{site.url}/blog/post-0"], browser="auto")
    assert result.visits[0].rendered
    assert "home composting" in result.visits[0].text
    assert b"home composting" in result.bodies[0].body
