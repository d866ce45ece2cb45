"""The commands that look at and steer what is stored."""

from contextlib import suppress
from itertools import chain, count, takewhile

import click

from sitelens.core.cli import results
from sitelens.core.cli.common import emit, json_option, language_option, setting_options
from sitelens.core.errors import InputError
from sitelens.core.records.verdict import JUDGED

BATCH = 5000  # A job may have a million sites.


@click.command()
@click.argument("job", type=int, required=False)
@language_option
@json_option
def jobs(job: int | None, language: str | None, as_json: bool) -> None:
    """List the latest jobs and the disk space in use, or one job's sites."""
    from sitelens.core.service.jobs import list_jobs
    from sitelens.core.service.preferences import data_folder
    from sitelens.core.service.results import disk_use, list_results

    keys: tuple[str, ...]
    if job is not None:
        batches = (list_results(job, start=n, limit=BATCH) for n in count(0, BATCH))
        for result in chain.from_iterable(takewhile(bool, batches)):
            if language and result.language != language:
                continue
            keys = ("site", "state", "verdict", "reason", "margin", "pages_scored")
            keys += ("llm_share", "share_interval", "language", "depth", "view", "retryable")
            keys += ("standing_verdict",)
            record = {"scan": result.scan_id} | {key: getattr(result, key) for key in keys}
            emit(record, f"{result.scan_id}  {results.line(result)}", as_json=as_json)
        return
    if language:
        raise InputError("--language chooses among one job's sites, so name the job.")
    for each in list_jobs():
        keys = ("name", "state", "error", "total", "done", "verdicts", "seconds_left")
        keys += ("retryable",)
        record = {"job": each.id} | {key: getattr(each, key) for key in keys}
        when = f"{each.created_at.astimezone():%Y-%m-%d %H:%M}"
        text = f"{each.id}  {when}  {each.state:<11}  {each.name}: {results.tally(each)}"
        emit(record, f"{text}  {each.error}".rstrip(), as_json=as_json)
    click.echo(f"{data_folder()} holds {disk_use() / 1e6:,.1f} MB.", err=True)


@click.command()
@click.argument("job", type=int)
def pause(job: int) -> None:
    """Stop a job where it is, until it is resumed."""
    from sitelens.core.service.jobs import get_job, pause

    pause(job)
    click.echo(f"Job {job} is {get_job(job).state}.", err=True)


@click.command()
@click.argument("job", type=int)
def cancel(job: int) -> None:
    """Give up a job's unfinished sites. Its finished results stay."""
    from sitelens.core.service.jobs import cancel, get_job

    cancel(job)
    click.echo(f"Job {job} is {get_job(job).state}.", err=True)


@click.command()
@click.argument("site")
@click.option("--confirm", is_flag=True, help="Agree with the latest verdict.")
@click.option(
    "--verdict",
    type=click.Choice(list(map(str, JUDGED))),
    help="Give your own verdict.",
)
@click.option("--note", help="Say why.")
@setting_options("reviewer")
@click.option("--clear", is_flag=True, help="Remove the review.")
@json_option
def review(
    site: str,
    confirm: bool,
    verdict: str | None,
    note: str | None,
    reviewer: str | None,
    clear: bool,
    as_json: bool,
) -> None:
    """Show a site's latest result, or confirm, overturn or annotate it. Reviews outlive rescans.

    Example: sitelens review example.com --verdict no_llm_signal --note "Known staff writers."
    """
    from sitelens.core.service.results import KEEP, find_scan, get_scan, review

    if confirm + bool(verdict) + clear > 1:
        raise InputError("Give only one of --confirm, --verdict and --clear.")
    scan = find_scan(site)
    if clear or confirm or verdict or note is not None:
        if clear:
            review(scan.scan_id)
        if confirm or verdict or note is not None:
            own = scan.verdict if confirm else verdict or KEEP
            review(scan.scan_id, own, KEEP if note is None else note, reviewer)
        scan = get_scan(scan.scan_id)
    results.show(scan, scan, as_json=as_json)


@click.command()
@click.option("--job", "job_ids", type=int, multiple=True, help="A job to delete, with its scans.")
@click.option("--scan", "scan_ids", type=int, multiple=True, help="A scan to delete.")
def delete(job_ids: tuple[int, ...], scan_ids: tuple[int, ...]) -> None:
    """Delete jobs or scans, with their stored pages and cached scores. Reviews stay."""
    from sitelens.core.service.jobs import get_job
    from sitelens.core.service.results import delete_job, delete_scan, disk_use

    if not job_ids and not scan_ids:
        raise InputError("Say what to delete with --job or --scan; `sitelens jobs` lists them.")
    for job_id in job_ids:
        get_job(job_id)
    for scan_id in dict.fromkeys(scan_ids):
        delete_scan(scan_id)
    for job_id in job_ids:
        with suppress(InputError):  # A job of one site has gone with its scan.
            delete_job(job_id)
    click.echo(f"Deleted. The data folder now holds {disk_use() / 1e6:,.1f} MB.", err=True)


@click.command()
def stop() -> None:
    """End the background worker now, to free its memory. Its jobs can be resumed."""
    from sitelens.core.service.jobs import stop_worker

    click.echo("The worker has stopped." if stop_worker() else "No worker is running.", err=True)
