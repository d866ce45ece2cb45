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
    r"[-_]?(?:policy|notice|statement)|dmca|eula|imprint|impressum|datenschutz(?:erklaerung)?"
    r"|terms[-_]?(?:of|and|&)?[-_]?(?:use|services?|sale|conditions)|mentions-legales|aviso-legal"
    r"|politica-de-(?:privacidade?|cookies)|affiliate-(?:disclaimer|disclosure)s?"
)
_LOGIN = (
    r"(?:wp-)?log[-_]?(?:in|out)|sign[-_]?(?:in|up|out)|my-account"
    r"|(?:lost|forgot|reset)[-_]password"
)
# These name a site's own pages, but under /blog/ or /recipes/ they are an article's subject.
_LEGAL_WORD = r"privacy|cookies|legal|tos|gdpr|terms|(?:disclaimer|disclosure)s?"
_LOGIN_WORD = r"register|account|cart|checkout"
_SITE_LEVEL = (
    r"^(?:/[a-z]{2}(?:[-_][a-z]{2})?)?"
    r"(?:/(?:about(?:-us)?|company|help|info|pages?|site|support|shop|store|users?|customer))?"
)
_SHORT_NAMES = r"(?:/[^/-]+(?:-[^/-]+)?)*$"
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
        "a search page": rf"{_SITE_LEVEL}/search{_SHORT_NAMES}|/search-results$",
        "a later page of a list": r"/page/\d+$",
        "a login or account page": rf"/(?:{_LOGIN})$|^/(?:wp-admin|my-account)/"
        rf"|{_SITE_LEVEL}/(?:(?:{_LOGIN_WORD})$|account{_SHORT_NAMES})",
        "a legal page": rf"/(?:{_LEGAL})$|{_SITE_LEVEL}/(?:{_LEGAL_WORD})$"
        r"|^/(?:legal|policies)/[^/-]+(?:-[^/-]+){0,2}$",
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
    if path.endswith("/search") and query.keys() & {"q", "s", "query"}:
        kind = "a search page"
    elif query.get("page", "").isdigit() and query["page"] != "1":
        kind = "a later page of a list"
    elif kind == "an index page":
        if any(_NAMES_A_PAGE.fullmatch(key) for key in query):
            return None
        kind = next((_QUERIES[key] for key in query if key in _QUERIES), kind)
    return Rejection(Reason.URL, f"the address is that of {kind}") if kind else None
