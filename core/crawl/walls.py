"""Recognises bot walls and parked domains, so that they are reported and never scored."""

from sitelens.core.crawl.http.reply import Reply
from sitelens.core.crawl.links import PageLinks

# An article may quote any of the marks below, so they count only on a page that says little.
SHORT_TEXT = 1500
SEARCHED_BYTES = 2**17
TINY_PAGE = 1000

WALL_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-sucuri-block": "Sucuri",
    "x-amzn-waf-action": "AWS WAF",
}
WALL_MARKS = {
    b"_cf_chl_opt": "Cloudflare",
    b"<title>just a moment...": "Cloudflare",
    b"<title>attention required! | cloudflare": "Cloudflare",
    b"anubis_challenge": "Anubis",
    b"/.within.website/x/cmd/anubis/": "Anubis",
    b"errors.edgesuite.net": "Akamai",
    b"sucuri_cloudproxy_js": "Sucuri",
}
PARKED_MARKS = (
    b"adsense/domains/caf.js",
    b'"/lander"',
    b"'/lander'",
    b"domain is for sale",
    b"domain may be for sale",
    b"domain name is for sale",
    b"buy this domain",
    b"domain is parked",
    b"domain has expired",
)
DOMAIN_MARKETS = ("afternic.com", "dan.com", "forsale.godaddy.com", "hugedomains.com", "sedo.com")


def bot_wall(reply: Reply) -> str | None:
    """The maker of the wall that sent this reply, if one did."""
    for header, maker in WALL_HEADERS.items():
        if header in reply.headers:
            return maker
    start = reply.body[:SEARCHED_BYTES].lower()
    if reply.status == 403 and reply.headers.get("server") == "AkamaiGHost":
        return "Akamai"
    marked = next((maker for mark, maker in WALL_MARKS.items() if mark in start), None)
    return marked if marked and PageLinks(reply.body).text_length < SHORT_TEXT else None


def is_parked(page: Reply) -> bool:
    start = page.body[:SEARCHED_BYTES].lower()
    marked = any(mark in start for mark in PARKED_MARKS)
    return marked and PageLinks(page.body).text_length < SHORT_TEXT


def is_placeholder(front: Reply, robots_body: bytes) -> bool:
    """One tiny page on every path. A script-built site does the same, but has a script."""
    if not front.ok or front.body != robots_body or not 0 < len(front.body) <= TINY_PAGE:
        return False
    page = PageLinks(front.body)
    return not (page.has_scripts or page.links or bot_wall(front))
