"""`sitelens extract`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from sitelens.core.cli.output import emit, json_option
from sitelens.core.errors import InputError
from sitelens.core.records.page import Page


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--url", default="", help="The address of pages that come without one.")
@click.option("--strict", is_flag=True, help="Also apply the rules on code, lists and long blocks.")
@json_option
def extract(files: tuple[Path, ...], url: str, strict: bool, as_json: bool) -> None:
    """Show what a scan would read in HTML files, or in JSON Lines with `url` and `html`.

    Example: sitelens extract saved.html --url https://example.com/blog/first-post/
    """
    from sitelens.core.read import read_page

    for path in files:
        for source, address, html in _pages_in(path):
            body = html.encode(errors="replace")
            page = read_page(
                address or url, body, "text/html; charset=utf-8", strict=strict, thorough=True
            )
            record = asdict(page) | {"url": page.url or None}
            del record["rejection"]
            record["rejected"] = page.rejection and page.rejection.reason
            record["rejected_detail"] = page.rejection and page.rejection.detail
            emit(
                record, f"{page.url or source}\n{_summary(page)}\n\n{page.text}\n", as_json=as_json
            )


def _pages_in(path: Path) -> Iterator[tuple[str, str, str]]:
    from sitelens.core.json_lines import file_text, is_json_lines, records

    if is_json_lines(path):
        place = None
        for place, record in records(path, "html"):
            yield place, str(record.get("url") or ""), record["html"]
        if not place:
            raise InputError(f"{path} is empty.")
    else:
        yield str(path), "", file_text(path)


def _summary(page: Page) -> str:
    outcome = (
        f"rejected: {page.rejection.detail}" if page.rejection else f"{page.tokens} tokens to score"
    )
    return f"{page.page_type} ({page.confidence:.0%}), {page.date or 'no date'}, {outcome}"
