"""The forms that a job can be exported in. The command line's help reads this, so it is light."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    group: str
    label: str
    ending: str
    """Of the file's name."""
    help: str | None = None


ROWS, PAGES, FLAGGED = "Your rows with verdicts", "Page labels and scores", "Flagged sites"
FORMATS = {
    "csv": Format(ROWS, "CSV", "verdicts.csv"),
    "xlsx": Format(ROWS, "Excel", "verdicts.xlsx"),
    "parquet": Format(ROWS, "Parquet", "verdicts.parquet"),
    "pages-csv": Format(PAGES, "CSV", "pages.csv"),
    "pages-jsonl": Format(PAGES, "JSON Lines", "pages.jsonl"),
    "pages-parquet": Format(PAGES, "Parquet", "pages.parquet"),
    "google-ads": Format(
        FLAGGED,
        "Google Ads exclusions",
        "google-ads.txt",
        "Paste it into a placement exclusion list.",
    ),
    "dv360": Format(
        FLAGGED, "DV360 channel", "dv360.txt", "Paste it into a channel, and block that channel."
    ),
    "disavow": Format(
        FLAGGED,
        "Google disavow file",
        "disavow.txt",
        "An upload replaces your earlier file, so add its lines to this one.",
    ),
    "list": Format(FLAGGED, "Plain list", "flagged.txt"),
    "hosts": Format(FLAGGED, "Hosts file", "hosts.txt"),
    "ublacklist": Format(FLAGGED, "uBlacklist", "ublacklist.txt"),
    "ublock": Format(FLAGGED, "uBlock Origin", "ublock.txt"),
}
