"""Sentences stored by the first release, which end in advice for the command line."""

import re

from sitelens.core.records.remedy import Remedy

_REMEDIES = {
    "--source wayback": Remedy.USE_ARCHIVE,
    "--source live": Remedy.SCAN_LIVE,
    "--before": Remedy.EARLIER_DATE,
    "--allow-private": Remedy.ALLOW_PRIVATE,
    "--delay": Remedy.SLOW_DOWN,
    "--path-only": Remedy.JUDGE_PATH,
}
_OPTION = re.compile(rf"(?<= )(?:{'|'.join(_REMEDIES)})\b")
_RESUME = re.compile(r"[;,](?: and| then)?(?: run)? `sitelens resume`.*")


def without_advice(text: str) -> str:
    """For a screen or a report, which offers the remedies in its own way."""
    sentences = re.split(r"(?<=\.) ", _RESUME.sub(".", text))
    return " ".join(sentence for sentence in sentences if not _OPTION.search(sentence))


def remedies_in(text: str) -> tuple[Remedy, ...]:
    return tuple(dict.fromkeys(_REMEDIES[option] for option in _OPTION.findall(text)))
