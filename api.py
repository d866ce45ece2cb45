"""Sitelens from Python. These are the functions that the commands and the dashboard call.

    from sitelens import api

    scans = api.scan(["example.com", "example.org"], pages=30)
    api.results_frame()

Scans and scoring run in the worker process, so importing this loads no model.
"""

from sitelens.core.errors import SitelensError
from sitelens.core.service.arguments import checked as _checked
from sitelens.core.service.detection import explain_text, surprise
from sitelens.core.service.detection import get_reference as reference
from sitelens.core.service.evidence import site_report as report
from sitelens.core.service.exports import export
from sitelens.core.service.jobs import (
    cancel,
    complete_scans,
    follow,
    job_source,
    pause,
    rescore,
    resume,
    retry,
    scan,
    scan_again,
    stop_worker,
    submit,
    wait,
    worker_status,
)
from sitelens.core.service.jobs import get_job as job
from sitelens.core.service.jobs import list_jobs as jobs
from sitelens.core.service.list_report import list_report
from sitelens.core.service.list_totals import list_cost, list_networks, list_totals
from sitelens.core.service.preferences import load_settings, save_settings
from sitelens.core.service.results import (
    delete_job,
    delete_scan,
    disk_use,
    find_scan,
    get_scan,
    job_pages,
    leave_out,
    pages_frame,
    rejudge,
    results_frame,
    review,
    shared_ids,
)
from sitelens.core.service.results import list_results as results
from sitelens.core.service.results import site_history as history
from sitelens.core.service.texts import score_texts
from sitelens.core.service.warcs import save_warc, submit_warcs

__all__ = [
    "SitelensError",
    "cancel",
    "complete_scans",
    "delete_job",
    "delete_scan",
    "disk_use",
    "explain_text",
    "export",
    "find_scan",
    "follow",
    "get_scan",
    "history",
    "job",
    "job_pages",
    "job_source",
    "jobs",
    "leave_out",
    "list_cost",
    "list_networks",
    "list_report",
    "list_totals",
    "load_settings",
    "pages_frame",
    "pause",
    "reference",
    "rejudge",
    "report",
    "rescore",
    "results",
    "results_frame",
    "resume",
    "retry",
    "review",
    "save_settings",
    "save_warc",
    "scan",
    "scan_again",
    "score_texts",
    "shared_ids",
    "stop_worker",
    "submit",
    "submit_warcs",
    "surprise",
    "wait",
    "worker_status",
]

globals().update({name: _checked(globals()[name]) for name in __all__ if name.islower()})
