"""`sitelens discover`."""

import os
from pathlib import Path
from typing import Any

import click

from sitelens.core.cli.common import emit, json_option, language_option, say, setting_options
from sitelens.core.cli.following import show_job
from sitelens.core.errors import InputError
from sitelens.core.records.languages import language_name


@click.command()
@click.argument("queries", type=click.Path(path_type=Path), required=False)
@click.option("-n", "--count", type=click.IntRange(1), help="Queries to ask. Default: 10.")
@click.option("--engine", metavar="searxng|brave|serpapi", help="Default: the one that is set up.")
@click.option("--rescan", is_flag=True, help="Crawl again even where there is a recent result.")
@language_option
@json_option
@setting_options()
def discover(
    queries: Path | None,
    count: int | None,
    engine: str | None,
    rescan: bool,
    language: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Survey the sites that a search engine ranks for a file of queries, or for the starter set.

    Set SEARXNG_URL, BRAVE_API_KEY or SERPAPI_API_KEY first.

    Example: sitelens discover queries.txt --count 50 --engine brave
    """
    from sitelens.core.service import surveys
    from sitelens.core.service.capacity import check_cluster
    from sitelens.core.service.preferences import load_settings
    from sitelens.core.service.surveys import STARTER_QUERIES, choose_engine, parse_queries

    settings, engine = load_settings(**options), choose_engine(engine, os.environ)
    check_cluster(settings)
    try:
        data = (queries or STARTER_QUERIES).read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {queries}: {error.strerror}.") from error
    chosen = parse_queries(data)[: count or surveys.DEFAULT_QUERIES]
    job_id = surveys.submit_survey(chosen, engine, os.environ, settings, rescan=rescan)
    show_job(job_id, as_json=as_json)
    _report(job_id, language, as_json)


def _report(job_id: int, language: str | None, as_json: bool) -> None:
    from sitelens.core.report.job_summary import Share, survey_shares
    from sitelens.core.service.results import list_results
    from sitelens.core.service.surveys import get_survey

    def figures(share: Share) -> dict[str, Any]:
        return vars(share) | {"share": share.share}

    survey = get_survey(job_id)
    for query, why in survey.skipped.items():
        say(f"Skipped the query {query!r}. {why}")
    if not any(any(sites) for sites in survey.ranked_sites.values()):
        raise InputError("The search found no web pages for these queries.")
    shares = survey_shares(survey, list_results(job_id), language)
    ranks = [(rank, share) for rank, share in enumerate(shares.by_rank, 1) if share.total]
    record = {
        "job": job_id,
        "engine": survey.engine,
        "language": language,
        "queries": len(survey.ranked_sites),
        "skipped_queries": survey.skipped,
        "sites": figures(shares.sites),
        "results": figures(shares.results),
        "by_rank": [{"rank": rank} | figures(share) for rank, share in ranks],
    }
    chosen = f" in {language_name(language)}" if language else ""
    lines = [
        f"Mostly LLM-written, of those{chosen} with enough prose to judge:",
        f"  sites    {shares.sites}",
        f"  results  {shares.results}",
        *(f"  rank {rank:<3} {share}" for rank, share in ranks),
    ]
    emit(record, "\n".join(lines), as_json=as_json)
