"""`sitelens export`."""

import io
from pathlib import Path

import click

from sitelens.core.errors import InputError
from sitelens.core.exports import FORMATS

_BY_SUFFIX = {".xlsx": "xlsx", ".jsonl": "pages-jsonl", ".txt": "list"}


@click.command()
@click.argument("job", type=click.IntRange(1, 2**62), required=False)
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    help="Default: csv, or xlsx, pages-jsonl or list for an output in .xlsx, .jsonl or .txt.",
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Default: standard output.")
@click.option("--overwrite", is_flag=True, help="Replace the output file if it exists.")
def export(job: int | None, format: str | None, output: Path | None, overwrite: bool) -> None:
    """Write a job's verdicts, page scores or blocklist. JOB defaults to the latest.

    Example: sitelens export 3 --format ublacklist -o rules.txt
    """
    from sitelens import api
    from sitelens.core import exports

    found = [api.job(job)] if job else api.jobs(1)
    if not found:
        raise InputError("There is no job to export; run `sitelens scan` first.")
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", "csv")
    if output and output.is_file() and not overwrite:
        raise InputError(f"{output} exists; choose another name, or add --overwrite.")
    if format == "xlsx" and not output:
        raise InputError("An Excel workbook needs a file; add -o verdicts.xlsx.")
    content = io.BytesIO()
    exports.export(found[0].id, format, content)
    if output:
        try:
            output.write_bytes(content.getbuffer())
        except OSError as error:
            raise InputError(f"Can't write {output}: {error.strerror}.") from error
    else:
        click.echo(content.getvalue(), nl=False)
    click.echo(
        f"Exported job {found[0].id}: {found[0].done:,} of {found[0].total:,} sites are done.",
        err=True,
    )
