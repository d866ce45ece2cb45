"""All of a job's sites at once: totals, filters, networks and costs, for lists of any length."""

import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from sitelens.core.errors import InputError, ModelError
from sitelens.core.intake.amounts import AmountColumn, add_up, amount_columns
from sitelens.core.records.list_summary import (
    TO_REVIEW,
    WITH_LLM_TEXT,
    Cost,
    Member,
    Network,
    Order,
    SiteFilter,
    Totals,
)
from sitelens.core.records.lists import PackedSheet, Survey
from sitelens.core.records.reference import Reference
from sitelens.core.records.scan import Job, Result, State
from sitelens.core.records.verdict import ENGLISH, JUDGED, Verdict, lacks_only_tests
from sitelens.core.report.job_summary import mentions
from sitelens.core.service.detection import get_reference
from sitelens.core.service.jobs import job_source
from sitelens.core.service.list_totals import list_networks
from sitelens.core.service.preferences import open_store
from sitelens.core.service.results import results_at
from sitelens.core.store import job_sites

T = TypeVar("T")
LONG_LIST = 20_000
"""Past this many sites, results are kept between redraws and words are sought only in names."""
SITES_FOR_EACH_SECOND_KEPT = 5000
_MAX_KEPT = 8
_kept: dict[Hashable, tuple[float, Any]] = {}


class JobSites:
    """A job's distinct sites. Targets that lead to the same site are one."""

    def __init__(self, job: Job, *, fresh: bool = True) -> None:
        """Without `fresh`, a long list's verdicts may be some minutes old. Reviews never are."""
        self.job = job
        self._store = open_store()
        self._may_keep = not fresh and job.total > LONG_LIST

    @cached_property
    def totals(self) -> Totals:
        sites = self._sites
        reviewed = sites[sites.review.isin(JUDGED)]
        confirmed = int((reviewed.agrees | reviewed.is_stale).sum())
        counts = sites.standing.value_counts()
        unjudged = sites[sites.standing == Verdict.NOT_ENOUGH_PROSE].dropna(subset="language")
        return Totals(
            {verdict: int(counts[verdict]) for verdict in Verdict if verdict in counts},
            unfinished=int(sites.standing.isna().sum()),
            confirmed=confirmed,
            overturned=len(reviewed) - confirmed,
            unreviewed=int((sites.verdict.isin(TO_REVIEW) & ~sites.reviewed).sum()),
            languages=sites.language[sites.language != ""].value_counts().to_dict(),
            unmeasured=sum(map(lacks_only_tests, unjudged.language, unjudged.pages_scored)),
        )

    @property
    def outdated(self) -> int:
        """How many verdicts came from the method before today's, which gave shares no interval."""
        if not any(known.page_cuts for known in self.references.values()):
            return 0  # Classifiers that the user fitted for that method are still in force.
        return int((self._sites.verdict.isin(JUDGED) & self._sites.share_low.isna()).sum())

    @cached_property
    def details(self) -> dict[str, Any]:
        return job_sites.source_details(self._store, self.job.id)

    @cached_property
    def survey(self) -> Survey | None:
        """What the search engine answered, if the job's sites came from one."""
        return Survey(**self.details["survey"]) if "survey" in self.details else None

    @cached_property
    def references(self) -> dict[str, Reference]:
        """What is known of the classifiers, for each language that a verdict was given in."""
        languages = self._sites.language[self._sites.verdict.isin(JUDGED)].fillna("")
        found = {}
        for code in languages.value_counts().index:
            with suppress(ModelError):  # The user may since have fitted classifiers without it.
                found[code or ENGLISH] = get_reference(code)
        return found

    def margins(self) -> dict[Verdict, np.ndarray]:
        """By the machine's verdict."""
        sites = self._sites
        return {each: sites.margin[sites.verdict == each].dropna().to_numpy() for each in JUDGED}

    def positions(self, wanted: SiteFilter) -> np.ndarray:
        """The places in the job of the sites that pass a filter, in its order."""
        return self._select(wanted, "standing").position.to_numpy()

    def overturned(self) -> np.ndarray:
        """The places of the flagged and mixed sites that a reviewer has cleared or doubts."""
        sites = self._sites
        lifted = sites.verdict.isin(WITH_LLM_TEXT) & ~sites.standing.isin(WITH_LLM_TEXT)
        return sites.position[lifted].to_numpy()

    def queue(self, wanted: SiteFilter) -> dict[int, bool]:
        """The scans to review in order, each with whether that has been done.

        It goes by the machine's verdicts and holds reviewed sites too, so no review moves a site.
        """
        wanted = replace(wanted, verdicts=wanted.verdicts or TO_REVIEW, unreviewed=False)
        sites = self._select(wanted, "verdict")
        sites = sites[sites.verdict.isin(JUDGED)]
        return dict(zip(sites.scan_id.tolist(), sites.reviewed.tolist(), strict=True))

    def results(self, positions: Sequence[int] | np.ndarray) -> list[Result]:
        wanted = [int(position) for position in positions]
        found = results_at(self.job.id, wanted)
        return [found[position] for position in wanted if position in found]

    def other_names(self, results: Sequence[Result]) -> dict[str, list[str]]:
        """The listed sites that redirect to each of these."""
        rows = self._targets[self._targets.site.isin([result.site for result in results])]
        moved = rows[rows.site != rows.asked_site]
        return moved.groupby("site").asked_site.agg(list).to_dict()

    @cached_property
    def networks(self) -> list[Network]:
        return self._recent("networks", lambda: list_networks(self.job.id))

    def refreshed(self, network: Network) -> Network:
        """A network that was found a while ago, with its members' verdicts as they now stand."""
        sites = self._sites[self._sites.site.isin([member.site for member in network.members])]
        now = sites.dropna(subset="standing").set_index("site").standing.map(Verdict)
        members = (each._replace(verdict=now.get(each.site)) for each in network.members)
        return replace(network, members=tuple(members))

    @cached_property
    def amount_columns(self) -> dict[str, AmountColumn]:
        """By name, the likeliest first."""

        def find() -> dict[str, AmountColumn]:
            sheet = self._sheet()
            return {column.name: column for column in amount_columns(sheet)} if sheet else {}

        return self._lasting("amount columns", find)

    @property
    def usual_amount(self) -> str | None:
        """The column that is added up unless the analyst chooses another."""
        return next((name for name, column in self.amount_columns.items() if column.kind), None)

    def cost(self, column: str) -> Cost:
        amounts, blank = self._amounts(column)
        sites = self._sites.assign(amount=self._sites.site.map(amounts).fillna(0))
        top = sites[sites.standing.isin(WITH_LLM_TEXT)]
        top = top.sort_values(["amount", "site"], ascending=[False, True])
        by_verdict = sites.groupby("standing").amount.sum()
        return replace(
            blank,
            by_verdict={Verdict(name): float(amount) for name, amount in by_verdict.items()},
            largest=tuple(
                (Member(row.site, row.scan_id, Verdict(row.standing)), row.amount)
                for row in top.itertuples()
            ),
        )

    def amounts_of(self, column: str, results: Sequence[Result]) -> list[float]:
        sites = [result.site for result in results]
        return self._amounts(column)[0].reindex(sites, fill_value=0).tolist()

    def _select(self, wanted: SiteFilter, verdict: str) -> pd.DataFrame:
        sites = self._sites
        if wanted.verdicts:
            sites = sites[sites[verdict].isin(wanted.verdicts)]
        if wanted.unreviewed:
            sites = sites[~sites.reviewed & sites.verdict.isin(JUDGED)]
        if wanted.language:
            sites = sites[sites.language == wanted.language]
        if words := wanted.words.strip().casefold():
            sites = sites[self._mentioning(sites, words)]
        return self._sorted(sites, wanted, verdict)

    def _mentioning(self, sites: pd.DataFrame, words: str) -> pd.Series:
        targets = self._targets
        named = targets.site[targets.asked_site.str.contains(words, case=False, regex=False)]
        found = sites.site.isin(named) | sites.site.str.contains(words, case=False, regex=False)
        if len(sites) > LONG_LIST:
            return found
        results = self.results(sites.position.to_numpy())
        return found | sites.site.isin([each.site for each in results if mentions(each, words)])

    def _sorted(self, sites: pd.DataFrame, wanted: SiteFilter, verdict: str) -> pd.DataFrame:
        if wanted.order == Order.ROW:
            return sites
        if wanted.order == Order.NAME:
            return sites.sort_values("site")
        place = sites[verdict].map({each: n for n, each in enumerate(JUDGED)}).astype(float)
        place = place.fillna(sites.state.map({State.RUNNING: 10, State.DONE: 11}).astype(float))
        keys = [-sites.margin.fillna(0), place.fillna(12)]
        if wanted.order == Order.SHARE:
            keys.append(-sites.llm_share.where(sites.verdict.isin(JUDGED)).fillna(-1))
        elif wanted.order == Order.AMOUNT and wanted.amount:
            keys.append(-sites.site.map(self._amounts(wanted.amount)[0]).fillna(0))
        return sites.iloc[np.lexsort([key.to_numpy(float) for key in keys])]

    @cached_property
    def _targets(self) -> pd.DataFrame:
        return self._recent("targets", self._load_targets)

    def _load_targets(self) -> pd.DataFrame:
        types = dict.fromkeys(job_sites.SITE_COLUMNS, "string")
        types |= dict.fromkeys(("position", "scan_id", "pages_scored"), "int64")
        types |= dict.fromkeys(("margin", "llm_share", "share_low"), "float")
        batches = job_sites.site_rows(self._store, self.job.id)
        frames = [pd.DataFrame(rows, columns=list(types)).astype(types) for rows in batches]
        targets = pd.concat(frames or [pd.DataFrame(columns=list(types)).astype(types)])
        targets = targets.reset_index(drop=True)
        # Of the scans that reached one site, the newest that could judge it speaks for it.
        judged = targets.verdict.isin(JUDGED).astype(int) + targets.verdict.notna()
        best_first = targets.site.iloc[np.lexsort([-targets.scan_id, -judged])]
        return targets.assign(is_repeat=best_first.duplicated())

    @cached_property
    def _sites(self) -> pd.DataFrame:
        reviews = pd.DataFrame(
            job_sites.review_verdicts(self._store),
            columns=["site", "view", "review", "answered"],
            dtype="string",
        )
        sites = self._targets[~self._targets.is_repeat]
        few = sites.loc[sites.site.isin(reviews.site), ["site", "view"]]
        found = few.join(reviews.set_index(["site", "view"]), on=["site", "view"])
        sites = sites.assign(review=found.review, answered=found.answered)
        stands = sites.review.isin(JUDGED)
        agrees = (sites.review == sites.verdict).fillna(False).astype(bool)
        # It confirmed a verdict that has since changed, so nobody has looked at the new one.
        is_stale = (sites.review == sites.answered).fillna(False).astype(bool) & ~agrees
        return sites.assign(
            agrees=agrees,
            is_stale=is_stale,
            reviewed=stands & ~is_stale,
            standing=sites.review.where(stands, sites.verdict),
        )

    def _amounts(self, name: str) -> tuple[pd.Series, Cost]:
        """Each site's amount, and the part of the cost that no verdict changes."""
        columns = {each.casefold(): column for each, column in self.amount_columns.items()}
        if not (column := columns.get(name.strip().casefold())):
            choices = ", ".join(map(repr, self.amount_columns))
            others = f"these can: {choices}" if choices else "it has no column of amounts"
            raise InputError(f"The list has no column {name!r} that can be added up; {others}.")

        def read() -> tuple[pd.Series, Cost]:
            amounts, cost = add_up(self._sheet() or (), column)
            return pd.Series(amounts, dtype=float), cost

        listed, cost = self._lasting(column, read)

        def by_final_site() -> pd.Series:
            names = self._targets.drop_duplicates("asked_site")
            return names.asked_site.map(listed).groupby(names.site).sum()

        return self._recent((column, "by final site"), by_final_site), cost

    def _sheet(self) -> PackedSheet | None:
        # A survey's ranks are no amounts.
        packed = None if self.survey else job_source(self.job.id).file
        return PackedSheet(packed) if packed else None

    def _recent(self, what: Hashable, load: Callable[[], T]) -> T:
        if not self._may_keep:
            return load()
        seconds = self.job.total / SITES_FOR_EACH_SECOND_KEPT
        return self._lasting((what, self.job.state), load, seconds)

    def _lasting(self, what: Hashable, load: Callable[[], T], seconds: float = 3600) -> T:
        key = (self._store.folder, self.job.id, self.job.created_at, what)
        until, value = _kept.pop(key, (0.0, None))
        if until < time.monotonic():
            value = load()
            until = time.monotonic() + seconds
        _kept[key] = until, value
        for oldest in list(_kept)[:-_MAX_KEPT]:
            _kept.pop(oldest, None)
        return value
