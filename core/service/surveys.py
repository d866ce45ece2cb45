"""A survey by search: a job whose sites are those that an engine ranks for some queries."""

from collections.abc import Mapping, Sequence

from sitelens.core.intake.search import ENGINES, engine_variables
from sitelens.core.intake.search import MAX_MEGABYTES as MAX_MEGABYTES
from sitelens.core.intake.search import STARTER_QUERIES as STARTER_QUERIES
from sitelens.core.intake.search import choose_engine as choose_engine
from sitelens.core.intake.search import parse_queries as parse_queries
from sitelens.core.intake.search import ready_engines as ready_engines
from sitelens.core.records.lists import Survey
from sitelens.core.records.scan import JobSource
from sitelens.core.service.jobs import job_source, resume
from sitelens.core.service.preferences import open_store
from sitelens.core.settings import Settings
from sitelens.core.store.queries import create_survey

DEFAULT_QUERIES = 10


def submit_survey(
    queries: Sequence[str],
    engine: str,
    secrets: Mapping[str, str],
    settings: Settings,
    *,
    rescan: bool = False,
) -> int:
    """Queue a survey and return its job's ID. The worker asks the queries and scans the sites."""
    engine_variables(engine, secrets)  # A bad address is refused before there is a job.
    name = f"{ENGINES[engine].label} survey of {len(queries):,} quer{'ies' if queries[1:] else 'y'}"
    source = JobSource({"survey": vars(Survey(engine, {})), "rescan": rescan})
    job_id = create_survey(open_store(), queries, settings, name, source)
    resume(job_id, secrets)
    return job_id


def get_survey(job_id: int) -> Survey:
    """The answers that a survey has so far."""
    return Survey(**job_source(job_id).details["survey"])
