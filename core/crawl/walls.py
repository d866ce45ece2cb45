"""Recognises bot walls and parked domains, so that they are reported and never scored."""

import re
from urllib.parse import unquote

from sitelens.core.crawl.http.reply import FetchError, Reply
from sitelens.core.crawl.links import PageLinks
from sitelens.core.crawl.urls import host_of, path_of
from sitelens.core.records.rejection import Reason
from sitelens.core.records.target import site_key

# An article may quote any of the marks below, so they count only on a page that says little.
SHORT_TEXT = 1500
SEARCHED_BYTES = 2**17
TINY_PAGE = 1000
NO_TEXT = 200

WALL_HEADERS = {
    "cf-mitigated": "Cloudflare",
    "x-sucuri-block": "Sucuri",
    "x-amzn-waf-action": "AWS WAF",
    "sg-captcha": "SiteGround",
    "x-vercel-mitigated": "Vercel",
}
WALL_MARKS = {
    b"_cf_chl_opt": "Cloudflare",
    b"<title>just a moment...": "Cloudflare",
    b"<title>attention required! | cloudflare": "Cloudflare",
    b"anubis_challenge": "Anubis",
    b"/.within.website/x/cmd/anubis/": "Anubis",
    b"errors.edgesuite.net": "Akamai",
    b"sucuri_cloudproxy_js": "Sucuri",
    b"/.well-known/sgcaptcha/": "SiteGround",
    b"<title>one moment, please...": "Imunify360",
    b"imunify360 bot-protection": "Imunify360",
    b"incapsula incident id": "Imperva",
    b"<title>vercel security checkpoint": "Vercel",
}
# Imperva adds its script to ordinary pages too, so it marks a wall only on one with no content.
IMPERVA_SCRIPT = b"/_incapsula_resource"
OWN_SCRIPT = re.compile(rb"""<script[^>]{0,200}\ssrc=(?!["']?/_incapsula_resource)""")
CONSENT_HOST = re.compile(r"(consent|guce|myprivacy|cookie-?(wall|consent)s?|privacy-?gate)\.")
LOGIN = re.compile(r"\b(log-?[io]n|sign-?in|o?auth2?|authorize|sso|idp|global-identity)\b", re.I)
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


def bot_wall(reply: Reply) -> FetchError | None:
    """The failure that names the wall, if a wall sent this reply."""
    maker = _wall_maker(reply)
    return FetchError(Reason.BOT_WALL, f"a bot wall ({maker}) answered") if maker else None


def _wall_maker(reply: Reply) -> str | None:
    for header, maker in WALL_HEADERS.items():
        if header in reply.headers:
            return maker
    if reply.status == 403 and reply.headers.get("server") == "AkamaiGHost":
        return "Akamai"
    # Most pages are large, and a wall that answers as if all were well is not.
    if reply.ok and len(reply.body) > SEARCHED_BYTES:
        return None
    start = reply.body[:SEARCHED_BYTES].lower()
    if marked := next((maker for mark, maker in WALL_MARKS.items() if mark in start), None):
        return marked if PageLinks(reply.body).text_length < SHORT_TEXT else None
    if IMPERVA_SCRIPT in start and not OWN_SCRIPT.search(start):
        page = PageLinks(reply.body)
        return "Imperva" if page.text_length < NO_TEXT and not page.links else None
    return None


def require_no_wall(reply: Reply) -> None:
    if wall := bot_wall(reply):
        raise wall


def require_no_gate(start: str, end: str) -> None:
    """Raise FetchError if redirects ended at another host that wants consent or a login."""
    host = site_key(end)
    if host == site_key(start):
        return
    if CONSENT_HOST.match(host):
        raise FetchError(Reason.BOT_WALL, f"a consent wall ({host}) answered")
    leads_back = host_of(start).removeprefix("www.") in unquote(end.partition("?")[2])
    if leads_back and LOGIN.search(host + path_of(end)):
        raise FetchError(Reason.BOT_WALL, f"a login wall ({host}) answered")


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
