"""Addresses that hold no article, known before they are fetched."""

import re
from urllib.parse import parse_qsl, urlsplit

from sitelens.core.records.rejection import Reason, Rejection

_SCRIPT_ENDING = re.compile(r"(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp)$")
_SECTION = "blogs?|news|posts|articles|archives?|home|sitemap|site-map|genindex|feed|rss|atom"
# A short name follows a tag; a long one after that is a post filed under it.
_GROUP = r"(?:/[^/]+(?:/[^/-]+(?:-[^/-]+)?)*)?$"
_LEGAL = (
    r"(?:privacy|cookies?|refunds?|returns?|shipping|legal|copyright|accessibility)"
    r"[-_]?(?:policy|notice|statement)|privacy|cookies|legal|tos|dmca|eula|gdpr|imprint|impressum"
    r"|terms(?:[-_]?(?:of|and|&)?[-_]?(?:use|services?|sale|conditions))?"
    r"|(?:affiliate-)?(?:disclaimer|disclosure)s?"
)
_LOGIN = (
    r"(?:wp-)?log[-_]?(?:in|out)|sign[-_]?(?:in|up|out)|register|(?:my-)?account|cart|checkout"
    r"|(?:lost|forgot|reset)[-_]password"
)
_ASSET = (
    "7z|apk|atom|avi|avif|bmp|bz2|css|csv|dmg|docx?|eot|epub|exe|gif|gz|ico|ics|iso|jpe?g|json"
    "|m4a|mov|mp[34]|ogg|otf|pdf|png|pptx?|rar|rss|svg|tar|tgz|tiff?|ttf|txt|wav|web[mp]|woff2?"
    "|xlsx?|xml|xz|zip"
)
_PATHS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        # /blog/intro-to-node.js is an article, so a script is known by its folder.
        "a file": rf"\.(?:{_ASSET})$|\.min\.js$|^/[^/-]+\.js$|^/wp-(?:content|includes|json)/"
        r"|/(?:js|assets|static|scripts)/.*\.js$|^/cdn-cgi/",
        "a tag page": rf"/(?:tags?|tagged){_GROUP}",
        "a category page": rf"/(?:product-)?(?:category|categories){_GROUP}",
        "an author page": rf"/authors?{_GROUP}",
        "a search page": rf"^/search{_GROUP}|/search(?:-results)?$",
        "a later page of a list": r"/page/\d+$",
        "a login or account page": rf"/(?:{_LOGIN})$|^/(?:wp-admin|(?:my-)?account)/",
        "a legal page": rf"/(?:{_LEGAL})$|^/(?:legal|policies)/[^/-]+(?:-[^/-]+){{0,2}}$",
        "an index page": rf"^(?:/[a-z]{{2}}(?:-[a-z]{{2}})?)?(?:/(?:{_SECTION}|index))?$"
        r"|/(?:feed|archives?)$|/(?:19|20)\d\d/[01]\d$|^(?:/blog|/news|/archives?)?/(?:19|20)\d\d$",
    }.items()
}
_QUERIES = {
    **dict.fromkeys(["s", "search", "query"], "a search page"),
    **dict.fromkeys(["cat", "category"], "a category page"),
    "tag": "a tag page",
    "author": "an author page",
    "paged": "a later page of a list",
}
# Sites without pretty addresses serve every post from their root: /?p=123.
_NAMES_A_PAGE = re.compile(r"p|q|page|title|name|post|article|story|slug|\w*id")
_CLICK_ID = re.compile(r"\w*(?:clid|clkid|ltid)|utm_\w+")


def url_rejection(url: str) -> Rejection | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return Rejection(Reason.URL, "the address is malformed")
    path = _SCRIPT_ENDING.sub("", parts.path.lower()).rstrip("/")
    query = {key: value for key, value in parse_qsl(parts.query) if not _CLICK_ID.fullmatch(key)}
    kind = next((kind for kind, pattern in _PATHS.items() if pattern.search(path)), None)
    if query.get("page", "").isdigit() and query["page"] != "1":
        kind = "a later page of a list"
    elif kind == "an index page":
        if any(_NAMES_A_PAGE.fullmatch(key) for key in query):
            return None
        kind = next((_QUERIES[key] for key in query if key in _QUERIES), kind)
    return Rejection(Reason.URL, f"the address is that of {kind}") if kind else None
