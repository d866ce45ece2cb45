"""`sitelens report`."""

from pathlib import Path

import click

from sitelens.core.errors import InputError


@click.command()
@click.argument("site")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, help="The file to write."
)
def report(site: str, output: Path) -> None:
    """Write the evidence for a site's latest scan as one HTML file that opens offline.

    SITE may also be a scan's ID. Example: sitelens report example.com -o example.html
    """
    from sitelens import api

    document = api.report(api.find_scan(site).scan_id)
    try:
        output.write_text(document, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Can't write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output}.", err=True)
