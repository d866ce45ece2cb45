"""Signals of a page's type, added up by rule (after Firecrawl's html-extractor)."""

import re
from collections import Counter
from collections.abc import Iterable

from sitelens.core.extract.hints import name_words
from sitelens.core.extract.layout import Layout

TYPES = ("article", "documentation", "forum", "product", "listing", "collection", "service")
SIGNALS = ("url", "schema", "classes", "structure")
PRICE = re.compile(r"[$£€₹¥] ?\d|\d ?(?:[€£]|USD|EUR)")

_URL_WEIGHT = _SCHEMA_WEIGHT = 5.0
_STRUCTURE_WEIGHT = 4.0
# The first match counts. /topics/ is missing from the forum's, since documentation uses it too.
_PATHS = {
    "forum": r"/(?:forums?|threads?|discussions?|questions?)/.|/(?:viewtopic|showthread)\b"
    r"|/t/[^/]+/\d+|/topic/\d+|/thread-\d",
    "documentation": r"/(?:docs?|documentation|manual|reference|api|wiki|man|handbook)/"
    r"|/user-?guide/",
    "article": r"/(?:blogs?|posts?|articles?|news|stor(?:y|ies)|insights|p)/"
    r"(?!tag/|category/|page/).|/(?:19|20)\d\d/\d\d?/\D|/(?:19|20)\d\d/\d\d?/\d\d?/.",
    "product": r"/(?:products?|item|itm|dp)/.",
    "collection": r"/(?:collections?|product-category|shop|store|catalog|c|cat|products)/",
    "listing": r"/(?:tags?|category|categories|archives?|search|directory|page/\d+)/(?:[^/]+/)?$"
    r"|/(?:blog|news|articles|posts|jobs|events)/$",
    "service": r"/(?:pricing|plans|services?|solutions?|features|platform|about|contact)/",
}
_PATH_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _PATHS.items()}
_SCHEMA_TYPES = {
    "article": {"Article", "BlogPosting", "NewsArticle", "ScholarlyArticle", "Report", "Recipe"},
    "documentation": {"TechArticle", "APIReference"},
    "forum": {"DiscussionForumPosting", "QAPage"},
    "product": {"Product", "ProductGroup"},
    "listing": {"ItemList", "SearchResultsPage"},
    "collection": {"CollectionPage", "OfferCatalog"},
    "service": {"Service", "ProfessionalService", "SoftwareApplication"},
}
_CLASS_WORDS = {
    "article": {"article", "entry", "byline", "blog", "story"},
    "documentation": {"docs", "doc", "documentation", "sphinxsidebar", "toctree", "admonition"},
    "forum": {"forum", "thread", "reply", "discussion", "answer", "postbit", "message"},
    "product": {"product", "sku", "cart"},
    "listing": {"listing", "results", "teaser", "excerpt", "archive"},
    "collection": {"collection", "facet", "facets", "catalog"},
    "service": {"pricing", "plan", "feature", "features", "testimonial", "service", "services"},
}
_TYPE_OF_WORD = {word: kind for kind, words in _CLASS_WORDS.items() for word in words}


def rule_signals(
    path: str, schema_types: Iterable[str], page: Layout
) -> dict[str, dict[str, float]]:
    """Each signal's points, by type."""
    path = path.lower().rstrip("/") + "/"
    by_path = next((kind for kind, pattern in _PATH_PATTERNS.items() if pattern.search(path)), None)
    declared = set(schema_types)
    hinted: Counter[str] = Counter()
    for names, count in Counter(
        box.names for box in page.boxes[1:] if not page.foreign[box.start]
    ).items():
        for kind in {_TYPE_OF_WORD[word] for word in _TYPE_OF_WORD.keys() & name_words(names)}:
            hinted[kind] += count
    return {
        "url": {by_path: _URL_WEIGHT} if by_path else {},
        "schema": {
            kind: _SCHEMA_WEIGHT for kind, names in _SCHEMA_TYPES.items() if names & declared
        },
        "classes": {kind: _harmonic(count) for kind, count in hinted.items()},
        "structure": {
            kind: _STRUCTURE_WEIGHT * min(share, 1) for kind, share in _structure(page).items()
        },
    }


def _harmonic(count: int) -> float:
    """Twenty product cards weigh 3.6, so they can't outvote the address."""
    return sum(1 / n for n in range(1, count + 1))


def _structure(page: Layout) -> dict[str, float]:
    content = ~page.furniture
    total = max(page.size[content].sum(), 1)
    blocks = page.where(content)
    written = page.writing[content & ~page.teaser].sum()
    has_article = any(box.tag == "article" and not page.card[box.start] for box in page.boxes)
    code = sum(block.box.tag == "pre" for block in blocks)
    prices = sum(len(block.text) < 40 and bool(PRICE.search(block.text)) for block in blocks)
    leading_away = (
        page.size[content & (page.teaser | (page.linked > 0.7 * page.size))].sum() / total
    )
    unwritten = 1 - written / total
    return {
        "article": 0.75 * min(written / 1500, 1) + 0.25 * has_article,
        "documentation": min(code / 8, 0.7),
        "listing": leading_away * min(len(blocks) / 10, 1) if leading_away > 0.4 else 0,
        "collection": unwritten * prices / 12 if prices > 3 else 0,
    }
