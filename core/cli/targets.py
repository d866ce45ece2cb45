"""`sitelens targets`."""

from pathlib import Path

import click

from sitelens.core.cli.output import emit, json_option

column_option = click.option(
    "--column", help="The name or number of the column that holds the sites."
)
exact_pages_option = click.option(
    "--exact-pages", is_flag=True, help="Score the listed pages, in place of a sample of each site."
)
path_only_option = click.option(
    "--path-only", is_flag=True, help="Judge only the pages under each address's path."
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@column_option
@exact_pages_option
@path_only_option
@json_option
def targets(
    file: Path, column: str | None, exact_pages: bool, path_only: bool, as_json: bool
) -> None:
    """Show what a list would scan, and why each other row is skipped.

    Example: sitelens targets backlinks.csv --column "Source url"
    """
    from sitelens.core.intake.lists import read_file

    found = read_file(file, column=column, exact_pages=exact_pages, path_only=path_only)
    for target in found.targets:
        record = {"host": target.host, "url": target.url, "row": target.row, "site": target.site}
        pages = {"pages": target.pages} if exact_pages else {}
        emit(record | pages, "\n  ".join([target.site, *target.pages]), as_json=as_json)
    for row in found.skipped:
        click.echo(f"Skipped row {row.row}, {row.text[:80]!r}: {row.reason}.", err=True)
    counts = f"Sites: {len(found.targets):,}. Skipped rows: {len(found.skipped):,}."
    click.echo(f"Read {found.column!r}. {counts}", err=True)
