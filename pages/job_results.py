"""A job's totals and costs, its table of sites and its networks."""

from math import ceil
from typing import Any

import streamlit as st

from sitelens.core.records.list_summary import SiteFilter
from sitelens.core.records.lists import Survey
from sitelens.core.records.scan import Result
from sitelens.core.records.verdict import JUDGED
from sitelens.core.report import job_summary
from sitelens.core.report.charts import job_charts
from sitelens.core.report.palette import GREY, VERDICT_COLOURS, VERDICT_LABELS, faded
from sitelens.core.report.wording import counted
from sitelens.core.service.job_sites import JobSites
from sitelens.core.service.results import list_results, listed_pages
from sitelens.pages import job_filters, widgets
from sitelens.pages.tables import clickable_table

SITES_A_PAGE = 200
NETWORKS_A_PAGE = 20
MEMBERS_SHOWN = 25
LARGEST_SHOWN = 4


def render(sites: JobSites) -> SiteFilter:
    """Draw the results, and give the filters that the analyst has set."""
    totals = sites.totals
    survey = sites.survey
    with st.container():
        amount = _summary(sites) if totals.judged else None
        if damaged := sites.details.get("damaged"):
            st.caption(f"Damaged records skipped in the WARC files: {damaged:,}.")
        if survey and survey.skipped:
            with st.expander(f"Searches that failed and were skipped: {len(survey.skipped):,}"):
                st.dataframe({"Query": list(survey.skipped), "Reason": [*survey.skipped.values()]})
    table, networks, charts = st.tabs(
        ["Sites", "Networks", "Charts"], key="part", bind="query-params"
    )
    with table:
        offered = [v for v in VERDICT_LABELS if v in JUDGED or v in totals.verdicts]
        wanted = job_filters.choose(sites, job_filters.LIST, offered, amount)
        _table(sites, wanted)
    with networks:
        _networks(sites)
    with charts:
        _charts(sites, survey, wanted.language)
    return wanted


def _summary(sites: JobSites) -> str | None:
    """Gives the column that is added up, if any."""
    flagged = job_summary.flagged_share(sites.totals)
    left, right = st.columns(2) if sites.amount_columns else (st.container(), None)
    guide = f"Flagged: {flagged}, counting only the sites that could be judged."
    with left, widgets.card("Verdicts", guide):
        widgets.show("lists.verdict_bars", sites.totals)
        if count := sum(network.has_llm_text for network in sites.networks):
            st.markdown(
                f":material/hub: Found **{counted(count, 'network')}** with a flagged site."
            )
        if rates := [known.false_flags for known in sites.references.values()]:
            highest = max(rates, key=lambda rate: rate.upper_bound)
            st.caption(job_summary.false_flag_warning(flagged.judged, highest, sites.outdated))
    if right is None:
        return None
    with right, st.card("What it costs"):
        if amount := job_filters.choose_amount(sites, job_filters.LIST):
            widgets.show("lists.cost_summary", sites.cost(amount), LARGEST_SHOWN, sites.job.id)
        else:
            st.caption("Choose a column of spend, impressions, clicks or links to add up.")
    return amount


def _table(sites: JobSites, wanted: SiteFilter) -> None:
    positions = sites.positions(wanted)
    if not sites.totals.sites:
        widgets.empty_state("No sites yet", "They will appear here as they are found.")
        return
    if not len(positions):
        widgets.empty_state("No site matches", "Clear the filters to see them all.")
        return
    st.caption(
        f"Showing {len(positions):,} of {sites.totals.sites:,}. Open a site for its evidence."
    )
    place = st.container()
    results = sites.results(positions[_page(len(positions), SITES_A_PAGE, "page")])
    table = job_summary.results_table(
        results,
        sites.references,
        networks=sites.networks,
        other_names=sites.other_names(results),
        listed=listed_pages(each.scan_id for each in results if each.target.listed),
    )
    columns = _columns(results)
    if wanted.amount:
        table.insert(2, "Amount", sites.amounts_of(wanted.amount, results))
        digits = f"%,.{sites.cost(wanted.amount).decimals}f"
        columns["Amount"] = st.column_config.NumberColumn(
            wanted.amount[:30], format=digits, width=95
        )
    height = 37 + 35 * min(len(results), 16)
    with place:
        widgets.show("lists.site_rows", results, table.to_dict("records"), sites.job.id)
        # The style sheet hides it on a phone, and a table's own key gives it no class to go by.
        with st.container(key="site_table"):
            opened = clickable_table(
                table, table.index, "sites", column_config=columns, height=height, placeholder=""
            )
    if opened:
        widgets.go_to("site", scan=opened, job=sites.job.id)


def _page(count: int, size: int, key: str) -> slice:
    page = st.pagination(ceil(count / size), key=key, bind="query-params") if count > size else 1
    return slice((page - 1) * size, page * size)


def _networks(sites: JobSites) -> None:
    if not sites.networks:
        widgets.empty_state(
            "No networks found",
            "No two of these sites share an AdSense, analytics or affiliate ID, or a direct seller "
            "line in ads.txt, other than those of platforms and ad networks.",
            ":material/hub:",
        )
        return
    st.caption(
        "Sites that share an account often have one owner or one agency. IDs that belong to "
        "platforms and large ad networks are ignored. Being in a network changes no verdict."
    )
    place = st.container()
    page = _page(len(sites.networks), NETWORKS_A_PAGE, "networks")
    shown = [sites.refreshed(network) for network in sites.networks[page]]
    with place:
        widgets.show("lists.network_list", shown, MEMBERS_SHOWN, sites.job.id)


def _charts(sites: JobSites, survey: Survey | None, language: str | None) -> None:
    if not sites.totals.judged:
        widgets.empty_state(
            "Nothing to chart", "No site has a verdict yet.", ":material/bar_chart:"
        )
        return
    with widgets.card("Margins", "Sites near the dotted line are the ones to read yourself."):
        widgets.plot(job_charts.margin_chart(sites.margins()), "margins")
    if survey:
        shares = job_summary.survey_shares(survey, list_results(sites.job.id), language)
        guide = f"Flagged: {shares.results}, counting a judged site each time that it ranks."
        with widgets.card("Share by rank", guide):
            widgets.plot(job_charts.rank_chart(shares.by_rank), "ranks")


def _columns(results: list[Result]) -> dict[str, Any]:
    colours = dict.fromkeys(map(job_summary.standing_label, results), GREY)
    colours |= {label: VERDICT_COLOURS[verdict] for verdict, label in VERDICT_LABELS.items()}
    column = st.column_config
    return {
        "Site": column.TextColumn(width=210),
        "Verdict": column.MultiselectColumn(
            options=list(colours), color=[faded(each, 0.3) for each in colours.values()], width=165
        ),
        "LLM-written": column.TextColumn(
            width=140, help="The share of the site's pages, and the range that it likely lies in."
        ),
        "Listed pages": column.TextColumn(
            width=110, help="The labels of the very pages that your list gave."
        ),
        "Review": column.TextColumn(width=150),
        "Network": column.NumberColumn(width=75, format="%d", help="See the Networks tab."),
        "Language": column.TextColumn(width=85),
        "Margin": column.NumberColumn(format="%+.2f", width=70, help="Above zero is the LLM side."),
        "Deciles": column.BarChartColumn(
            y_min=0,
            y_max=1,
            width=100,
            color=GREY,
            help="The nine deciles of the pages' scores. Taller is more like an LLM.",
        ),
        "Pages": column.NumberColumn(width=60, help="Pages scored."),
        "Remarks": column.TextColumn(width=300),
    }
