"""Hosts files and blocklist rules, and the site or the part of a site that each one blocks."""

import re

from sitelens.core.intake.targets import NotAnAddress, parse_target, under_its_path
from sitelens.core.records.target import Target

HOSTS_LINE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1|(?:255\.){3}255|(?:f\w{3})?::[\w%]*)\s+(.+)")
_OWN_MACHINE = re.compile(
    r"(?:local(?:host(?:\.localdomain)?)?|broadcasthost|ip6-\w+|0\.0\.0\.0)", re.I
)
_ALLOWING_RULE = re.compile(r"@@|@\d*\*|@\d*https?:|.*#@#|.*[$,]badfilter|\S*\$boost")
_BLOCKING_RULE = re.compile(
    r"""\|(?:\||(?=http))(?P<ublock>[^\s$|]+)(?:[$|].*)?
      | (?:\*|https?)://(?P<ublacklist>[^\s/]+/\S*\*|\*\S+)(?:\s+[@#].*)?
      | \*://(?P<exact>\S+)(?:\s.*)?
      | (?P<pattern>(?:\*\.)?[\w.-]+\.\w+/[^\s,;]*\*)
      | (?:address|server|local)=/(?P<dnsmasq>[^/]+)/.*
      | \$(?:discard|downrank)[=\d]*,site=(?P<goggle>[^\s,]+)
      # A cosmetic rule is named for the search engine; the site is in the link that it hides.
      | [^\s#/]*\#\??\#.*?(?:href|domain)[*^]?=["']?(?P<cosmetic>[^"'\]]+).*
      | [^\s#/]*\#\??\#[^\s#].*
      | (?:title)?/.+/[a-z]* | /\S*\$\S+""",
    re.X | re.I,
)
_ONE_FILE = re.compile(r"\.(?:[a-z]?html?|php|aspx?|js|css|json|png|jpe?g|gif|svg|webp|pdf)$", re.I)


def is_rule(line: str) -> bool:
    return bool(
        HOSTS_LINE.match(line) or _ALLOWING_RULE.match(line) or _BLOCKING_RULE.fullmatch(line)
    )


def blocked_by(rule: str, row: int | None) -> Target | None:
    """What a rule blocks, and never more than that. None if the text is no rule."""
    if hosts := HOSTS_LINE.match(rule):
        name = hosts[1].partition("#")[0].strip() or rule
        if _OWN_MACHINE.fullmatch(name):
            raise NotAnAddress(rule, "this machine's own name")
        return parse_target(name, row=row)
    if not (rule[0] in "@|*$/" or "*" in rule or "#" in rule or "=/" in rule):
        return None
    if _ALLOWING_RULE.match(rule):
        raise NotAnAddress(rule, "a rule that allows a site")
    if not (parts := _BLOCKING_RULE.fullmatch(rule)):
        return None
    if not parts.lastgroup:
        raise NotAnAddress(rule, "a rule that names no site to block")
    address = re.sub(r"^(\w+://)?\*\.?", r"\1", parts[parts.lastgroup])
    address = address.replace("^*/", "/*/").rstrip("^*/").removesuffix("?")
    if re.search(r"[*^?]", address):
        raise NotAnAddress(rule, "a rule for a pattern of addresses, not for a site or a path")
    target = under_its_path(parse_target(address, row=row))
    if _ONE_FILE.search(target.scope):
        raise NotAnAddress(rule, "a rule for one page or file, not for a site or a path")
    return target
