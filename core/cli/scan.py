"""The commands that set the worker going: `scan`, `resume`, `retry` and `rescore`."""

from pathlib import Path
from typing import Any

import click

from sitelens.core.cli.common import SCORING, json_option, setting_options
from sitelens.core.cli.following import show_job
from sitelens.core.cli.lists import column_option, exact_pages_option, path_only_option
from sitelens.core.errors import InputError


@click.command()
@click.argument("targets", nargs=-1)
@click.option("--file", type=click.Path(path_type=Path), help="A list of sites, in any usual form.")
@column_option
@exact_pages_option
@path_only_option
@click.option("--rescan", is_flag=True, help="Crawl again even where there is a recent result.")
@json_option
@setting_options()
def scan(
    targets: tuple[str, ...],
    file: Path | None,
    column: str | None,
    exact_pages: bool,
    path_only: bool,
    rescan: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Scan domains or URLs, store the evidence and print each verdict.

    Example: sitelens scan example.com --file more-sites.csv
    """
    from sitelens.core.records.scan import JobSource
    from sitelens.core.service.jobs import submit
    from sitelens.core.service.lists import parse_target, read_file, read_pasted
    from sitelens.core.service.preferences import load_settings

    settings, source = load_settings(**options), JobSource()
    if column and not file:
        raise InputError("--column names a column of the list, so it needs --file.")
    found = [parse_target(target) for target in targets]
    if exact_pages and found:
        found = list(read_pasted("\n".join(targets), exact_pages=True).targets)
    if file:
        listed = read_file(file, column=column, exact_pages=exact_pages, path_only=path_only)
        found += listed.targets
        source = JobSource(file=listed.sheet.packed())
        skipped = f"; `sitelens targets` explains {len(listed.skipped):,} skipped rows"
        counts = f"{len(listed.targets):,} sites{skipped if listed.skipped else ''}"
        click.echo(f"Read {listed.column!r}: {counts}.", err=True)
    name = file.name if file else ""
    job = submit(found, settings, name=name, source=source, path_only=path_only, rescan=rescan)
    show_job(job, as_json=as_json)


@click.command()
@click.argument("job", type=int, required=False)
@json_option
def resume(job: int | None, as_json: bool) -> None:
    """Carry on with a job, or with every paused or interrupted one, from its last page."""
    from sitelens.core.service.jobs import resume

    resumed = resume(job)
    if not resumed:
        click.echo("Every job has finished.", err=True)
    for job_id in resumed:
        show_job(job_id, as_json=as_json)


@click.command()
@click.argument("job", type=int)
@json_option
def retry(job: int, as_json: bool) -> None:
    """Scan a job's blocked and unreachable sites again."""
    from sitelens.core.service.jobs import retry

    click.echo(f"Sites to retry: {retry(job):,}.", err=True)
    show_job(job, as_json=as_json)


@click.command()
@click.argument("job", type=int)
@click.option("--scan", "scan_id", type=int, help="Only this one of the job's scans.")
@json_option
@setting_options("strict", *SCORING)
def rescore(job: int, scan_id: int | None, as_json: bool, **options: Any) -> None:
    """Judge a job's stored pages afresh as a new job, with no crawl."""
    from sitelens.core.service.jobs import rescore

    show_job(rescore(job, scan_id, **options), as_json=as_json)
