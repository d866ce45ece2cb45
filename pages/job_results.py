"""A job's summary and its table of sites."""

import streamlit as st

from sitelens.core.records.lists import Survey
from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Job, Result
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report import job_summary
from sitelens.core.report.charts import job_charts
from sitelens.core.report.job_summary import Share, false_flag_warning, survey_shares
from sitelens.core.report.palette import GREY, VERDICT_COLOURS, VERDICT_LABELS, faded
from sitelens.core.service.detection import get_reference
from sitelens.core.service.jobs import job_source
from sitelens.core.service.results import list_results
from sitelens.pages import widgets
from sitelens.pages.tables import clickable_table


def render(job: Job) -> None:
    results, known = list_results(job.id), get_reference()
    with st.container():
        if any(result.standing_verdict in JUDGED for result in results):
            _summary(results, known)
            if survey := job_source(job.id).details.get("survey"):
                _survey(Survey(**survey), results)
    _table(job.id, results, known)


def _summary(results: list[Result], known: Reference) -> None:
    flagged = Share.of(result.standing_verdict for result in results)
    left, right = st.columns(2)
    with left.card(
        "Verdicts", caption=f"Flagged: {flagged} of the sites with enough prose to judge"
    ):
        widgets.plot(job_charts.verdict_chart(results), "verdicts")
    with right.card("Margins", caption="Sites near the dotted line are the ones to read yourself"):
        widgets.plot(job_charts.margin_chart(results), "margins")
    st.info(false_flag_warning(flagged.judged, known.false_flags), icon=":material/info:")


def _survey(survey: Survey, results: list[Result]) -> None:
    shares = survey_shares(survey, results)
    caption = f"Flagged: {shares.results} of the judged results, counting a site each time it ranks"
    with st.card("Share by rank", caption=caption):
        widgets.plot(job_charts.rank_chart(shares.by_rank), "ranks")


def _table(job_id: int, results: list[Result], known: Reference) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        # Each job keeps its filters, so they are still set on coming back from a site's page.
        verdicts = st.pills(
            "Show only",
            VERDICT_LABELS,
            format_func=VERDICT_LABELS.__getitem__,
            selection_mode="multi",
            label_visibility="collapsed",
            key=f"verdicts_{job_id}",
            persist_state="session",
        )
        words = st.text_input(
            "Find",
            placeholder="Find a site, note or remark",
            icon=":material/search:",
            label_visibility="collapsed",
            key=f"words_{job_id}",
            persist_state="session",
        )
    shown = job_summary.matching(results, verdicts, words)
    if not shown:
        widgets.empty_state("No site matches", "Clear the filters to see them all.")
        return
    st.caption(f"Showing {len(shown):,} of {len(results):,}. Click a row to read and review it.")
    table = job_summary.results_table(shown, known)
    height = 37 + 35 * min(len(shown), 16)
    if scan_id := clickable_table(
        table, table.index, "sites", column_config=_columns(), height=height, placeholder=""
    ):
        widgets.go_to("site", scan=scan_id, job=job_id)


def _columns() -> dict:
    return {
        "Site": st.column_config.TextColumn(width=240),
        "Verdict": st.column_config.MultiselectColumn(
            options=[*VERDICT_LABELS.values(), "In progress", "Not scanned yet"],
            color=[
                faded(c, 0.3)
                for c in (*map(VERDICT_COLOURS.__getitem__, VERDICT_LABELS), GREY, GREY)
            ],
            width=165,
        ),
        "Margin": st.column_config.NumberColumn(
            format="%+.2f", width=75, help="Above zero is the LLM side."
        ),
        "Deciles": st.column_config.BarChartColumn(
            y_min=0,
            y_max=1,
            width=110,
            color=GREY,
            help="The nine deciles of the pages' scores. Taller is more like an LLM.",
        ),
        "Pages": st.column_config.NumberColumn(width=60, help="Pages scored."),
        "Review": st.column_config.TextColumn(width=150),
        "Remarks": st.column_config.TextColumn(width=370),
    }
