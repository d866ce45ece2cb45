"""`sitelens report`."""

from pathlib import Path

import click

from sitelens.core.errors import InputError


@click.command()
@click.argument("site")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, help="The file to write."
)
@click.option("--overwrite", is_flag=True, help="Replace the file even if it isn't a report.")
def report(site: str, output: Path, overwrite: bool) -> None:
    """Write the evidence for a site's latest scan as one HTML file that opens offline.

    SITE may also be a scan's ID. Example: sitelens report example.com -o example.html
    """
    from sitelens.core.service.results import find_scan, site_report

    document = site_report(find_scan(site).scan_id)
    try:
        if not overwrite and _holds_something_else(output):
            raise InputError(f"{output} isn't a report; choose another name, or add --overwrite.")
        output.write_text(document, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Can't write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output}.", err=True)


def _holds_something_else(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(4096)
    return bool(head) and b"Sitelens evidence report</title>" not in head
