"""The commands that set the worker going: `scan`, `resume`, `retry` and `rescore`."""

import os
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sitelens.core.cli.common import SCORING, json_option, say, setting_options
from sitelens.core.cli.following import show_job
from sitelens.core.cli.lists import column_option, exact_pages_option, path_only_option
from sitelens.core.errors import InputError
from sitelens.core.records.target import Target
from sitelens.core.settings import Settings

if TYPE_CHECKING:
    from sitelens.core.records.scan import JobSource


@click.command()
@click.argument("targets", nargs=-1)
@click.option("--file", type=click.Path(path_type=Path), help="A list of sites, in any usual form.")
@click.option(
    "--warc",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE...",
    help="Judge the sites in these WARC or WACZ files, or folders of them, with no request.",
)
@column_option
@exact_pages_option
@path_only_option
@click.option("--rescan", is_flag=True, help="Crawl again even where there is a recent result.")
@json_option
@setting_options()
def scan(
    targets: tuple[str, ...],
    file: Path | None,
    warc: tuple[Path, ...],
    column: str | None,
    exact_pages: bool,
    path_only: bool,
    rescan: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Scan domains or URLs, store the evidence and print each verdict.

    Example: sitelens scan example.com --file more-sites.csv

    With --warc, every site in the files is judged, or only those that you also name.
    """
    from sitelens.core.records.scan import JobSource
    from sitelens.core.service.capacity import check_cluster
    from sitelens.core.service.jobs import submit
    from sitelens.core.service.lists import read_file, read_list
    from sitelens.core.service.preferences import load_settings
    from sitelens.core.service.results import to_targets

    settings, source = load_settings(**options), JobSource()
    check_cluster(settings)
    if column and not file:
        raise InputError("--column names a column of the list, so it needs --file.")
    if warc and (options["source"] or options["before"]):
        raise InputError("With --warc the pages come from the files, so leave out --source.")
    if warc:  # The shell turns `--warc *.warc.gz` into one option and many arguments.
        warc += tuple(Path(each) for each in targets if _is_file_name(each))
        targets = tuple(each for each in targets if not _is_file_name(each))
    named: Sequence[Target] = list(to_targets(targets, path_only))
    listed: Sequence[Target] = ()
    if exact_pages and named:
        named = read_list("\n".join(targets), exact_pages=True, path_only=path_only).targets
    if file:
        sheet = read_file(file, column=column, exact_pages=exact_pages, path_only=path_only)
        listed, source = sheet.targets, JobSource(file=sheet.sheet.packed())
        skipped = f" Skipped rows: {len(sheet.skipped):,} (`sitelens targets` says why)."
        say(f"Read {sheet.column!r}. Sites: {len(listed):,}.{skipped if sheet.skipped else ''}")
    found = chain(named, listed)
    name, count = file.name if file else "", len(named) + len(listed)
    if warc:
        job = _submit_warcs(warc, settings, found if count or file else None, count, name, source)
    else:
        _state_disk(count, settings)
        job = submit(found, settings, name=name, source=source, rescan=rescan)
    show_job(job, as_json=as_json)


def _is_file_name(argument: str) -> bool:
    is_named_so = argument.lower().endswith((".warc", ".gz", ".wacz")) and "://" not in argument
    return is_named_so or os.path.isfile(argument)  # noqa: PTH113 (`Path` fails on a long URL)


def _submit_warcs(
    files: Sequence[Path],
    settings: Settings,
    only: Iterable[Target] | None,
    count: int,
    name: str,
    source: "JobSource",
) -> int:
    from tqdm import tqdm

    from sitelens.core.service.warcs import submit_warcs

    shown = "Finding the sites {bar} {percentage:.0f}%, {remaining} left"
    with tqdm(total=1.0, bar_format=shown, leave=False, disable=None) as bar:
        queued = submit_warcs(
            files,
            settings,
            only=only,
            name=name,
            source=source,
            progress=lambda share: bar.update(share - bar.n),
        )
    say(str(queued))
    _state_disk(count or queued.sites, settings, None if count else queued.pages)
    return queued.job_id


def _state_disk(sites: int, settings: Settings, pages: int | None = None) -> None:
    from sitelens.core.service.capacity import disk_need

    need = disk_need(sites, settings, pages)
    if need.is_worth_saying or settings.ray:
        advice = f" With --keep-pages uncleared it is about {need.least}." if need.least else ""
        say(f"{need}{advice}")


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
    """Scan again each of a job's sites whose result a failure may have caused."""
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
