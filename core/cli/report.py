"""`sitelens report`."""

import gzip
import re
import zlib
from pathlib import Path

import click

from sitelens.core.atomic import replacing
from sitelens.core.cli.following import show_completion
from sitelens.core.errors import InputError

OWN_REPORT = re.compile(rb"Sitelens (evidence|list) report</title>")
OWN_WARC = re.compile(rb"isPartOf: Scan \d+ of ")
HEAD_BYTES = 4096


@click.command()
@click.argument("site", required=False)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="The file to write. By default it is named after the site or the job.",
)
@click.option("--warc", is_flag=True, help="Also save the site's fetched pages beside the report.")
@click.option("--job", "job_id", type=int, metavar="JOB", help="Report on a whole list instead.")
@click.option("--amount", metavar="COLUMN", help="The list's column of spend, clicks or links.")
@click.option(
    "--networks/--no-networks",
    default=None,
    help="Name the sites that share an owner's IDs. By default only a list's report does.",
)
@click.option("--overwrite", is_flag=True, help="Replace a file even if Sitelens didn't write it.")
def report(
    site: str | None,
    output: Path | None,
    warc: bool,
    job_id: int | None,
    amount: str | None,
    networks: bool | None,
    overwrite: bool,
) -> None:
    """Write the evidence for a site, or for a list, as one HTML file that opens offline.

    SITE is a site that has been scanned, or a scan's ID.
    Example: sitelens report example.com -o example.html
    """
    if (site is None) == (job_id is None):
        raise InputError("Give either a site, or a list's job with --job.")
    if site is not None:
        if amount:
            raise InputError("--amount is for a list's report, with --job.")
        _write_site(site, output, warc, bool(networks), overwrite)
    elif job_id is not None:
        from sitelens.core.service.list_report import list_report, quickly_screened
        from sitelens.core.service.list_totals import sites_of

        if warc:
            raise InputError("--warc is for one site's report.")
        output = output or Path(f"sitelens-{job_id}-report.html")
        if not overwrite:
            _refuse_other_file(output, "report", OWN_REPORT)
        show_completion(quickly_screened(sites_of(job_id), amount))
        named = networks is not False
        _write(output, list_report(job_id, amount=amount, networks=named, complete=False))


def _write_site(site: str, output: Path | None, warc: bool, network: bool, overwrite: bool) -> None:
    from sitelens.core.report.wording import file_stem
    from sitelens.core.service.evidence import site_report
    from sitelens.core.service.results import find_scan
    from sitelens.core.service.warcs import save_warc

    scan = find_scan(site)
    output = output or Path(f"{file_stem(scan)}.html")
    pages = output.parent / f"{output.stem}.warc.gz"
    if not overwrite:
        _refuse_other_file(output, "report", OWN_REPORT)
    if warc and not overwrite:
        _refuse_other_file(pages, "report's saved pages", OWN_WARC)
    show_completion([scan.scan_id])
    _write(output, site_report(scan.scan_id, network=network, complete=False))
    if warc:
        with replacing(pages) as out:
            count = save_warc(scan.scan_id, out)
        click.echo(f"Wrote {pages}, with {count:,} page{'s' * (count != 1)}.", err=True)


def _write(path: Path, document: str) -> None:
    with replacing(path) as out:
        out.write(document.encode())
    click.echo(f"Wrote {path}.", err=True)


def _refuse_other_file(path: Path, kind: str, own_mark: re.Pattern[bytes]) -> None:
    if not path.is_file():
        return
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except (OSError, EOFError, zlib.error):
        head = b"unreadable"
    if head and not own_mark.search(head):
        raise InputError(f"{path} isn't a {kind}; choose another name, or add --overwrite.")
