"""Earlier jobs, under the screens that start new ones."""

import streamlit as st

from sitelens.core.records.list_summary import WITH_LLM_TEXT
from sitelens.core.report.palette import VERDICT_LABELS
from sitelens.core.service.jobs import list_jobs
from sitelens.core.service.results import disk_use
from sitelens.pages import widgets
from sitelens.pages.tables import clickable_table

LOOK_BACK = 200


def render() -> None:
    jobs = list_jobs(LOOK_BACK, lists_only=True)
    if not jobs:
        return
    st.subheader("Earlier lists and surveys", anchor=False)
    st.caption(
        f"Counts are from before any review. Stored results take {disk_use() / 1e6:,.1f} MB."
    )
    table = {
        "Name": [job.name for job in jobs],
        "State": [job.state.capitalize() for job in jobs],
        "Progress": [round(job.progress, 2) for job in jobs],
        "Sites": [job.total for job in jobs],
        **{
            VERDICT_LABELS[verdict]: [job.verdicts.get(verdict, 0) for job in jobs]
            for verdict in WITH_LLM_TEXT
        },
        "Started (UTC)": [f"{job.created_at:%Y-%m-%d %H:%M}" for job in jobs],
    }
    columns = {
        "Progress": st.column_config.ProgressColumn(min_value=0, max_value=1, color="primary")
    }
    if job_id := clickable_table(table, [job.id for job in jobs], "jobs", column_config=columns):
        widgets.go_to("job", job=job_id)
