"""`sitelens targets` and `export`: a list on its way in, and on its way out."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from sitelens.core.atomic import replacing
from sitelens.core.cli.common import emit, json_option, language_option, say
from sitelens.core.errors import InputError
from sitelens.core.service.export_formats import FORMATS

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
    from sitelens.core.service.lists import read_file

    found = read_file(file, column=column, exact_pages=exact_pages, path_only=path_only)
    for target in found.targets:
        record = {"host": target.host, "url": target.url, "row": target.row, "site": target.site}
        pages = {"pages": target.pages} if exact_pages else {"listed": target.listed}
        emit(record | pages, "\n  ".join([target.site, *target.pages]), as_json=as_json)
    for row in found.skipped:
        click.echo(f"Skipped row {row.row}, {row.text[:80]!r}: {row.reason}.", err=True)
    counts = f"Sites: {len(found.targets):,}. Skipped rows: {len(found.skipped):,}."
    click.echo(f"Read {found.column!r}. {counts}", err=True)


_BY_SUFFIX = {".xlsx": "xlsx", ".jsonl": "pages-jsonl", ".txt": "list", ".parquet": "parquet"}


@click.command()
@click.argument("job", type=click.IntRange(1, 2**62), required=False)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    help="Default: by the output's ending (.xlsx, .parquet, .jsonl or .txt), or else csv.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Default: standard output.")
@click.option("--overwrite", is_flag=True, help="Replace the output file if it exists.")
@click.option(
    "--include-mixed", is_flag=True, help="Put mixed sites in a blocklist, confirmed or not."
)
@language_option
def export(
    job: int | None,
    format: str | None,
    output: Path | None,
    overwrite: bool,
    include_mixed: bool,
    language: str | None,
) -> None:
    """Write a job's verdicts, page scores, blocklist or exclusions. JOB defaults to the latest.

    Example: sitelens export 3 --format disavow -o disavow.txt
    """
    from sitelens.core.service import exports
    from sitelens.core.service.jobs import get_job, list_jobs

    found = [get_job(job)] if job else list_jobs(1)
    if not found:
        raise InputError("There is no job to export; run `sitelens scan` first.")
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", "csv")
    if output and output.is_file() and not overwrite:
        raise InputError(f"{output} exists; choose another name, or add --overwrite.")
    if format.endswith(("xlsx", "parquet")) and not output:
        raise InputError(f"The format {format} needs a file; add -o {FORMATS[format].ending}.")
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as out:
        notes = exports.export(
            found[0].id, format, out, include_mixed=include_mixed, language=language
        )
        out.flush()
    for note in notes:
        say(note)
    say(f"Exported job {found[0].id}: {found[0].done:,} of {found[0].total:,} sites are done.")
