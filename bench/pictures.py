"""Take the pictures in docs/images again, from a real scan of the demonstration sites.

python bench/pictures.py
"""

import sys
import tempfile
from pathlib import Path

from sitelens import api
from sitelens.core.records.verdict import PageLabel
from sitelens.core.service.demo import SITES, scan_demonstration_sites

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests/support"))
from browsing import chromium, dashboard, drawn, tab  # noqa: E402
from homes import using_home  # noqa: E402

WIDTH = 1366


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, using_home(Path(folder)) as home:
        api.wait(scan_demonstration_sites())
        scans = [api.find_scan(site) for site in SITES]
        for scan in scans:
            print(scan.site, scan.verdict, scan.llm_share)
        flagged = scans[0]
        visit = next(visit for visit in flagged.sample if visit.label == PageLabel.LLM)
        compared = "&".join(f"scan={scan.scan_id}" for scan in scans)
        pictures = [
            ("site", f"/site?scan={flagged.scan_id}", ".st-key-second-deciles", 1370),
            ("page", f"/page?scan={flagged.scan_id}&page={visit.position}", ".sl-shaded", 1000),
            ("compare", f"/compare?{compared}", ".st-key-pages", 1400),
        ]
        with (
            dashboard(home) as url,
            chromium() as browser,
            tab(browser, url, device_scale_factor=1.5) as page,
        ):
            for name, address, last_part, height in pictures:
                page.set_viewport_size({"width": WIDTH, "height": height})
                page.goto(address)
                drawn(page, last_part)
                page.screenshot(path=ROOT / "docs/images" / f"{name}.png")


if __name__ == "__main__":
    main()
