"""The addresses in a cell or a line, among the numbering, links and remarks that people add."""

import re
from collections.abc import Iterator

from sitelens.core.errors import InputError
from sitelens.core.intake.non_sites import has_known_ending, is_app_row
from sitelens.core.intake.rules import HOSTS_LINE, blocked_by, is_rule
from sitelens.core.intake.targets import MAX_ADDRESS_LENGTH, NotAnAddress, parse_target, refang
from sitelens.core.records.lists import Cell
from sitelens.core.records.target import Target

MAX_CELL_LENGTH = 2 * MAX_ADDRESS_LENGTH
"""How much of a cell is searched for addresses."""

# A hash sign also stands for "number": "#1,example.com", "#2 example.org", a column named "#".
_RANK = r"#(?: ?\d*[,;|\t]|\d+[.):] |\d+[.):]?(?:$| +(?:[-–—] )?\S+\.\w))"
_COMMENT = re.compile(rf"(?!{_RANK})#|!|;\s|//\s|/\*|<!--|```|\[Adblock", re.I)
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_TRAILING_COMMENT = re.compile(r"\s(?:#(?!\d+[.):]?\s+\S+\.\w)|//\s).*")
_LINK = re.compile(
    r"""\[[^\[\]]*\]\((https?://[^\s)]+)\)
      | =HYPERLINK\(\s*"([^"]+)"\s*(?:[,;][^\n]*)?\)
      | <a\s[^<>]*?href=["']([^"']+)["'][^<>]*>[^<>]*</a>""",
    re.X | re.I,
)
# A path may hold a comma too, so there it separates only before a space or another address.
_PIECE = re.compile(
    r"(?:[^,;|/]|/(?:[^\s,;|]|[,;|](?!\s|$|\w+://|(?:[\w-]+\.)+[a-z]{2,}(?<!html)(?![\w-])))*)+",
    re.I,
)
_LIST_MARKER = re.compile(r"(?:^|(?<=\s))(?:[-*•]|\d+[.)]|#\d+[.):]?)\s+")
_TAG = re.compile(r"</?(?:b|i|u|em|strong|span|p|li|td)>", re.I)
_DNSMASQ_NAMES = re.compile(r"((?:address|server|local)=)/([^\s#]+)/(\S*)")
_BARE_IP = re.compile(r"[\d.]+")
_NOT_PLAIN = re.compile(r"[\s,;|(\[，、；（—]|</|<br|[*!?:†]$")
# What follows an address and says something about it: "a.com (was b.com)", "a.com - see b.com".
_REMARK = re.compile(
    r"(?<!\s)\s*+[(\[（][^)\]）]{0,500}[)\]）]?|\s(?:[-=]+>|→|[-–—]+\s(?!\S+\.\S+\s*$)).*"
)
_AFTER_URL = re.compile(r"\s+(?:[-–—(\[（|#→]|//|\S+://)|[,;]\s|[,;]$|\n")
_ABOUT_THE_FILE = re.compile(
    r"(?:grand |sub)?totals?\b|©|source:"
    r"|(?:data from|copyright|exported|generated|report|powered|created)\b",
    re.I,
)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def read_entry(cell: Cell, row: int | None = None) -> Target | str:
    """The target that a bare address or a rule names, or else the reason why it names none."""
    text = str(cell).strip()
    if not text:
        return "no address in this column"
    if is_comment(text):
        return "a comment"
    try:
        return blocked_by(text, row) or parse_target(text, row=row)
    except NotAnAddress as error:
        return error.reason
    except InputError:
        return "no address in this column"


def is_address(cell: Cell) -> bool:
    return "." in (text := str(cell)) + "." * (":" in text) and isinstance(read_entry(text), Target)


def read_cell(cell: Cell, row: int | None = None, *, anywhere: bool = False) -> list[Target] | str:
    """The targets in a table's cell, or the reason why it has none.

    A cell that says more than an address must open with it, unless `anywhere` is set.
    """
    text = str(cell).strip()[:MAX_CELL_LENGTH]
    whole = read_entry(text, row)
    if not _NOT_PLAIN.search(text) or is_comment(text) or is_rule(text):
        return whole if isinstance(whole, str) else [whole]
    if isinstance(whole, Target) and not _AFTER_URL.search(text):
        return [whole]  # A URL may hold a space or a comma of its own.
    if _ABOUT_THE_FILE.match(text) and not is_address(_bare_word(text.split()[0])):
        return "a total or a note on the file"
    words = [
        word for line in text.splitlines() for piece in _pieces(line) for word in _words(piece)
    ]
    found = [read_entry(word, row) for word in words if _is_address_in_prose(word)]
    if not found or not (anywhere or is_address(words[0])):
        return whole if isinstance(whole, str) else [whole]
    only_addresses = all(is_address(word) for word in words if word not in ("and", "&", "/", "+"))
    return [target for target in found if isinstance(target, Target)][
        : None if only_addresses else 1
    ]


def split_line(line: str) -> list[str]:
    """Cut a line into entries of at most one address each."""
    line = line.strip()
    if _QUOTED.fullmatch(line):  # A spreadsheet saved the list as a CSV of one column.
        line = line[1:-1].replace('""', '"').strip()
    if dnsmasq := _DNSMASQ_NAMES.fullmatch(line):
        option, domains, answer = dnsmasq.groups()
        return [f"{option}/{name}/{answer}" for name in domains.split("/")]
    if not _NOT_PLAIN.search(line) or is_comment(line):
        return [line]
    if hosts := HOSTS_LINE.match(line):
        names = hosts[1].partition("#")[0].split()
        return [f"{line.split()[0]} {name}" for name in names] if len(names) > 1 else [line]
    if is_rule(line) or is_app_row(line, []):
        return [line]
    return [entry for piece in _pieces(line) for entry in _addresses_in(piece) or [piece]] or [""]


def _pieces(line: str) -> Iterator[str]:
    line = _LINK.sub(lambda link: link[link.lastindex or 0], _TRAILING_COMMENT.sub("", line))
    line = re.sub("[，、；]|<br ?/?>", ", ", refang(_TAG.sub("", line))).replace("—", " — ")
    return filter(None, map(str.strip, _PIECE.findall(_without_remarks(line))))


def _without_remarks(line: str) -> str:
    def kept(remark: re.Match[str]) -> str:
        before = re.split(r"[\s,;|]", line[max(0, remark.start() - 500) : remark.start()])[-1]
        inside_url = "/" in before and not remark[0][0].isspace()
        return "" if is_address(_bare_word(before)) and not inside_url else remark[0]

    return _REMARK.sub(kept, line)


def _words(piece: str) -> list[str]:
    return [word for word in map(_bare_word, _LIST_MARKER.sub("", piece).split()) if word]


def _addresses_in(piece: str) -> list[str]:
    words = _words(piece)
    addresses = list(filter(_is_address_in_prose if words[1:] else is_address, words))
    # An IP address beside a name is where that name points.
    return [word for word in addresses if not _BARE_IP.fullmatch(word)] or addresses


def _is_address_in_prose(word: str) -> bool:
    target = read_entry(word)
    return isinstance(target, Target) and (target.scheme_given or has_known_ending(target.host))


def _bare_word(word: str) -> str:
    if not word.endswith("/*"):
        word = word.strip("*").rstrip(".:!?†")
    if word[:1] + word[-1:] == "()":
        return word[1:-1]
    if word.count(":") < 2:  # Brackets are part of an IPv6 address.
        word = word.strip("[]")
    return word[:-1] if word.count(")") > word.count("(") and word.endswith(")") else word
