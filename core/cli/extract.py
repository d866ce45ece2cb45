"""`sitelens extract`."""

from dataclasses import asdict
from pathlib import Path

import click

from sitelens.core.cli.common import emit, json_option
from sitelens.core.records.page import Page


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--url", default="", help="The address of pages that come without one.")
@click.option("--strict", is_flag=True, help="Also apply the rules on code, lists and long blocks.")
@json_option
def extract(files: tuple[Path, ...], url: str, strict: bool, as_json: bool) -> None:
    """Show what a scan would extract from HTML files, or in JSON Lines with `url` and `html`.

    Example: sitelens extract saved.html --url https://example.com/blog/first-post/
    """
    from sitelens.core.service.saved_pages import extract_files

    for source, page in extract_files(files, url, strict=strict):
        record = asdict(page) | {"url": page.url or None}
        del record["rejection"]
        record["rejected"] = page.rejection and page.rejection.reason
        record["rejected_detail"] = page.rejection and page.rejection.detail
        emit(record, f"{page.url or source}\n{_summary(page)}\n\n{page.text}\n", as_json=as_json)


def _summary(page: Page) -> str:
    from sitelens.core.report.clues import clues_on
    from sitelens.core.report.wording import counted

    status = (
        f"rejected: {page.rejection.detail}" if page.rejection else f"{page.tokens} tokens to score"
    )
    facts = [f"{page.page_type} ({page.confidence:.0%})", page.date or "no date", page.language]
    clues = (
        f"\n{kind.title}: {counted(clue.count, kind.unit)}, such as: {clue.example}"
        for kind, clue in clues_on(page)
    )
    return ", ".join(filter(None, [*facts, status])) + "".join(clues)
