"""The scan loop in this process: a real crawl and real filters, with stand-in scores."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

from cheap_worker import CheapScorer
from crawling import settings, target

from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.crawl.crawler import Crawler
from sitelens.core.pipeline.page import extract_page
from sitelens.core.pipeline.scan import Tools, scan_site
from sitelens.core.pipeline.visits import Earlier
from sitelens.core.records.scan import Conclusion, Funnel, Interim
from sitelens.core.settings import home


def run(url, *, pages=(), listed=(), earlier=None, limit=None, unscorable=(), **changes):
    """Scan, or scan only until `limit` pages are stored. `earlier` is what such a run gave."""
    bodies = dict(earlier.bodies) if earlier else {}
    result = SimpleNamespace(visits={}, bodies=bodies, interim=[], scored=[])
    scorer = CheapScorer()

    async def extract(fetched, clock=None):
        return extract_page(fetched.url, fetched.body, fetched.content_type)

    async def score(text, language, cost):
        result.scored.append((language, cost))
        if any(words in text for words in unscorable):
            return None
        return scorer.scores([text], language, cost)[0]

    async def stored(visit):
        return result.bodies[visit.position]

    async def main():
        before = Earlier([*earlier.visits.values()] if earlier else [], stored, None, False)
        async with Crawler() as crawler:
            tools = Tools(
                crawler,
                extract,
                lambda *request: asyncio.create_task(score(*request)),
                load_classifiers(home()),
            )
            wanted = replace(target(url, pages=pages), listed=tuple(listed))
            events = scan_site(wanted, settings(**changes), tools, before)
            async for event in events:
                if isinstance(event, Conclusion):
                    result.conclusion, result.judgement = event, event.judgement
                    result.funnel = Funnel.of([*result.visits.values()], event.crawl)
                elif isinstance(event, Interim):
                    result.interim.append((len(result.visits), event.judgement))
                else:
                    result.visits[event.visit.position] = event.visit
                    if event.fetched:
                        result.bodies[event.visit.position] = event.fetched
                    if len(result.visits) == limit:
                        await events.aclose()

    asyncio.run(main())
    return result


def scored_urls(result):
    return [visit.url for visit in result.visits.values() if visit.scores]


def posts_asked(site):
    return [path for path in site.paths if path.startswith("/blog/")]
