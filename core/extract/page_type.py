"""A page's type: signals added up by rule (after Firecrawl's html-extractor), then a model."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from math import log1p, sqrt
from urllib.parse import urlsplit

import numpy as np

from sitelens.core.extract.hints import name_words
from sitelens.core.extract.layout import Layout
from sitelens.core.extract.metadata import Metadata
from sitelens.core.extract.outline import Box
from sitelens.core.extract.perceptron import Array, Perceptron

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
_FAQ_WORDS = frozenset(["faq", "faqs", "accordion"])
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
        box.names for box in _outside_faqs(page)[1:] if not page.foreign[box.start]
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


def _outside_faqs(page: Layout) -> list[Box]:
    """The answers in an article's FAQ block are not those of a forum."""
    boxes, faq_end = [], 0
    for box in page.boxes:
        names = name_words(box.names)
        if box.tag == "details" or not _FAQ_WORDS.isdisjoint(names):
            faq_end = max(faq_end, box.end)
        if box.start >= faq_end or "answer" not in names:
            boxes.append(box)
    return boxes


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


_LEAST_CONFIDENCE = 0.35
# The model has only seen full themes, so pages with fewer class words are left to the rules.
_BARE_THEME, _FULL_THEME = 20, 40
_MOST_TRUST = 0.8
_UNIT = 5  # points, which brings them to the scale of the other features
_WORD = re.compile(r"[a-z]{2,}|[$£€?]")
_TIMESTAMP = re.compile(r"\d\d?:\d\d| ago\b|, 20\d\d")
_TEXT_SAMPLED = 20_000  # characters


@dataclass(frozen=True)
class PageType:
    name: str
    confidence: float
    shares: Array
    """How the evidence divides among `TYPES`."""
    familiarity: float
    """How far the model has a say, from 0 on a bare page to 1."""

    def chance_of(self, kinds: Iterable[str]) -> float:
        """How likely it is to be one of these types. Only the model gives chances; rules don't."""
        return self.familiarity * float(sum(self.shares[TYPES.index(kind)] for kind in kinds))


def type_features(url: str, about: Metadata, page: Layout) -> dict[str, float]:
    parts = urlsplit(url)
    signals = rule_signals(parts.path, about.schema_types, page)
    content = page.where(~page.furniture)
    classes: Counter[str] = Counter()
    for names, count in Counter(box.names for box in _outside_faqs(page)).items():
        for word in name_words(names):
            classes[word] += count
    labels = " ".join(block.text for block in content if len(block.text) < 50)
    writing = " ".join(block.text for block in content if len(block.text) >= 50)
    subdomain = ".".join(parts.netloc.split(".")[:-2])
    return {
        **{
            f"{signal}:{kind}": points / _UNIT
            for signal, by_type in signals.items()
            for kind, points in by_type.items()
        },
        **_shape(parts.path, about, page),
        **_bag("class", classes),
        **_bag("label", _words(labels)),
        **_bag("word", _words(writing)),
        **_bag(
            "opening",
            _words(" ".join(block.text for block in page.blocks[page.title :][:12])[:800]),
        ),
        **_bag("title", _words(about.title)),
        **_bag("address", _words(f"{subdomain} {parts.path}")),
        **_bag(
            "declared", Counter({*about.schema_types, *about.tags, about.tags.get("og:type", "")})
        ),
    }


def page_type(features: dict[str, float], model: Perceptron) -> PageType:
    points = np.array(
        [sum(features.get(f"{signal}:{kind}", 0) for signal in SIGNALS) for kind in TYPES]
    )
    values = np.zeros(len(model.inputs))
    for name in features.keys() & model.inputs.keys():
        values[model.inputs[name]] = features[name]
    logits = model(values) + points
    odds = np.exp(logits - logits.max())
    class_words = sum(name.startswith("class:") for name in features)
    familiarity = float(np.interp(class_words, [_BARE_THEME, _FULL_THEME], [0, 1]))
    trust = _MOST_TRUST * familiarity
    shares = trust * odds / odds.sum() + (1 - trust) * points / max(points.sum(), 1 / _UNIT)
    confidence = float(shares.max())
    name = TYPES[shares.argmax()] if confidence >= _LEAST_CONFIDENCE else "other"
    return PageType(name, confidence, shares, familiarity)


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text[:_TEXT_SAMPLED].lower()))


def _bag(group: str, counts: Counter[str]) -> dict[str, float]:
    weights = list(map(log1p, counts.values()))
    length = sqrt(sum(weight * weight for weight in weights))
    return {
        f"{group}:{word}": weight / length for word, weight in zip(counts, weights, strict=True)
    }


def _shape(path: str, about: Metadata, page: Layout) -> dict[str, float]:
    content = ~page.furniture
    total = max(page.size[content].sum(), 1)
    blocks = page.where(content)
    kinds: Counter[str] = Counter(block.kind for block in blocks)
    by_parent: Counter[object] = Counter()
    for block, written in zip(blocks, page.writing[content].tolist(), strict=True):
        by_parent[block.box.parent] += written
    longest_run = max(by_parent.values(), default=0)
    steps = [step for step in path.split("/") if step]
    counts: dict[str, float] = {
        "writing": page.writing[content].sum() / 500,
        "longest_run": longest_run / 300,
        "long_blocks": (page.writing[content] > 250).sum(),
        "teasers": page.teaser[content].sum() / 3,
        "prices": sum(len(b.text) < 60 and bool(PRICE.search(b.text)) for b in blocks),
        "linked_headings": sum(b.kind == "heading" and b.linked > b.unlinked for b in blocks),
        "articles": sum(box.tag == "article" for box in page.boxes),
        "declared_products": about.schema_types.count("Product"),
        "slug_words": len(re.findall("[a-z]+", steps[-1])) ** 2 / 4 if steps else 0,
        "title_words": len(about.title.split()) ** 2 / 16,
        "timestamps": sum(
            len(b.text) < 120 and bool(_TIMESTAMP.search(b.text)) for b in page.blocks
        ),
        "depth": len(steps),
        **{kind: count / 3 for kind, count in kinds.items()},
    }
    shares = {
        "written": page.writing[content].sum() / total,
        "in_one_run": longest_run / total,
        "linked": page.linked[content].sum() / total,
        "in_cards": page.size[content & page.card].sum() / total,
        "in_teasers": page.size[content & page.teaser].sum() / total,
        "repeated": 1 - len({block.text for block in blocks}) / max(len(blocks), 1),
        "in_comments": page.size[page.foreign & ~page.consent].sum() / max(page.size.sum(), 1),
        "in_furniture": page.size[page.furniture].sum() / max(page.size.sum(), 1),
        "home": not steps,
        "numbered": bool(re.search(r"\d{5}", path)),
        "dated": "article:published_time" in about.tags,
        "og_article": about.tags.get("og:type") == "article",
        "og_product": "product" in about.tags.get("og:type", ""),
    }
    return {
        **{f"count:{name}": log1p(count) / 3 for name, count in counts.items()},
        **{f"share:{name}": float(share) for name, share in shares.items()},
    }
