"""What the exported tables hold: the analyst's rows with verdicts, and a row for each page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from w3lib.url import canonicalize_url

from sitelens.core.export.spreadsheets import Value
from sitelens.core.records.list_summary import Network
from sitelens.core.records.lists import Row
from sitelens.core.records.scan import Result, State, Visit
from sitelens.core.records.target import MAX_LISTED_PAGES, site_key

_VERDICT_FIELDS: dict[str, type] = {
    "site": str,
    "verdict": str,
    "review": str,
    "review_verdict": str,
    "review_note": str,
    "margin": float,
    "decided_by": str,
    "llm_share": float,
    "pages_scored": int,
    "sample": str,
    "reason": str,
    "previous_verdict": str,
    "scanned_utc": datetime,
    "page_label": str,
    "page_note": str,
    "llm_share_low": float,
    "llm_share_high": float,
    "language": str,
    "depth": str,
    "reviewer": str,
    "network": int,
    "network_ids": str,
}
VERDICT_COLUMNS = {f"sitelens_{name}": kind for name, kind in _VERDICT_FIELDS.items()}
PAGE_COLUMNS: dict[str, type] = {
    "site": str,
    "url": str,
    "rejected": str,
    "detail": str,
    "left_out": bool,
}
# After the scores, so that the columns before them keep their places.
LATER_PAGE_COLUMNS: dict[str, type] = {
    "label": str,
    "title": str,
    "date": str,
    "language": str,
    "listed": bool,
}
MAX_NETWORK_IDS = 5

_WHY_UNFINISHED = {
    State.QUEUED: "The scan hasn't started yet.",
    State.RUNNING: "The scan is still running.",
    State.PAUSED: "The job was paused before this site was finished.",
    State.CANCELLED: "The job was cancelled before this site was finished.",
    State.INTERRUPTED: "The job was interrupted before this site was finished.",
}
_TRACKING = re.compile(r"(?:^|&)(?:utm_\w+|\w*clid)=[^&]*")


def header(names: Iterable[Value]) -> list[Value]:
    # An export that comes back must not show its stale verdicts under today's names.
    own = [f"earlier_{n}" if str(n).endswith(tuple(VERDICT_COLUMNS)) else n for n in names]
    return [*own, *VERDICT_COLUMNS]


def verdict_cells(
    row: Row, result: Result | None, listed: Sequence[Visit], networks: Mapping[str, Network]
) -> list[Value]:
    """What is added to a row of the list. `listed` has its site's listed pages."""
    fields: dict[str, Value]
    if result:
        fields = _site_fields(result) | _network_fields(networks.get(result.site))
        if row.detail and result.verdict:
            fields |= _page_fields(row.detail, result, listed)
    elif row.site:
        why = "Its scan was deleted, or left out of a rescore."
        fields = {"site": row.site, "verdict": "not_scanned", "reason": why}
    else:
        why = row.detail or "it names no site"
        fields = {"verdict": "skipped", "reason": f"The row was skipped: {why}."}
    return [fields.get(name) for name in _VERDICT_FIELDS]


def page_record(site: str, visit: Visit) -> dict[str, Any]:
    page = visit.page
    return {
        "site": site,
        "url": visit.url,
        "rejected": visit.rejection and visit.rejection.reason,
        "detail": visit.rejection and visit.rejection.detail,
        "left_out": visit.left_out,
        "scores": visit.scores,
        "label": visit.label,
        "title": page and page.title,
        "date": page and page.date,
        "language": page and page.language,
        "listed": visit.listed,
    }


def _site_fields(result: Result) -> dict[str, Value]:
    low, high = result.share_interval or (None, None)
    numbers = {
        "margin": result.margin,
        "llm_share": result.llm_share,
        "llm_share_low": low,
        "llm_share_high": high,
    }
    # A rescore judges anew, but the site was last seen when its pages were fetched.
    scanned = result.fetched_at if result.rescored else result.finished_at
    fields: dict[str, Value] = {
        "site": result.site,
        "verdict": result.verdict or "not_scanned",
        "decided_by": result.decided_by,
        "pages_scored": result.pages_scored,
        "sample": result.view or "random",
        "reason": _WHY_UNFINISHED.get(result.state, result.reason),
        "previous_verdict": result.previous_verdict,
        "scanned_utc": scanned and scanned.replace(tzinfo=None, microsecond=0),
        "language": result.language,
        "depth": result.verdict and result.depth,
        **{name: round(value, 4) for name, value in numbers.items() if value is not None},
    }
    if (review := result.review) and result.review_action:
        fields["review"], fields["review_verdict"] = result.review_action, review.verdict
        fields["review_note"], fields["reviewer"] = review.note, review.reviewer
    return fields


def _network_fields(network: Network | None) -> dict[str, Value]:
    if network is None:
        return {}
    values = [each.value for each in network.shared]
    return {"network": network.number, "network_ids": " | ".join(values[:MAX_NETWORK_IDS])}


def _page_fields(url: str, result: Result, listed: Sequence[Visit]) -> dict[str, Value]:
    visit = next((each for each in listed if each.url == url), None) or next(
        (each for each in listed if _page_key(each.url) == _page_key(url)), None
    )
    if visit and visit.label:
        return {"page_label": visit.label}
    if visit and visit.rejection:
        return {"page_note": visit.rejection.reason.label}
    if url not in (*result.target.listed, *result.target.pages):
        return {"page_note": f"Only a site's first {MAX_LISTED_PAGES} listed pages are read"}
    return {"page_note": "Not labelled" if visit else "Not reached"}


def _page_key(url: str) -> tuple[str, str, str]:
    """Equal for an address as it was listed and as the crawler asked for it."""
    parts = urlsplit(canonicalize_url(url))
    return site_key(url), parts.path.rstrip("/"), _TRACKING.sub("", parts.query).lstrip("&")
