"""Lists without columns: pasted addresses, hosts files and blocklist rules."""

import re

from sitelens.core.errors import InputError
from sitelens.core.intake.targets import NotAnAddress, parse_target, refang
from sitelens.core.records.lists import Cell
from sitelens.core.records.target import Target

_COMMENT = re.compile(r"#|!|//\s|```|\[Adblock", re.I)
_HOSTS_LINE = re.compile(r"(?:0\.0\.0\.0|127\.0\.0\.1|(?:255\.){3}255|(?:f\w{3})?::[\w%]*)\s+(.+)")
_OWN_MACHINE = re.compile(
    r"(?:local(?:host(?:\.localdomain)?)?|broadcasthost|ip6-\w+|0\.0\.0\.0)", re.I
)
_ALLOWING_RULE = re.compile(r"@@|@\*|@https?:|.*#@#|.*[$,]badfilter")
_BLOCKING_RULE = re.compile(
    r"""\|(?:\||(?=http))(?P<ublock>[^\s^$|*]+)(?:[*^$|].*)?
      | \*://(?P<ublacklist>[^\s/]+[^\s*]*)\S*(?:\s.*)?
      | (?:address|server|local)=/(?P<dnsmasq>[^/]+)/.*
      # A cosmetic rule is named for the search engine; the site is in the link that it hides.
      | [^\s#/]*\#\??\#.*?href[*^]?=["']?(?P<cosmetic>[^"'\]]+).*
      | [^\s#/]*\#\??\#[^\s#].*""",
    re.X | re.I,
)
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_TRAILING_COMMENT = re.compile(r"\s#.*")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\((https?://[^\s)]+)\)")
# A path may hold a comma too, so there it separates only before a space or another address.
_PIECE = re.compile(
    r"(?:[^,;|/]|/(?:[^\s,;|]|[,;|](?!\s|$|\w+://|(?:[\w-]+\.)+[a-z]{2,}(?<!html)(?![\w-])))*)+",
    re.I,
)
_LIST_MARKER = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_BARE_IP = re.compile(r"[\d.]+")


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def is_rule(line: str) -> bool:
    return any(rule.match(line) for rule in (_HOSTS_LINE, _ALLOWING_RULE)) or bool(
        _BLOCKING_RULE.fullmatch(line)
    )


def read_entry(cell: Cell, row: int | None = None) -> Target | str:
    """The target that a cell or a rule names, or else the reason why it names none."""
    text = str(cell).strip()
    if not text:
        return "no address in this column"
    if is_comment(text):
        return "a comment"
    if hosts := _HOSTS_LINE.match(text):
        text = hosts[1].partition("#")[0].strip() or text
        if _OWN_MACHINE.fullmatch(text):
            return "this machine's own name"
    elif text[0] in "@|*" or "#" in text or "=/" in text:
        if _ALLOWING_RULE.match(text):
            return "a rule that allows a site"
        if rule := _BLOCKING_RULE.fullmatch(text):
            if not rule.lastgroup:
                return "a rule that names no site to block"
            text = rule[rule.lastgroup]
    try:
        return parse_target(text, row=row)
    except NotAnAddress as error:
        return error.reason
    except InputError:
        return "no address in this column"


def is_address(cell: Cell) -> bool:
    return isinstance(read_entry(cell), Target)


def split_line(line: str) -> list[str]:
    """Cut a line into entries of at most one address each."""
    line = line.strip()
    if _QUOTED.fullmatch(line):  # A spreadsheet saved the list as a CSV of one column.
        line = line[1:-1].replace('""', '"').strip()
    if not re.search(r"[\s,;|(]", line) or is_comment(line):
        return [line]
    if hosts := _HOSTS_LINE.match(line):
        names = hosts[1].partition("#")[0].split()
        return [f"{line.split()[0]} {name}" for name in names] if len(names) > 1 else [line]
    if is_rule(line):
        return [line]
    bare = refang(_MARKDOWN_LINK.sub(r"\1", _TRAILING_COMMENT.sub("", line)))
    pieces = [piece.strip() for piece in _PIECE.findall(bare)]
    return [entry for piece in pieces if piece for entry in _addresses_in(piece) or [piece]] or [""]


def _addresses_in(piece: str) -> list[str]:
    words = [_unwrap(word) for word in _LIST_MARKER.sub("", piece).split()]
    addresses = [word for word in words if is_address(word)]
    # An IP address beside a name is where that name points.
    return [word for word in addresses if not _BARE_IP.fullmatch(word)] or addresses


def _unwrap(word: str) -> str:
    word = word.strip("*").rstrip(".:!")
    return word[1:-1] if word[:1] + word[-1:] == "()" else word
