"""A survey's queries, and the addresses that a search engine ranks for each."""

import hashlib
import logging
import re
import time
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from sitelens.core.errors import InputError, SitelensError
from sitelens.core.files import decode
from sitelens.core.records.lists import RESULTS_PER_QUERY

STARTER_QUERIES = Path(__file__).with_name("how-to-queries.txt")
MAX_MEGABYTES = 20
MAX_BYTES = MAX_MEGABYTES * 2**20  # The megabyte by which the dashboard limits an upload.
# Brave's limits, which are the tightest.
MAX_CHARACTERS = 400
MAX_WORDS = 50


def parse_queries(data: bytes) -> list[str]:
    """The distinct queries of a file that has one on each line, in the order of their SHA-256."""
    if len(data) > MAX_BYTES:
        raise InputError(f"The file of queries is over the limit of {MAX_MEGABYTES} MB.")
    text = unicodedata.normalize("NFC", decode(data))
    if "\0" in text:
        raise InputError("The file of queries isn't text; save it with one query on each line.")
    queries = set()
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        query = " ".join(words)
        if not query or query.startswith("#"):
            continue
        if len(query) > MAX_CHARACTERS or len(words) > MAX_WORDS:
            limit = f"{MAX_WORDS} words or {MAX_CHARACTERS} characters"
            raise InputError(f"The query on line {number} is over the limit of {limit}.")
        queries.add(query)
    if not queries:
        raise InputError("The file holds no queries; put one on each line.")
    return sorted(queries, key=lambda query: hashlib.sha256(query.encode()).digest())


MAX_PAGES = 4
ATTEMPTS = 4
MAX_WAIT_SECONDS = 60
TIMEOUT_SECONDS = 60
BUSY = (429, 500, 502, 503, 504)


class SearchError(SitelensError):
    """A query got no answer."""


class EngineRefused(SearchError):
    """No other query would get one either, until the key, the quota or a setting is put right."""


@dataclass(frozen=True)
class Engine:
    label: str
    credential: str
    """The variable that must be set."""
    address_variable: str
    default_address: str
    path: str
    request: Callable[[str, int, str], dict[str, Any]]
    """From a query, a page counted from 0 and the credential, to the arguments for httpx."""
    links: Callable[[Any], list[str]]


def _searxng_links(reply: Any) -> list[str]:
    # A suspended engine is named on every reply, so it matters only where nothing was found.
    if not reply["results"] and reply.get("unresponsive_engines"):
        raise SearchError(f"its engines gave no answer ({reply['unresponsive_engines']})")
    return [result["url"] for result in reply["results"]]


def _brave_links(reply: Any) -> list[str]:
    if "web" not in reply and "query" in reply:  # It found nothing.
        return []
    return [result["url"] for result in reply["web"]["results"]]


def _serpapi_links(reply: Any) -> list[str]:
    # An error comes with status 200, and so does the news that there are no results.
    if "error" in reply and "returned any results" not in reply["error"]:
        is_final = re.search(r"run out of searches|API key", reply["error"])
        raise (EngineRefused if is_final else SearchError)(reply["error"])
    return [result.get("link", "") for result in reply.get("organic_results", [])]


ENGINES = {
    "searxng": Engine(
        "SearXNG",
        "SEARXNG_URL",
        "SEARXNG_URL",
        "",
        "/search",
        lambda query, page, _: {
            "params": {"q": query, "format": "json", "language": "en", "pageno": page + 1}
        },
        _searxng_links,
    ),
    "brave": Engine(
        "Brave",
        "BRAVE_API_KEY",
        "BRAVE_API_URL",
        "https://api.search.brave.com",
        "/res/v1/web/search",
        lambda query, page, key: {
            "params": {"q": query, "count": RESULTS_PER_QUERY, "offset": page},
            "headers": {"X-Subscription-Token": key},
        },
        _brave_links,
    ),
    "serpapi": Engine(
        "Bing through SerpApi",
        "SERPAPI_API_KEY",
        "SERPAPI_URL",
        "https://serpapi.com",
        "/search.json",
        lambda query, page, key: {
            "params": {
                "engine": "bing",
                "q": query,
                "mkt": "en-US",
                "first": 10 * page + 1,
                "api_key": key,
            }
        },
        _serpapi_links,
    ),
}

# httpx logs each URL at INFO, and SerpApi's holds the key.
logging.getLogger("httpx").addFilter(lambda record: "api_key=" not in record.getMessage())


def ready_engines(secrets: Mapping[str, str]) -> list[str]:
    return [name for name, engine in ENGINES.items() if secrets.get(engine.credential, "").strip()]


def choose_engine(name: str | None, secrets: Mapping[str, str]) -> str:
    """The named engine, or else the only one that is set up. Some charge, so it never guesses."""
    ready = ready_engines(secrets)
    if name is None and not ready:
        variables = ", ".join(engine.credential for engine in ENGINES.values())
        raise InputError(f"No search engine is set up; set one of {variables}.")
    if name is None and len(ready) > 1:
        raise InputError(f"Several engines are set up; choose {' or '.join(ready)} with --engine.")
    name = name or ready[0]
    if name not in ENGINES:
        raise InputError(f"There is no engine {name!r}; choose from {', '.join(ENGINES)}.")
    if name not in ready:
        raise InputError(f"Set {ENGINES[name].credential} to search with {ENGINES[name].label}.")
    return name


def engine_variables(name: str, secrets: Mapping[str, str]) -> dict[str, str]:
    """Of all these variables, only those that the engine needs."""
    engine = ENGINES[choose_engine(name, secrets)]
    address = (secrets.get(engine.address_variable) or engine.default_address).strip()
    if not re.match(r"https?://[^/]", address):
        raise InputError(f"{engine.address_variable} must begin with http:// or https://.")
    return {engine.credential: secrets[engine.credential].strip(), engine.address_variable: address}


class Search:
    """One engine, asked no more often than once every `delay` seconds."""

    def __init__(
        self, name: str, secrets: Mapping[str, str], client: httpx.Client, delay: float
    ) -> None:
        variables = engine_variables(name, secrets)
        self._engine = engine = ENGINES[name]
        self._secret = variables[engine.credential]
        address = variables[engine.address_variable]
        self._url = address.rstrip("/").removesuffix(engine.path) + engine.path
        self._client, self._delay, self._next_request = client, delay, 0.0

    def links(self, query: str) -> list[str]:
        """The first results in order, each address once. A later page that fails loses none."""
        found: dict[str, None] = {}
        kind = SearchError
        try:
            for page in range(MAX_PAGES):
                reply, before = self._get(query, page), len(found)
                found |= dict.fromkeys(map(str, self._engine.links(reply)))
                if len(found) >= RESULTS_PER_QUERY or len(found) == before or _is_last(reply):
                    break
        except SearchError as error:
            kind, problem = type(error), str(error)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = (
                f"no answer came ({type(error).__name__}); check the connection and the address"
            )
        except (ValueError, LookupError, TypeError, AttributeError):
            problem = "the reply holds no search results; check the address and the key"
        else:
            problem = ""
        if found or not problem:
            return list(found)[:RESULTS_PER_QUERY]
        # Raised outside the handlers, so that no chained error carries the key into a traceback.
        told = problem.replace(self._secret, "…")[:200].rstrip(".")
        raise kind(f"The search with {self._engine.label} failed: {told}.")

    def _get(self, query: str, page: int) -> Any:
        for attempt in range(ATTEMPTS):
            time.sleep(max(0.0, self._next_request - time.monotonic()))
            arguments = self._engine.request(query, page, self._secret)
            reply = self._client.get(self._url, timeout=TIMEOUT_SECONDS, **arguments)
            self._next_request = time.monotonic() + self._delay
            if reply.is_success:
                return reply.json()
            asked = reply.headers.get("Retry-After", "")
            wait = int(asked) if asked.isdecimal() else 2**attempt
            if reply.status_code not in BUSY or wait > MAX_WAIT_SECONDS:
                break
            self._next_request += wait
        if advice := self._refusal(reply):
            raise EngineRefused(f"status {reply.status_code}, {advice}")
        phrase = httpx.codes.get_reason_phrase(reply.status_code).lower() or "an error"
        raise SearchError(f"status {reply.status_code}, {phrase}")

    def _refusal(self, reply: httpx.Response) -> str | None:
        if reply.status_code in (402, 429):
            return "too many requests or the quota is spent"
        if reply.status_code == 403 and self._engine is ENGINES["searxng"]:
            return "add json to search.formats in its settings.yml"
        if reply.status_code in (401, 403) or "SUBSCRIPTION_TOKEN_INVALID" in reply.text:
            return f"check {self._engine.credential}"
        return None


def _is_last(reply: Any) -> bool:
    """Brave says when there are no more results, which saves paying for an empty page."""
    query = reply.get("query")
    return isinstance(query, dict) and query.get("more_results_available") is False
