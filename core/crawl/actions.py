"""Tells addresses that would change something from those of pages."""

import re
from urllib.parse import unquote

from sitelens.core.crawl.urls import origin_of
from sitelens.core.records.rejection import Reason, Rejection

# An article may be called "delete" or "like", so alone such a word marks no action.
_VERB = (
    r"(?:add|remove|delete|destroy|trash|empty|clear|buy|(?:up|down)?vote|(?:un|dis)?like|toggle"
    r"|(?:un)?follow|(?:un)?subscribe|favou?rite|bookmark|approve|confirm|cancel)"
)
_STORE = r"(?:cart|basket|bag|wish_?-?list|compare|favou?rites?|quote)"
_INTO_STORE = rf"(?:add|remove|delete|move)[-_]?(?:to|from)[-_]?{_STORE}"
_PLAIN_ACTION = (
    rf"{_INTO_STORE}|(?:my)?(?:log|sign)[-_]?(?:out|off)|(?:empty|clear|add)[-_]?{_STORE}"
    r"|buy[-_]?now|unsubscribe|opt[-_]?out|mark[-_]?(?:all[-_]?)?(?:as[-_]?)?read"
)
# Cookies are kept, so a switch of language would change every later page.
_SWITCH, _CHOICE = r"(?:set|switch|change)", r"(?:lang(?:uage)?|locale|currency)"
_KEY = r"(?=[a-z]*+\d)[a-z\d]{12,}"
_ACTION_PATH = re.compile(
    rf"/(?:{_PLAIN_ACTION})(?:\.\w{{2,4}})?(?:/\d[^/]*|/confirm)*/?$|^/{_INTO_STORE}/"
    rf"|[/_]{_STORE}/(?:index/)?(?:{_VERB}|change|update)(?:[-_]?(?:item|product))?(?:[/.]|$)"
    r"|/cart/\d+:\d|^/discount/[^/-]+$|^/sessions?/destroy|/flag/(?:un)?flag/"
    rf"|(?<!/\d\d\d\d)(?<!/\d\d\d\d/\d\d)/(?!(?:19|20)\d\d/)\d+/(?:{_VERB}|rate/\d)/?$"
    rf"|/{_VERB}/(?:(?:up/|down/)?(?!(?:19|20)\d\d\b)\d+|{_KEY})/?$"
    r"|/[^/]+-[^/]+/(?:(?:up|down)vote|(?:un|dis)?like)/?$"
    rf"|/(?:{_SWITCH}[-_]?{_CHOICE}|{_CHOICE}/{_SWITCH})/[a-z]{{2,3}}(?:[-_][a-z]{{2}})?/?$"
    rf"|/{_VERB}\.(?:php|aspx?|cgi)$"
    r"|/wp-(?:cron|comments-post)\.php$|/(?:form_key|uenc)/",
    re.IGNORECASE,
)
_ACTION_PARAMETER = re.compile(
    rf"(?:[\w-]*[-_])?(?:{_PLAIN_ACTION})(?:=|$)|(?:{_VERB}|undo|apply)(?:[-_]\w+)?="
    rf"|\w+[-_\[](?:add|remove|delete|vote|like)\]?=|{_SWITCH}[-_]?{_CHOICE}=|rate=\d$"
    r"|(?:\w+nonce|_?csrf\w*|authenticity_token|form_key|sesskey|coupon_code|wc-api)="
    rf"|(?:\w*action|a|act|do|op|cmd|task|mode|route|wc-ajax)=(?:.*[-_./])?"
    rf"(?:{_PLAIN_ACTION}|{_VERB}|rate|flag|purge|rollback|(?:un)?watch)(?:[-_./]|$)",
    re.IGNORECASE,
)
ACTION = Rejection(Reason.CHANGES_STATE, "it would change something, such as a basket or a login")


def changes_state(url: str) -> bool:
    """Whether asking for it would fill a basket, cast a vote, log out or the like."""
    address, _, query = url.partition("?")
    path = address.removeprefix(origin_of(address)).partition(";")[0]  # Java adds a session there.
    if _ACTION_PATH.search(unquote(path)):
        return True
    return any(_ACTION_PARAMETER.match(unquote(pair)) for pair in re.split("[&;]", query) if pair)
