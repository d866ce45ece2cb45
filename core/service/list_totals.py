"""A list's totals, cost and networks, one call each. Importing this doesn't load pandas."""

from typing import TYPE_CHECKING

from sitelens.core.records.list_summary import Cost, Network, Totals
from sitelens.core.report.networks import MAX_SELLERS, find_networks
from sitelens.core.service.jobs import get_job
from sitelens.core.service.preferences import open_store
from sitelens.core.store.job_sites import owner_ids

if TYPE_CHECKING:
    from sitelens.core.service.job_sites import JobSites


def list_totals(job_id: int) -> Totals:
    """How many of a job's sites have each verdict, after reviews."""
    return sites_of(job_id).totals


def list_cost(job_id: int, column: str | None = None) -> Cost | None:
    """An uploaded column added up by verdict. By default it is the likeliest, if there is one."""
    sites = sites_of(job_id)
    column = column or sites.usual_amount
    return sites.cost(column) if column else None


def list_networks(job_id: int) -> list[Network]:
    """The groups of a job's sites that share an owner's IDs, those with the most flags first."""
    return find_networks(owner_ids(open_store(), job_id, MAX_SELLERS))


def sites_of(job_id: int) -> "JobSites":
    from sitelens.core.service.job_sites import JobSites

    return JobSites(get_job(job_id))
